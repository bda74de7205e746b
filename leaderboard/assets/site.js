// Draws each chart in the colour of the page's text, and again when that changes.
function draw() {
  const { color, fontFamily } = getComputedStyle(document.body);
  for (const element of document.querySelectorAll(".chart")) {
    const figure = JSON.parse(element.dataset.figure);
    figure.layout.font = { color, family: fontFamily, size: 12 };
    Plotly.react(element, figure);
  }
}
draw();
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);

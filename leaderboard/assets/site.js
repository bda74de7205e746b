for (const element of document.querySelectorAll(".chart")) {
  const figure = JSON.parse(element.dataset.figure);
  figure.layout.font = { family: getComputedStyle(element).fontFamily };
  Plotly.newPlot(element, figure);
}

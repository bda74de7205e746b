// The other actions would show code, or send the chart to Vega's own site.
const actions = { export: true, source: false, compiled: false, editor: false };
for (const element of document.querySelectorAll(".chart")) {
  const figure = { ...JSON.parse(element.dataset.figure), width: "container" };
  vegaEmbed(element, figure, { mode: "vega-lite", actions, scaleFactor: 3, downloadFileName: "chart" });
}

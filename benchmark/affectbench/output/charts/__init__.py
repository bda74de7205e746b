"""Each chart, defined once in Vega-Lite for the pages, the static report and a file."""

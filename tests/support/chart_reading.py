"""A chart's data, and what Vega draws of it, read without a browser."""

import json

import pandas as pd
import vl_convert


def marks(chart):
    """A row for each mark that says something under the pointer."""
    tables = chart.figure["datasets"].values()
    return pd.DataFrame([row for table in tables for row in table if "tip" in row])


def compiled(chart):
    """Fails unless the chart is plain JSON that Vega-Lite can compile."""
    return vl_convert.vegalite_to_vega(json.dumps(chart.figure, allow_nan=False))

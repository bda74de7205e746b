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


def drawn(chart):
    """A row for each visible thing on a phone: its `type`, `role`, place, `text`, `shape` and so on."""
    scene = vl_convert.vegalite_to_scenegraph(chart.figure, allowed_base_urls=[])["scenegraph"]
    return pd.DataFrame(_items(scene, 0, 0)).query("opacity > 0")


def _items(mark, x, y):
    for item in mark["items"]:
        place = {"x": x + (item.get("x") or 0), "y": y + (item.get("y") or 0)}
        if mark["marktype"] == "group":
            for inner in item.get("items", []):
                yield from _items(inner, **place)
        else:
            yield {"opacity": 1, **item, **place, "type": mark["marktype"], "role": mark["role"]}


def texts(chart, role=None):
    """What can be read in it. The lines of one text are joined."""
    items = drawn(chart).query("type == 'text'" + (" and role == @role" if role else ""))
    return [" ".join(text) if isinstance(text, list) else text for text in items["text"]]

"""The parts that all charts are made of. The colours are Okabe and Ito's, lightened for a dark page.

Specifications are plain dictionaries, because Altair would validate each one on every page. The tests do that.
Vega-Lite turns field names and the titles of fields into code. So fields have fixed names, and users' text
appears only in the data, or in the title of an axis or of the chart.
"""

import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from affectbench.base.condition_keys import CLEAN
from affectbench.base.wording import printable
from affectbench.output.conditions import condition_in_words

Spec = dict[str, Any]

BLUE, ORANGE, GREY, INK = "#2487c4", "#e69f00", "#8a8f98", "#22262e"
FAINT = "rgba(138,143,152,0.25)"
COLOURS = (BLUE, ORANGE, "#009e73", "#cc79a7", "#d55e00", "#56b4e9")
SHAPES = ("circle", "square", "triangle-up", "cross", "triangle-down", "triangle-right")
"""Each series has a shape as well as a colour, for a reader who prints in grey."""
MOST_SERIES = len(COLOURS)
FONT_SIZE = 12
LETTER_WIDTH = 6.5
"""A generous average, in pixels."""
COLUMN_WIDTH = 340
"""In pixels, of a phone's screen or one column of a paper. A page replaces it with its own width."""
NARROWEST = 300
"""The pixels that a phone has for a chart's data and the labels of its rows."""
LONGEST_SERIES_NAME = 34
LONGEST_LINE = 44
"""In letters, on a phone or in one column of a paper."""

_FONT = "Helvetica, Arial, Liberation Sans, sans-serif"
_TEXT = {
    "labelFont": _FONT,
    "titleFont": _FONT,
    "labelColor": INK,
    "titleColor": INK,
    "labelFontSize": FONT_SIZE,
    "titleFontSize": FONT_SIZE,
}
_CONFIG = {
    "font": _FONT,
    "axis": {
        **_TEXT,
        "titleFontWeight": "normal",
        "gridColor": FAINT,
        "domain": False,
        "ticks": False,
        "labelPadding": 5,
        "labelLimit": 0,
    },
    "legend": {**_TEXT, "orient": "top", "offset": 8, "labelLimit": 0, "symbolOpacity": 1},
    "title": {"color": INK, "fontSize": FONT_SIZE, "fontWeight": "normal", "anchor": "start"},
    "mark": {"tooltip": False, "aria": False},
    "point": {"filled": True, "size": 70, "opacity": 1},
    "text": {"color": INK, "fontSize": FONT_SIZE},
    "view": {"stroke": None},
}


@dataclass(frozen=True)
class Layer:
    rows: Sequence[Spec]
    """One for each mark. Its `tip`, if it has one, shows under the pointer."""
    mark: Spec
    encoding: Spec


def figure(layers: Sequence[Layer], height: float, title: str = "") -> Spec:
    """It is dark on white, which is how it is saved. A page's style sheet gives it the page's colours."""
    layers = [layer for layer in layers if layer.rows]
    tables = list({id(layer.rows): layer.rows for layer in layers}.values())  # Layers may share their rows.
    spec = {
        "width": COLUMN_WIDTH,
        "height": round(height),
        "autosize": {"type": "fit-x", "contains": "padding"},
        "padding": {"left": 2, "right": 4, "top": 4, "bottom": 2},
        "background": "white",
        "config": _CONFIG,
        "usermeta": {"embedOptions": {"renderer": "svg"}},
        "datasets": {f"table{number}": list(map(_as_json, rows)) for number, rows in enumerate(tables)},
        "layer": [_drawn(f"table{tables.index(layer.rows)}", layer) for layer in layers],
    }
    if title.strip():
        spec["title"] = {
            "text": textwrap.wrap(printable(title).strip(), LONGEST_LINE, break_on_hyphens=False)
        }
    return spec


def _as_json(row: Spec) -> Spec:
    return {key: _rounded(value) if isinstance(value, float) else value for key, value in row.items()}


def _rounded(value: float) -> float | None:
    return float(f"{value:.6g}") if math.isfinite(value) else None


def _drawn(name: str, layer: Layer) -> Spec:
    tooltip = {"tooltip": {"field": "tip"}} if "tip" in layer.rows[0] else {}
    return {"data": {"name": name}, "mark": layer.mark, "encoding": layer.encoding | tooltip}


def number_axis(field: str, title: str, *, zero: bool = False) -> Spec:
    axis = {
        "title": printable(title),
        "tickCount": 5,
        "labelFlush": True,
        "labelOverlap": True,
        "labelSeparation": 4,
    }
    scale = {"zero": True} if zero else {"zero": False, "nice": False, "padding": 10}
    return {"field": field, "type": "quantitative", "axis": axis, "scale": scale}


def name_axis(field: str, title: str | None, **axis: Any) -> Spec:
    """The names stand in the order of the data."""
    return {"field": field, "type": "nominal", "sort": None, "axis": {"title": title, **axis}}


def by_series(
    labels: Sequence[str], colours: Sequence[str] = COLOURS, shapes: Sequence[str] = SHAPES
) -> Spec:
    """A colour and a shape for each value of `series`, in the order of the data, and their legend."""
    room = 30 + LETTER_WIDTH * max(map(len, labels))
    legend = {"title": None, "columns": max(1, int(NARROWEST // room))}
    series = {"field": "series", "type": "nominal", "sort": None, "legend": legend}
    return {
        "color": {**series, "scale": {"range": list(colours)}},
        "shape": {**series, "scale": {"range": list(shapes)}},
    }


def line_by_series() -> Spec:
    """The colour of the series whose number is `lane`. By `series`, lines would split or hide the legend."""
    scale = {"domain": list(range(MOST_SERIES)), "range": list(COLOURS)}
    return {"stroke": {"field": "lane", "type": "nominal", "scale": scale, "legend": None}}


def score_title(metric: str, lower_is_better: bool, intervals: bool = False) -> str:
    title = f"{metric} (lower is better)" if lower_is_better else metric
    return f"{title}, with 95% interval" if intervals else title


def caveats(
    condition: str = CLEAN, synthetic: bool = False, shares_speakers: bool = False, optimistic: bool = False
) -> str:
    """What a chart must say of itself, because it may be saved and shown without its page."""
    words = []
    if condition != CLEAN:
        words.append(f"With {condition_in_words(condition)}.")
    if synthetic:
        words.append("Synthetic data.")
    if shares_speakers:
        words.append("Shared speakers.")
    if optimistic:
        words.append("Too few speaker ids: the test is optimistic.")
    return " ".join(words)

"""What all charts share. The colours are Okabe and Ito's, lightened where a dark page needs it."""

import re
from collections.abc import Sequence
from typing import Any

Figure = dict[str, Any]

BLUE, ORANGE, GREY = "#2487c4", "#e69f00", "#8a8f98"
FAINT, CLEAR = "rgba(138,143,152,0.22)", "rgba(0,0,0,0)"
COLOURS = (BLUE, ORANGE, "#009e73", "#cc79a7", "#d55e00", "#56b4e9")
SYMBOLS = ("circle", "square", "triangle-up", "x", "triangle-down", "star")
"""Each series has a shape as well as a colour."""
MOST_SERIES = len(COLOURS)
CONFIG = {"displaylogo": False, "modeBarButtons": [["toImage"]], "responsive": True}


def literal(text: str, longest: int = 80) -> str:
    """`text`, shortened in the middle, such that Plotly finds no tag, template, formula or colour in it."""
    if len(text) > longest:
        text = f"{text[: longest // 2]}…{text[1 - longest // 2 :]}"
    return re.sub(r"[&<>%$#]", lambda found: f"&#{ord(found[0])};", text)


def axis(title: str = "", **settings: Any) -> dict[str, Any]:
    """It does not zoom, so that a finger on a chart scrolls the page."""
    plain = {"automargin": True, "fixedrange": True, "gridcolor": FAINT, "showgrid": True, "zeroline": False}
    return {**plain, "title": {"text": title, "standoff": 8}, **settings}


def named_axis(
    labels: Sequence[str], title: str = "", *, down: bool = False, **settings: Any
) -> dict[str, Any]:
    """Labels at 0, 1, 2, ... Plotly's own categories would merge two names that are shortened alike."""
    ends = [-0.5, len(labels) - 0.5]
    ticks = {"tickvals": list(range(len(labels))), "ticktext": list(labels), "ticks": "", "showgrid": False}
    return axis(title, **{**ticks, "range": ends[::-1] if down else ends, **settings})


def marker(series: int, **settings: Any) -> dict[str, Any]:
    return {"color": COLOURS[series], "symbol": SYMBOLS[series], "size": 9, **settings}


def error_bars(middle: Sequence[float], low: Sequence[float], high: Sequence[float]) -> dict[str, Any]:
    return {
        "array": [end - value for value, end in zip(middle, high, strict=True)],
        "arrayminus": [value - end for value, end in zip(middle, low, strict=True)],
        "thickness": 1.5,
        "width": 3,
    }


def figure(traces: Sequence[dict[str, Any]], height: int, **layout: Any) -> Figure:
    legend = {
        "orientation": "h",
        "x": 0,
        "y": 1.02,
        "yanchor": "bottom",
        "bgcolor": CLEAR,
    }
    plain = {
        "height": height,
        "hovermode": "closest",
        "legend": legend,
        "margin": {"l": 8, "r": 8, "t": 24, "b": 8},
        "paper_bgcolor": CLEAR,
        "plot_bgcolor": CLEAR,
        "showlegend": False,
    }
    return {"data": list(traces), "layout": plain | layout}


def score_title(label: str, lower_is_better: bool) -> str:
    return f"{label} (lower is better)" if lower_is_better else label

"""Charts of where a score comes from."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from affectbench import Breakdown, Confusion
from affectbench.output.labels import metric_label
from affectbench.scoring.reported import HUMAN

from ..blocks import Chart, Charts
from .style import BLUE, CLEAR, GREY, ORANGE, Figure, axis, figure, literal, marker, named_axis

MOST_NAMED_GROUPS = 40
_STAGGER = 0.08
"""Of a row's height, so that equal scores do not hide each other."""
MOST_POINTS = 1500
FEW_CLASSES = 12
"""A confusion matrix of this many has room for its numbers in half a page."""


def _by_group(series: Sequence[tuple["pd.Series[float]", dict[str, Any]]], by: str, title: str) -> Figure:
    """A row for each group or, where they are too many to name, a column, in the order of the first series."""
    first = series[0][0]
    named = len(first) <= MOST_NAMED_GROUPS
    groups = first.index if named else first.sort_values().index
    value, place = ("x", "y") if named else ("y", "x")
    labels = [literal(str(group), 28) for group in groups]
    several, middle = len(series) > 1, (len(series) - 1) / 2
    hover = f"%{{hovertext}}: %{{{value}:.4f}}" + ("" if several else "<extra></extra>")
    traces = [
        {
            value: values[groups].round(5).tolist(),
            place: (np.arange(len(groups)) + (0.0 if "type" in look else _STAGGER * (i - middle))).tolist(),
            "hovertext": labels,
            "hovertemplate": hover,
            **({"orientation": "h" if named else "v"} if look.get("type") == "bar" else {"mode": "markers"}),
            **look,
        }
        for i, (values, look) in enumerate(series)
    ]
    if named:
        groups_axis = named_axis(labels, down=True, showgrid=several)
        height = 80 + (36 if several else 26) * len(groups)
    else:
        for trace in traces:
            trace["marker"] |= {"size": 4} if "mode" in trace else {"line": {"width": 0}}
        order = f"{len(groups):,} groups by {literal(by)}, lowest first"
        groups_axis, height = axis(order, showticklabels=False, showgrid=False), 320
    if several:
        height += 50  # For the legend.
    axes = {f"{value}axis": axis(title), f"{place}axis": groups_axis}
    return figure(traces, height, showlegend=several, barmode="overlay", bargap=0.3 if named else 0.0, **axes)


def breakdown_chart(result: Breakdown) -> Chart:
    """Bars for one entry, and points for several."""
    title, entries = metric_label(result.metric), list(result.scores.items())
    series: list[tuple[pd.Series[float], dict[str, Any]]] = [
        (
            scores,
            {"name": literal(str(name), 36)}
            | ({"marker": marker(i)} if len(entries) > 1 else {"type": "bar", "marker": {"color": BLUE}}),
        )
        for i, (name, scores) in enumerate(entries)
    ]
    if result.human is not None:
        look = {"color": GREY, "symbol": "diamond-open", "size": 12, "line": {"width": 2}}
        series.append((result.human, {"name": HUMAN, "marker": look}))
    summary = f"{title} by {result.by}"
    return Chart(_by_group(series, result.by, title), summary, _with_notes(summary, result))


def difference_chart(result: Breakdown) -> Chart:
    gaps = result.difference
    assert gaps is not None
    title = f"{metric_label(result.metric)}, A − B"
    plot = _by_group([(gaps, {"type": "bar", "marker": {}})], result.by, title)
    bars, sign = plot["data"][0], -1 if result.lower_is_better else 1
    values = bars["x" if bars["orientation"] == "h" else "y"]
    bars["marker"]["color"] = [BLUE if sign * gap > 0 else ORANGE for gap in values]
    leads = sign * gaps
    ahead = f"A is ahead in {(leads > 0).sum():,} of {len(leads):,}, B in {(leads < 0).sum():,}"
    return Chart(plot, f"{title} by {result.by}", _with_notes(f"By {result.by}: {ahead}", result))


def _with_notes(caption: str, result: Breakdown) -> str:
    return " ".join((f"{caption}.", *result.notes)) if result.notes else caption


def _confusion_chart(result: Confusion) -> Chart:
    counts = result.counts
    shares = (100 * counts.div(counts.sum(axis=1).where(lambda total: total > 0), axis=0)).round(1)
    true, given = ([literal(name, 18) for name in names] for names in (counts.index, counts.columns))
    few = len(true) <= FEW_CLASSES
    trace = {
        "type": "heatmap",
        "z": shares.to_numpy().tolist(),
        "customdata": counts.round(1).to_numpy().tolist(),
        "colorscale": [[0, "rgba(36,135,196,0.05)"], [1, "rgba(36,135,196,0.8)"]],
        "zmin": 0,
        "zmax": 100 if few else float(np.nanmax(shares)),
        "showscale": False,
        "xgap": 1,
        "ygap": 1,
        "hovertemplate": "%{y} taken for %{x}<br>%{z:.1f}%, %{customdata} clips<extra></extra>",
    }
    # A heatmap's own numbers take their colour from the cell's, which here is partly the page's.
    ys, xs = np.nonzero((shares.to_numpy() > 0.5) & few)
    numbers = {
        "x": xs.tolist(),
        "y": ys.tolist(),
        "text": [f"{share:.0f}" for share in shares.to_numpy()[ys, xs]],
        "mode": "text",
        "hoverinfo": "skip",
    }
    small: dict[str, Any] = {} if few else {"tickfont": {"size": 10}}
    plot = figure(
        [trace, numbers],
        max(320, 150 + 15 * len(true), min(120 + 38 * len(true), 440)),
        xaxis=named_axis(given, "Predicted", **small),
        yaxis=named_axis(true, "True", down=True, **small),
    )
    return Chart(plot, "A confusion matrix, in percent of each true class", result.name)


def confusion_charts(results: Sequence[Confusion]) -> list[Chart | Charts]:
    charts = [_confusion_chart(result) for result in results]
    if len(results[0].counts) > FEW_CLASSES:
        return list(charts)
    return [Charts(charts[start : start + 2]) for start in range(0, len(charts), 2)]


def agreement_chart(clips: pd.DataFrame, target: str) -> Chart:
    """Predicted against true values."""
    clips = clips[clips["target"] == target]
    clips = clips.sample(min(len(clips), MOST_POINTS), random_state=0)
    ends = [float(clips["truth"].min()), float(clips["truth"].max())]
    points = {
        "x": clips["truth"].round(4).tolist(),
        "y": clips["prediction"].round(4).tolist(),
        "mode": "markers",
        "marker": {"color": BLUE, "size": 5, "opacity": 0.7 if len(clips) < 300 else 0.3},
        "hovertemplate": "true %{x:.3f}, predicted %{y:.3f}<extra></extra>",
    }
    ideal = {
        "x": ends,
        "y": ends,
        "mode": "lines",
        "line": {"color": GREY, "dash": "dash"},
        "hoverinfo": "skip",
    }
    plot = figure([points, ideal], 340, xaxis=axis("True"), yaxis=axis("Predicted"))
    return Chart(plot, "Predicted against true values", target)


def seeds_chart(runs: Mapping[int, float], metric: str) -> Chart:
    trace = {
        "x": list(range(len(runs))),
        "y": list(runs.values()),
        "text": list(map(str, runs)),
        "mode": "markers",
        "marker": marker(0),
        "hovertemplate": "Seed %{text}: %{y:.4f}<extra></extra>",
    }
    seeds = named_axis(list(map(str, runs)), "Seed", showticklabels=len(runs) <= MOST_NAMED_GROUPS)
    return Chart(figure([trace], 240, xaxis=seeds, yaxis=axis(metric)), f"{metric} of each seed")


def violin_chart(clips: pd.DataFrame, column: str, title: str) -> Chart:
    classes = dict(iter(clips.groupby("class", observed=True)[column]))
    traces = [
        {
            "type": "violin",
            "orientation": "h",
            "x": values.dropna().astype(float).round(1).tolist(),
            "y0": y,
            "width": 0.85,
            "spanmode": "hard",
            "points": False,
            "box": {"visible": True, "fillcolor": CLEAR},
            "line": {"color": BLUE, "width": 1},
            "hoverinfo": "x",
        }
        for y, values in enumerate(classes.values())
    ]
    names = named_axis([literal(str(name), 24) for name in classes], down=True)
    plot = figure(
        traces, 90 + (46 if len(traces) <= FEW_CLASSES else 28) * len(traces), xaxis=axis(title), yaxis=names
    )
    return Chart(plot, f"Violin plots of {column} by class", column.capitalize())

"""Charts of where a score comes from: groups of clips, and seeds."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from affectbench.actions.boards.breakdowns import Breakdown
from affectbench.output.charts.chart import Chart
from affectbench.output.charts.names import short_names
from affectbench.output.charts.rows import DOWN, Rows
from affectbench.output.charts.vega_lite import (
    BLUE,
    COLOURS,
    GREY,
    LONGEST_LINE,
    LONGEST_SERIES_NAME,
    ORANGE,
    SHAPES,
    Layer,
    Spec,
    by_series,
    caveats,
    figure,
    line_by_series,
    name_axis,
    number_axis,
    score_title,
)
from affectbench.output.labels import metric_label
from affectbench.scoring.reported import HUMAN

MOST_NAMED_GROUPS = 40


def breakdown_chart(result: Breakdown) -> Chart:
    """A point for each entry and group, and for the listeners."""
    metric, entries = metric_label(result.metric), len(result.scores.columns)
    series = list(result.scores.items())
    if result.human is not None:
        series.append((HUMAN, result.human))
    labels = short_names((name for name, _ in series), LONGEST_SERIES_NAME)
    look = by_series(labels, [*COLOURS[:entries], GREY], [*SHAPES[:entries], "diamond"])
    bars = (
        result.low is not None and len(result.low) <= MOST_NAMED_GROUPS and result.low.notna().any(axis=None)
    )
    title = score_title(metric, result.lower_is_better, bool(bars))
    groups = _Groups(series[0][1], len(series), result.by, title)
    points = []
    for lane, ((name, scores), label) in enumerate(zip(series, labels, strict=True)):
        figures: Spec = {"score": scores, "series": label, "lane": lane}
        if result.low is not None and result.high is not None and lane < entries:
            figures |= {"low": result.low[name], "high": result.high[name]}
        points += groups.marks(pd.DataFrame(figures), lane)
    interval = {"x": groups.axes["x"] | {"field": "low"}, "x2": {"field": "high"}, **line_by_series()}
    layers = [
        Layer(points if bars else [], {"type": "rule", "strokeWidth": 1.5}, groups.axes | interval),
        Layer(points, {"type": "point", "size": 70 if groups.rows else 12}, groups.axes | look),
    ]
    plot = groups.figure(layers, _caveats(result))
    summary = f"{metric} by {result.by}"
    return Chart(plot, summary, _with_notes(summary, result))


def difference_chart(result: Breakdown) -> Chart:
    """How far the first of two entries is from the second, in each group."""
    gaps = result.difference
    assert gaps is not None
    title, sign = f"{metric_label(result.metric)}, A − B", -1 if result.lower_is_better else 1
    groups = _Groups(gaps, 1, result.by, title, zero=True)
    bars = groups.marks(pd.DataFrame({"score": gaps, "colour": np.where(sign * gaps > 0, BLUE, ORANGE)}))
    colour = {"field": "colour", "type": "nominal", "scale": None}
    mark = {"type": "rule", "strokeWidth": 12 if groups.rows else 2}
    layer = Layer(bars, mark, groups.axes | {f"{groups.along}2": {"datum": 0}, "color": colour})
    leads = sign * gaps
    ahead = f"A is ahead in {(leads > 0).sum():,} of {len(leads):,}, B in {(leads < 0).sum():,}"
    caption = _with_notes(f"By {result.by}: {ahead}", result)
    a, b = short_names(result.scores.columns, LONGEST_SERIES_NAME)
    plot = groups.figure([layer], f"A is {a}. B is {b}. {_caveats(result)}")
    return Chart(plot, f"{title} by {result.by}", caption)


class _Groups:
    """A row for each group or, where they are too many to name, a column, in the order of `first`."""

    def __init__(self, first: "pd.Series[float]", lanes: int, by: str, title: str, zero: bool = False):
        scores = number_axis("score", title, zero=zero)
        self.rows: Rows | None = None
        if len(first) <= MOST_NAMED_GROUPS:
            self._order, self.rows = first.index, Rows(short_names(first.index, LONGEST_LINE), lanes)
            self.along, self.axes = "x", {"x": scores, "y": DOWN}
        else:
            self._order = first.sort_values().index
            places = number_axis("place", f"{len(first):,} groups by {by}, lowest first")
            places["axis"] |= {"labels": False, "grid": False}
            self.along, self.axes = "y", {"x": places, "y": scores}

    def marks(self, figures: pd.DataFrame, lane: int = 0) -> list[Spec]:
        """`figures` has a row for each group, with its `score` and perhaps more."""
        rows = figures.loc[self._order].to_dict("index")
        return [
            {
                **{str(column): value for column, value in row.items()},
                "place": self.rows.place(position, lane) if self.rows else position,
                "tip": f"{group}: {row['score']:.4f}",
            }
            for position, (group, row) in enumerate(rows.items())
        ]

    def figure(self, layers: Sequence[Layer], title: str) -> Spec:
        return self.rows.figure(layers, title) if self.rows else figure(layers, 220, title)


def _caveats(result: Breakdown) -> str:
    return caveats(result.condition, result.synthetic, result.shares_speakers)


def _with_notes(caption: str, result: Breakdown) -> str:
    return " ".join((f"{caption}.", *result.notes)) if result.notes else caption


def seeds_chart(runs: Mapping[int, float], metric: str, title: str = "") -> Chart:
    points = [
        {"seed": str(seed), "score": run, "tip": f"Seed {seed}: {run:.4f}"} for seed, run in runs.items()
    ]
    seeds = name_axis("seed", "Seed", labelAngle=0, labelOverlap=True, labelSeparation=4)
    layer = Layer(points, {"type": "point", "color": BLUE}, {"x": seeds, "y": number_axis("score", metric)})
    return Chart(figure([layer], 160, title), f"{metric} of each seed")

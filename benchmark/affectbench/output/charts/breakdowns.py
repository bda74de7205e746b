"""Charts of where a score comes from: groups of clips, and seeds."""

from collections.abc import Mapping, Sequence

import pandas as pd

from affectbench.actions.boards.breakdowns import Breakdown
from affectbench.base.condition_keys import CLEAN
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
    groups = _Groups(series[0][1], len(series), result.by, score_title(metric, result.lower_is_better))
    points = [
        {**mark, "series": label}
        for lane, ((_, scores), label) in enumerate(zip(series, labels, strict=True))
        for mark in groups.marks(scores, lane)
    ]
    mark = {"type": "point", "size": 70 if groups.rows else 12}
    plot = groups.figure([Layer(points, mark, groups.axes | look)], _caveats(result))
    summary = f"{metric} by {result.by}"
    return Chart(plot, summary, _with_notes(summary, result))


def difference_chart(result: Breakdown) -> Chart:
    """How far the first of two entries is from the second, in each group."""
    gaps = result.difference
    assert gaps is not None
    title, sign = f"{metric_label(result.metric)}, A − B", -1 if result.lower_is_better else 1
    groups = _Groups(gaps, 1, result.by, title, zero=True)
    bars = [{**bar, "colour": BLUE if sign * bar["score"] > 0 else ORANGE} for bar in groups.marks(gaps, 0)]
    colour = {"field": "colour", "type": "nominal", "scale": None}
    mark = {"type": "rule", "strokeWidth": 12 if groups.rows else 2}
    layer = Layer(bars, mark, groups.axes | {f"{groups.along}2": {"datum": 0}, "color": colour})
    leads = sign * gaps
    ahead = f"A is ahead in {(leads > 0).sum():,} of {len(leads):,}, B in {(leads < 0).sum():,}"
    caption = _with_notes(f"By {result.by}: {ahead}", result)
    return Chart(groups.figure([layer], _caveats(result)), f"{title} by {result.by}", caption)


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

    def marks(self, scores: "pd.Series[float]", lane: int) -> list[Spec]:
        return [
            {
                "place": self.rows.place(position, lane) if self.rows else position,
                "score": score,
                "tip": f"{group}: {score:.4f}",
            }
            for position, (group, score) in enumerate(scores.loc[self._order].items())
        ]

    def figure(self, layers: Sequence[Layer], title: str) -> Spec:
        return self.rows.figure(layers, title) if self.rows else figure(layers, 220, title)


def _caveats(result: Breakdown) -> str:
    return caveats(getattr(result, "condition", CLEAN), result.synthetic, result.shares_speakers)


def _with_notes(caption: str, result: Breakdown) -> str:
    return " ".join((f"{caption}.", *result.notes)) if result.notes else caption


def seeds_chart(runs: Mapping[int, float], metric: str, title: str = "") -> Chart:
    points = [
        {"seed": str(seed), "score": run, "tip": f"Seed {seed}: {run:.4f}"} for seed, run in runs.items()
    ]
    seeds = name_axis("seed", "Seed", labelAngle=0, labelOverlap=True, labelSeparation=4)
    layer = Layer(points, {"type": "point", "color": BLUE}, {"x": seeds, "y": number_axis("score", metric)})
    return Chart(figure([layer], 160, title), f"{metric} of each seed")

"""Scores against noise level."""

import textwrap
from collections.abc import Sequence

from affectbench.actions.boards.robustness import Robustness
from affectbench.output.charts.chart import Chart
from affectbench.output.charts.names import short_names
from affectbench.output.charts.vega_lite import (
    LONGEST_SERIES_NAME,
    Layer,
    by_series,
    caveats,
    figure,
    line_by_series,
    name_axis,
    number_axis,
    score_title,
)
from affectbench.output.conditions import condition_label, in_a_room
from affectbench.output.labels import score_label


def noise_chart(result: Robustness, entries: Sequence[str]) -> Chart:
    """A line for each entry, and a second one for the conditions in a room."""
    metric, labels = score_label(result.metric, result.mean_of), short_names(entries, LONGEST_SERIES_NAME)
    points = [
        {
            "series": label,
            "lane": lane,
            "condition": _in_lines(row["condition"]),
            "room": in_a_room(row["condition"]),
            "score": row["score"],
            "low": row["low"],
            "high": row["high"],
            "tip": f"{name}, {condition_label(row['condition'])}: {row['score']:.4f}",
        }
        for lane, (name, label) in enumerate(zip(entries, labels, strict=True))
        for row in result.table[result.table["entry"] == name].to_dict("records")
    ]
    across = name_axis(
        "condition", "Condition (fewer dB mean more noise)", labelAngle=0, labelExpr="split(datum.label, '|')"
    )
    across["scale"] = {"domain": [_in_lines(key) for key in result.conditions], "paddingInner": 0.6}
    look, up = (
        by_series(labels),
        number_axis(
            "score", score_title(metric, result.lower_is_better, bool(result.table["low"].notna().any()))
        ),
    )
    # Entries stand side by side at a condition, so that their intervals do not cover each other.
    beside = {"field": "series", "type": "nominal", "sort": None}
    place = {"x": across, "xOffset": beside, "y": up}
    line = place | line_by_series()
    layers = [
        Layer(points, {"type": "line", "strokeWidth": 1.5}, line | {"detail": {"field": "room"}}),
        Layer(points, {"type": "rule"}, line | {"y": up | {"field": "low"}, "y2": {"field": "high"}}),
        Layer(points, {"type": "point"}, place | look),
    ]
    title = caveats(
        synthetic=result.synthetic, shares_speakers=result.shares_speakers, optimistic=result.optimistic
    )
    return Chart(figure(layers, 260, title), f"{metric} against noise level, with 95% intervals")


def _in_lines(condition: str) -> str:
    return "|".join(textwrap.wrap(condition_label(condition), 7, break_long_words=False))

"""Scores against noise level."""

from collections.abc import Sequence

from affectbench import Robustness
from affectbench.output.conditions import condition_label, in_a_room
from affectbench.output.labels import metric_label

from ..blocks import Chart
from .style import COLOURS, axis, error_bars, figure, literal, marker, named_axis, score_title

_SPACING = 0.06
"""Between entries at one condition, so that their intervals do not cover each other."""


def noise_chart(result: Robustness, entries: Sequence[str]) -> Chart:
    traces = []
    for series, name in enumerate(entries):
        rows, shift = (
            result.table[result.table["entry"] == name],
            _SPACING * (series - (len(entries) - 1) / 2),
        )
        for part, (_, line) in enumerate(rows.groupby(rows["condition"].map(in_a_room))):
            scores = line["score"].tolist()
            traces.append(
                {
                    "name": literal(name, 48),
                    "legendgroup": str(series),
                    "showlegend": not part,
                    "x": [result.conditions.index(key) + shift for key in line["condition"]],
                    "y": scores,
                    "text": [condition_label(key) for key in line["condition"]],
                    "mode": "lines+markers",
                    "marker": marker(series),
                    "line": {"color": COLOURS[series], "width": 2},
                    "error_y": error_bars(scores, line["low"].tolist(), line["high"].tolist()),
                    "hovertemplate": "%{text}: %{y:.4f}",
                }
            )
    metric = metric_label(result.metric)
    labels = [condition_label(key).replace(" +", "<br>+").replace(" (", "<br>(") for key in result.conditions]
    across = named_axis(labels, "Signal-to-noise ratio", tickangle=0)
    plot = figure(
        traces, 480, xaxis=across, yaxis=axis(score_title(metric, result.lower_is_better)), showlegend=True
    )
    plot["layout"]["legend"]["tracegroupgap"] = 0
    return Chart(plot, f"{metric} against noise level, with 95% intervals")

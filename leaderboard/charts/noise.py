"""Scores against noise level."""

from collections.abc import Sequence

from affectbench.actions.boards.robustness import Robustness
from affectbench.base.condition_keys import condition_name
from affectbench.features.distortion.conditions import DISTORTIONS
from affectbench.output.labels import metric_label

from ..blocks import Chart
from .style import (
    COLOURS,
    axis,
    error_bars,
    figure,
    literal,
    marker,
    named_axis,
)

_SPACING = 0.06
"""Between entries at one condition, so that their intervals do not cover each other."""


def condition_label(key: str) -> str:
    """The condition in words. A user's own noises and rooms are told apart by their hash."""
    if (distortion := DISTORTIONS.get(condition_name(key))) is None:
        return key.capitalize()
    parts = ["Room"] * distortion.reverb + ([] if distortion.snr is None else [f"{distortion.snr:g} dB"])
    own = key.partition("/")[2].partition("-")[2]
    return " + ".join(parts) + f" ({own[:6]})" * bool(own)


def _in_a_room(key: str) -> bool:
    return (distortion := DISTORTIONS.get(condition_name(key))) is not None and distortion.reverb


def noise_chart(result: Robustness, entries: Sequence[str]) -> Chart:
    traces = []
    for series, name in enumerate(entries):
        rows, shift = (
            result.table[result.table["entry"] == name],
            _SPACING * (series - (len(entries) - 1) / 2),
        )
        for part, (_, line) in enumerate(rows.groupby(rows["condition"].map(_in_a_room))):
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
    plot = figure(traces, 480, xaxis=across, yaxis=axis(metric), showlegend=True)
    plot["layout"]["legend"]["tracegroupgap"] = 0
    return Chart(plot, f"{metric} against noise level, with 95% intervals")

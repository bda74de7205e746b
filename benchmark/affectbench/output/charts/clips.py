"""Charts of single clips, which only those who may see the labels get."""

import numpy as np
import pandas as pd

from affectbench.base.arrays import Floats
from affectbench.output.charts.chart import Chart
from affectbench.output.charts.names import short_names
from affectbench.output.charts.rows import DOWN, Rows
from affectbench.output.charts.vega_lite import BLUE, GREY, LONGEST_LINE, Layer, figure, number_axis

MOST_POINTS = 1500
_HALF_A_VIOLIN = 14
"""In pixels, at its widest."""


def agreement_chart(clips: pd.DataFrame, target: str, title: str = "") -> Chart:
    """Predicted against true values."""
    clips = clips[clips["target"] == target]
    clips = clips.sample(min(len(clips), MOST_POINTS), random_state=0)
    points = [
        {"truth": truth, "prediction": given, "tip": f"True {truth:.3f}, predicted {given:.3f}"}
        for truth, given in clips[["truth", "prediction"]].to_numpy().tolist()
    ]
    ideal = [{"truth": end, "prediction": end} for end in clips["truth"].agg(["min", "max"]).tolist()]
    axes = {
        "x": number_axis("truth", f"True {target}"),
        "y": number_axis("prediction", f"Predicted {target}"),
    }
    dots = {"type": "point", "color": BLUE, "size": 20, "opacity": 0.7 if len(clips) < 300 else 0.3}
    layers = [
        Layer(points, dots, axes),
        Layer(ideal, {"type": "line", "color": GREY, "strokeDash": [4, 3]}, axes),
    ]
    return Chart(figure(layers, 260, title), "Predicted against true values")


def violin_chart(clips: pd.DataFrame, column: str, unit: str, title: str = "") -> Chart:
    """How the values of a column are spread in each class, with their median and their middle half."""
    classes = dict(iter(clips.groupby("class", observed=True)[column]))
    layout = Rows(short_names(classes, LONGEST_LINE), lanes=3)
    outlines, middles = [], []
    for row, (name, found) in enumerate(classes.items()):
        if not len(values := found.dropna().to_numpy(float)):
            continue
        place, grid = layout.place(row), np.linspace(values.min(), values.max(), 40)
        for value, width in zip(grid, _HALF_A_VIOLIN * _density(values, grid), strict=True):
            outlines.append({"row": row, "value": value, "place": place - width, "below": place + width})
        low, median, high = np.quantile(values, [0.25, 0.5, 0.75])
        tip = f"{name}: median {median:.1f}, middle half from {low:.1f} to {high:.1f}"
        middles.append({"place": place, "value": median, "low": low, "high": high, "tip": tip})
    axes = {"x": number_axis("value", f"{column.capitalize()} ({unit})"), "y": DOWN}
    violin = {"type": "area", "orient": "vertical", "color": BLUE, "opacity": 0.35}
    box = {"x": axes["x"] | {"field": "low"}, "x2": {"field": "high"}}
    layers = [
        Layer(outlines, violin, axes | {"y2": {"field": "below"}, "detail": {"field": "row"}}),
        Layer(middles, {"type": "rule", "color": BLUE, "strokeWidth": 2}, axes | box),
        Layer(middles, {"type": "point", "color": BLUE, "size": 45}, axes),
    ]
    return Chart(layout.figure(layers, title), f"Violin plots of {column} by class")


def _density(values: Floats, grid: Floats) -> Floats:
    """A Gaussian kernel estimate with Scott's bandwidth, scaled to a peak of 1."""
    bandwidth = values.std() * len(values) ** -0.2 or 1.0
    density: Floats = np.exp(-0.5 * ((grid[:, None] - values) / bandwidth) ** 2).sum(axis=1)
    return density / float(density.max())

"""The score of each layer of an encoder."""

from typing import TYPE_CHECKING

from affectbench.output.charts.chart import Chart
from affectbench.output.charts.vega_lite import BLUE, Layer, caveats, figure, number_axis, score_title
from affectbench.output.labels import metric_label
from affectbench.output.layer_sheets import layer_notes, layers_title

if TYPE_CHECKING:
    from affectbench.actions.runs.layer_scores import LayerScores


def layers_chart(result: "LayerScores") -> Chart:
    """A curve in the band of its 95 % intervals."""
    points = [
        {
            "layer": layer,
            "score": score,
            "low": low,
            "high": high,
            "tip": f"Layer {layer:.0f}: {score:.4f}",
        }
        for layer, score, low, high in result.table[["layer", "score", "low", "high"]].to_numpy().tolist()
    ]
    across = number_axis("layer", "Layer")
    across["axis"] |= {"tickCount": 12, "tickMinStep": 1, "format": "d", "grid": False}
    intervals = bool(result.table["low"].notna().any())
    up = number_axis("score", score_title(metric_label(result.metric), result.lower_is_better, intervals))
    band = {"x": across, "y": up | {"field": "low"}, "y2": {"field": "high"}}
    layers = [
        Layer(points if intervals else [], {"type": "area", "color": BLUE, "opacity": 0.2}, band),
        Layer(points, {"type": "line", "color": BLUE}, {"x": across, "y": up}),
        Layer(points, {"type": "point", "color": BLUE, "size": 40}, {"x": across, "y": up}),
    ]
    title = caveats(
        synthetic=result.synthetic, shares_speakers=result.shares_speakers, optimistic=result.optimistic
    )
    if result.contaminated:
        title += " The encoder was trained on a scored corpus."
    return Chart(figure(layers, 190, title), layers_title(result), " ".join(layer_notes(result)))

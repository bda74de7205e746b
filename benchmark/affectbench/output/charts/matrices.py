"""Who beats whom, and which class is taken for which. Labels shrink with the cells, so none is lost."""

from collections.abc import Sequence

import numpy as np

from affectbench.actions.boards.breakdowns import Confusion
from affectbench.actions.boards.ranking import Board
from affectbench.output.charts.board_labels import board_caveats, ranked_labels
from affectbench.output.charts.chart import Chart, Charts
from affectbench.output.charts.names import short_names
from affectbench.output.charts.vega_lite import (
    BLUE,
    FONT_SIZE,
    GREY,
    LETTER_WIDTH,
    NARROWEST,
    ORANGE,
    Layer,
    Spec,
    caveats,
    figure,
    name_axis,
)
from affectbench.output.labels import p_label

FEW_CLASSES = 12
"""A confusion matrix of this many has room for its numbers in half a page."""
MOST_VERDICT_ROWS = 20
"""A phone has no room to number more columns."""
_VERDICTS = {1: ("+", "ahead of", BLUE), 0: ("", "not told apart from", GREY), -1: ("−", "behind", ORANGE)}


def verdicts_chart(board: Board, positions: Sequence[int]) -> Chart:
    """For each pair of the rows at `positions`, whether one is significantly ahead."""
    caption = ""
    if (asked := len(positions)) > MOST_VERDICT_ROWS:
        positions = [positions[i] for i in np.linspace(0, asked - 1, MOST_VERDICT_ROWS, dtype=int)]
        caption = f"{MOST_VERDICT_ROWS} of the {asked:,} entries, evenly spaced."
    rows = [board.rows[position] for position in positions]
    labels = dict(zip(positions, ranked_labels(rows, 24 if len(rows) <= FEW_CLASSES else 17), strict=True))

    def cell(a: int, b: int) -> Spec:
        sign, words, colour = _VERDICTS[board.verdicts[a, b]]
        tip = f"{board.rows[a].label} is {words} {board.rows[b].label} (adjusted p: {p_label(board.p[a, b])})"
        shade = 0.6 if sign else 0.15
        if a == b:
            shade, tip = 0.0, ""
        return {
            "row": labels[a],
            "column": labels[b],
            "text": sign,
            "colour": colour,
            "shade": shade,
            "tip": tip,
        }

    digits = len(str(rows[-1].rank))
    ranks = _columns(len(rows), 30, None, angle=0 if digits <= 2 else -90, letters=digits)
    ranks["axis"] |= {"orient": "top", "labelExpr": "split(datum.label, '.')[0]"}
    layers = _cells([cell(a, b) for a in positions for b in positions], ranks, None, len(rows))
    title = f"{caption} {board_caveats(board, rows)}"
    plot = figure(layers, len(rows) * (24 if len(rows) <= FEW_CLASSES else 16), title)
    return Chart(plot, "For each pair of entries, whether one is significantly ahead")


def confusion_chart(result: Confusion) -> Chart:
    """In percent of each true class."""
    counts, few = result.counts.to_numpy(), len(result.counts) <= FEW_CLASSES
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-9)
    darkest, names = 1 if few else shares.max(), result.counts.columns
    labels = short_names(names, 16)  # The rows are the first of the columns.
    cells = [
        {
            "row": labels[true],
            "column": labels[given],
            "text": f"{100 * share:.0f}" if few and share > 0.005 else "",
            "colour": BLUE,
            "shade": 0.04 + 0.7 * share / darkest,
            "tip": f"{names[true]} taken for {names[given]}: {share:.1%}, {counts[true, given]:.1f} clips",
        }
        for (true, given), share in np.ndenumerate(shares)
    ]
    letters = max(map(len, labels))
    if (len(labels) + 1) * letters * LETTER_WIDTH <= NARROWEST:  # One more for the labels of the rows.
        angle = 0
    elif few:
        angle = -45
    else:
        angle = -90
    columns = _columns(len(labels), 64 if few else 22, "Predicted", angle, letters)
    said = caveats(result.condition, result.synthetic, result.shares_speakers)
    if not few:
        said = f"The darkest cell is {darkest:.0%}. {said}"
    height = min(36 * len(counts), 240) if few else 14 * len(counts)
    plot = figure(
        _cells(cells, columns, "True", len(labels)), height, f"Confusions of {result.name} (%). {said}"
    )
    return Chart(plot, "A confusion matrix, in percent of each true class")


def confusion_charts(results: Sequence[Confusion]) -> list[Chart | Charts]:
    charts = [confusion_chart(result) for result in results]
    if len(results[0].counts) > FEW_CLASSES:
        return list(charts)
    return [Charts(charts[start : start + 2]) for start in range(0, len(charts), 2)]


def _columns(count: int, widest: int, title: str | None, angle: int, letters: int) -> Spec:
    """Columns of at most `widest` pixels, under labels of so many `letters`."""
    font_sizes_wide = {0: 0.62 * letters, -45: 1.5, -90: 1.05}[angle]
    size = {"expr": f"min({FONT_SIZE}, width / {count * font_sizes_wide})"}
    axis = name_axis("column", title, labelOverlap=False, labelAngle=angle, labelFontSize=size)
    return axis | {"scale": {"range": [0, {"expr": f"min(width, {count * widest})"}], "paddingInner": 0.06}}


def _cells(cells: list[Spec], columns: Spec, row_title: str | None, count: int) -> list[Layer]:
    rows = name_axis("row", row_title, labelOverlap=False) | {"scale": {"paddingInner": 0.06}}
    if count > FEW_CLASSES:
        rows["axis"]["labelFontSize"] = FONT_SIZE - 1
    place = {"x": columns, "y": rows}
    fill = {
        "color": {"field": "colour", "type": "nominal", "scale": None},
        "opacity": {"field": "shade", "type": "quantitative", "scale": None},
    }
    texts = [cell for cell in cells if cell["text"]]
    size = {"expr": f"min({FONT_SIZE}, 0.7 * width / {count})"}
    return [
        Layer(cells, {"type": "rect"}, place | fill),
        Layer(texts, {"type": "text", "fontSize": size}, place | {"text": {"field": "text"}}),
    ]

"""Charts of a board: its scores, and for a suite each task's scores and the spread over seeds."""

from collections.abc import Sequence

import numpy as np

from affectbench.actions.boards.ranking import Board, Row
from affectbench.output.board_sheets import board_metric, task_label
from affectbench.output.charts.board_labels import board_caveats, ranked_labels
from affectbench.output.charts.chart import Chart, Charts
from affectbench.output.charts.names import short_names
from affectbench.output.charts.rows import DOWN, Rows
from affectbench.output.charts.vega_lite import (
    BLUE,
    GREY,
    LONGEST_LINE,
    LONGEST_SERIES_NAME,
    MOST_SERIES,
    ORANGE,
    Layer,
    Spec,
    by_series,
    number_axis,
    score_title,
)
from affectbench.output.labels import metric_label

MOST_BOXES = 10
_SEED, _LISTENERS = "One seed", "Human listeners"
_LOOKS = {
    "First": (BLUE, "circle"),
    "Tied for first": (BLUE, "circle"),
    "Behind": (ORANGE, "square"),
    _SEED: (GREY, "M-0.12,-1.3h0.24v2.6h-0.24z"),
    _LISTENERS: (GREY, "diamond"),
}


def scores_chart(board: Board, rows: Sequence[Row]) -> Chart:
    """Each entry's score with its interval and its seeds, and the listeners' score where there is one."""
    metric, layout = board_metric(board), Rows(ranked_labels(rows, LONGEST_LINE))
    leading = "Tied for first" if any(row.tied_for_first for row in board.rows[1:]) else "First"
    scores, seeds = [], []
    for position, row in enumerate(rows):
        place, (low, high) = layout.place(position), row.interval or (row.score, row.score)
        series, tip = leading if row.tied_for_first else "Behind", f"{row.label}: {metric} {row.score:.4f}"
        scores.append(
            {"place": place, "score": row.score, "low": low, "high": high, "series": series, "tip": tip}
        )
        if row.runs > 1:
            seeds += _seeds(row, place)
    listeners = [
        {"score": found.score, "series": _LISTENERS, "tip": f"{_LISTENERS}: {found.score:.4f}"}
        for found in board.reported
        if found.kind == "human"
    ]
    shown = list(dict.fromkeys(str(mark["series"]) for mark in [*scores, *seeds, *listeners]))
    look = by_series(shown, [_LOOKS[name][0] for name in shown], [_LOOKS[name][1] for name in shown])
    for channel in look.values():
        channel["scale"]["domain"] = shown
    across = number_axis("score", score_title(metric, board.lower_is_better, rows[0].interval is not None))
    interval = {"x": across | {"field": "low"}, "x2": {"field": "high"}, "y": DOWN, "color": look["color"]}
    layers = [
        Layer(listeners, {"type": "rule", "color": GREY, "strokeDash": [4, 3]}, {"x": across}),
        Layer(listeners, {"type": "point", "y": 0}, {"x": across, **look}),
        Layer(scores, {"type": "rule", "strokeWidth": 2}, interval),
        Layer(seeds, {"type": "point"}, {"x": across, "y": DOWN, **look}),
        Layer(scores, {"type": "point"}, {"x": across, "y": DOWN, **look}),
    ]
    summary = f"Each entry's {metric} with its 95% interval and its seeds"
    return Chart(layout.figure(layers, board_caveats(board, rows)), summary)


def suite_charts(board: Board) -> Charts:
    """Boxes need seeds, which a challenge's public part does not show."""
    seeds = any(len(row.run_scores) > 1 for row in board.rows)
    return Charts([tasks_chart(board), boxes_chart(board)] if seeds else [tasks_chart(board)])


def tasks_chart(board: Board) -> Chart:
    """The scores of a suite's leading entries on each task."""
    rows, tasks = board.rows[:MOST_SERIES], [task.name for task in board.tasks]
    labels = ranked_labels(rows, LONGEST_SERIES_NAME)
    headings = [task.heading or task_label(board, task.name) for task in board.tasks]
    layout = Rows(short_names(headings, LONGEST_LINE), len(rows))
    points = [
        {
            "place": layout.place(position, lane),
            "score": row.targets[task],
            "series": label,
            "tip": f"{row.label} on {task}: {row.targets[task]:.4f}",
        }
        for lane, (row, label) in enumerate(zip(rows, labels, strict=True))
        for position, task in enumerate(tasks)
    ]
    metrics = " or ".join(dict.fromkeys(metric_label(task.metric) for task in board.tasks))
    across = number_axis("score", score_title(metrics, board.lower_is_better))
    layer = Layer(points, {"type": "point"}, {"x": across, "y": DOWN, **by_series(labels)})
    summary = "The leading entries' scores on each task"
    return Chart(layout.figure([layer], board_caveats(board, rows)), summary, "Score on each task")


def boxes_chart(board: Board) -> Chart:
    """The leading entries' seeds. A box holds the middle half of them."""
    rows = board.rows[:MOST_BOXES]
    layout = Rows(ranked_labels(rows, LONGEST_LINE))
    boxes, seeds = [], []
    for position, row in enumerate(rows):
        low, high = np.quantile(row.run_scores or [row.score], [0.25, 0.75])
        boxes.append({"place": layout.place(position), "score": low, "high": high})
        seeds += _seeds(row, layout.place(position))
    title = "Mean over the tasks" if len(board.tasks) > 1 else metric_label(board.metric)
    across = number_axis("score", score_title(title, board.lower_is_better))
    box = {"type": "rule", "color": BLUE, "opacity": 0.3, "strokeWidth": 12}
    layers = [
        Layer(boxes, box, {"x": across, "x2": {"field": "high"}, "y": DOWN}),
        Layer(seeds, {"type": "point", "color": BLUE, "size": 24}, {"x": across, "y": DOWN}),
    ]
    summary = "A box plot of each entry's seeds"
    return Chart(layout.figure(layers, board_caveats(board, rows)), summary, f"{title}, seed by seed")


def _seeds(row: Row, place: float) -> list[Spec]:
    return [
        {"place": place, "score": score, "series": _SEED, "tip": f"{_SEED}: {score:.4f}"}
        for score in row.run_scores or [row.score]
    ]

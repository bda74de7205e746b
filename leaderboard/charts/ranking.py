"""Charts of a board: scores, verdicts, and a suite's radar and boxes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from affectbench import Board, Row
from affectbench.output.board_sheets import task_label
from affectbench.output.labels import metric_label

from ..blocks import Chart, Charts
from .style import (
    BLUE,
    CLEAR,
    COLOURS,
    FAINT,
    GREY,
    MOST_SERIES,
    ORANGE,
    Figure,
    axis,
    error_bars,
    figure,
    literal,
    marker,
    named_axis,
    score_title,
)

_MOST_BOXES = 10
_NAME_ABOVE = 0.42
"""Of a row's height."""
_MOST_NUMBERED = 40
_FEWEST_COLUMNS = 6
"""The cells of a smaller matrix would stretch across the page."""


def _named_rows(rows: Sequence[Row], traces: list[dict[str, Any]], height: int, **layout: Any) -> Figure:
    """Each name stands above its row, because beside it a long one would leave a phone no room for the data.

    The names are one trace on an axis of their own. As annotations, 200 of them take a second to draw.
    """
    names = {
        "x": [0] * len(rows),
        "y": [y - _NAME_ABOVE for y in range(len(rows))],
        "text": [f"{row.rank}. {literal(row.label, 48)}" for row in rows],
        "xaxis": "x2",
        "mode": "text",
        "textposition": "middle right",
        "hoverinfo": "skip",
        "showlegend": False,
    }
    lines = named_axis([""] * len(rows), range=[len(rows) - 0.6, -0.8], showgrid=True, showticklabels=False)
    margin = {"overlaying": "x", "range": [0, 1], "visible": False, "fixedrange": True}
    return figure([*traces, names], height, xaxis2=margin, yaxis=lines, **layout)


def scores_chart(board: Board, rows: Sequence[Row]) -> Chart:
    metric = metric_label(board.metric)
    seeds = [(score, y) for y, row in enumerate(rows) if row.runs > 1 for score in row.run_scores]
    traces: list[dict[str, Any]] = []
    if seeds:
        traces.append(
            {
                "name": "One seed",
                "x": [round(score, 5) for score, _ in seeds],
                "y": [y for _, y in seeds],
                "mode": "markers",
                "marker": {"symbol": "line-ns-open", "color": GREY, "size": 12, "line": {"width": 1}},
                "hovertemplate": "One seed: %{x:.4f}<extra></extra>",
                "legendrank": 2000,
            }
        )
    for name, tied, look in (("Tied for first", True, marker(0)), ("Behind", False, marker(1, size=8))):
        if not (group := {y: row for y, row in enumerate(rows) if row.tied_for_first == tied}):
            continue
        scores = [row.score for row in group.values()]
        low, high = zip(*(row.interval or (row.score, row.score) for row in group.values()), strict=True)
        traces.append(
            {
                "name": "First" if tied and not any(r.tied_for_first for r in board.rows[1:]) else name,
                "x": scores,
                "y": list(group),
                "text": [literal(row.label) for row in group.values()],
                "mode": "markers",
                "marker": look,
                "error_x": error_bars(scores, low, high) | {"color": look["color"]},
                "hovertemplate": f"%{{text}}<br>{metric} %{{x:.4f}}<extra></extra>",
            }
        )
    for human in (f for f in board.reported if f.kind == "human"):
        traces.append(
            {
                "name": "Human listeners",
                "x": [human.score] * 2,
                "y": [-1, len(rows)],
                "mode": "lines",
                "line": {"color": GREY, "dash": "dash", "width": 1.5},
                "hoverinfo": "skip",
            }
        )
    across = axis(score_title(metric, board.lower_is_better))
    plot = _named_rows(rows, traces, 110 + 38 * len(rows), xaxis=across, showlegend=True)
    return Chart(plot, f"Each entry's {metric} with its 95% interval and its seeds")


def verdicts_chart(board: Board, positions: Sequence[int]) -> Chart:
    rows, cells = [board.rows[i] for i in positions], np.ix_(positions, positions)
    verdicts, itself = board.verdicts[cells], np.eye(len(rows), dtype=bool)
    numbered = len(rows) <= _MOST_NUMBERED
    steps = [[0, ORANGE], [0.33, ORANGE], [0.33, FAINT], [0.67, FAINT], [0.67, BLUE], [1, BLUE]]
    trace = {
        "type": "heatmap",
        "z": np.where(itself, np.nan, verdicts).astype(np.float32),
        "customdata": board.p[cells].round(4),
        "colorscale": steps,
        "zmin": -1,
        "zmax": 1,
        "showscale": False,
        "hoverongaps": False,
        "hovertemplate": "%{y} against rank %{x}<br>adjusted p = %{customdata:.4f}<extra></extra>",
    }
    if numbered:
        signs = np.array(["−", "", "+"])[verdicts + 1].tolist()
        trace |= {
            "text": signs,
            "texttemplate": "%{text}",
            "textfont": {"color": "#10151c", "size": 14},
            "xgap": 2,
            "ygap": 2,
        }
    ranks, names = [str(row.rank) for row in rows], [f"{literal(row.label, 24)}  {row.rank}" for row in rows]
    order = "" if numbered else f"Ranks {ranks[0]} to {ranks[-1]}"  # Hovering still names each cell.
    plot = figure(
        [trace],
        60 + (30 if len(rows) <= 12 else 22) * min(len(rows), _MOST_NUMBERED),
        xaxis=named_axis(
            ranks,
            order,
            range=[-0.5, max(len(rows), _FEWEST_COLUMNS) - 0.5],
            side="top",
            showticklabels=numbered,
            ticklabeloverflow="allow",
            tickfont={"size": 10},
        ),
        yaxis=named_axis(names, order, down=True, showticklabels=numbered),
    )
    return Chart(plot, "For each pair of entries, whether one is significantly ahead")


def suite_charts(board: Board) -> Charts:
    """Boxes need seeds, which a challenge's public part does not show."""
    seeds = any(len(row.run_scores) > 1 for row in board.rows)
    return Charts([_radar_chart(board), _boxes_chart(board)] if seeds else [_radar_chart(board)])


def _radar_chart(board: Board) -> Chart:
    rows = board.rows[:MOST_SERIES]
    tasks = [*rows[0].targets, next(iter(rows[0].targets))]
    traces = [
        {
            "type": "scatterpolar",
            "name": literal(row.label, 36),
            "theta": [task_label(board, task) for task in tasks],
            "r": [row.targets[task] for task in tasks],
            "marker": marker(series, size=7),
            "line": {"color": COLOURS[series], "width": 2},
            "hovertemplate": "%{theta}: %{r:.4f}",
        }
        for series, row in enumerate(rows)
    ]
    scores = [0, *(score for row in rows for score in row.targets.values())]
    # The better score is always further out.
    ends = [1.1 * max(scores), 0] if board.lower_is_better else [min(scores), max(scores) + 0.03]
    lines = {"gridcolor": FAINT, "linecolor": FAINT}
    radial = {
        "range": ends,
        "ticks": "",
        "angle": 45,
        "tickangle": 45,
        "nticks": 6,
        "showline": False,
        **lines,
    }
    polar = {
        "bgcolor": CLEAR,
        "radialaxis": radial,
        "angularaxis": {"direction": "clockwise", "ticks": "", **lines},
    }
    plot = figure(
        traces,
        340 + 16 * len(rows),
        polar=polar,
        showlegend=True,
        dragmode=False,
        margin={"l": 44, "r": 44, "t": 30, "b": 30},
    )
    plot["layout"]["legend"] |= {"y": -0.1, "yanchor": "top"}
    caption = "Score on each task"
    if board.lower_is_better:
        caption += ". Lower is better, and further out."
    return Chart(plot, "A radar plot of the leading entries' scores on each task", caption)


def _boxes_chart(board: Board) -> Chart:
    rows = board.rows[:_MOST_BOXES]
    traces = [
        {
            "type": "box",
            "orientation": "h",
            "x": (runs := row.run_scores or [row.score]),
            "y": [y] * len(runs),
            "width": 0.2,
            "boxpoints": "all",
            "pointpos": 0,
            "jitter": 0,
            "marker": {"color": COLOURS[y] if y < MOST_SERIES else GREY, "size": 5},
            "line": {"width": 1.5},
            "hoveron": "points",
            "hovertemplate": "One seed: %{x:.4f}<extra></extra>",
        }
        for y, row in enumerate(rows)
    ]
    across = axis(score_title("Mean over the tasks", board.lower_is_better))
    plot = _named_rows(rows, traces, max(240, 70 + 44 * len(rows)), xaxis=across)
    return Chart(plot, "A box plot of each entry's mean over the tasks", "Mean over the tasks, seed by seed")

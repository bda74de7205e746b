"""A board's rows as a table, in full on its own page and in brief on the first."""

from collections.abc import Callable, Sequence
from operator import attrgetter

from markupsafe import Markup

from affectbench import Board, Row
from affectbench.output.board_sheets import (
    best_run_label,
    board_metric,
    fold_columns,
    fold_figures,
    is_suite,
    task_label,
)
from affectbench.output.labels import metric_label
from affectbench.output.sheets import cell_text

from ..blocks import Request
from ..markup import name_link, table, tag
from .summaries import badges, span

Link = Callable[..., str]
"""Gives the address of a page about the board's task, as `Subject.link` does."""


def board_table(
    request: Request, link: Link, board: Board, rows: Sequence[Row], *, brief: bool = False
) -> Markup:
    """`brief` leaves out the figures about runs and folds."""
    headings, further = _task_headings(board), {} if brief else _further_columns(board)
    head = [
        tag("th.number", "Rank"),
        tag("th", "Entry"),
        tag("th.number", board_metric(board)),
        tag("th.number.wide", "95% interval"),
        *_task_heads(link, board, headings),
        *(tag("th.number.wide", title) for title in further),
        tag("th", "Rank range", title="A 95% interval for the rank"),
    ]
    best_of = min if board.lower_is_better else max
    best = {task: best_of(row.targets[task] for row in board.rows) for task in headings}

    def task_cell(task: str, score: float) -> Markup:
        element = "td.number.task.best" if score == best[task] else "td.number.task"
        return tag(element, f"{score:.3f}", data_heading=headings[task])

    def line(row: Row) -> Markup:
        new = row.label == request.get("new")
        element = "tr.tied" if row.tied_for_first else "tr"
        return tag(
            f"{element}.new" if new else element,
            tag("td.number", row.rank),
            tag(
                "td.entry",
                name_link(row.label, link("entry", entry=row.label)),
                " " + tag("span.badge.fresh", "new") if new else None,
                badges(mark for mark in row.marks if mark != "synthetic"),
            ),
            tag("td.number", tag("strong", f"{row.score:.4f}")),
            tag("td.number.wide", span(row.interval)),
            *(task_cell(task, row.targets[task]) for task in headings),
            *(tag("td.number.wide", cell_text(figure(row))) for figure in further.values()),
            tag("td.range", _range_bar(row, len(board.rows)), row.rank_span),
        )

    return table(head, map(line, rows), "board.suite" if headings else "board")


def _further_columns(board: Board) -> dict[str, Callable[[Row], float | None]]:
    columns: dict[str, Callable[[Row], float | None]] = {}
    if folds := fold_columns(board):
        columns[folds[0]] = lambda row: fold_figures(board, row)[0]
        columns[folds[1]] = lambda row: row.fold_sd
    if any(row.sd is not None for row in board.rows):
        columns |= {
            "SD": attrgetter("sd"),
            best_run_label(board): attrgetter("best"),
            "Runs": attrgetter("runs"),
        }
    return columns


def _task_headings(board: Board) -> dict[str, str]:
    tasks = board.tasks if is_suite(board) else []
    return {task.name: task_label(board, task.name) for task in tasks}


def _task_heads(link: Link, board: Board, headings: dict[str, str]) -> list[Markup]:
    """Each leads to the task's own board, and names its metric where the tasks differ in that."""
    mixed = len({task.metric for task in board.tasks}) > 1
    return [
        tag(
            "th.number.wide",
            tag(
                "a",
                headings[task.name],
                href=link("board", task=task.name, split=task.split),
                title=task.name,
            ),
            tag("small", metric_label(task.metric)) if mixed else None,
        )
        for task in board.tasks
        if task.name in headings
    ]


def _range_bar(row: Row, size: int) -> Markup | None:
    if row.rank_range is None:
        return None
    best, worst = row.rank_range
    bar = tag("span", style=f"margin-left:{(best - 1) / size:.1%};width:{(worst - best + 1) / size:.1%}")
    return tag("span.track.wide", bar)

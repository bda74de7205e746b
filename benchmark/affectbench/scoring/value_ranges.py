"""Predicted values that lie outside their task's range. `columns` names each target's column in the table."""

from collections.abc import Sequence

import numpy as np

from affectbench.base.arrays import Array, Floats, Ints
from affectbench.base.wording import count, first_few
from affectbench.scoring.task import Task
from affectbench.tables import Table

LARGEST_VALUE = 1e100
"""Squares of larger values would overflow when summed."""
REFUSED_WIDTHS = 10
"""A value this many widths outside the task's range is a placeholder, such as -999, or a bug."""
WARNED_WIDTHS = 0.25
"""A regression overshoots the range a little. A code such as -1, on a scale of 1 to 7, lies further out."""


def _outside(limits: tuple[float, float], values: Floats, widths: float) -> tuple[Ints, Ints]:
    """The rows and targets of the values that lie more than `widths` of the range outside it."""
    low, high = limits
    least, most = low - widths * (high - low), high + widths * (high - low)
    if least <= values.min(initial=low) and values.max(initial=high) <= most:
        return np.empty(0, np.intp), np.empty(0, np.intp)
    # What is too large to score at all has a message of its own.
    rows, targets = np.nonzero(((values < least) | (values > most)) & (np.abs(values) <= LARGEST_VALUE))
    return rows, targets


def _cell(table: Table, column: str, row: int, value: float) -> str:
    return f"{table.place(row, column)}: {value:.4g}"


def range_problems(task: Task, table: Table, columns: Sequence[str], values: Array) -> list[str]:
    if task.range is None:
        return []
    rows, targets = _outside(task.range, values, REFUSED_WIDTHS)
    fault = f"is far outside the task's range, {task.range[0]:g} to {task.range[1]:g}"
    problems = first_few(
        np.arange(len(rows)),
        lambda i: f"{_cell(table, columns[targets[i]], rows[i], values[rows[i], targets[i]])} {fault}",
        "values far outside the range",
    )
    if len(rows) > values.size / 3:
        problems.append("the values look like another scale. Convert them to the task's range.")
    return problems


def range_warnings(task: Task, table: Table, columns: Sequence[str], values: Array) -> tuple[str, ...]:
    if task.range is None or not len(values):
        return ()
    low, high = task.range
    if _on_another_scale(task.range, values):
        return (
            f"{table.name} has values from {values.min():.3g} to {values.max():.3g}, but {task.name} runs "
            f"from {low:g} to {high:g}. They look like another scale, and were scored as they are.",
        )
    rows, targets = _outside(task.range, values, WARNED_WIDTHS)
    if not len(rows):
        return ()
    furthest = np.abs(values[rows, targets] - (low + high) / 2).argmax()
    row, target = rows[furthest], targets[furthest]
    return (
        f"{table.name} has {count(len(rows), 'value')} well outside the range of {task.name}, {low:g} to "
        f"{high:g}. The furthest is on {_cell(table, columns[target], row, values[row, target])}. "
        "Values are scored as they are, so check that none stands for a missing prediction.",
    )


def _on_another_scale(limits: tuple[float, float], values: Floats) -> bool:
    (low, high), least, most = limits, float(values.min()), float(values.max())
    if high > 2 and 0 <= least < most <= 1:
        return True

    def share_beyond(margin: float) -> float:
        return np.count_nonzero((values < low - margin) | (values > high + margin)) / values.size

    return (least < low or most > high) and (share_beyond(0) > 0.9 or share_beyond((high - low) / 10) > 1 / 3)

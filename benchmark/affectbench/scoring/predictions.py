"""Checking a table of predictions against a reference, and writing one."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from affectbench.base.arrays import Array, Floats, Ints
from affectbench.base.errors import Refused
from affectbench.base.wording import count, first_few, quoted, some, suggestion
from affectbench.scoring.reference import Reference, class_positions
from affectbench.scoring.task import Task
from affectbench.tables import Table, name_key
from affectbench.tables.clip_ids import match_ids
from affectbench.tables.column_roles import ID_COLUMNS, PREDICTION_COLUMNS

LARGEST_VALUE = 1e100
"""Squares of larger values would overflow when summed."""
REFUSED_WIDTHS = 10
"""A value this many widths outside the task's range is a placeholder, such as -999, or a bug."""
WARNED_WIDTHS = 0.25
"""A regression overshoots the range a little. A code such as -1, on a scale of 1 to 7, lies further out."""
_LABEL_COLUMNS = ("label", "class")
_PREDICTED = ("{}_pred", "pred_{}", "{}_predicted", "predicted_{}", "{}_prediction", "{}_hat", "{}.1")


@dataclass(frozen=True, eq=False)
class Run:
    """One seed's valid predictions, in the reference's order and shaped like its labels."""

    source: str
    values: Array
    warnings: tuple[str, ...] = ()


def header_names(task: Task) -> tuple[str, ...]:
    """Names by which a submission's header row is recognised."""
    return (task.id_column, *ID_COLUMNS)


def id_cells(task: Task, table: Table) -> pd.Series:
    column = table.first(*header_names(task))
    if column is None:
        raise Refused(
            f"{table.name} has no {task.id_column} column. Its columns are: {some(table.columns, 12)}"
        )
    return table.text(column)


def check_run(reference: Reference, table: Table, *, spare_clips: bool = False) -> Run:
    """The table's predictions, or a refusal that lists every kind of fault in it.

    `spare_clips` is for a stored run. It may have rows for clips outside the reference, as when it is scored
    on a part, and it was accepted once, so its values are not held to the task's range.
    """
    task, problems = reference.task, list[str]()
    values = _values(task, table, problems)
    if values is not None and not spare_clips:
        problems += _range_problems(task, table, values)
    ids = id_cells(task, table)
    positions = match_ids(ids, reference.ids)
    problems += _coverage_problems(reference, table, ids, positions, spare_clips)
    if problems or values is None:
        raise Refused(
            f"{table.name} is not a valid {task.name} submission (split {reference.split})", problems
        )
    order = np.empty(len(reference), np.intp)
    order[positions[positions >= 0]] = np.flatnonzero(positions >= 0)
    warnings = () if spare_clips else _range_warnings(task, table, values)
    return Run(table.name, take_clips(values, order), warnings)


def take_clips(values: Array, positions: Array) -> Array:
    """As `values[positions]`. A table's numbers lie column by column, and stay so."""
    return values.T.take(positions, axis=-1).T


def resembles(task: Task, table: Table) -> bool:
    """Whether the table's columns and values would do for `task`."""
    problems: list[str] = []
    _values(task, table, problems)
    return not problems


def predictions_table(reference: Reference, outputs: Array) -> pd.DataFrame:
    """A submission in the task's official format.

    `outputs` has a column for each target or a score for each class, or is one class position per clip.
    """
    task = reference.task
    if task.classes:
        positions = outputs if outputs.ndim == 1 else outputs.argmax(axis=1)
        table = pd.DataFrame({task.targets[0]: pd.Index(task.classes).take(positions)})
    else:
        table = pd.DataFrame(np.asarray(outputs, np.float64), columns=list(task.targets))
    table.insert(0, task.id_column, reference.ids)
    return table


def _coverage_problems(
    reference: Reference, table: Table, ids: pd.Series, positions: Ints, spare_clips: bool
) -> list[str]:
    def stranger(row: int) -> str:
        fault = f"{quoted(ids[row])} is not a clip of this split" if ids[row] else "the clip id is empty"
        return f"line {table.lines[row]}: {fault}"

    def repeat(row: int) -> str:
        first = table.lines[np.argmax(positions == positions[row])]
        return f"line {table.lines[row]}: clip {ids[row]} is repeated from line {first}"

    problems = [] if spare_clips else first_few(np.flatnonzero(positions < 0), stranger, "unknown clips")
    times = np.bincount(positions[positions >= 0], minlength=len(reference))
    if times.max() > 1:
        repeated = pd.Index(positions).duplicated() & (positions >= 0)
        problems += first_few(np.flatnonzero(repeated), repeat, "repeated clips")
    if missing := reference.ids[times == 0].tolist():
        verb = "has" if len(missing) == 1 else "have"
        problems.append(f"{count(len(missing), 'clip')} {verb} no prediction: {some(missing)}")
    return problems


def _find(table: Table, names: Iterable[str], problems: list[str]) -> str | None:
    try:
        return table.find(*names)
    except Refused as ambiguity:
        problems.append(str(ambiguity))
        return None


def _spellings(task: Task) -> dict[str, list[str]]:
    """Each target's names. A file that has the truth beside its predictions then has two columns for one."""
    spellings, others = {}, set(map(name_key, (task.id_column, *task.outputs)))
    for target in task.targets:
        names = [target, *(alias for alias, meant in task.aliases.items() if meant == target)]
        if task.classes:
            names += _LABEL_COLUMNS
        names += [form.format(name) for name in names for form in _PREDICTED]
        if len(task.targets) == 1:
            names += PREDICTION_COLUMNS
        spellings[target] = [target, *(name for name in names[1:] if name_key(name) not in others)]
    return spellings


def _values(task: Task, table: Table, problems: list[str]) -> Array | None:
    return _classes(task, table, problems) if task.classes else _targets(task, table, problems)


def _targets(task: Task, table: Table, problems: list[str]) -> Floats | None:
    present = {name_key(column) for column in table.columns}
    spellings = _spellings(task)
    if absent := [target for target, names in spellings.items() if present.isdisjoint(map(name_key, names))]:
        problems.append(f"no column for {some(absent, 10)}. The columns are: {some(table.columns, 12)}")
    found = [_find(table, names, problems) for names in spellings.values()]
    values = _numbers(table, [column for column in found if column is not None], problems)
    return values if None not in found else None


def _numbers(table: Table, columns: list[str], problems: list[str]) -> Floats | None:
    if not columns:
        return None
    values = table.numbers(columns)
    if not -LARGEST_VALUE <= values.min(initial=0) <= values.max(initial=0) <= LARGEST_VALUE:
        rows, places = np.nonzero(~(np.abs(values) <= LARGEST_VALUE))
        texts = np.empty(len(rows), object)
        for place in np.unique(places):
            texts[places == place] = table.text(columns[place]).to_numpy()[rows[places == place]]
        empty, unread = texts == "", np.isnan(values[rows, places])
        for faulty, fault, rest in (
            (empty, "the value is empty", "empty values"),
            (unread & ~empty, "{} is not a number", "values that are not numbers"),
            (~unread, "{} is infinite or too large to score", "values that are too large"),
        ):

            def describe(i: int, fault: str = fault) -> str:
                return f"{table.place(rows[i], columns[places[i]])}: {fault.format(quoted(texts[i]))}"

            problems += first_few(np.flatnonzero(faulty), describe, rest)
    return values


def _classes(task: Task, table: Table, problems: list[str]) -> Ints | None:
    """From a label column, one probability column per class, or both if they agree."""
    label_column = _find(table, _spellings(task)[task.targets[0]], problems)
    found = [_find(table, (name, f"p_{name}", f"prob_{name}"), problems) for name in task.classes]
    columns = [column for column in found if column is not None]
    labels = None if label_column is None else _labels(task, table, label_column, problems)
    if len(columns) < len(found):
        if labels is None and not problems:
            absent = [name for name, column in zip(task.classes, found, strict=True) if column is None]
            problems.append(
                f"no probability column for {some(absent, 10)}"
                if columns
                else f"no {task.targets[0]} column, nor one probability column for each class. "
                f"The columns are: {some(table.columns, 12)}"
            )
        return labels
    chances = _numbers(table, columns, problems)
    if chances is None or problems:
        return None
    if labels is None:
        blank = np.flatnonzero(~chances.any(axis=1))
        problems += first_few(
            blank, lambda row: f"line {table.lines[row]}: every probability is 0", "such lines"
        )
        return np.asarray(chances.argmax(axis=1))
    if len(clash := np.flatnonzero(chances[np.arange(len(labels)), labels] < chances.max(axis=1))):
        problems.append(
            f"column {label_column} and the probability columns disagree on {count(len(clash), 'line')}, "
            f"first on line {table.lines[clash[0]]}. Keep only the one that holds your predictions."
        )
    return labels


def _labels(task: Task, table: Table, column: str, problems: list[str]) -> Ints:
    names = table.text(column)
    positions = class_positions(task, names)
    empty = (names == "").to_numpy()
    strange = np.flatnonzero((positions < 0) & ~empty)

    where = partial(table.place, column=column)

    def stranger(row: int) -> str:
        return (
            f"{where(row)}: {quoted(names[row])} is not a class. {suggestion(names[row][:60], task.classes)}"
        )

    problems += first_few(
        np.flatnonzero(empty), lambda row: f"{where(row)}: the value is empty", "empty values"
    )
    if len(strange) and (positions < 0).all() and names[~empty].str.fullmatch(r"\d+(\.0)?").all():
        problems.append(
            f"column {column} holds class numbers, which could be in any order. "
            f"Write the names: {some(task.classes, 30)}"
        )
    else:
        problems += first_few(strange, stranger, "unknown classes")
    return positions


def _outside(limits: tuple[float, float], values: Floats, widths: float) -> tuple[Ints, Ints]:
    """The rows and targets of the values that lie more than `widths` of the range outside it."""
    low, high = limits
    least, most = low - widths * (high - low), high + widths * (high - low)
    if least <= values.min(initial=low) and values.max(initial=high) <= most:
        return np.empty(0, np.intp), np.empty(0, np.intp)
    # What is too large to score at all has a message of its own.
    rows, targets = np.nonzero(((values < least) | (values > most)) & (np.abs(values) <= LARGEST_VALUE))
    return rows, targets


def _cell(task: Task, table: Table, values: Floats, row: int, target: int) -> str:
    """A value's place in the file, and the value."""
    column = table.find(*_spellings(task)[task.targets[target]])
    assert column is not None
    return f"{table.place(row, column)}: {values[row, target]:.4g}"


def _range_problems(task: Task, table: Table, values: Array) -> list[str]:
    if task.range is None:
        return []
    rows, targets = _outside(task.range, values, REFUSED_WIDTHS)
    fault = f"is far outside the task's range, {task.range[0]:g} to {task.range[1]:g}"
    problems = first_few(
        np.arange(len(rows)),
        lambda i: f"{_cell(task, table, values, rows[i], targets[i])} {fault}",
        "values far outside the range",
    )
    if len(rows) > values.size / 3:
        problems.append("the values look like another scale. Convert them to the task's range.")
    return problems


def _range_warnings(task: Task, table: Table, values: Array) -> tuple[str, ...]:
    if task.range is None:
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
    return (
        f"{table.name} has {count(len(rows), 'value')} well outside the range of {task.name}, {low:g} to "
        f"{high:g}. The furthest is on {_cell(task, table, values, rows[furthest], targets[furthest])}. "
        "Values are scored as they are, so check that none stands for a missing prediction.",
    )


def _on_another_scale(limits: tuple[float, float], values: Floats) -> bool:
    (low, high), least, most = limits, float(values.min()), float(values.max())
    if high > 2 and 0 <= least < most <= 1:
        return True

    def share_beyond(margin: float) -> float:
        return np.count_nonzero((values < low - margin) | (values > high + margin)) / values.size

    return (least < low or most > high) and (share_beyond(0) > 0.9 or share_beyond((high - low) / 10) > 1 / 3)

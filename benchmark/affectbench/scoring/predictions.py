"""Checking a table of predictions against a reference, and writing one."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from affectbench.base.arrays import Array, Floats, Ints
from affectbench.base.errors import Refused
from affectbench.base.wording import count, first_few, quoted, some, suggestion
from affectbench.scoring.reference import Reference, class_positions
from affectbench.scoring.task import Task
from affectbench.scoring.value_ranges import LARGEST_VALUE, range_problems, range_warnings
from affectbench.tables import Table, name_key
from affectbench.tables.column_roles import CLIP_COLUMNS, FACT_COLUMNS, PREDICTION_COLUMNS, ROLES

_LABEL_COLUMNS = ("label", "class")
_PREDICTED = ("{}_pred", "pred_{}", "{}_predicted", "predicted_{}", "{}_prediction", "{}_hat", "{}.1")
_NEVER_PREDICTIONS = frozenset(
    map(
        name_key,
        (*FACT_COLUMNS, "seed", *(name for role in ROLES.keys() - {"label"} for name in ROLES[role])),
    )
)
_CELLS_TO_JUDGE_BY = 100

Chosen = Mapping[str, str]
"""The columns that the user named, under `id` or under a target."""


@dataclass(frozen=True, eq=False)
class Run:
    """One seed's valid predictions, in the reference's order and shaped like its labels."""

    source: str
    values: Array
    warnings: tuple[str, ...] = ()
    probabilities: Floats | None = None
    """`(clips, classes)`, as they were given."""
    other_columns: tuple[str, ...] = ()
    """The columns that were not read and could hold predictions, the likeliest first."""

    def take(self, positions: Ints) -> "Run":
        """The predictions of some clips, or in another order."""
        probabilities = None if self.probabilities is None else take_clips(self.probabilities, positions)
        return replace(self, values=take_clips(self.values, positions), probabilities=probabilities)


@dataclass(frozen=True, eq=False)
class Piece:
    """One file's valid predictions, which may be for only some of the clips, such as one fold's."""

    positions: Ints
    """Its clips' positions in the reference, rising."""
    run: Run


def chosen_columns(task: Task, columns: Mapping[str, str] | None) -> Chosen:
    """From roles as the user gives them: `id`, `label` where the task has one target, or a target's name."""
    roles = {name_key(target): target for target in task.targets} | {"id": "id"}
    if len(task.targets) == 1:
        roles["label"] = task.targets[0]
    chosen = {}
    for role, column in (columns or {}).items():
        if name_key(role) not in roles:
            raise Refused(
                f"a prediction file for {task.name} has no column with the role {quoted(role)}. "
                f"The roles are: {some(sorted(roles), 12)}"
            )
        chosen[roles[name_key(role)]] = column
    return chosen


def header_names(task: Task, chosen: Chosen | None = None) -> tuple[str, ...]:
    """Names by which a submission's header row is recognised."""
    if chosen and "id" in chosen:
        return (chosen["id"],)
    return (task.id_column, *CLIP_COLUMNS)


def id_cells(task: Task, table: Table, chosen: Chosen | None = None) -> pd.Series:
    names = header_names(task, chosen)
    if (column := table.first(*names)) is None:
        raise Refused(
            f"{table.name} has no {names[0]} column. Its columns are: {some(table.columns, 12)}. "
            f"Call the clips' ids {task.id_column}, or pass --column id=NAME."
        )
    return table.text(column)


def check_run(reference: Reference, table: Table, *, spare_clips: bool = False) -> Run:
    """The table's predictions for every clip, or a refusal that lists every kind of fault in it.

    `spare_clips` is for a stored run. It may have rows for clips outside the reference, as when it is scored
    on a part, and it was accepted once, so its values are not held to the task's range.
    """
    return check_piece(reference, table, {}, whole=True, spare_clips=spare_clips).run


def check_piece(
    reference: Reference, table: Table, chosen: Chosen, *, whole: bool, spare_clips: bool = False
) -> Piece:
    """As `check_run`, but clips may be missing unless the table must be `whole`."""
    task, problems = reference.task, list[str]()
    table, ids, positions = _kept_rows(reference, table, chosen)
    spellings = _spellings(task, chosen)
    values, probabilities, columns = _values(task, table, spellings, problems)
    if values is not None and not spare_clips:
        problems += range_problems(task, table, columns, values)
    problems += _id_problems(reference, table, ids, positions, spare_clips)
    rows = np.full(len(reference), -1, np.intp)
    rows[positions[positions >= 0]] = np.flatnonzero(positions >= 0)
    covered = np.flatnonzero(rows >= 0)
    if whole and len(covered) < len(reference):
        problems.append(missing_clips(reference, covered))
    if problems or values is None:
        raise invalid(reference, table.name, problems)
    run = Run(table.name, values, (), probabilities)
    if not spare_clips:
        run = replace(run, warnings=range_warnings(task, table, columns, values))
        if probabilities is None and chosen.keys().isdisjoint(task.targets):
            run = replace(run, other_columns=_other_columns(task, table, [str(ids.name), *columns]))
    return Piece(covered, run.take(rows[covered]))


def invalid(reference: Reference, source: str, problems: Iterable[str]) -> Refused:
    return Refused(
        f"{source} is not a valid {reference.task.name} submission (split {reference.split})", problems
    )


def missing_clips(reference: Reference, covered: Ints) -> str:
    missing = reference.ids.delete(covered).tolist()
    verb = "has" if len(missing) == 1 else "have"
    return f"{count(len(missing), 'clip')} {verb} no prediction: {some(missing)}"


def take_clips(values: Array, positions: Array) -> Array:
    """As `values[positions]`. A table's numbers lie column by column, and stay so."""
    return values.T.take(positions, axis=-1).T


def resembles(task: Task, table: Table) -> bool:
    """Whether the table's columns and values would do for `task`."""
    problems: list[str] = []
    _values(task, table, _spellings(task, {}), problems)
    return not problems


def probability_column(name: str) -> str:
    """What a class's column is called in the tables that affectbench writes."""
    return f"p_{name}"


def predictions_table(reference: Reference, outputs: Array) -> pd.DataFrame:
    """A submission in the task's official format.

    `outputs` has a column for each target or a probability for each class, or is one class position per clip.
    Probabilities follow the likeliest class in the table.
    """
    task = reference.task
    if not task.classes:
        table = pd.DataFrame(np.asarray(outputs, np.float64), columns=list(task.targets))
    elif outputs.ndim == 1:
        table = pd.DataFrame({task.targets[0]: pd.Index(task.classes).take(outputs)})
    else:
        table = pd.DataFrame(
            np.asarray(outputs, np.float64), columns=list(map(probability_column, task.classes))
        )
        table.insert(0, task.targets[0], pd.Index(task.classes).take(outputs.argmax(axis=1)))
    table.insert(0, task.id_column, reference.ids)
    return table


def probabilities_table(reference: Reference, probabilities: Array) -> pd.DataFrame:
    """The ids, and a column for each class under the class's own name."""
    table = pd.DataFrame(probabilities, columns=list(reference.task.classes))
    table.insert(0, reference.task.id_column, reference.ids, allow_duplicates=True)
    return table


def _kept_rows(reference: Reference, table: Table, chosen: Chosen) -> tuple[Table, pd.Series, Ints]:
    """The table without the clips that the task leaves out, with each row's id and position in the reference."""
    ids = id_cells(reference.task, table, chosen)
    positions = reference.positions_of(ids)
    if not len(reference.left_out_ids):
        return table, ids, positions
    kept = np.flatnonzero(~reference.leaves_out(ids))
    return table.subset(kept), ids.iloc[kept].reset_index(drop=True), positions[kept]


def _id_problems(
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
    return problems


def _find(table: Table, names: Iterable[str], problems: list[str]) -> str | None:
    try:
        return table.find(*names)
    except Refused as ambiguity:
        problems.append(str(ambiguity))
        return None


def _spellings(task: Task, chosen: Chosen) -> dict[str, list[str]]:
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
        if target in chosen:
            spellings[target] = [chosen[target]]
    return spellings


def _values(
    task: Task, table: Table, spellings: Mapping[str, Sequence[str]], problems: list[str]
) -> tuple[Array | None, Floats | None, list[str]]:
    """The predictions, any probabilities, and the targets' columns."""
    if task.classes:
        return _classes(task, table, spellings[task.targets[0]], problems)
    present = {name_key(column) for column in table.columns}
    if absent := [names[0] for names in spellings.values() if present.isdisjoint(map(name_key, names))]:
        problems.append(f"no column for {some(absent, 10)}. The columns are: {some(table.columns, 12)}")
    found = [_find(table, names, problems) for names in spellings.values()]
    columns = [column for column in found if column is not None]
    values = _numbers(table, columns, problems)
    return values if None not in found else None, None, columns


def _other_columns(task: Task, table: Table, read: Sequence[str]) -> tuple[str, ...]:
    """Those of class names come before those of numbers, and one that is named like a target before the rest."""
    unread = [
        column
        for column in table.columns
        if column not in read
        and name_key(column) not in _NEVER_PREDICTIONS
        and not column.startswith(("Unnamed: ", "__index_level_"))
    ]
    first_rows, of_classes, of_numbers = np.arange(min(len(table), _CELLS_TO_JUDGE_BY)), [], []
    for column in unread[:_CELLS_TO_JUDGE_BY]:
        try:
            cells = table.text(column, first_rows)
        except Refused:  # Two columns have this name, so neither can be chosen.
            continue
        if task.classes and (class_positions(task, cells) >= 0).any():
            of_classes.append(column)
        elif cells.str.fullmatch(r"[-+]?[.,]?\d[\d.,eE+-]*").any():
            of_numbers.append(column)
    of_numbers.sort(
        key=lambda column: all(name_key(target) not in name_key(column) for target in task.targets)
    )
    return (*of_classes, *of_numbers)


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


def _classes(
    task: Task, table: Table, names: Sequence[str], problems: list[str]
) -> tuple[Ints | None, Floats | None, list[str]]:
    """From a label column, one probability column per class, or both if they agree."""
    label_column = _find(table, names, problems)
    found = [_probability_columns(task, table, name, problems) for name in task.classes]
    absent = [name for name, columns in zip(task.classes, found, strict=True) if not columns]
    if label_column is None:
        labels, read = None, []
        if not problems and (names[0] != task.targets[0] or not any(found)):
            problems.append(
                f"no {names[0]} column, nor one probability column for each class. "
                f"The columns are: {some(table.columns, 12)}. Rename yours, or pass --column label=NAME."
            )
        elif not problems and absent:
            problems.append(f"no probability column for {some(absent, 10)}")
    else:
        labels, read = _labels(task, table, label_column, problems), [label_column]
    if absent:
        return labels, None, read
    chances = _probabilities(table, found, problems)
    if chances is None or problems:
        return None, None, read
    if labels is None:
        problems += first_few(
            _placeholder_rows(chances),
            lambda row: f"line {table.lines[row]}: every probability is {chances[row, 0]:g}",
            "such lines",
        )
        return np.asarray(chances.argmax(axis=1)), chances, read
    if len(clash := np.flatnonzero(chances[np.arange(len(labels)), labels] < chances.max(axis=1))):
        summed = " Columns that synonyms merge are added up first." if max(map(len, found)) > 1 else ""
        problems.append(
            f"column {label_column} and the probability columns disagree on {count(len(clash), 'line')}, "
            f"first on line {table.lines[clash[0]]}.{summed} Keep only the one that holds your predictions."
        )
    return labels, chances, read


def _placeholder_rows(chances: Floats) -> Ints:
    """The rows that stand for a missing prediction: zeros, or one negative number such as -999 in every class.

    Among logits, which have other negative numbers, the latter is a tie.
    """
    missing, negative = ~chances.any(axis=1), (chances < 0).any(axis=1)
    if not negative.all() and not np.ptp(chances[negative], axis=1).any():
        missing |= negative
    return np.flatnonzero(missing)


def _probability_columns(task: Task, table: Table, name: str, problems: list[str]) -> list[str]:
    """A class has several where the model tells apart what the task's synonyms merge."""
    taken = {name_key(task.id_column), name_key(task.targets[0])}
    synonyms = [synonym for synonym, meant in task.synonyms.items() if name_key(meant) == name_key(name)]
    found = []
    for each in (name, *synonyms):
        spellings = (each, probability_column(each), f"prob_{each}")
        column = _find(table, [one for one in spellings if name_key(one) not in taken], problems)
        if column is not None and column not in found:
            found.append(column)
    return found


def _probabilities(table: Table, columns: Sequence[Sequence[str]], problems: list[str]) -> Floats | None:
    """Each class's probability, which is the sum of its columns."""
    numbers = _numbers(table, [column for of_class in columns for column in of_class], problems)
    if numbers is None or problems or numbers.shape[1] == len(columns):
        return numbers
    if numbers.min(initial=0) < 0:
        merged = next(of_class for of_class in columns if len(of_class) > 1)
        problems.append(
            f"the columns {some(merged)} are one class, and cannot be added up: some values are negative, "
            "so they are no probabilities. Write probabilities, or the predicted class alone."
        )
    starts = np.cumsum([0, *map(len, columns[:-1])])
    return np.asarray(np.add.reduceat(numbers, starts, axis=1))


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

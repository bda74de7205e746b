"""Reading a label file's columns into a manifest's: ids, splits, speakers, numbers and classes."""

import re
from collections.abc import Callable, Sequence
from difflib import get_close_matches

import numpy as np
import pandas as pd

from affectbench.base.arrays import Array
from affectbench.base.errors import Refused
from affectbench.base.progress import log
from affectbench.base.wording import first_few, quoted
from affectbench.corpora.manifest import SPLIT_SYNONYMS, WHOLE_CORPUS, split_name
from affectbench.corpora.speakers import known_speakers
from affectbench.tables import Table, name_key
from affectbench.tables.column_roles import ID_COLUMNS, SPEAKER_COLUMNS, SPLIT_COLUMNS

_NO_VALUE = ("", "na", "n/a", "nan")
_SUMMARIES = ("total", "totals", "grandtotal", "sum", "mean", "average")


def refuse_cells(table: Table, column: str, faulty: Array | pd.Series, fault: str, advice: str = "") -> None:
    """Refuse the table if any row is `faulty`, showing the first few by line."""
    if len(rows := np.flatnonzero(faulty)):
        cells = table.text(column)
        problems = first_few(rows, lambda row: f"{table.place(row, column)}: {quoted(cells[row])} {fault}")
        raise Refused(f"{table.name} is not valid", [*problems, advice] if advice else problems)


def clip_cells(table: Table, column: str) -> pd.Series:
    """The cells of a column that names clips. A row that is no clip is refused."""
    if not len(table):
        raise Refused(f"{table.name} lists no clips")
    cells = table.text(column)
    refuse_cells(table, column, cells == "", "is empty, and every clip needs an id")
    titles = np.array(cells == column)
    titles[0] |= cells[0].lower() in ID_COLUMNS
    refuse_cells(table, column, titles, "is a column's name. Keep one header, and remove any title above it.")
    for last in (cells.iloc[end - 1] for end in table.file_bounds[1:]):
        if name_key(last) in _SUMMARIES:
            refuse_cells(table, column, cells == last, "looks like a summary, not a clip. Remove that row.")
    return cells


def identified(table: Table, column: str, spell: Callable[[pd.Series], pd.Series]) -> pd.DataFrame:
    """The columns `id`, `speaker` and `split`, where `spell` turns the cells of `column` into our ids."""
    if not ascending(ids := spell(clip_cells(table, column))):
        refuse_cells(table, column, ids.duplicated(), "names a clip that an earlier line has")
    speaker, split = table.first(*SPEAKER_COLUMNS), table.first(*SPLIT_COLUMNS)
    return pd.DataFrame(
        {
            "id": ids,
            "speaker": known_speakers(table.text(speaker)) if speaker else missing(len(table)),
            "split": splits(table, split) if split else WHOLE_CORPUS,
        }
    )


def ascending(ids: pd.Series) -> bool:
    """Whether the ids are sorted and distinct, as in the official files. Far quicker than sorting them."""
    return bool((ids.array[1:] > ids.array[:-1]).all())


def missing(rows: int) -> pd.Series:
    return pd.Series(None, range(rows), dtype="str")


def _respelt(cells: pd.Series, spell: Callable[[str], str | None]) -> pd.Series:
    """`spell` applied once to each distinct cell, the commonest first."""
    codes, distinct = cells.factorize()
    texts, counts = distinct.tolist(), np.bincount(codes)
    spelt = {cell: spell(cell) for _, cell in sorted(zip((-counts).tolist(), map(str, texts), strict=True))}
    return pd.Series(pd.array([spelt[str(cell)] for cell in texts], dtype="str").take(codes))


def splits(table: Table, column: str) -> pd.Series:
    """A mistyped split would quietly take its clip out of the real one, so it is refused."""
    cells = table.text(column)
    refuse_cells(table, column, cells == "", "is empty, and every clip needs a split")
    names = _respelt(cells, lambda cell: None if _mistyped(name := split_name(cell)) else name)
    refuse_cells(table, column, names.isna(), "is not a split such as train, val, test or test2")
    return names


def _mistyped(split: str) -> bool:
    usual = ("train", "val", "test", *SPLIT_SYNONYMS)
    if re.fullmatch(rf"({'|'.join(usual)})([0-9]*|[_-][a-z0-9_-]+)", split) or split == WHOLE_CORPUS:
        return False
    return not re.fullmatch("[a-z0-9_-]+", split) or bool(get_close_matches(split, usual, cutoff=0.75))


def genders(table: Table, column: str) -> pd.Series:
    """As written, except that letter case makes no new gender and `Unknown` is none."""
    return _one_spelling(table.text(column), str.casefold, {"": None, "unknown": None})


def classes(table: Table, column: str, official: Sequence[str] = ()) -> pd.Series:
    """One spelling for each class: the official one, or else the commonest."""
    absent = dict.fromkeys(_NO_VALUE if official else [""])
    fixed = absent | {name_key(name): name for name in official}
    return _one_spelling(
        table.text(column), lambda cell: re.sub(r"(?<=[^\W\d])\.$", "", name_key(cell)), fixed
    )


def _one_spelling(cells: pd.Series, key: Callable[[str], str], fixed: dict[str, str | None]) -> pd.Series:
    spellings = dict(fixed)
    return _respelt(cells, lambda cell: spellings.setdefault(key(cell), cell))


def numbers(table: Table, names: Sequence[str]) -> pd.DataFrame:
    """Refuses a cell that is neither a number nor empty."""
    values = table.numbers(names)
    for column, cells in zip(map(table.require, names), values.T, strict=True):
        refuse_cells(table, column, not_numbers(table, column, cells), "is not a number")
    return pd.DataFrame(values, columns=list(names), copy=False)


def not_numbers(table: Table, column: str, values: Array) -> Array:
    """Which cells hold something, and yet gave no finite value."""
    odd = ~np.isfinite(values)
    if odd.sum() > table.empty_cells(column):
        return np.asarray(odd & ~table.text(column).str.lower().isin(_NO_VALUE))
    return np.zeros_like(odd)


def any_kind(table: Table, names: Sequence[str]) -> dict[str, Array | pd.Series]:
    """For each column, numbers if every cell is one, and otherwise classes. A code such as 007 is no number."""
    found: dict[str, Array | pd.Series] = {}
    for column, values in zip(names, table.numbers(names).T, strict=True):
        odd, finite = not_numbers(table, column, values), np.isfinite(values).sum()
        whole = table.text(column, np.flatnonzero(values == np.trunc(values)))
        numeric = finite and not odd.any() and not whole.str.match(r"0[0-9]+$").any()
        found[column] = values if numeric else classes(table, column)
        if 0 < odd.sum() < finite:
            where, cell = table.place(int(odd.argmax()), column), table.text(column)[odd.argmax()]
            log.warning("%s, %s: %s is not a number, so the column is text", table.name, where, quoted(cell))
    return found

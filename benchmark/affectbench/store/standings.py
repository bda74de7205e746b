"""Entries with their scores on one reference.

Scores are filed under the task's version and the reference's fingerprint, so a stale one is never found.
Those that are missing are made from the stored predictions when they are first asked for. A database that
is read-only cannot keep them, so the process does.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import lru_cache
from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, and_, delete, exists, insert, select

from affectbench.base.arrays import Array
from affectbench.base.errors import Refused
from affectbench.base.names import entry_label
from affectbench.scoring.predictions import check_run, header_names
from affectbench.scoring.reference import Reference
from affectbench.scoring.scores import Measurement, measure, metrics_of
from affectbench.store.challenges import is_final, is_try_of
from affectbench.store.database import Database, Transaction
from affectbench.store.models import EntryRow, RunRow, ScoreRow
from affectbench.store.parquet import Damaged
from affectbench.store.runs import Replaced, read_runs, run_digests
from affectbench.tables import read_table

_NOTHING = Measurement(np.empty(0), np.empty(0), np.empty(0))


@dataclass(frozen=True, eq=False)
class Standing:
    id: int
    owner: str
    name: str
    origin: Mapping[str, Any]
    created: datetime
    seeds: tuple[int, ...]
    measurement: Measurement
    problem: str | None
    """Why the entry's predictions do not cover the reference, if they do not."""
    damaged: bool = False
    """Whether the problem is that they cannot be read."""

    @property
    def label(self) -> str:
        return entry_label(self.owner, self.name)


@dataclass(frozen=True, eq=False)
class _Scores:
    """What one condition of an entry scores, by every metric."""

    seeds: tuple[int, ...]
    measured: Mapping[str, Measurement]
    problem: str | None = None
    damaged: bool = False


@dataclass(frozen=True)
class Selection:
    """Which of a split's entries are wanted. Each field that is given narrows them down."""

    name: str | None = None
    """An entry's name, or `team/name`."""
    owner: str | None = None
    finals_only: bool = False
    """Of each team, the entry that counts in a phase."""
    tries_of: str | None = None
    """The entries that this team made in a phase."""
    finals_and_tries_of: str | None = None
    """Every team's final entry, and this team's other tries."""


EVERY_ENTRY = Selection()


def _reference_key(reference: Reference) -> str:
    return f"{reference.task.version}:{reference.fingerprint}"


def standings(
    database: Database,
    reference: Reference,
    condition: str,
    metric: str,
    selection: Selection = EVERY_ENTRY,
) -> list[Standing]:
    """The selected entries of the split that have runs under `condition` and are not withdrawn, oldest first."""
    scored = and_(
        ScoreRow.entry_id == EntryRow.id,
        ScoreRow.condition == condition,
        ScoreRow.reference == _reference_key(reference),
        ScoreRow.metric == metric,
    )
    entry = (EntryRow.id, EntryRow.owner, EntryRow.name, EntryRow.origin, EntryRow.created)
    score = (ScoreRow.problem, ScoreRow.seeds, ScoreRow.runs, ScoreRow.outputs, ScoreRow.left_out)
    query = (
        select(*entry, *score)
        .outerjoin(ScoreRow, scored)
        .where(EntryRow.task == reference.task.name, EntryRow.split == reference.split, ~EntryRow.withdrawn)
        .where(exists().where(RunRow.entry_id == EntryRow.id, RunRow.condition == condition))
        .where(*_filters(reference, selection))
        .order_by(EntryRow.id)
    )
    with database.read() as transaction:
        rows = transaction.execute(query).all()
    found = []
    for row in rows:
        if row.runs is None:
            try:
                scores = _score_again(database, reference, row.id, condition)
            except Replaced:
                return standings(database, reference, condition, metric, selection)
        else:
            arrays = (np.frombuffer(each, "<f8") for each in (row.runs, row.outputs, row.left_out))
            seeds = tuple(np.frombuffer(row.seeds, "<i8").tolist())
            scores = _Scores(seeds, {metric: Measurement(*arrays)}, row.problem)
        standing = Standing(
            row.id,
            row.owner,
            row.name,
            row.origin,
            row.created,
            scores.seeds,
            scores.measured[metric],
            scores.problem,
            scores.damaged,
        )
        found.append(_without_repeats(database, standing, condition))
    return found


def _filters(reference: Reference, selection: Selection) -> Iterator[ColumnElement[bool]]:
    task, split = reference.task.name, reference.split
    if selection.name is not None:
        name = selection.name.replace("\0", "")  # PostgreSQL refuses to look for one.
        yield (EntryRow.name == name) | (EntryRow.owner + "/" + EntryRow.name == name)
    if selection.owner is not None:
        yield EntryRow.owner == selection.owner.replace("\0", "")
    if selection.finals_only:
        yield is_final(task, split)
    if selection.tries_of is not None:
        yield is_try_of(selection.tries_of)
    if selection.finals_and_tries_of is not None:
        yield is_final(task, split) | is_try_of(selection.finals_and_tries_of)


def _without_repeats(database: Database, standing: Standing, condition: str) -> Standing:
    """Runs that are all identical count as a single run, although version 0.1.0 stored each of them."""
    scores = standing.measurement.runs
    if len(scores) < 2 or scores[0] != scores[-1]:
        return standing
    with database.read() as transaction:
        digests = run_digests(transaction, standing.id).get(condition, {})
    if len(set(digests.values())) > 1:
        return standing
    return replace(
        standing, seeds=standing.seeds[:1], measurement=replace(standing.measurement, runs=scores[:1])
    )


def read_values(
    database: Database,
    reference: Reference,
    entry_id: int,
    condition: str,
    seeds: Sequence[int] | None = None,
) -> Iterator[tuple[int, Array]]:
    """Each seed and its predictions for the reference's clips, through the check that a new file gets."""
    for seed, frame in read_runs(database, reference.task, entry_id, condition, seeds):
        table = read_table(frame, header_names(reference.task))
        yield seed, check_run(reference, table, spare_clips=True).values


def save_scores(
    transaction: Transaction,
    reference: Reference,
    entry_id: int,
    condition: str,
    seeds: Sequence[int],
    measured: Mapping[str, Measurement],
    problem: str | None = None,
) -> None:
    order = np.argsort(seeds) if seeds else np.empty(0, np.intp)
    key = {"entry_id": entry_id, "condition": condition, "reference": _reference_key(reference)}
    rows = [
        {
            **key,
            "metric": metric,
            "problem": problem,
            "seeds": np.array(seeds, "<i8")[order].tobytes(),
            "runs": values.runs[order].astype("<f8").tobytes(),
            "outputs": values.outputs.astype("<f8").tobytes(),
            "left_out": values.left_out.astype("<f8").tobytes(),
        }
        for metric, values in measured.items()
    ]
    transaction.execute(insert(ScoreRow), rows)


def delete_stale_scores(transaction: Transaction, reference: Reference) -> None:
    """Drop what the split's entries scored on any other reference."""
    entries = select(EntryRow.id).filter_by(task=reference.task.name, split=reference.split)
    stale = ScoreRow.reference != _reference_key(reference)
    transaction.execute(delete(ScoreRow).where(ScoreRow.entry_id.in_(entries), stale))


def _score_again(database: Database, reference: Reference, entry_id: int, condition: str) -> _Scores:
    """The scoring happens between transactions, so that it holds nobody up."""
    with database.read() as transaction:
        digests = run_digests(transaction, entry_id).get(condition, {})
    try:
        if database.read_only:
            return _remembered(database, reference, entry_id, condition, tuple(digests.items()))
        scores = _score(database, reference, entry_id, condition)
    except Damaged as damage:  # It is not saved, because the run may be mended.
        return replace(_unscored(reference, damage.message), damaged=True)
    key = (entry_id, condition, _reference_key(reference), metrics_of(reference.task)[0])
    with database.write() as transaction:
        if run_digests(transaction, entry_id).get(condition) != digests:
            raise Replaced
        if transaction.get(ScoreRow, key) is None:  # Another process may have been here first.
            save_scores(
                transaction, reference, entry_id, condition, scores.seeds, scores.measured, scores.problem
            )
    return scores


@lru_cache(maxsize=1024)
def _remembered(
    database: Database,
    reference: Reference,
    entry_id: int,
    condition: str,
    digests: tuple[tuple[int, str], ...],
) -> _Scores:
    """The digests tell these runs from any that the database's owner puts in their place."""
    return _score(database, reference, entry_id, condition)


def _score(database: Database, reference: Reference, entry_id: int, condition: str) -> _Scores:
    seeds = []

    def runs() -> Iterator[Array]:
        for seed, values in read_values(database, reference, entry_id, condition):
            seeds.append(seed)
            yield values

    try:
        measured = measure(reference, runs())
    except (Damaged, Replaced):
        raise
    except Refused as refusal:
        return _unscored(reference, "; ".join(refusal.problems[:2]) or refusal.message)
    return _Scores(tuple(seeds), measured)


def _unscored(reference: Reference, problem: str) -> _Scores:
    return _Scores((), dict.fromkeys(metrics_of(reference.task), _NOTHING), problem)

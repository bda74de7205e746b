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
from sqlalchemy import ColumnElement, and_, delete, exists, func, insert, null, select

from affectbench.base.arrays import Array, Floats
from affectbench.base.errors import Refused
from affectbench.base.names import entry_label
from affectbench.scoring.metrics import METRICS
from affectbench.scoring.predictions import check_run, header_names
from affectbench.scoring.reference import Reference
from affectbench.scoring.scores import Measurement, measure, metrics_of
from affectbench.store.challenges import is_final, is_try_of
from affectbench.store.database import Database, Transaction
from affectbench.store.merged_classes import for_todays_classes
from affectbench.store.models import EntryRow, RunRow, ScoreRow
from affectbench.store.parquet import Damaged
from affectbench.store.runs import Replaced, read_runs, run_digests
from affectbench.tables import read_table

_FLOAT = np.dtype("<f8")
_NOTHING = Measurement(np.empty(0), np.empty(0), np.empty(0))


class NoProbabilities(Refused):
    """A run was stored with its classes alone."""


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
    """What one condition of an entry scores, by some metrics."""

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
    folds = null() if database.revision == "0002" else ScoreRow.folds
    score = (ScoreRow.problem, ScoreRow.seeds, ScoreRow.runs, ScoreRow.outputs, ScoreRow.left_out, folds)
    query = (
        select(*entry, *score)
        .outerjoin(ScoreRow, scored)
        .where(EntryRow.task == reference.task.name, EntryRow.split == reference.split, ~EntryRow.withdrawn)
        .where(exists().where(RunRow.entry_id == EntryRow.id, RunRow.condition == condition))
        .where(*_filters(reference, selection))
        .order_by(EntryRow.id)
    )
    with database.read() as transaction:
        rows: Sequence[Any] = transaction.connection().execute(query).all()
    found = []
    for entry_id, owner, name, origin, created, problem, seeds, runs, outputs, left_out, fold_scores in rows:
        damaged = False
        if runs is None or (fold_scores is None and reference.folds is not None):
            try:
                scores = _score_again(database, reference, entry_id, condition, metric)
            except Replaced:
                return standings(database, reference, condition, metric, selection)
            seeds, measurement = scores.seeds, scores.measured[metric]
            problem, damaged = scores.problem, scores.damaged
        else:
            seeds = tuple(np.frombuffer(seeds, "<i8").tolist())
            measurement = Measurement(*map(_floats, (runs, outputs, left_out, fold_scores or b"")))
        found.append(Standing(entry_id, owner, name, origin, created, seeds, measurement, problem, damaged))
    return _without_repeats(database, found, condition)


def _floats(content: bytes) -> Floats:
    return np.frombuffer(content, _FLOAT)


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


def _without_repeats(database: Database, found: list[Standing], condition: str) -> list[Standing]:
    """Runs that are all identical count as a single run, although version 0.1.0 stored each of them."""
    tied = [
        each.id for each in found if len(each.seeds) > 1 and len(set(each.measurement.runs.tolist())) == 1
    ]
    if not tied:
        return found
    query = select(RunRow.entry_id).where(RunRow.entry_id.in_(tied), RunRow.condition == condition)
    with database.read() as transaction:
        repeating = set(
            transaction.scalars(
                query.group_by(RunRow.entry_id).having(func.count(RunRow.digest.distinct()) == 1)
            )
        )
    return [_first_run(each) if each.id in repeating else each for each in found]


def _first_run(standing: Standing) -> Standing:
    measurement = replace(standing.measurement, runs=standing.measurement.runs[:1])
    return replace(standing, seeds=standing.seeds[:1], measurement=measurement)


def read_values(
    database: Database,
    reference: Reference,
    entry_id: int,
    condition: str,
    seeds: Sequence[int] | None = None,
    *,
    probabilities: bool = False,
) -> Iterator[tuple[int, Array]]:
    """Each seed and its predictions for the reference's clips, through the check that a new file gets.

    With `probabilities`, each class's probability takes the place of the predicted class.
    """
    task = reference.task
    wanted = probabilities or bool(task.synonyms)  # They decide between classes that synonyms merge.
    for seed, frame in read_runs(database, task, entry_id, condition, seeds, probabilities=wanted):
        table = read_table(for_todays_classes(task, frame), header_names(task))
        run = check_run(reference, table, spare_clips=True)
        if not probabilities:
            yield seed, run.values
        elif run.probabilities is not None:
            yield seed, run.probabilities
        else:
            raise NoProbabilities(
                f"seed {seed} of this entry has no probability for each class of {task.name}. They are kept when "
                "a file or a head gives them. To add them, submit files that have them under the same name."
            )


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
            "folds": values.folds.astype("<f8").tobytes(),
        }
        for metric, values in measured.items()
    ]
    transaction.execute(insert(ScoreRow), rows)


def delete_stale_scores(transaction: Transaction, reference: Reference) -> None:
    """Drop what the split's entries scored on any other reference."""
    entries = select(EntryRow.id).filter_by(task=reference.task.name, split=reference.split)
    stale = ScoreRow.reference != _reference_key(reference)
    transaction.execute(delete(ScoreRow).where(ScoreRow.entry_id.in_(entries), stale))


def _score_again(
    database: Database, reference: Reference, entry_id: int, condition: str, metric: str
) -> _Scores:
    """By `metric` and by the task's own metrics. It happens between transactions, so that it holds nobody up.

    Reading the predictions takes most of the time, so the metrics that need the same sums are scored too.
    """
    asked = METRICS[metric]
    alike = [m.name for m in METRICS.values() if (m.sums, m.on_ranks) == (asked.sums, asked.on_ranks)]
    metrics = tuple(dict.fromkeys((*metrics_of(reference.task), *alike)))
    with database.read() as transaction:
        digests = run_digests(transaction, entry_id).get(condition, {})
    try:
        if database.read_only:
            return _remembered(database, reference, entry_id, condition, metrics, tuple(digests.items()))
        scores = _score(database, reference, entry_id, condition, metrics)
    except Damaged as damage:  # It is not saved, because the run may be mended.
        return replace(_unscored(metrics, damage.message), damaged=True)
    key = {"entry_id": entry_id, "condition": condition, "reference": _reference_key(reference)}
    with database.write() as transaction:
        if run_digests(transaction, entry_id).get(condition) != digests:
            raise Replaced
        # Some of the rows may be there: from before the metric was asked for, or from another process.
        transaction.execute(delete(ScoreRow).filter_by(**key).where(ScoreRow.metric.in_(metrics)))
        save_scores(
            transaction, reference, entry_id, condition, scores.seeds, scores.measured, scores.problem
        )
    return scores


@lru_cache(maxsize=4096)
def _remembered(
    database: Database,
    reference: Reference,
    entry_id: int,
    condition: str,
    metrics: tuple[str, ...],
    digests: tuple[tuple[int, str], ...],
) -> _Scores:
    """The digests tell these runs from any that the database's owner puts in their place."""
    return _score(database, reference, entry_id, condition, metrics)


def _score(
    database: Database, reference: Reference, entry_id: int, condition: str, metrics: Sequence[str]
) -> _Scores:
    seeds = []

    def runs() -> Iterator[Array]:
        for seed, values in read_values(database, reference, entry_id, condition):
            seeds.append(seed)
            yield values

    try:
        measured = measure(reference, runs(), metrics)
    except (Damaged, Replaced):
        raise
    except Refused as refusal:
        return _unscored(metrics, "; ".join(refusal.problems[:2]) or refusal.message)
    return _Scores(tuple(seeds), measured)


def _unscored(metrics: Sequence[str], problem: str) -> _Scores:
    return _Scores((), dict.fromkeys(metrics, _NOTHING), problem)

"""Entries with their scores on one reference.

Scores are filed under the task's version and the reference's fingerprint, so a stale one is never found.
Those that are missing are made from the stored predictions when they are first asked for.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, and_, exists, insert, select
from sqlalchemy.orm import Session

from affectbench.arrays import Array
from affectbench.entry_labels import entry_label
from affectbench.errors import Refused
from affectbench.scoring.predictions import check_run, header_names
from affectbench.scoring.reference import Reference
from affectbench.scoring.scores import Measurement, measure, metrics_of
from affectbench.scoring.task import Metric
from affectbench.store.database import Database
from affectbench.store.models import EntryRow, RunRow, ScoreRow
from affectbench.store.runs import load_runs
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

    @property
    def label(self) -> str:
        return entry_label(self.owner, self.name)


def reference_key(reference: Reference) -> str:
    return f"{reference.task.version}:{reference.fingerprint}"


def standings(
    database: Database, reference: Reference, condition: str, metric: Metric, *filters: ColumnElement[bool]
) -> list[Standing]:
    """Every entry of the reference's split that has runs under `condition` and is not withdrawn, oldest first."""
    scored = and_(
        ScoreRow.entry_id == EntryRow.id,
        ScoreRow.condition == condition,
        ScoreRow.reference == reference_key(reference),
        ScoreRow.metric == metric,
    )
    entry = (EntryRow.id, EntryRow.owner, EntryRow.name, EntryRow.origin, EntryRow.created)
    score = (ScoreRow.problem, ScoreRow.seeds, ScoreRow.runs, ScoreRow.outputs, ScoreRow.left_out)
    query = (
        select(*entry, *score)
        .outerjoin(ScoreRow, scored)
        .where(EntryRow.task == reference.task.name, EntryRow.split == reference.split, ~EntryRow.withdrawn)
        .where(exists().where(RunRow.entry_id == EntryRow.id, RunRow.condition == condition), *filters)
        .order_by(EntryRow.id)
    )
    while True:
        with database.read() as session:
            rows = session.execute(query).all()
        if not (unscored := [row.id for row in rows if row.runs is None]):
            break
        for entry_id in unscored:
            with database.write() as session:
                _score_again(session, reference, entry_id, condition)
    return [
        Standing(
            row.id,
            row.owner,
            row.name,
            row.origin,
            row.created,
            tuple(np.frombuffer(row.seeds, "<i8").tolist()),
            Measurement(*(np.frombuffer(values, "<f8") for values in (row.runs, row.outputs, row.left_out))),
            row.problem,
        )
        for row in rows
    ]


def stored_values(
    session: Session, reference: Reference, entry_id: int, condition: str, seeds: Sequence[int] | None = None
) -> Iterator[tuple[int, Array]]:
    """Each seed and its predictions for the reference's clips, through the check that a new file gets."""
    for seed, frame in load_runs(session, reference.task, entry_id, condition, seeds):
        table = read_table(frame, header_names(reference.task))
        yield seed, check_run(reference, table, spare_clips=True).values


def save_scores(
    session: Session,
    reference: Reference,
    entry_id: int,
    condition: str,
    seeds: Sequence[int],
    measured: Mapping[Metric, Measurement],
    problem: str | None = None,
) -> None:
    order = np.argsort(seeds) if seeds else np.empty(0, np.intp)
    key = {"entry_id": entry_id, "condition": condition, "reference": reference_key(reference)}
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
    session.execute(insert(ScoreRow), rows)


def _score_again(session: Session, reference: Reference, entry_id: int, condition: str) -> None:
    metrics = metrics_of(reference.task)
    if session.get(ScoreRow, (entry_id, condition, reference_key(reference), metrics[0])):
        return  # Another process was here first.
    seeds = []

    def runs() -> Iterator[Array]:
        for seed, values in stored_values(session, reference, entry_id, condition):
            seeds.append(seed)
            yield values

    try:
        measured = measure(reference, runs())
    except Refused as refusal:
        problem = "; ".join(refusal.problems[:2]) or refusal.message
        save_scores(session, reference, entry_id, condition, [], dict.fromkeys(metrics, _NOTHING), problem)
    else:
        if seeds:
            save_scores(session, reference, entry_id, condition, seeds, measured)

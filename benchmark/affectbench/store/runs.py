"""An entry's predictions in the database."""

import hashlib
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa
from sqlalchemy import delete, insert, select
from sqlalchemy.orm import Session

from affectbench.arrays import Array
from affectbench.scoring.reference import Reference
from affectbench.scoring.task import Task
from affectbench.store.models import RunRow, ScoreRow
from affectbench.store.parquet import from_bytes, to_bytes


@dataclass(frozen=True)
class PackedRun:
    """A run ready to be written, so that the slow part happens outside the transaction."""

    digest: str
    content: memoryview


def pack(reference: Reference, values: Array) -> PackedRun:
    """A table in the task's submission format."""
    task, (ids, start) = reference.task, _clips(reference)
    digest = start.copy()
    digest.update(np.ascontiguousarray(values, "<f8").data)
    if task.classes:
        columns = [ids, pa.array(task.classes).take(values)]
    else:
        columns = [ids, *map(pa.array, np.ascontiguousarray(values.T, np.float64))]
    content = to_bytes(dict(zip((task.id_column, *task.targets), columns, strict=True)))
    return PackedRun(digest.hexdigest(), content)


@lru_cache(maxsize=16)
def _clips(reference: Reference) -> tuple[pa.Array, "hashlib._Hash"]:
    """What all runs on a reference share: their ids, and the start of their digest."""
    ids = reference.ids.tolist()
    return pa.array(ids, pa.string()), hashlib.sha256("\0".join([*reference.task.outputs, *ids]).encode())


def same_predictions(digests: Mapping[int, str], runs: Mapping[int, PackedRun]) -> bool:
    """Whether `runs` are those stored, under whichever seeds."""
    return sorted(digests.values()) == sorted(run.digest for run in runs.values())


def run_digests(session: Session, entry_id: int) -> dict[str, dict[int, str]]:
    """For each condition, each seed's digest."""
    query = select(RunRow.condition, RunRow.seed, RunRow.digest).where(RunRow.entry_id == entry_id)
    digests: dict[str, dict[int, str]] = {}
    for condition, seed, digest in session.execute(query.order_by(RunRow.condition, RunRow.seed)):
        digests.setdefault(condition, {})[seed] = digest
    return digests


def load_runs(
    session: Session, task: Task, entry_id: int, condition: str, seeds: Collection[int] | None = None
) -> Iterator[tuple[int, pd.DataFrame]]:
    """Each seed and its predictions, read one at a time, with the ids under the name that the task now has."""
    these = (RunRow.entry_id == entry_id, RunRow.condition == condition)
    stored = session.scalars(select(RunRow.seed).where(*these).order_by(RunRow.seed)).all()
    for seed in (seed for seed in stored if seeds is None or seed in seeds):
        content = session.execute(select(RunRow.predictions).where(*these, RunRow.seed == seed)).scalar_one()
        table = from_bytes(content)
        yield seed, table.rename(columns={table.columns[0]: task.id_column})


def save_runs(session: Session, entry_id: int, condition: str, runs: Mapping[int, PackedRun]) -> None:
    for seed, run in runs.items():
        row = {"entry_id": entry_id, "condition": condition, "seed": seed, "digest": run.digest}
        session.execute(insert(RunRow), [{**row, "predictions": run.content}])


def delete_runs(session: Session, entry_id: int, condition: str) -> None:
    """Remove one condition's runs, and the scores that came from them."""
    for table in (RunRow, ScoreRow):
        session.execute(delete(table).where(table.entry_id == entry_id, table.condition == condition))

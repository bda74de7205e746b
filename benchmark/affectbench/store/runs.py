"""An entry's predictions in the database."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import pandas as pd
from sqlalchemy import delete, insert, select
from sqlalchemy.orm import Session

from affectbench.arrays import Array
from affectbench.scoring.predictions import predictions_table
from affectbench.scoring.reference import Reference
from affectbench.scoring.task import Task
from affectbench.store.models import RunRow, ScoreRow
from affectbench.store.parquet import from_bytes, to_bytes


@dataclass(frozen=True)
class PackedRun:
    """A run ready to be written, so that the slow part happens outside the transaction."""

    digest: str
    content: bytes


def pack(reference: Reference, values: Array) -> PackedRun:
    digest = hashlib.sha256("\0".join([*reference.task.outputs, *reference.ids.tolist()]).encode())
    digest.update(values.astype("<f8").tobytes())
    return PackedRun(digest.hexdigest(), to_bytes(predictions_table(reference, values)))


def run_digests(session: Session, entry_id: int) -> dict[str, dict[int, str]]:
    """For each condition, each seed's digest."""
    query = select(RunRow.condition, RunRow.seed, RunRow.digest).where(RunRow.entry_id == entry_id)
    digests: dict[str, dict[int, str]] = {}
    for condition, seed, digest in session.execute(query.order_by(RunRow.condition, RunRow.seed)):
        digests.setdefault(condition, {})[seed] = digest
    return digests


def load_runs(
    session: Session, task: Task, entry_id: int, condition: str
) -> Iterator[tuple[int, pd.DataFrame]]:
    """Each seed and its predictions, read one at a time, with the ids under the name that the task now has."""
    these = (RunRow.entry_id == entry_id, RunRow.condition == condition)
    for seed in session.scalars(select(RunRow.seed).where(*these).order_by(RunRow.seed)).all():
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

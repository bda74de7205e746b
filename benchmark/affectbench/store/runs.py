"""An entry's predictions in the database.

A run's digest is that of its classes or values. If it has probabilities, a `+` and their digest follow, so that
the same predictions are recognised with and without them.
"""

import hashlib
import json
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from sqlalchemy import insert, select, update

from affectbench.base.arrays import Array
from affectbench.base.condition_keys import CLEAN
from affectbench.base.errors import Refused
from affectbench.base.names import entry_label
from affectbench.base.progress import log
from affectbench.scoring.predictions import Run, probability_column
from affectbench.scoring.reference import Reference
from affectbench.scoring.task import Task
from affectbench.store.database import Database, Transaction
from affectbench.store.models import EntryRow, RunRow
from affectbench.store.narrow_floats import narrowed, widened
from affectbench.store.parquet import Damaged, from_bytes, to_bytes

_CLASSES = b"classes"
"""The key of a run's metadata: its target's classes as its digest numbered them. The first release wrote none."""
_RUNS_TO_COMPARE = 3


class Replaced(Refused):
    def __init__(self) -> None:
        super().__init__("the entry was replaced while it was being read. Try again.")


@dataclass(frozen=True)
class PackedRun:
    """A run ready to be written, so that the slow part happens outside the transaction."""

    digest: str
    content: memoryview


def pack(reference: Reference, run: Run) -> PackedRun:
    """A table in the task's submission format."""
    task, (ids, start) = reference.task, _clips(reference)
    columns, metadata, digest = {task.id_column: ids}, None, _digest(start, run.values)
    if task.classes:
        columns[task.targets[0]] = pa.array(task.classes).take(run.values)
        metadata = {_CLASSES: json.dumps({task.targets[0]: task.classes})}
    else:
        columns.update(zip(task.targets, map(narrowed, run.values.T), strict=True))
    if run.probabilities is not None:
        names = list(map(probability_column, task.classes))
        columns.update(zip(names, map(narrowed, run.probabilities.T), strict=True))
        digest += _probabilities_digest(names, run.probabilities.T)
    return PackedRun(digest, to_bytes(columns, metadata, compress_numbers=True))


def without_probabilities(digest: str) -> str:
    """The digest that a run would have without its probabilities."""
    return digest.partition("+")[0]


def has_probabilities(digest: str) -> bool:
    return digest != without_probabilities(digest)


def _other_probabilities(digest: str, other: str) -> bool:
    """Whether two runs have the same classes, and differ in their probabilities."""
    return without_probabilities(digest) == without_probabilities(other) and not same_predictions(
        digest, other
    )


def same_predictions(digest: str, other: str) -> bool:
    """Probabilities are compared only where both runs have them."""
    return digest in (other, without_probabilities(other)) or other == without_probabilities(digest)


@lru_cache(maxsize=16)
def _clips(reference: Reference) -> tuple[pa.Array, "hashlib._Hash"]:
    """What all runs on a reference share: their ids, and the start of their digest."""
    ids = pa.array(reference.ids.tolist(), pa.string())
    return ids, _digest_start(reference.task.outputs, ids)


def _digest_start(outputs: Sequence[str], ids: pa.Array | None = None) -> "hashlib._Hash":
    """Of the outputs' names and then the ids, with a zero byte between each two."""
    digest = hashlib.sha256("\0".join(outputs).encode())
    if ids is not None:  # Making a Python string of each id took a third of the time to read a run.
        as_one_list = pa.ListArray.from_arrays([0, len(ids)], ids.cast(pa.string()))
        digest.update(b"\0")
        digest.update(pc.binary_join(as_one_list, "\0")[0].as_buffer())
    return digest


def _digest(start: "hashlib._Hash", values: Array) -> str:
    digest = start.copy()
    digest.update(np.ascontiguousarray(values, "<f8").data)
    return digest.hexdigest()


def _probabilities_digest(names: Sequence[str], columns: Iterable[Array]) -> str:
    digest = _digest_start(names)
    for column in columns:
        digest.update(np.ascontiguousarray(column, "<f8").data)
    return f"+{digest.hexdigest()}"


def run_digests(transaction: Transaction, entry_id: int) -> dict[str, dict[int, str]]:
    """For each condition, each seed's digest."""
    query = select(RunRow.condition, RunRow.seed, RunRow.digest).where(RunRow.entry_id == entry_id)
    digests: dict[str, dict[int, str]] = {}
    for condition, seed, digest in transaction.execute(query.order_by(RunRow.condition, RunRow.seed)):
        digests.setdefault(condition, {})[seed] = digest
    return digests


def read_runs(
    database: Database,
    task: Task,
    entry_id: int,
    condition: str,
    seeds: Collection[int] | None = None,
    *,
    probabilities: bool = False,
) -> Iterator[tuple[int, pd.DataFrame]]:
    """Each seed and its predictions, checked against its digest, with the ids under the name that the task now has.

    With `probabilities`, those that a run has follow its classes. Runs are read one at a time, and no transaction is open while the caller works on one.
    """
    with database.read() as transaction:
        entry = transaction.get(EntryRow, entry_id)
        digests = run_digests(transaction, entry_id).get(condition, {})
    if entry is None or not digests:
        raise Replaced
    label = entry_label(entry.owner, entry.name)
    for seed, digest in digests.items():
        if seeds is not None and seed not in seeds:
            continue
        key = {"entry_id": entry_id, "condition": condition, "seed": seed, "digest": digest}
        with database.read() as transaction:
            content = transaction.scalar(select(RunRow.predictions).filter_by(**key))
        if content is None:
            raise Replaced
        table, found = _unpack(content, task, probabilities)
        if found != (digest if probabilities else without_probabilities(digest)):
            run = f'"{label}" ({task.name}, {condition}), seed {seed},'
            if (
                found is None
                or not _lacks_classes(table)
                or _had_todays_classes(database, task, entry, condition)
            ):
                mend = "Repeat the run" if entry.origin.get("identity") else "Submit the same files again"
                raise Damaged(f"the stored predictions of {run} are damaged. {mend}, or use a backup.")
            log.warning(
                "the predictions of %s cannot be checked for damage: an earlier release stored them, "
                "and the task's classes may have changed since",
                run,
            )
        frame = table.to_pandas(use_threads=False)
        yield seed, frame.rename(columns={frame.columns[0]: task.id_column})


def _unpack(content: bytes, task: Task, probabilities: bool) -> tuple[pa.Table, str | None]:
    """A stored table and the digest of what it holds now, which is None if it is not a run at all."""
    try:
        table = from_bytes(content)
        table.validate(full=True)
        ids, names = table.column(0).combine_chunks(), table.column_names[1:]
        if not _holds_classes(table):
            values = list(map(widened, table.columns[1:]))
            digest = _digest(_digest_start(names, ids), np.array(values).T)
            return pa.table([table.column(0), *values], table.column_names), digest
        classes = (
            task.classes if _lacks_classes(table) else json.loads(table.schema.metadata[_CLASSES])[names[0]]
        )
        digest = _digest(
            _digest_start(classes, ids), pd.Index(classes).get_indexer(table.column(1).to_pandas())
        )
        if not probabilities or len(names) == 1:
            return table.select([0, 1]), digest
        chances = list(map(widened, table.columns[2:]))
        table = pa.table([*table.columns[:2], *chances], table.column_names, metadata=table.schema.metadata)
        return table, digest + _probabilities_digest(names[1:], chances)
    except (pa.ArrowException, OSError, ValueError, LookupError, TypeError):
        return pa.table({}), None


def _holds_classes(table: pa.Table) -> bool:
    return bool(table.column(1).type == pa.string())


def _lacks_classes(table: pa.Table) -> bool:
    return _holds_classes(table) and _CLASSES not in (table.schema.metadata or {})


def _had_todays_classes(database: Database, task: Task, entry: EntryRow, condition: str) -> bool:
    """Whether a run that was stored with this entry's, or before them, has a digest made with today's classes."""
    together = (RunRow.entry_id == entry.id) & (RunRow.condition == condition)
    earlier = (EntryRow.created < entry.created) & (RunRow.condition == CLEAN)
    query = (
        select(RunRow.digest, RunRow.predictions)
        .join(EntryRow)
        .where(EntryRow.task == entry.task, together | earlier)
        .order_by(EntryRow.created.desc(), RunRow.seed)
    )
    with database.read() as transaction:
        others = transaction.execute(query.limit(_RUNS_TO_COMPARE)).all()
    for digest, content in others:
        table, found = _unpack(content, task, probabilities=False)
        if found == digest and _lacks_classes(table):
            return True
    return False


def refresh_runs(
    transaction: Transaction, task: Task, entry_id: int, condition: str, runs: Mapping[int, PackedRun]
) -> None:
    """Write `runs` over the stored runs that they repeat. That mends damage, and adds probabilities."""
    stored, unused = run_digests(transaction, entry_id)[condition], dict(runs)
    # One stored run stands for them all, and cannot hold the probabilities of each.
    if len(runs) > len(stored):
        return
    for seed, digest in stored.items():
        # A run that has probabilities never gives way to one without.
        fitting = [
            key for key, run in unused.items() if digest in (run.digest, without_probabilities(run.digest))
        ]
        row = {"entry_id": entry_id, "condition": condition, "seed": seed}
        if not fitting and seed in unused and _other_probabilities(digest, unused[seed].digest):
            # Those of the same model on another device. They are taken only in place of damaged ones.
            content = transaction.scalars(select(RunRow.predictions).filter_by(**row)).one()
            if _unpack(content, task, probabilities=True)[1] != digest:
                fitting = [seed]
        if not fitting:
            continue
        key = seed if seed in fitting else fitting[0]
        run = unused.pop(key) if len(runs) > 1 else runs[key]
        differing = update(RunRow).filter_by(**row)
        transaction.execute(
            differing.where(RunRow.predictions != run.content).values(
                predictions=run.content, digest=run.digest
            ),
            execution_options={"synchronize_session": False},
        )


def save_runs(transaction: Transaction, entry_id: int, condition: str, runs: Mapping[int, PackedRun]) -> None:
    for seed, run in runs.items():
        row = {"entry_id": entry_id, "condition": condition, "seed": seed, "digest": run.digest}
        transaction.execute(insert(RunRow), [{**row, "predictions": run.content}])

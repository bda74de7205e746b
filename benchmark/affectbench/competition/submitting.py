"""Storing an entry: its predictions, their scores and how they were made, entirely or not at all."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime

import pandas as pd
from sqlalchemy import select
from sqlalchemy.orm import Session

from affectbench.competition.checking import Predictions, read_submission
from affectbench.competition.conditions import condition_key
from affectbench.competition.origin import Origin
from affectbench.condition_keys import CLEAN
from affectbench.errors import Refused
from affectbench.scoring.predictions import Run, check_run, header_names
from affectbench.scoring.reference import Reference
from affectbench.scoring.scores import Measurement, Score, measure, summarise
from affectbench.scoring.task import Metric
from affectbench.store.models import EntryRow
from affectbench.store.runs import PackedRun, delete_runs, pack, run_digests, same_predictions, save_runs
from affectbench.store.standings import save_scores
from affectbench.store.workspace import Workspace, WorkspaceLike, open_local
from affectbench.tables import read_table

MAX_NAME = 500
_REORDERING = set(map(chr, (*range(0x202A, 0x202F), *range(0x2066, 0x206A))))


@dataclass(frozen=True, eq=False)
class Draft:
    """An entry that is scored and packed, so that writing it holds the database only briefly."""

    reference: Reference
    name: str
    origin: Origin
    runs: dict[str, dict[int, PackedRun]]
    measured: dict[str, dict[Metric, Measurement]]
    owner: str = ""


def submit(
    task: str,
    predictions: Predictions,
    name: str,
    *,
    split: str | None = None,
    condition: str = CLEAN,
    description: str = "",
    trained_on: tuple[str, ...] = (),
    replace: bool = False,
    workspace: WorkspaceLike = None,
) -> Score:
    """Store predictions as one entry, each table being one seed.

    Another `condition` is added to the entry of that name. Other predictions under a used name need `replace`.
    """
    workspace = open_local(workspace, "submit without a team's token")
    found, name = workspace.catalogue.task(task), valid_name(name)
    origin = Origin.of({"description": description, "trained_on": trained_on}, "the entry")
    given = read_submission(workspace, found, workspace.manifest(found.corpus), predictions, split)
    key = condition_key(workspace, [found.name], given.reference.split, condition)
    entry = draft(given.reference, name, {key: given.runs}, origin)
    with workspace.database.write() as session:
        write_entry(session, entry, replace)
    return summarise(given.reference, entry.measured[key], name, key, given.warnings)


def store_runs(
    workspace: Workspace,
    reference: Reference,
    name: str,
    runs: Mapping[str, Mapping[int, pd.DataFrame]],
    origin: Origin,
    replace: bool = False,
) -> list[Score]:
    """Store a head's predictions, by condition and seed, through the check that any file gets."""
    header = header_names(reference.task)
    checked = {
        condition: {seed: check_run(reference, read_table(table, header)) for seed, table in tables.items()}
        for condition, tables in runs.items()
    }
    entry = draft(reference, valid_name(name), checked, origin)
    with workspace.database.write() as session:
        write_entry(session, entry, replace)
    return [summarise(reference, measured, entry.name, key) for key, measured in entry.measured.items()]


def valid_name(name: str) -> str:
    """A name is any printable text."""
    name = name.strip()
    if not 0 < len(name) <= MAX_NAME:
        raise Refused(f"a name needs 1 to {MAX_NAME} characters")
    if any(unicodedata.category(c) in ("Cc", "Cs", "Zl", "Zp") or c in _REORDERING for c in name):
        raise Refused("a name cannot hold line breaks or other control characters")
    return name


def draft(
    reference: Reference, name: str, runs: Mapping[str, Mapping[int, Run]], origin: Origin, owner: str = ""
) -> Draft:
    measured = {
        key: measure(reference, (run.values for run in seeds.values())) for key, seeds in runs.items()
    }
    packed = {
        key: {s: pack(reference, run.values) for s, run in seeds.items()} for key, seeds in runs.items()
    }
    return Draft(reference, name, origin, packed, measured, owner)


def find_entry(session: Session, reference: Reference, name: str, owner: str = "") -> EntryRow | None:
    """The entry of exactly this name, withdrawn or not."""
    key = {"task": reference.task.name, "split": reference.split, "owner": owner, "name": name}
    return session.scalar(select(EntryRow).filter_by(**key))


def write_entry(session: Session, entry: Draft, replace: bool = False) -> bool:
    """Write what is new in `entry`, and tell whether anything was."""
    reference, origin = entry.reference, entry.origin.model_dump(mode="json", exclude_defaults=True)
    row = find_entry(session, reference, entry.name, entry.owner)
    if row is None:
        row = EntryRow(task=reference.task.name, split=reference.split, owner=entry.owner, name=entry.name)
        row.origin, row.created = {}, datetime.now(UTC)
        session.add(row)
        session.flush()
    stored = run_digests(session, row.id)
    outdated = [
        key for key, runs in entry.runs.items() if key in stored and not same_predictions(stored[key], runs)
    ]
    # Conditions can be compared only while one system made them all.
    other_system = stored and row.origin.get("identity", "") != entry.origin.identity
    if outdated or (other_system and not entry.runs.keys() <= stored.keys()):
        if not replace:
            raise Refused(
                f"{reference.task.name} already has {'a withdrawn' if row.withdrawn else 'an'} entry "
                f'"{entry.name}" with other predictions. Choose another name, or pass --replace.'
            )
        for key in list(stored) if other_system else outdated:
            delete_runs(session, row.id, key)
            del stored[key]
        # How the old runs were made holds only while one of them is left.
        row.origin, row.created = row.origin if stored else {}, datetime.now(UTC)
    fresh = [key for key in entry.runs if key not in stored]
    for key in fresh:
        save_runs(session, row.id, key, entry.runs[key])
        save_scores(session, reference, row.id, key, list(entry.runs[key]), entry.measured[key])
    row.origin, row.withdrawn = {**row.origin, **origin}, False
    return bool(fresh)

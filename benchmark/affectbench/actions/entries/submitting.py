"""Storing the local user's predictions as an entry."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from affectbench.access.viewers import WorkspaceLike, WorkspaceView, open_local
from affectbench.actions.entries.prediction_files import Predictions, read_source
from affectbench.actions.entries.stored_conditions import condition_key
from affectbench.actions.entries.storing import Draft, Outcome, Written, draft, write_entry
from affectbench.actions.entries.submission import read_submission
from affectbench.base.condition_keys import CLEAN
from affectbench.base.display import displayed
from affectbench.base.names import valid_name
from affectbench.base.progress import log
from affectbench.base.wording import count
from affectbench.scoring.predictions import check_run
from affectbench.scoring.reference import Reference
from affectbench.scoring.scores import Score, summarise
from affectbench.store.origin import Origin, stated_origin


@displayed("task", "name", "metric", "score", "outcome")
@dataclass(frozen=True, kw_only=True)
class Submitted(Score):
    """A score, and what storing it did."""

    outcome: Outcome
    """`updated` if the predictions were there already, and something else about the entry changed."""
    changes: tuple[str, ...]
    """A sentence for each thing that happened to what was there before."""
    displaced: str | None
    """The name of the withdrawn entry that keeps what was replaced."""

    @property
    def message(self) -> str:
        if self.outcome == "unchanged":
            first = f'"{self.name}" has these predictions already, so nothing was changed.'
        elif self.outcome == "updated":
            first = f'"{self.name}" has these predictions already.'
        else:
            first = f'Stored "{self.name}" with {count(self.run_count, "run")}.'
        return " ".join((first, *self.changes))


def submit(
    task: str,
    predictions: Predictions,
    name: str,
    *,
    split: str | None = None,
    columns: Mapping[str, str] | None = None,
    condition: str = CLEAN,
    description: str | None = None,
    trained_on: Sequence[str] | None = None,
    replace: bool = False,
    workspace: WorkspaceLike = None,
) -> Submitted:
    """Store predictions as one entry, each table being one seed or one fold of a seed.

    `columns` names a table's columns by role, as in `{"id": "wav", "label": "my_model"}`.
    Another `condition` is added to the entry of that name. Other predictions under a used name need
    `replace`, and what they replace is kept as a withdrawn entry. A stored entry's `description` and
    `trained_on` change only if they are given, and an empty one clears them.
    """
    workspace = open_local(workspace, "submit without a team's token")
    found, name = workspace.catalogue.task(task), valid_name(name)
    origin = stated_origin(description, trained_on)
    given = read_submission(
        workspace, found, workspace.manifest(found.corpus), predictions, split, columns, to_store=True
    )
    key = condition_key(workspace, [found.name], given.reference.split, condition)
    entry = draft(given.reference, name, {key: given.runs}, origin)
    with workspace.database.write() as transaction:
        written = write_entry(transaction, entry, origin.model_fields_set, replace)
    return submitted(entry, written, key, given.warnings)


def submitted(entry: Draft, written: Written, condition: str, warnings: Sequence[str] = ()) -> Submitted:
    """The score of an entry that has just been written."""
    measured = entry.measured[entry.reference][condition]
    score = summarise(entry.reference, measured, entry.name, condition, warnings)
    return Submitted(
        **vars(score), outcome=written.outcome, changes=written.changes, displaced=written.displaced
    )


def store_runs(
    workspace: WorkspaceView,
    reference: Reference,
    name: str,
    runs: Mapping[str, Mapping[int, pd.DataFrame]],
    origin: Origin,
    replace: bool = False,
) -> list[Score]:
    """Store a head's predictions, by condition and seed, through the check that any file gets."""
    task = reference.task
    checked = {
        condition: {seed: check_run(reference, read_source(task, table)) for seed, table in tables.items()}
        for condition, tables in runs.items()
    }
    entry = draft(reference, name, checked, origin)
    with workspace.database.write() as transaction:
        namesake, stated = entry.namesake(transaction), origin.model_fields_set
        if namesake and namesake.origin.identity == origin.identity:
            stated = stated - {"versions"}  # They describe the first run.
            # The user may have corrected these, so only a new spec adds any.
            corpora = namesake.origin.trained_on
            if origin.features != namesake.origin.features:
                corpora = tuple(dict.fromkeys((*corpora, *origin.trained_on)))
            entry = dataclasses.replace(entry, origin=origin.model_copy(update={"trained_on": corpora}))
        written = write_entry(transaction, entry, stated, replace)
    for change in written.changes:
        log.warning('%s, "%s": %s', task.name, entry.name, change)
    return [summarise(reference, each, entry.name, key) for key, each in entry.measured[reference].items()]

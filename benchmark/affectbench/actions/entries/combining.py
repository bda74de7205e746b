"""An ensemble of stored entries: the mean of their probabilities or values, or else a vote."""

import shlex
from collections.abc import Iterable, Sequence

import numpy as np

from affectbench.access.scope import Scope, scope_of
from affectbench.access.viewers import WorkspaceLike, open_local
from affectbench.actions.entries.marks import run_marks_of
from affectbench.actions.entries.storing import Draft, draft, write_entry
from affectbench.actions.entries.submitting import Submitted, submitted
from affectbench.base.arrays import Array, Floats, Ints
from affectbench.base.condition_keys import CLEAN
from affectbench.base.errors import Refused
from affectbench.base.names import valid_name
from affectbench.base.progress import log
from affectbench.base.wording import count
from affectbench.scoring.predictions import Run
from affectbench.scoring.sums import ratio
from affectbench.scoring.task import protocol_of
from affectbench.store.entries import find_entry
from affectbench.store.origin import Origin, stated_origin
from affectbench.store.runs import has_probabilities, run_digests
from affectbench.store.standings import NoProbabilities, Standing, read_values
from affectbench.store.training_data import with_training_data

VALUES, PROBABILITIES, VOTE = "the mean of the values", "the mean of the probabilities", "a vote"


def combine(
    task: str,
    *entries: str,
    name: str,
    split: str | None = None,
    description: str | None = None,
    replace: bool = False,
    workspace: WorkspaceLike = None,
) -> list[Submitted]:
    """Store an ensemble of two or more entries under `name`, and return its score on each task.

    `task` may be a suite. Values and probabilities are averaged. If an entry has only classes, all of them
    vote, and a tie goes to the entry that is named first. Each entry's first run is combined with the others'
    first runs, and so on, and an entry with one run takes part in all of them.

    The ensemble has the audio conditions that all the entries have, and the marks that any of them has.
    """
    workspace = open_local(workspace, "combine entries")
    subject, name = workspace.catalogue.find(task), valid_name(name)
    if len(entries) < 2 or len(set(entries)) < len(entries):
        raise Refused("an ensemble needs two or more entries, and each is named once")
    if name in entries:
        raise Refused(f'the ensemble needs a name of its own, and "{name}" is one of its members')
    tasks = workspace.catalogue.members(subject)
    with_splits = [each for each in tasks if protocol_of(each).uses_splits] or tasks
    scopes = [scope_of(workspace, each, split if each in with_splits else None) for each in tasks]
    drafts = [_ensemble(scope, entries, name, description) for scope in scopes]
    with workspace.database.write() as transaction:
        written = [write_entry(transaction, each, each.origin.model_fields_set, replace) for each in drafts]
    return [submitted(entry, outcome, CLEAN) for entry, outcome in zip(drafts, written, strict=True)]


def _ensemble(scope: Scope, names: Sequence[str], name: str, description: str | None) -> Draft:
    task, metric = scope.reference.task, scope.metric(None)
    members = [scope.standing(each, CLEAN, metric) for each in names]
    with scope.workspace.database.read() as transaction:
        stored = [run_digests(transaction, member.id) for member in members]
    conditions = [key for key in stored[0] if all(key in digests for digests in stored)]
    method = VALUES
    if task.classes:
        digests = (digest for each in stored for key in conditions for digest in each[key].values())
        method = PROBABILITIES if all(map(has_probabilities, digests)) else VOTE
    by_condition = {key: [scope.standing(each, key, metric) for each in names] for key in conditions}
    try:
        runs = {key: _runs(scope, each, key, method) for key, each in by_condition.items()}
    except NoProbabilities:  # The task's classes have changed since they were stored.
        method = VOTE
        runs = {key: _runs(scope, each, key, method) for key, each in by_condition.items()}
    _warn(task.name, members, method, len(runs[CLEAN]))
    return draft(scope.reference, name, runs, _origin(scope, members, name, method, description))


def _runs(scope: Scope, members: Sequence[Standing], condition: str, method: str) -> dict[int, Run]:
    """They have the seeds of the member that has the fewest, if it has more than one."""
    several = [member.seeds for member in members if len(member.seeds) > 1]
    seeds = min(several, key=len, default=members[0].seeds)

    def outputs(member: Standing) -> Iterable[Array]:
        stored = read_values(
            scope.workspace.database,
            scope.reference,
            member.id,
            condition,
            member.seeds[: len(seeds)],
            probabilities=method == PROBABILITIES,
        )
        runs = (_as_probabilities(values) if method == PROBABILITIES else values for _, values in stored)
        return [next(runs)] * len(seeds) if len(member.seeds) == 1 else runs

    matched = zip(seeds, zip(*map(outputs, members), strict=True), strict=True)
    return {seed: _combined(f"seed {seed}", each, method) for seed, each in matched}


def _combined(source: str, outputs: Sequence[Array], method: str) -> Run:
    if method == VOTE:
        return Run(source, _vote(np.array(outputs)))
    mean = np.mean(outputs, axis=0)
    if method == VALUES:
        return Run(source, mean)
    return Run(source, mean.argmax(axis=1), probabilities=mean)


def _vote(classes: Ints) -> Ints:
    """Each clip's commonest class in `(members, clips)`. Of equally common ones, the earliest member's.

    >>> _vote(np.array([[0, 2, 1], [1, 0, 1], [1, 1, 0]]))
    array([1, 2, 1])
    """
    support = np.array([(classes == own).sum(axis=0) for own in classes])
    return np.asarray(classes[support.argmax(axis=0), np.arange(classes.shape[1])])


def _as_probabilities(outputs: Floats) -> Floats:
    """Rows that add up to 1, so that each member weighs the same. Negative numbers are taken for logits.

    >>> _as_probabilities(np.array([[75.0, 25.0]])), _as_probabilities(np.array([[-1.0, -1.0]]))
    (array([[0.75, 0.25]]), array([[0.5, 0.5]]))
    """
    if outputs.min() < 0:
        outputs = np.exp(outputs - outputs.max(axis=1, keepdims=True))
    return ratio(outputs, outputs.sum(axis=1, keepdims=True), 1 / outputs.shape[1])


def _warn(task: str, members: Sequence[Standing], method: str, runs: int) -> None:
    for member in members:
        if len(member.seeds) > runs:
            used = f"{runs} of the {count(len(member.seeds), 'run')}"
            log.warning(
                '%s: only the first %s of "%s" are used, because another entry has fewer',
                task,
                used,
                member.label,
            )
    if method == VOTE and len(members) == 2:
        log.warning(
            '%s: without the probabilities of both entries, they vote, and "%s" wins every tie. '
            "So the ensemble is a copy of it. Add a third entry, or submit probabilities.",
            task,
            members[0].label,
        )


def _origin(
    scope: Scope, members: Sequence[Standing], name: str, method: str, description: str | None
) -> Origin:
    """What is true of a member is true of the ensemble, so it is also set aside when they are."""
    task, split = scope.reference.task, scope.reference.split
    with scope.workspace.database.read() as transaction:
        entries = (find_entry(transaction, task.name, split, each.name, each.owner) for each in members)
        origins = [with_training_data(transaction, entry, task) for entry in entries if entry]
    labels = [member.label for member in members]
    licences = [licence for each in origins for licence in each.licence.split("; ")]
    command = ["affectbench", "entries", "combine", task.name, *labels, "--name", name, "--split", split]
    return stated_origin(description, None).model_copy(
        update={
            "command": shlex.join([*command, "--replace"]),
            "members": tuple(labels),
            "run_marks": run_marks_of(members),
            "notes": {"combined by": method},
            "training_data": {key: value for each in origins for key, value in each.training_data.items()},
            "licence": "; ".join(dict.fromkeys(filter(None, licences))),
            "trained_on": tuple(dict.fromkeys(corpus for each in origins for corpus in each.trained_on)),
            "selected_on_scored_split": any(each.selected_on_scored_split for each in origins),
        }
    )

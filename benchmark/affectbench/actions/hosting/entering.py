"""A team's submission to a phase: checked, scored and counted against its quota."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np

from affectbench.access.admission import acting_team
from affectbench.access.audit import record, refusals_recorded
from affectbench.access.challenges import Challenge, load_challenge
from affectbench.access.client_limits import MAX_FILES, MAX_UPLOAD_BYTES, SCORED_AT_ONCE, TooLarge
from affectbench.access.parts import part_of, published
from affectbench.access.quotas import Allowance, allowance, require_open
from affectbench.access.rules import Phase
from affectbench.access.scope import Scope, scope_of
from affectbench.access.tokens import TOKEN
from affectbench.access.viewers import WorkspaceLike, WorkspaceView, open_workspace
from affectbench.access.visibility import PRIVATE, PUBLIC, checkable
from affectbench.actions.entries.checking import Checked, check
from affectbench.actions.entries.prediction_files import Source
from affectbench.actions.entries.storing import GAINED_PROBABILITIES, Draft, draft, write_entry
from affectbench.actions.entries.submission import Submission, read_submission
from affectbench.actions.hosting.receipts import Receipt
from affectbench.base.condition_keys import CLEAN
from affectbench.base.errors import Forbidden, Refused
from affectbench.base.names import valid_name
from affectbench.base.wording import count
from affectbench.scoring.task import Task
from affectbench.store.challenges import add_try, is_try, team_tries
from affectbench.store.database import Transaction
from affectbench.store.entries import StoredEntry
from affectbench.store.origin import Origin, stated_origin
from affectbench.store.runs import run_digests
from affectbench.tables import Upload

_scoring = threading.BoundedSemaphore(SCORED_AT_ONCE)


class NameTaken(Refused):
    """The team has used this name for other predictions."""


def check_files(
    task: str, files: Sequence[Source], *, split: str | None = None, workspace: WorkspaceLike = None
) -> Checked:
    """Whether a team's files are valid. It reveals no score and uses no try."""
    workspace = open_workspace(workspace)
    with refusals_recorded(workspace, f"check for {task}"):
        with workspace.database.read() as transaction:
            acting_team(transaction, workspace)
            challenge = load_challenge(transaction)
        _require_size(files)
        with _scoring:
            checked = check(task, files, split=split, workspace=workspace)
    if challenge and challenge.phase(workspace.catalogue.task(task), checked.split):
        return checked
    warning = f"split {checked.split} of {checked.task} is in no phase, so these files cannot be submitted"
    return replace(checked, warnings=(warning, *checked.warnings))


def enter(
    task: str,
    files: Sequence[Source],
    name: str,
    *,
    split: str | None = None,
    description: str | None = None,
    trained_on: Sequence[str] | None = None,
    received: datetime | None = None,
    workspace: WorkspaceLike = None,
) -> Receipt:
    """Submit as the team of `workspace.as_visitor(team)`. `received` is when the upload was complete.

    The same name and predictions again give the same receipt, whatever the quota or the time. While the
    phase is open, they also change `description` and `trained_on` if those are given.
    """
    workspace, received = open_workspace(workspace), received or datetime.now(UTC)
    with refusals_recorded(workspace, f"entry for {task}"):
        found, name = workspace.catalogue.task(task), valid_name(name)
        origin = stated_origin(description, trained_on)
        _require_publishable(name, origin)
        _require_size(files)
        with workspace.database.read() as transaction:
            team = acting_team(transaction, workspace)
            challenge = load_challenge(transaction)
        if challenge is None or challenge.rules.current(found.name) is None:
            raise Forbidden(f"{found.name} is in no phase of a challenge")
        splits = [phase.split for phase in challenge.rules.phases if found.name in phase.tasks]
        if not split:
            split = splits[0] if len(splits) == 1 else None
        with _scoring:
            given = read_submission(workspace, *checkable(workspace, found, split), files, split)
            _phase(challenge, found, given.reference.split)
            scope = scope_of(workspace, found, given.reference.split, PUBLIC)
            entry = _scored(scope, given, name, origin, team)
        warnings = given.warnings
        del given  # The predictions are packed now, and need not wait for the database twice over.
        with workspace.database.write() as transaction:
            phase, repeated, left, changes = _store(transaction, workspace, entry, received)
            tries = team_tries(transaction, found.name, phase.split, team)
    final = any(each.final and each.name == name for each in tries)
    score = replace(scope.score(entry.measured[scope.reference][CLEAN], name), warnings=warnings)
    return Receipt(score, team, phase.name, repeated, left.tries, left.today, changes, final)


def _require_publishable(name: str, origin: Origin) -> None:
    text = "".join((name, origin.description, *origin.trained_on))
    if TOKEN.search(text):
        raise Refused("the entry's name or description holds a token, and both are shown to everybody")
    if "\0" in text:
        raise Refused("the entry's description holds a zero byte")


def _require_size(files: Sequence[Source]) -> None:
    size = sum(len(file.content) for file in files if isinstance(file, Upload))
    if len(files) > MAX_FILES or size > MAX_UPLOAD_BYTES:
        raise TooLarge.upload()


def _phase(challenge: Challenge | None, task: Task, split: str) -> Phase:
    if challenge and (phase := challenge.phase(task, split)):
        return phase
    phases = challenge.rules.phases if challenge else ()
    wanted = [f"phase {p.name} takes split {p.split}" for p in phases if task.name in p.tasks]
    raise Refused(f"these are predictions for split {split} of {task.name}, which is in no phase", wanted)


def _scored(scope: Scope, given: Submission, name: str, origin: Origin, team: str) -> Draft:
    """The entry under the corpus's own ids with its public scores, and its private scores, ready for the close."""
    if (challenge := scope.challenge) is None:
        raise Forbidden("the challenge has ended")
    known, order = published(challenge, scope.whole)
    if not known.ids.equals(given.reference.ids):
        raise Refused("the split's clips changed during the upload. Send it again.")
    back = np.argsort(order)
    private, inside = part_of(challenge, scope.whole, PRIVATE)
    parts = {scope.reference: back[part_of(challenge, scope.whole, PUBLIC)[1]]}
    if len(private):
        parts[private] = back[inside]
    return draft(scope.whole, name, {CLEAN: given.runs}, origin, team, order=back, parts=parts)


def _store(
    transaction: Transaction, workspace: WorkspaceView, entry: Draft, received: datetime
) -> tuple[Phase, bool, Allowance, tuple[str, ...]]:
    """Writers take turns, so the rules, the token and the quota are judged as they stand at the write."""
    task, team = entry.reference.task, acting_team(transaction, workspace)
    phase = _phase(load_challenge(transaction), task, entry.reference.split)
    left = allowance(transaction, phase, task.name, team, received)
    what, stated = f"{task.name}, phase {phase.name}: {entry.name}", entry.origin.model_fields_set
    namesake = entry.namesake(transaction)
    if namesake and _is_repeat(transaction, namesake, entry):
        changes = write_entry(transaction, entry, stated).changes
        if set(changes) - {GAINED_PROBABILITIES}:
            require_open(phase, received)  # A refusal undoes the write.
            record(transaction, workspace, "details changed", f"{what}. {' '.join(changes)}")
        else:
            record(transaction, workspace, "repeated", what)
        return phase, True, left, changes
    require_open(phase, received)
    left.require_one()
    if namesake:
        state = "a withdrawn entry" if namesake.withdrawn else "other predictions"
        raise NameTaken(f'your team has {state} under the name "{entry.name}". Choose another name.')
    add_try(transaction, write_entry(transaction, entry, stated).entry_id, received)
    record(transaction, workspace, "submitted", f"{what} ({count(len(entry.runs[CLEAN]), 'run')})")
    return phase, False, left.after_one(), ()


def _is_repeat(transaction: Transaction, stored: StoredEntry, entry: Draft) -> bool:
    if stored.withdrawn or not is_try(transaction, stored.id):
        return False
    return entry.repeats(CLEAN, run_digests(transaction, stored.id).get(CLEAN, {}))

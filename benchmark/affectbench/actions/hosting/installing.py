"""Checking an organiser's rules against the workspace, and installing them."""

import secrets
from collections.abc import Iterator
from itertools import combinations
from pathlib import Path

from affectbench.access.audit import record, refusals_recorded
from affectbench.access.challenges import held_splits, load_challenge
from affectbench.access.parts import draw
from affectbench.access.rules import UNLIMITED, Phase, Rules
from affectbench.access.viewers import WorkspaceLike, WorkspaceView, open_local
from affectbench.base.declarations import read_declaration
from affectbench.base.errors import Refused
from affectbench.base.progress import log
from affectbench.base.wording import some
from affectbench.scoring.reference import Reference, reference_of, unlabelled_reference
from affectbench.scoring.task import protocol_of
from affectbench.store.challenges import (
    StoredChallenge,
    entered_splits,
    remove_rules,
    save_challenge,
    stored_challenge,
)
from affectbench.store.database import Transaction
from affectbench.tables import name_key

Event = tuple[Phase, Reference]
"""One task of one phase."""


def host(file: Path | str, *, replace: bool = False, workspace: WorkspaceLike = None) -> Rules:
    """Check a challenge's rules file, and install it in the workspace.

    Installing it again keeps the public and private parts, and the ids under which teams know the clips. A
    change that would be unfair to entries already made needs `replace`.
    """
    workspace = open_local(workspace, "install rules")
    rules, events = _resolved(workspace, read_declaration(Rules, Path(file).expanduser()), str(file))
    with refusals_recorded(workspace, "host"), workspace.database.write() as transaction:
        entered = entered_splits(transaction)
        if not replace and (dangers := list(_dangers(transaction, events, entered))):
            raise Refused(
                "these rules would be unfair to existing entries. Pass --replace to install them anyway.",
                dangers,
            )
        earlier = stored_challenge(transaction) or StoredChallenge(secrets.token_hex(32), None, [])
        held = _held(workspace, earlier, events, entered)
        save_challenge(
            transaction, StoredChallenge(earlier.secret, rules.model_dump(mode="json", round_trip=True), held)
        )
        record(transaction, workspace, "rules installed", rules.model_dump_json(round_trip=True))
    for corpus in sorted({reference.task.corpus for _, reference in events}):
        if workspace.manifest(corpus).open:
            log.warning("%s is an open corpus, so a team could look its labels up by their audio", corpus)
    return rules


def end_hosting(*, replace: bool = False, workspace: WorkspaceLike = None) -> None:
    """Remove the rules, which makes every split an ordinary board again. Teams and entries stay."""
    workspace = open_local(workspace, "remove rules")
    with workspace.database.write() as transaction:
        if (current := load_challenge(transaction)) is None:
            raise Refused("no rules are installed")
        running = [phase.name for phase in current.rules.phases if phase.state() != "closed"]
        if running and not replace:
            raise Refused(
                f"phase {some(running)} has not closed, and without rules visitors see scores on whole splits. "
                "Pass --replace to end hosting anyway."
            )
        remove_rules(transaction)
        record(transaction, workspace, "rules removed", current.rules.name)


def _resolved(workspace: WorkspaceView, rules: Rules, source: str) -> tuple[Rules, list[Event]]:
    """The rules with suites replaced by their tasks, and with splits as the manifests spell them."""
    phases, events, problems = [], list[Event](), []
    for phase in rules.phases:
        try:
            references = _references(workspace, phase)
        except Refused as refusal:
            problems.append(f"phase {phase.name}: {refusal}")
            continue
        tasks = tuple(reference.task.name for reference in references)
        phase = phase.model_copy(update={"tasks": tasks, "split": references[0].split})
        phases.append(_with_earlier_values(workspace, phase, references))
        events += [(phases[-1], reference) for reference in references]
    problems += dict.fromkeys(_clashes(events))
    if problems:
        raise Refused(f"{source} is not valid", problems)
    return rules.model_copy(update={"phases": tuple(phases)}), events


def _with_earlier_values(workspace: WorkspaceView, phase: Phase, references: list[Reference]) -> Phase:
    """A default never changes a challenge under way: a key that the file leaves out keeps its installed value."""
    earlier = _earlier_values(workspace, references)
    for key, value in earlier.items():
        if key not in phase.model_fields_set and value != getattr(phase, key):
            log.warning(
                "phase %s keeps %s = %s from the rules installed before. To change it, write it in the file.",
                *(phase.name, key, f'"{UNLIMITED}"' if value is None else f"{value:g}"),
            )
            phase = phase.model_copy(update={key: value})
    return phase


def _earlier_values(workspace: WorkspaceView, references: list[Reference]) -> dict[str, float | None]:
    """Those of the installed phase with one of these tasks, or else the share of a split that has entries."""
    if not workspace.has_database:
        return {}
    with workspace.database.read() as transaction:
        if (stored := stored_challenge(transaction)) is None:
            return {}
        current, held, entered = load_challenge(transaction), held_splits(stored), entered_splits(transaction)
    for reference in references:
        if current and (phase := current.phase(reference.task, reference.split)):
            return {"private_share": phase.private_share, "max_per_day": phase.max_per_day}
    for reference in references:
        split = held.get((reference.task.corpus, reference.split))
        if split and (reference.task.name, reference.split) in entered:
            return {"private_share": split.private_share}
    return {}


def _references(workspace: WorkspaceView, phase: Phase) -> list[Reference]:
    catalogue, references = workspace.catalogue, []
    tasks = {task.name: task for name in phase.tasks for task in catalogue.members(catalogue.find(name))}
    for task in tasks.values():
        if not protocol_of(task).uses_splits:
            raise Refused(
                f"{task.name} is a {task.protocol} task, which scores its whole corpus, so its labels "
                'cannot be hidden. A phase needs tasks with protocol = "splits".'
            )
        reference = reference_of(task, workspace.manifest(task.corpus), phase.split)
        if reference.labels is None:
            raise Refused(
                f"split {reference.split} of {task.name} has no labels. Import a file that has them."
            )
        references.append(reference)
    return references


def _clashes(events: list[Event]) -> Iterator[str]:
    for (a, first), (b, second) in combinations(events, 2):
        if (first.task.corpus, first.split) != (second.task.corpus, second.split):
            continue
        same_labels = set(map(name_key, first.task.targets)) & set(map(name_key, second.task.targets))
        if a is b:
            if same_labels and not first.ids.equals(second.ids):
                yield (
                    f"{first.task.name} and {second.task.name} leave out different clips of split {first.split}, "
                    "so their templates would reveal hidden labels. Host one of them."
                )
            continue
        both = f"phases {a.name} and {b.name} use split {first.split} of {first.task.corpus}"
        if same_labels:
            yield (
                f"{both} with the same labels, so one's final ranking would reveal the other's private "
                "scores. Make them one phase, or give each its own split."
            )
        elif (a.private_share, a.split_by_clip) != (b.private_share, b.split_by_clip):
            yield f"{both}, which is divided once: give them the same private_share and split_by_clip"


def _dangers(transaction: Transaction, events: list[Event], entered: set[tuple[str, str]]) -> Iterator[str]:
    before = load_challenge(transaction)
    after = {(reference.task.name, reference.split): phase for phase, reference in events}
    if before is None:
        for (task, split), phase in after.items():
            if (task, split) in entered and phase.state() != "closed":
                yield f"{task}, split {split} would open again, but its scores on all clips have been shown"
        return
    for old in before.rules.phases:
        for task in (task for task in old.tasks if (task, old.split) in entered):
            where, new = f"{task}, split {old.split}", after.get((task, old.split))
            if new is None:
                yield f"{where} is in no phase, so its board would disappear"
            elif (new.private_share, new.split_by_clip) != (old.private_share, old.split_by_clip):
                yield f"{where} would be divided anew, so clips would move between its public and private parts"
            elif old.private_share and old.state() == "closed" and new.state() != "closed":
                yield f"{where} would open again, but its private ranking has been shown"


def _held(
    workspace: WorkspaceView, earlier: StoredChallenge, events: list[Event], entered: set[tuple[str, str]]
) -> list[dict[str, object]]:
    """A split that teams have submitted to stays held, and keeps its draw whatever has been imported since."""
    tasks = workspace.catalogue.tasks
    used = {(tasks[task].corpus, split) for task, split in entered if task in tasks}
    held = {key: split for key, split in held_splits(earlier).items() if key in used}
    for phase, reference in events:
        key = reference.task.corpus, reference.split
        kept = held.get(key)
        if not kept or (kept.private_share, kept.split_by_clip) != (phase.private_share, phase.split_by_clip):
            # Another task may score the clips that this one leaves out, so the whole split is divided.
            task = reference.task.model_copy(update={"other_labels": "refuse"})
            whole = unlabelled_reference(task, workspace.manifest(task.corpus), reference.split)
            held[key] = draw(earlier.secret, phase, whole)
    return [vars(split) for split in held.values()]

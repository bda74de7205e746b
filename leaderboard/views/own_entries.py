"""What the local user, and nobody else, can do to an entry: describe, withdraw and restore it."""

from collections.abc import Iterator
from functools import partial

from markupsafe import Markup

from affectbench import describe_entry, restore, withdraw
from affectbench.actions.entries.lookup import StoredEntry, stored_entries

from ..blocks import Action, Block
from ..markup import callout, join, name_link, note, section, tag
from .subject import Subject


def own_entry(subject: Subject, name: str) -> StoredEntry | None:
    """The entry of this name, withdrawn or not, if the viewer may change it."""
    return next((entry for entry in _entries(subject) if entry.label == name), None)


def withdrawn_entries(subject: Subject) -> Markup:
    """Links to the pages on which they can be restored."""
    names = [entry.label for entry in _entries(subject) if entry.withdrawn]
    if not names:
        return Markup()
    links = join((name_link(name, subject.link("entry", entry=name)) for name in names), " · ")
    return section("Withdrawn entries", "Only you see these. Open one to restore it.") + tag("p", links)


def _entries(subject: Subject) -> list[StoredEntry]:
    workspace = subject.request.workspace
    if not (workspace.may_change and subject.task and subject.about.imported):
        return []
    return stored_entries(workspace, subject.name, subject.split)


def changing(subject: Subject, entry: StoredEntry) -> Iterator[Block]:
    workspace = subject.request.workspace
    describe = partial(describe_entry, entry.task, entry.label, split=entry.split, workspace=workspace)
    yield section("Change this entry", "Only you can do this. Visitors see the description.")
    yield Action("Save description", str(entry.id), describe, entry.origin.description, "Description")
    yield note("Withdrawing takes it off the boards of every condition. It is kept, and you can restore it.")
    take_off = partial(withdraw, entry.task, entry.label, split=entry.split, workspace=workspace)
    yield Action("Withdraw", str(entry.id), take_off)


def restoring(subject: Subject, entry: StoredEntry) -> Iterator[Block]:
    headline = join([tag("bdi.name", entry.label), " was withdrawn."])
    kept = tag("p", "It is on no board. Its predictions are kept, so you can put it back.")
    yield tag("div", callout("plain", headline, kept), role="status")
    put_back = partial(
        restore, entry.task, entry.label, split=entry.split, workspace=subject.request.workspace
    )
    yield Action("Restore", str(entry.id), put_back)

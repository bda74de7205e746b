"""Handing in predictions, as the local user or as a team."""

from collections.abc import Iterator
from functools import partial

from markupsafe import Markup

from affectbench import Task, TaskStatus, TeamEntry, challenge
from affectbench.access.admission import Admission
from affectbench.access.client_limits import MAX_FILES, MAX_UPLOAD_BYTES
from affectbench.actions.hosting.status import team_status
from affectbench.base.names import entry_label
from affectbench.base.wording import count
from affectbench.tables.limits import MIB

from ..blocks import Block, Control, Controls, Form, Request
from ..forms import entry_form, final_form, sign_in_form, sign_out_form
from ..markup import callout, code, figures, name_link, note, section, table, tag
from ..uploads import discard_uploads
from .subject import chosen, imported_tasks, phase_of
from .summaries import phase_cards, phase_time


def submit_page(admission: Admission, request: Request) -> Iterator[Block]:
    workspace = request.workspace
    yield tag("h1", "Submit")
    if workspace.may_change:
        yield from _local(admission, request)
    elif workspace.team:
        yield from _team(admission, request, workspace.team)
    else:
        yield Form(discard_uploads)
        if rules := request.fetch(challenge):
            yield note("Teams submit with the token that the organiser gave them.")
            yield Form(partial(sign_in_form, admission))
            yield phase_cards(request, rules)
        else:
            yield callout("plain", "This leaderboard is read-only.", tag("p", "Its owner adds the entries."))


def _local(admission: Admission, request: Request) -> Iterator[Block]:
    every = request.workspace.catalogue.tasks
    tasks = {name: every[name] for name in imported_tasks(request) if name in every}
    if not tasks:
        yield note("Predictions are checked against a corpus, so import one first:") + code(
            "affectbench data import CORPUS FOLDER"
        )
        return
    (name,) = chosen(request, "task", list(tasks), list(tasks)[:1], 1)
    yield Controls([Control("Task", "task", [name], list(tasks))])
    yield from _upload(admission, request, tasks[name])


def _team(admission: Admission, request: Request, team: str) -> Iterator[Block]:
    standings = team_status(workspace=request.workspace)
    names = list(dict.fromkeys(status.task for status in sorted(standings, key=lambda s: s.state != "open")))
    (name,) = chosen(request, "task", names, names[:1], 1)
    standings = [status for status in standings if status.task == name]
    yield Form(partial(sign_out_form, team))
    yield Controls([Control("Task", "task", [name], names)])
    for status in standings:
        yield from _standing(admission, request, team, status)
    if any(status.state == "open" for status in standings):
        yield section(
            "New entry",
            f"Checking is free, and a refused file uses no try. An entry may have {MAX_FILES} files and {MAX_UPLOAD_BYTES // MIB} MiB.",
        )
        yield from _upload(admission, request, request.workspace.catalogue.task(name))
    else:
        yield Form(discard_uploads)


def _standing(admission: Admission, request: Request, team: str, status: TaskStatus) -> Iterator[Block]:
    left = {"Tries left": status.tries_left, "Tries left today": status.tries_left_today}
    shown = {key: str(tries) for key, tries in left.items() if tries is not None and status.state == "open"}
    phase = phase_of(request, status.task, status.split)
    times = [phase_time(phase)] if phase and status.state != "closed" else []
    yield section(f"Phase {status.phase} is {status.state}", *times) + figures(shown)
    if not status.entries:
        return
    head = [
        tag("th", "Entry"),
        tag("th.number", "Public score"),
        tag("th.wide", "Runs"),
        tag("th.wide", "Received"),
    ]
    yield table(head, (_entry_row(request, team, status, entry) for entry in status.entries))
    if status.state == "open" and any(not entry.withdrawn for entry in status.entries):
        yield note(
            "The final entry ranks your team. It is the latest until you pick one. "
            "Withdrawing returns no try, and only the organiser can undo it."
        )
        yield Form(partial(final_form, admission, request.workspace, status))


def _entry_row(request: Request, team: str, status: TaskStatus, entry: TeamEntry) -> Markup:
    if entry.withdrawn:
        name, score = tag("s.name", entry.name), "withdrawn"
    else:
        address = request.link(
            "entry", task=status.task, split=status.split, entry=entry_label(team, entry.name)
        )
        name, score = name_link(entry.name, address), "" if entry.score is None else f"{entry.score:.4f}"
    return tag(
        "tr.tied" if entry.final else "tr",
        tag("td.entry", name, " " + tag("span.badge.fresh", "final") if entry.final else None),
        tag("td.number", score),
        tag("td.wide", count(entry.runs, "run")),
        tag("td.wide", f"{entry.received:%Y-%m-%d %H:%M} UTC"),
    )


def _upload(admission: Admission, request: Request, task: Task) -> Iterator[Block]:
    form = tag("a", "format and template", href=request.link("task", task=task.name))
    yield note(
        "Each file is one seed, or one fold of a seed as in fold3-seed1.csv. Its clips tell which split it is for. See the ",
        form,
        ".",
    )
    yield Form(partial(entry_form, admission, request.workspace, task))

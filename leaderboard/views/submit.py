"""Handing in predictions, as the local user or as a team. It is all markup, and needs no Streamlit."""

from collections.abc import Iterator, Sequence

from markupsafe import Markup

from affectbench import Rules, Task, TaskStatus, TeamEntry, challenge
from affectbench.access.client_limits import MAX_FILES, MAX_UPLOAD_BYTES
from affectbench.actions.data.missing_corpora import command_to_get
from affectbench.actions.hosting.status import team_status
from affectbench.base.names import entry_label
from affectbench.base.wording import count
from affectbench.output.challenge_sheets import entry_state
from affectbench.tables.limits import MIB

from ..blocks import Request
from ..forms import entry_buttons, entry_form, sign_in_form, sign_out_form
from ..markup import callout, figures, name_link, note, pills, section, sentence, table, tag
from .challenge import phase_cards, phase_time, token_advice
from .commands import commands
from .subject import imported_tasks


def submit_page(request: Request, answer: Markup | None = None) -> Iterator[Markup]:
    """`answer` is what the last form ended on. It stands first, where no change of the page can push it away."""
    team, rules = request.workspace.team, request.fetch(challenge)
    yield tag("div.row.apart", tag("h1", "Submit"), sign_out_form(request, team) if team else None)
    yield tag("div", answer, id="answer", tabindex="-1")
    if request.workspace.may_change:
        yield from _local(request)
    elif rules is None:
        yield callout("plain", "This leaderboard is read-only.", tag("p", "Its owner adds the entries."))
    elif team:
        yield from _team(request, rules)
    else:
        yield tag("p", "Teams sign in with their token. ", token_advice(rules)) + sign_in_form(request)
        yield phase_cards(request, rules)


def _local(request: Request) -> Iterator[Markup]:
    catalogue = request.workspace.catalogue
    names = [name for name in imported_tasks(request) if name in catalogue.tasks]
    name = request.get("task") or next(iter(names), None)
    yield _task_choice(request, names, name)
    if name is None:
        yield note("Predictions are checked against a corpus, so import one first:")
        yield commands(request, "affectbench data fetch emodb")
    elif name in names:
        yield _new_entry(request, catalogue.task(name), "Checking the files stores nothing.")
    else:
        corpus = catalogue.task(name).corpus
        yield note(f"Predictions for {name} are checked against its corpus, so import that first:")
        yield commands(request, command_to_get(corpus))


def _team(request: Request, rules: Rules) -> Iterator[Markup]:
    statuses = sorted(team_status(workspace=request.workspace), key=lambda status: status.state != "open")
    names = list(dict.fromkeys(status.task for status in statuses))
    name = request.get("task") or names[0]
    if name not in names:
        links = (tag("a", each, href=request.link("submit", task=each)) for each in names)
        choice = tag("nav.pills", tag("span", "Submit to"), *links)
        yield callout("plain", f"{name} is not part of the challenge.", choice)
        return
    yield _task_choice(request, names, name)
    statuses = [status for status in statuses if status.task == name]
    for number, status in enumerate(statuses):
        yield _standing(request, rules, status) + _entries(request, status, number)
    if any(status.state == "open" and not status.why_no_try for status in statuses):
        limits = f"An entry may have {MAX_FILES} files and {MAX_UPLOAD_BYTES // MIB} MiB."
        terms = f"Checking is free, and a refused file uses no try. {limits}"
        yield _new_entry(request, request.workspace.catalogue.task(name), terms)


def _task_choice(request: Request, names: Sequence[str], current: str | None) -> Markup:
    return pills("Task", {name: request.link("submit", task=name) for name in names}, current or "")


def _standing(request: Request, rules: Rules, status: TaskStatus) -> Markup:
    phase = rules.phase(status.task, status.split)
    heading = section(f"{status.task}, phase {status.phase}", phase_time(request, phase) if phase else None)
    if status.state != "open":
        return heading
    left = {"Tries left": status.tries_left, "Tries left today": status.tries_left_today}
    shown = figures({key: str(tries) for key, tries in left.items() if tries is not None})
    return heading + shown + (callout("unsure", sentence(status.why_no_try)) if status.why_no_try else "")


def _entries(request: Request, status: TaskStatus, number: int) -> Markup:
    if not status.entries:
        return Markup()
    head = [
        tag("th", "Entry"),
        tag("th.number", "Public score"),
        tag("th.wide", "Runs"),
        tag("th.wide", "Received"),
        tag("td"),
    ]
    rows = [
        _entry_row(request, status, entry, f"withdraw-{number}-{position}")
        for position, entry in enumerate(status.entries)
    ]
    rule = "The final entry ranks your team. It is your latest, unless you have picked one with “Make final”."
    return table(head, rows) + (note(rule) if status.state == "open" else "")


def _entry_row(request: Request, status: TaskStatus, entry: TeamEntry, key: str) -> Markup:
    if entry.withdrawn:
        name, score = tag("s.name", entry.name), entry_state(entry)
    else:
        label = entry_label(request.workspace.team or "", entry.name)
        name = name_link(entry.name, request.link("entry", task=status.task, split=status.split, entry=label))
        score = "" if entry.score is None else f"{entry.score:.4f}"
    return tag(
        "tr.tied" if entry.final else "tr",
        tag("td.entry", name, " " + tag("span.badge.fresh", "final") if entry.final else None),
        tag("td.number", score),
        tag("td.wide", count(entry.runs, "run")),
        tag("td.wide", f"{entry.received:%Y-%m-%d %H:%M} UTC"),
        tag("td", entry_buttons(request, status, entry, key)),
    )


def _new_entry(request: Request, task: Task, terms: str) -> Markup:
    about = tag("a", "format and template", href=request.link("task", task=task.name))
    files = "Each file is one seed, or one fold of a seed as in fold3-seed1.csv."
    heading = section(
        f"New entry for {task.name}", f"{files} Their clips tell the split. See the ", about, "."
    )
    return heading + note(terms) + entry_form(request, task)

"""What each of the Submit page's buttons does, and the answer that it ends on."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from markupsafe import Markup

from affectbench import Refused, check, submit
from affectbench.actions.hosting.entering import check_files, enter
from affectbench.actions.hosting.status import pick_final, restore_own, team_status, withdraw_own
from affectbench.base.condition_keys import CLEAN
from affectbench.base.names import entry_label
from affectbench.base.wording import count
from affectbench.http.forms import Form
from affectbench.output.challenge_sheets import receipt_sentences
from affectbench.output.labels import metric_label
from affectbench.scoring.scores import Score

from .blocks import Request
from .markup import callout, figures, note, refusal_box, tag
from .views.commands import with_workspace

_ENTRY_FIELDS = ("files", "name", "description", "trained_on", "clear")
_FOR_A_PAGE = {
    r"\bpass --replace": 'tick "Replace"',
    r", or pass --column \w+=NAME": "",
    r"To use that one, pass --column .*": "Keep only the ids and the predictions in the file.",
}
"""What to say where a message names an option of the commands."""


@dataclass(frozen=True)
class Post:
    fields: tuple[str, ...]
    """Those that a team's form may have."""
    answer: Callable[[Request, Form], Markup]


def refusal_answer(refusal: Refused) -> Markup:
    return refusal_box(Refused(_for_a_page(refusal.message), map(_for_a_page, refusal.problems)))


def _for_a_page(text: str) -> str:
    for pattern, replacement in _FOR_A_PAGE.items():
        text = re.sub(pattern, replacement, text)
    return text


def _check(request: Request, form: Form) -> Markup:
    checker = check if request.workspace.may_change else check_files
    found = checker(_task(request), form.files(), workspace=request.workspace)
    runs, clips = count(len(found.files), "run"), count(found.clips, "clip")
    valid = f"Valid: {runs} on the {clips} of split {found.split}."
    return _status("plain", valid, tag("p", "Nothing is submitted yet."), *_warnings(found.warnings))


def _enter(request: Request, form: Form) -> Markup:
    details = {
        "description": form.text("description").replace("\r\n", "\n"),
        "trained_on": form.texts("trained_on"),
    }
    stated: dict[str, Any] = {key: value for key, value in details.items() if value or form.text("clear")}
    store = _store_for_local_user if request.workspace.may_change else _store_for_team
    return store(request, form, stated)


def _store_for_local_user(request: Request, form: Form, stated: dict[str, Any]) -> Markup:
    how: dict[str, Any] = {
        "condition": form.text("condition") or CLEAN,
        "replace": bool(form.text("replace")),
    }
    stored = submit(_task(request), form.files(), form.name(), **how, **stated, workspace=request.workspace)
    condition = None if stored.condition == CLEAN else stored.condition
    board = request.link("board", task=stored.task, split=stored.split, condition=condition, new=stored.name)
    headline = replace(stored, changes=()).message
    changes = (tag("p", with_workspace(request, change)) for change in stored.changes)
    link = tag("p", tag("a", "See it on the board", href=board))
    return _status("sure", headline, _score(stored, ""), *changes, *_warnings(stored.warnings), link)


def _store_for_team(request: Request, form: Form, stated: dict[str, Any]) -> Markup:
    viewer = request.workspace
    receipt = enter(
        _task(request), form.files(), form.name(), **stated, received=form.received, workspace=viewer
    )
    score, (headline, *rest) = receipt.score, receipt_sentences(receipt)
    label = entry_label(receipt.team, form.name().strip()) if receipt.final else None
    board = request.link("board", task=score.task, split=score.split, new=label)
    link = tag("p", tag("a", "See the board", href=board))
    told = tag("p", " ".join(rest))
    return _status("sure", headline, _score(score, "Public "), told, *_warnings(score.warnings), link)


def _change(action: Callable[..., None], done: str, request: Request, form: Form) -> Markup:
    task, name, split = _task(request), form.name(), form.text("split")
    action(task, name, split=split, workspace=request.workspace)
    statuses = [
        each for each in team_status(workspace=request.workspace) if (each.task, each.split) == (task, split)
    ]
    final = [entry.name for status in statuses for entry in status.entries if entry.final]
    now = f'Your final entry is "{final[0]}".' if final else "Your team has no entry on the board now."
    return _status("sure", f'"{name}" is {done}.', tag("p", now))


def _task(request: Request) -> str:
    return request.get("task") or ""


def _score(score: Score, prefix: str) -> Markup:
    return figures({prefix + metric_label(metric): f"{value:.4f}" for metric, value in score.metrics.items()})


def _warnings(warnings: tuple[str, ...]) -> list[Markup]:
    return [note(_for_a_page(warning)) for warning in warnings]


def _status(tone: str, headline: str, *details: Markup) -> Markup:
    return tag("div", callout(tone, headline, *details), role="status")


POSTS = {
    "check": Post(_ENTRY_FIELDS, _check),
    "entry": Post(_ENTRY_FIELDS, _enter),
    "pick": Post(("name", "split"), partial(_change, pick_final, "picked")),
    "withdrawal": Post(("name", "split"), partial(_change, withdraw_own, "withdrawn")),
    "restoring": Post(("name", "split"), partial(_change, restore_own, "restored")),
}
"""By the name that each has in the audit log."""

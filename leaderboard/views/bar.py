"""The bar at the top of every page. Its menu has every task, and a wide window shows the first few beside it."""

from collections.abc import Iterable, Iterator
from functools import partial

from markupsafe import Markup

from affectbench import challenge
from affectbench.access.viewers import WorkspaceView
from affectbench.scoring.catalogue import Catalogue

from ..blocks import Request
from ..markup import tag

_ROOM_FOR_SHORTCUTS = 80
"""In characters, of which the space around a name takes two."""


def bar(request: Request, page: str, submits: bool) -> Markup:
    groups, task = request.fetch(_task_groups), request.get("task")

    def link(name: str) -> Markup:
        here = name == task and page != "submit"
        return tag("a", name, href=request.link("board", task=name), aria_current="true" if here else None)

    home = request.link("overview")
    overview = tag("a", "Overview", href=home, aria_current="true" if page == "overview" else None)
    shortcuts = map(link, _that_fit(next(iter(groups.values()), [])))
    parts = [
        tag("a.brand", "affectbench", href=home),
        tag("nav.shortcuts.wide", overview, *shortcuts, aria_label="Shortcuts"),
    ]
    if groups:
        lists = (tag("p", title) + tag("div", *map(link, names)) for title, names in groups.items())
        parts.append(tag("button", "All tasks", type="button", popovertarget="all-tasks"))
        parts.append(
            tag("nav", tag("div", overview), *lists, id="all-tasks", popover="auto", aria_label="All tasks")
        )
    if submits:
        form = request.link("submit", task=task if task in request.workspace.catalogue.tasks else None)
        parts.append(tag("a.button", "Submit", href=form))
    return tag("header.bar", *parts)


def _task_groups(*, workspace: WorkspaceView) -> dict[str, list[str]]:
    """The imported suites and tasks under their headings: a challenge's, then real ones, then synthetic ones."""
    catalogue, rules = workspace.catalogue, challenge(workspace)
    corpora, generated = set(workspace.corpora()), workspace.synthetic_corpora()
    contested = {task for phase in rules.phases for task in phase.tasks} if rules else set()
    ours, real, synthetic = (
        "In the challenge",
        "Not in the challenge" if rules else "Real recordings",
        "Synthetic data",
    )
    groups: dict[str, list[str]] = {ours: [], real: [], synthetic: []}
    for name in sorted(catalogue.everything, key=partial(_place, catalogue)):
        members = catalogue.members(catalogue.everything[name])
        if any(member.corpus not in corpora for member in members):
            continue
        if all(member.name in contested for member in members):
            groups[ours].append(name)
        elif any(member.corpus in generated for member in members):
            groups[synthetic].append(name)
        else:
            groups[real].append(name)
    return {title: names for title, names in groups.items() if names}


def _place(catalogue: Catalogue, name: str) -> tuple[int, bool]:
    """The largest suite comes first, and tasks that train on other corpora come last."""
    members = catalogue.members(catalogue.everything[name])
    return -len(members), any(member.train_on for member in members)


def _that_fit(names: Iterable[str]) -> Iterator[str]:
    room = _ROOM_FOR_SHORTCUTS
    for name in names:
        room -= len(name) + 2
        if room < 0:
            return
        yield name

"""A whole page: the bar at its top, the view that the address names, and its foot."""

from collections.abc import Callable, Iterator

from markupsafe import Markup

from affectbench import Refused, __version__, challenge
from affectbench.base.errors import unknown

from ..blocks import Block, Request
from ..markup import note, refusal_box, tag
from .analysis import analysis_page
from .board import board_page
from .compare import compare_page
from .entry import entry_page
from .overview import overview_page
from .robustness import robustness_page
from .subject import imported_tasks
from .submit import submit_page
from .task import task_page

View = Callable[[Request], Iterator[Block]]
VIEWS: dict[str, View] = {
    "overview": overview_page,
    "board": board_page,
    "compare": compare_page,
    "entry": entry_page,
    "analysis": analysis_page,
    "robustness": robustness_page,
    "task": task_page,
    "submit": submit_page,
}


def page_name(request: Request) -> str:
    return request.get("page") or ("board" if request.get("task") else "overview")


def page_title(request: Request) -> str:
    parts = [
        request.get("entry") if page_name(request) == "entry" else None,
        page_name(request).capitalize(),
        request.get("task"),
        "affectbench",
    ]
    return " · ".join(part for part in parts if part)


def page(request: Request, views: dict[str, View]) -> Iterator[Block]:
    name, workspace = page_name(request), request.workspace
    try:
        submits = not request.static and (workspace.may_change or request.fetch(challenge) is not None)
        yield _bar(request, name, submits)
        if name not in views:
            raise unknown("page", name, views)
        yield from (block for block in views[name](request) if block)
    except Refused as refusal:
        yield refusal_box(refusal) + note(tag("a", "Back to the overview", href=request.link("overview")))
    yield tag("footer.ab", f"affectbench {__version__}, a benchmark for emotion in the voice", data_page=name)


def _bar(request: Request, current: str, submits: bool) -> Markup:
    catalogue, task = request.workspace.catalogue, request.get("task")
    task = task if task in catalogue.everything else None

    def link(text: str, address: str, here: bool) -> Markup:
        return tag("a", text, href=address, aria_current="true" if here else None)

    home = request.link("overview")
    links = [link("Overview", home, current == "overview")]
    for name in imported_tasks(request):
        links.append(link(name, request.link("board", task=name), name == task and current != "submit"))
    parts = [tag("a.brand", "affectbench", href=home), tag("nav", *links, aria_label="Tasks")]
    if submits:
        form = request.link("submit", task=task if task in catalogue.tasks else None)
        parts.append(tag("a.button", "Submit", href=form))
    return tag("header.bar", *parts)

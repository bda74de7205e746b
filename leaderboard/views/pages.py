"""A whole page: the bar at its top, the view that the address names, and its foot."""

from collections.abc import Callable, Iterator

from markupsafe import Markup

from affectbench import __version__
from affectbench.access.challenges import challenge
from affectbench.base.errors import Refused, unknown

from ..blocks import Block, Request
from ..markup import note, refusal_box, tag
from .analysis import analysis_page
from .board import board_page
from .compare import compare_page
from .entry import entry_page
from .overview import overview_page
from .robustness import robustness_page
from .subject import imported_tasks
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
    return " · ".join(filter(None, parts))


def page(request: Request, views: dict[str, View]) -> Iterator[Block]:
    name, workspace = page_name(request), request.workspace
    try:
        yield _bar(
            request, name, "submit" in views and (not workspace.visitor or bool(request.fetch(challenge)))
        )
        if name not in views:
            raise unknown("page", name, views)
        yield from filter(None, views[name](request))
    except Refused as refusal:
        yield refusal_box(refusal) + note(tag("a", "Back to the overview", href=request.link("overview")))
    yield tag("footer.ab", f"affectbench {__version__}, a benchmark for emotion in the voice", data_page=name)


def _bar(request: Request, current: str, submits: bool) -> Markup:
    catalogue, task = request.workspace.catalogue, request.get("task")
    task = task if task in catalogue.everything else None
    links = [
        tag(
            "a",
            name,
            href=request.link("board", task=name),
            aria_current="true" if name == task and current != "submit" else None,
        )
        for name in imported_tasks(request)
    ]
    return tag(
        "header.bar",
        tag("a.brand", "affectbench", href=request.link("overview")),
        tag(
            "nav",
            tag(
                "a",
                "Overview",
                href=request.link("overview"),
                aria_current="true" if current == "overview" else None,
            ),
            *links,
            aria_label="Tasks",
        ),
        tag("a.button", "Submit", href=request.link("submit", task=task if task in catalogue.tasks else None))
        if submits
        else None,
    )

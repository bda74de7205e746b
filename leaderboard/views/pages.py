"""A whole page: the bar at its top, the view that the address names, and its foot."""

from collections.abc import Callable, Iterator

from affectbench import Refused, __version__, challenge
from affectbench.base.errors import unknown

from ..blocks import Block, Request
from ..markup import note, tag
from .analysis import analysis_page
from .bar import bar
from .board import board_page
from .commands import refusal_shown
from .compare import compare_page
from .entry import entry_page
from .overview import overview_page
from .robustness import robustness_page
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
        yield bar(request, name, submits)
        if name not in views:
            raise unknown("page", name, views)
        yield from (block for block in views[name](request) if block)
    except Refused as refusal:
        yield refusal_shown(request, refusal) + note(
            tag("a", "Back to the overview", href=request.link("overview"))
        )
    yield tag("footer.ab", f"affectbench {__version__}, a benchmark for emotion in the voice", data_page=name)

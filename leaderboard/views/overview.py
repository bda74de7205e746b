"""Every task, its leader, and who is tied with it."""

from collections.abc import Iterator

from markupsafe import Markup

from affectbench import Board, Suite, challenge, overview

from ..blocks import Block, Request
from ..charts.ranking import suite_charts
from ..markup import callout, code, join, note, section, tag
from .subject import imported_tasks
from .summaries import extent, lead, marks_explained, phase_cards, synthetic_badge

_FIRST_STEPS = """affectbench data fetch emodb
affectbench run emodb-loso --features logmel"""


def overview_page(request: Request) -> Iterator[Block]:
    found, subjects = overview(workspace=request.workspace), request.workspace.catalogue.everything
    # Real results come before synthetic ones.
    boards = sorted(
        (board for boards in found.values() for board in boards), key=lambda board: board.synthetic
    )
    rules = challenge(request.workspace)
    yield tag("h1", rules.name if rules else "Who leads, and is the lead real?")
    if rules:
        yield phase_cards(request, rules)
    if boards:
        yield note("A lead is real when it should hold for new speakers, and after training again.")
        yield tag("div.cards", *(_card(request, board) for board in boards))
        yield marks_explained(mark for board in boards for mark in board.rows[0].marks)
    else:
        yield _empty(request)
    for board in boards:
        if isinstance(subjects[board.task], Suite):
            yield tag("h2", board.title, synthetic_badge(board.synthetic)) + note(extent(board))
            yield suite_charts(board)
    offered = found if request.workspace.may_change else imported_tasks(request)
    if waiting := [subjects[name] for name in offered if not found[name]]:
        links = (
            tag("a", task.title or task.name, href=request.link("task", task=task.name)) for task in waiting
        )
        yield section("Tasks without entries") + tag("nav.pills", *links)


def _card(request: Request, board: Board) -> Markup:
    place = {"task": board.task, "split": board.split}
    tone, who, verdict = lead(board, lambda row: request.link("entry", **place, entry=row.label))
    title = tag("a", board.title, href=request.link("board", **place))
    return tag(
        f"article.callout.{tone}",
        tag("h2", title, synthetic_badge(board.synthetic)),
        tag("p.headline", who),
        verdict,
        note(extent(board)),
    )


def _empty(request: Request) -> Markup:
    if not request.workspace.may_change:
        return callout("plain", "There are no entries yet.")
    upload = tag("a", "upload predictions", href=request.link("submit"))
    return callout(
        "plain",
        "This workspace has no entries yet.",
        tag("p", "Fetch an open corpus and train a baseline. Then reload this page."),
        code(_FIRST_STEPS),
        tag("p", join(["Once a corpus is imported you can also ", upload, ". For a tour of filled boards:"])),
        code("affectbench demo"),
    )

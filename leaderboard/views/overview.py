"""The first page: the widest board in brief, and then who leads on each of the others."""

from collections.abc import Iterator, Sequence
from functools import partial

from markupsafe import Markup

from affectbench import Board, challenge, overview
from affectbench.base.wording import count

from ..blocks import Block, Request
from ..markup import callout, note, section, tag
from .board_table import board_table
from .challenge import challenge_intro
from .commands import commands
from .explanations import RANK_RANGE, REAL_LEAD, metrics_explained, score_explained
from .subject import imported_tasks
from .summaries import extent, lead, marks_explained, synthetic_badge

_FIRST_ROWS = 10


def overview_page(request: Request) -> Iterator[Block]:
    found = overview(workspace=request.workspace)
    boards = sorted((board for boards in found.values() for board in boards), key=_breadth, reverse=True)
    real = [board for board in boards if not board.synthetic]
    synthetic = [board for board in boards if board.synthetic]
    rules = challenge(request.workspace)
    if rules:
        yield challenge_intro(request, rules)
        yield from _challenge_boards(request, real + synthetic)
    elif not boards:
        yield tag("h1", "Who leads, and is the lead real?") + _empty(request)
    elif real and request.get("data") == "synthetic":
        back = tag("a", "Back to the real results", href=request.link("overview"))
        yield tag("h1", "Boards on synthetic data") + note("They say nothing about the real corpora. ", back)
        yield _cards(request, synthetic)
    else:
        first, *others = real or synthetic
        yield from _featured(request, first)
        if others:
            yield section("Other boards")
            yield _cards(request, others)
        if real and synthetic:
            address = request.link("overview", data="synthetic")
            yield tag("p", tag("a", f"{count(len(synthetic), 'more board')} on synthetic data", href=address))
    if request.workspace.may_change:
        yield _without_entries(request, [name for name in found if not found[name]])
    elif not rules:
        yield _without_entries(request, [name for name in imported_tasks(request) if not found[name]])


def _without_entries(request: Request, names: Sequence[str]) -> Markup:
    subjects = request.workspace.catalogue.everything
    links = [tag("a", subjects[name].title or name, href=request.link("task", task=name)) for name in names]
    return section("Tasks without entries") + tag("nav.pills", *links) if links else Markup()


def _challenge_boards(request: Request, boards: Sequence[Board]) -> Iterator[Markup]:
    inside = [board for board in boards if board.phase]
    yield section("Boards") + (_cards(request, inside) if inside else note("No team has an entry yet."))
    if outside := [board for board in boards if not board.phase]:
        yield section("Other boards", "They are not part of the challenge.") + _cards(request, outside)


def _breadth(board: Board) -> tuple[int, int, int]:
    """The board that says most comes first: by its corpora, then its tasks, then its entries."""
    return len({task.corpus for task in board.tasks}), len(board.tasks), len(board.rows)


def _featured(request: Request, board: Board) -> Iterator[Block]:
    link = partial(request.link, task=board.task, split=board.split)
    description = request.workspace.catalogue.find(board.task).description
    yield tag("h1", board.title, synthetic_badge(board.synthetic)) + (
        tag("p.lede", description) if description else ""
    )
    verdict = lead(board, lambda row: link("entry", entry=row.label))
    yield callout(*verdict, note(f"{REAL_LEAD} {extent(board)}."))
    rows = board.rows[:_FIRST_ROWS]
    whole = "The whole board" if rows == board.rows else f"All {len(board.rows):,} entries"
    yield (
        board_table(request, link, board, rows, brief=True)
        + tag("p", tag("a", f"{whole}, with charts and downloads", href=link("board")))
        + score_explained(board)
        + note(RANK_RANGE)
        + marks_explained(mark for row in rows for mark in row.marks)
    )


def _cards(request: Request, boards: Sequence[Board]) -> Markup:
    metrics = metrics_explained(task.metric for board in boards for task in board.tasks)
    return (
        tag("div.cards", *(_card(request, board) for board in boards))
        + note(metrics, " ", REAL_LEAD)
        + marks_explained(mark for board in boards for mark in board.rows[0].marks)
    )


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
    steps = []
    if not request.workspace.has_database:  # The demo refuses a workspace that is in use.
        steps += [
            tag("p", "To look around, fill it with the demo's results. That needs no download."),
            commands(request, "affectbench demo --no-serve"),
        ]
    upload = tag("a", "upload predictions", href=request.link("submit"))
    steps += [
        tag("p", "To start your own results, download an open corpus and train a baseline on it."),
        commands(request, "affectbench data fetch emodb", "affectbench run emodb-loso --features logmel"),
        tag("p", "Then reload this page. Once a corpus is imported, you can also ", upload, "."),
    ]
    return callout("plain", "This workspace has no entries yet.", *steps)

"""The ranking of one task or suite."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from markupsafe import Markup

from affectbench import Board, Row, challenge
from affectbench.access.visibility import PRIVATE, PUBLIC
from affectbench.base.condition_keys import CLEAN
from affectbench.base.names import entry_label
from affectbench.base.wording import count, without_accents
from affectbench.output.board_sheets import board_notes, board_sheets, phase_notes
from affectbench.output.charts.matrices import verdicts_chart
from affectbench.output.charts.ranking import scores_chart, suite_charts
from affectbench.output.conditions import DECIBELS
from affectbench.output.sheets import Sheet

from ..blocks import Block, Control, Controls, Downloads, Request
from ..markup import callout, file_name, note, pills, section, sheet_downloads, sheet_table, tag
from .board_table import board_table
from .challenge import phase_time
from .commands import with_workspace
from .explanations import REAL_LEAD, WHY_VERDICTS_DIFFER, columns_explained, score_explained
from .own_entries import withdrawn_entries
from .subject import Subject, chosen
from .summaries import extent, lead, marks_explained

ROWS_PER_PAGE = 20
FILTERS: dict[str, Callable[[Row], bool]] = {
    "Tied for first": lambda row: row.tied_for_first,
    "Several runs": lambda row: row.runs > 1,
    "Not contaminated": lambda row: "contaminated" not in row.marks,
    "Not selected on scored split": lambda row: "selected on scored split" not in row.marks,
}
_MOST_UNRANKED_IN_VIEW = 3


def board_page(request: Request) -> Iterator[Block]:
    subject = Subject.of(request)
    if not any(split.labelled for split in subject.about.splits):
        yield subject.heading("board") + subject.nothing_yet()
        return
    board = subject.board(request.get("part"))
    subject = replace(subject, condition=board.condition)
    yield subject.heading("board") + subject.choices("board", metric=board.metric, conditions=True)
    yield _phase(subject, board)
    shown = _narrowed(subject, board)
    if board.rows:
        verdict = lead(board, lambda row: subject.link("entry", entry=row.label))
        yield callout(*verdict, note(f"{REAL_LEAD} {extent(board)}."))
        yield _controls(subject, board)
    else:
        yield subject.nothing_yet()
    if shown.rows:
        yield from _ranking(subject, board, shown)
    elif board.rows:
        yield note("No ranked entry matches." if shown.incomplete else "No entry matches.")
    yield _unranked(request, shown) + withdrawn_entries(subject)
    for sheet in board_sheets(replace(board, rows=[], incomplete=[]), "table")[1:]:
        yield section(sheet.title) + tag("div.apart", sheet_table(sheet), *map(note, sheet.notes))
    if board.rows:
        yield section("How to read this board") + tag(
            "div",
            columns_explained(board),
            note(DECIBELS) if len(subject.conditions) > 1 and board.condition == CLEAN else None,
            *(note(line) for line in board_notes(board) if line not in phase_notes(board)),
            note("Signature: ", tag("code", board.signature)),
        )


def _phase(subject: Subject, board: Board) -> Markup:
    rules = subject.request.fetch(challenge)
    phases = {phase.name: phase for phase in rules.phases} if rules else {}
    if (phase := phases.get(board.phase or "")) is None:
        return Markup()
    when = note(phase_time(subject.request, phase), " ", *phase_notes(board))
    if phase.state() != "closed" or not phase.private_share:
        return when
    parts = {PRIVATE: subject.link("board", part=None), PUBLIC: subject.link("board", part=PUBLIC)}
    return when + pills("Part", parts, board.part)


def _filters(request: Request) -> list[str]:
    return chosen(request, "only", list(FILTERS), [], len(FILTERS))


def _controls(subject: Subject, board: Board) -> Controls:
    request, picked = subject.request, subject.chosen_entries
    names = list(dict.fromkeys([*(row.label for row in board.rows), *picked]))
    return Controls(
        [
            Control("Search", "search", [request.get("search") or ""], hint="Part of a name"),
            Control("Entries", "entry", picked, names, max(2, len(names)), "All entries"),
            Control("Show only", "only", _filters(request), list(FILTERS), len(FILTERS), "Any kind"),
        ]
    )


def _narrowed(subject: Subject, board: Board) -> Board:
    """The entries that the reader asks for, with the ranks that they have among all. Its matrices stay whole."""
    request, picked = subject.request, set(subject.chosen_entries)
    words = _plain(request.get("search") or "").split()
    filters = [FILTERS[name] for name in _filters(request)]

    def wanted(label: str) -> bool:
        return (not picked or label in picked) and all(word in _plain(label) for word in words)

    rows = [row for row in board.rows if wanted(row.label) and all(keeps(row) for keeps in filters)]
    incomplete = [entry for entry in board.incomplete if wanted(entry_label(entry.owner, entry.name))]
    return replace(board, rows=rows, incomplete=incomplete)


def _plain(text: str) -> str:
    return without_accents(text).casefold()


def _unranked(request: Request, board: Board) -> Markup:
    """Many of them are folded away, unless the reader is searching."""
    if not board.incomplete:
        return Markup()
    rows = [(entry_label(e.owner, e.name), with_workspace(request, e.reason)) for e in board.incomplete]
    in_view = len(rows) <= _MOST_UNRANKED_IN_VIEW or request.get("search")
    title = tag("summary", f"{count(len(rows), 'entry', 'entries')} that cannot be ranked here")
    listed = tag("details", title, sheet_table(Sheet(["Entry", "Why"], rows)), open="" if in_view else None)
    return section("Not ranked") + listed


def _ranking(subject: Subject, board: Board, shown: Board) -> Iterator[Block]:
    labels = {row.label for row in shown.rows}
    matches = [position for position, row in enumerate(board.rows) if row.label in labels]
    if subject.request.static:
        # One file has every row, so that the browser's own search finds any of them.
        positions, more = matches[:ROWS_PER_PAGE], _folded(subject, board, shown.rows[ROWS_PER_PAGE:])
    else:
        positions, more = _page_of(subject.request, board, matches)
    rows = [board.rows[position] for position in positions]
    yield (
        board_table(subject.request, subject.link, board, rows)
        + more
        + (note(_selection(board, shown)) if len(shown.rows) < len(board.rows) else "")
        + score_explained(board)
        + marks_explained(mark for row in shown.rows for mark in row.marks)
    )
    yield _downloads(board, shown)
    yield section(
        "Scores",
        "Bars are 95% intervals. They can overlap although one entry wins on every speaker, so go by the verdicts below.",
    )
    yield scores_chart(board, rows)
    if len(rows) > 1 and rows[0].rank_range:
        key = (
            tag("span.key.ahead", "+"),
            " ahead of it, ",
            tag("span.key.behind", "−"),
            " behind it, or ",
            tag("span.key", " "),
            " not told apart.",
        )
        title = "Who beats whom (optimistic)" if board.optimistic else "Who beats whom"
        yield section(title, "A row's entry against the entry of each rank: ", *key)
        yield verdicts_chart(board, positions)
        if len(board.rows) > 2:
            yield tag("p", WHY_VERDICTS_DIFFER)
    if subject.task is None:
        yield section("Task by task")
        yield suite_charts(replace(board, rows=rows))


def _selection(board: Board, shown: Board) -> str:
    return f"This shows {len(shown.rows):,} of the {len(board.rows):,} entries. Ranks and ties are those among all of them."


def _downloads(board: Board, shown: Board) -> Downloads:
    markdown, latex = board_sheets(shown, "markdown"), board_sheets(shown, "latex")
    parts = [board.task, board.split, board.metric, board.condition, board.part if board.phase else ""]
    if len(shown.rows) < len(board.rows):
        for sheets in (markdown, latex):
            sheets[0] = replace(sheets[0], notes=[_selection(board, shown), *sheets[0].notes])
        parts.append(f"{len(shown.rows)}-of-{len(board.rows)}")
    return sheet_downloads(file_name(*parts), markdown, board_sheets(shown, "csv"), as_latex=latex)


def _folded(subject: Subject, board: Board, rows: Sequence[Row]) -> Markup:
    if not rows:
        return Markup()
    title = tag("summary", count(len(rows), "more entry", "more entries"))
    return tag("details", title, board_table(subject.request, subject.link, board, rows))


def _page_of(request: Request, board: Board, matches: list[int]) -> tuple[list[int], Markup]:
    """The rows asked for, or else those around a new entry, and the links to the others."""
    pages = {
        f"{start + 1}-{min(start + ROWS_PER_PAGE, len(matches))}": matches[start : start + ROWS_PER_PAGE]
        for start in range(0, len(matches), ROWS_PER_PAGE)
    }
    first, new = next(iter(pages)), request.get("new")
    default = next(
        (key for key, page in pages.items() if any(board.rows[i].label == new for i in page)), first
    )
    if len(pages) > 1:
        pages["All"] = matches
    (current,) = chosen(request, "rows", list(pages), [default], 1)
    links = {key: request.changed(rows=None if key == first else key) for key in pages}
    return pages[current], pills("Rows", links, current)

"""The ranking of one task or suite."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from markupsafe import Markup

from affectbench import Board, Row, challenge
from affectbench.access.visibility import PRIVATE, PUBLIC
from affectbench.output.board_sheets import (
    best_run_label,
    board_notes,
    board_sheets,
    fold_columns,
    fold_figures,
    phase_notes,
    rank_span,
    task_label,
)
from affectbench.output.labels import metric_label

from ..blocks import Block, Control, Controls, Request
from ..charts.ranking import scores_chart, suite_charts, verdicts_chart
from ..markup import (
    callout,
    file_name,
    name_link,
    note,
    pills,
    section,
    sheet_downloads,
    sheet_table,
    table,
    tag,
)
from .subject import Subject, chosen
from .summaries import badges, extent, lead, marks_explained, phase_time, span

ROWS_PER_PAGE = 20
FILTERS: dict[str, Callable[[Row], bool]] = {
    "Tied for first": lambda row: row.tied_for_first,
    "Several runs": lambda row: row.runs > 1,
    "Not contaminated": lambda row: "contaminated" not in row.marks,
    "Not selected on scored split": lambda row: "selected on scored split" not in row.marks,
}


def board_page(request: Request) -> Iterator[Block]:
    subject = Subject.of(request)
    if not any(split.labelled for split in subject.about.splits):
        yield subject.heading("board") + subject.nothing_yet()
        return
    board = subject.board(request.get("part"))
    subject = replace(subject, condition=board.condition)
    yield subject.heading("board") + subject.choices("board", metric=board.metric, conditions=True)
    yield _phase(subject, board)
    sheets = board_sheets(board, "table")
    if board.rows:
        yield callout(*lead(board, lambda row: subject.link("entry", entry=row.label)), note(extent(board)))
        yield from _ranking(subject, board)
    else:
        yield subject.nothing_yet()
    for sheet in sheets[1:]:
        yield section(sheet.title) + tag("div.apart", sheet_table(sheet), *map(note, sheet.notes))
    if board.rows:
        yield section("How to read this board") + tag(
            "div",
            *(note(line) for line in board_notes(board) if line not in phase_notes(board)),
            note("Signature: ", tag("code", board.signature)),
        )


def _phase(subject: Subject, board: Board) -> Markup:
    rules = subject.request.fetch(challenge)
    phases = {phase.name: phase for phase in rules.phases} if rules else {}
    if (phase := phases.get(board.phase or "")) is None:
        return Markup()
    when = note(phase_time(phase), " ", *phase_notes(board))
    if phase.state() != "closed" or not phase.private_share:
        return when
    metric = subject.request.get("metric")
    parts = {
        PRIVATE: subject.link("board", metric=metric),
        PUBLIC: subject.link("board", metric=metric, part=PUBLIC),
    }
    return when + pills("Part", parts, board.part)


def _ranking(subject: Subject, board: Board) -> Iterator[Block]:
    request = subject.request
    search, filters = request.get("search") or "", chosen(request, "only", list(FILTERS), [], len(FILTERS))
    yield Controls(
        [
            Control("Search", "search", [search], hint="Part of a name"),
            Control("Show only", "only", filters, list(FILTERS), len(FILTERS), "All entries"),
        ]
    )
    matches = [
        position
        for position, row in enumerate(board.rows)
        if all(word in row.label.casefold() for word in search.casefold().split())
        and all(FILTERS[name](row) for name in filters)
    ]
    if not matches:
        yield note("No entry matches.")
        return
    positions, pager = _page_of(request, board, matches)
    rows = [board.rows[position] for position in positions]
    yield _table(subject, board, rows) + pager + marks_explained(mark for row in rows for mark in row.marks)
    stem = file_name(
        board.task, board.split, board.metric, board.condition, board.part if board.phase else ""
    )
    yield sheet_downloads(stem, board_sheets(board, "latex"), board_sheets(board, "csv"))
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
    if subject.task is None:
        yield section("Task by task")
        yield suite_charts(replace(board, rows=rows))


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
    links = {key: request.changed(rows=None if key == first else key, new=None) for key in pages}
    return pages[current], pills("Rows", links, current)


def _table(subject: Subject, board: Board, rows: Sequence[Row]) -> Markup:
    tasks = [] if subject.task else list(rows[0].targets)
    folds = fold_columns(board)
    head = [
        tag("th.number", "Rank"),
        tag("th", "Entry"),
        tag("th.number", metric_label(board.metric)),
        *(tag("th.number.wide", task_label(board, task)) for task in tasks),
        *(
            tag("th.number.wide", title)
            for title in (*folds, "95% interval", "SD", best_run_label(board), "Runs")
        ),
        tag("th", "Rank range", title="A 95% interval for the rank"),
    ]

    def line(row: Row) -> Markup:
        new = row.label == subject.request.get("new")
        others = [f"{row.targets[task]:.3f}" for task in tasks]
        if folds:
            others += ["" if figure is None else f"{figure:.4f}" for figure in fold_figures(board, row)]
        others += [
            span(row.interval),
            "" if row.sd is None else f"{row.sd:.4f}",
            f"{row.best:.4f}",
            str(row.runs),
        ]
        element = "tr.tied" if row.tied_for_first else "tr"
        return tag(
            f"{element}.new" if new else element,
            tag("td.number", row.rank),
            tag(
                "td.entry",
                name_link(row.label, subject.link("entry", entry=row.label)),
                " " + tag("span.badge.fresh", "new") if new else None,
                badges(mark for mark in row.marks if mark != "synthetic"),
            ),
            tag("td.number", tag("strong", f"{row.score:.4f}")),
            *(tag("td.number.wide", text) for text in others),
            tag("td.range", _range_bar(row, len(board.rows)), rank_span(row)),
        )

    return table(head, map(line, rows), "board")


def _range_bar(row: Row, size: int) -> Markup | None:
    if row.rank_range is None:
        return None
    best, worst = row.rank_range
    bar = tag("span", style=f"margin-left:{(best - 1) / size:.1%};width:{(worst - best + 1) / size:.1%}")
    return tag("span.track.wide", bar)

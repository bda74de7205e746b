"""Two entries: the verdict, and where the difference comes from."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

from markupsafe import Markup

from affectbench import Board, Forbidden, compare
from affectbench.output.analysis_sheets import breakdown_sheet, comparison_sheets
from affectbench.output.board_sheets import task_label
from affectbench.output.charts.breakdowns import difference_chart
from affectbench.output.formats import render
from affectbench.output.labels import heading, metric_label, p_cell, p_label, score_label
from affectbench.output.sheets import Sheet
from affectbench.scoring.verdicts import SHARED_SPEAKERS_NOTE, Comparison

from ..blocks import Block, Charts, Control, Controls, Download, Downloads, Request
from ..markup import (
    callout,
    figures,
    join,
    name_link,
    note,
    section,
    sentence,
    sheet_downloads,
    sheet_table,
    tag,
)
from .explanations import WHY_VERDICTS_DIFFER, score_explained
from .subject import Subject
from .summaries import badges, marks_explained, span


def compare_page(request: Request) -> Iterator[Block]:
    subject = Subject.of(request)
    board = subject.board(request.get("part"))
    subject = replace(subject, condition=board.condition)
    names = [row.label for row in board.rows]
    if len(names) < 2:
        yield subject.heading("compare") + subject.choices("compare", metric=board.metric, conditions=True)
        yield note("A comparison needs two entries.")
        return
    first = [*(name for name in subject.chosen_entries if name in names), *names]
    a = request.get("a") or next(name for name in first if name != request.get("b"))
    b = request.get("b") or next(name for name in first if name != a)
    # The pills name the pair, which would otherwise change with the ranking.
    with_pair = replace(subject, request=replace(request, query={**request.query, "a": [a], "b": [b]}))
    choices = with_pair.choices("compare", metric=board.metric, conditions=subject.conditions_of(a, b))
    yield subject.heading("compare") + choices
    options = list(dict.fromkeys([*names, a, b]))
    yield Controls([Control("Entry A", "a", [a], options), Control("Entry B", "b", [b], options)])
    if not request.static:
        yield tag("p.pills", tag("a", "Swap A and B", href=request.changed(a=b, b=a)))
    if a == b:
        yield note("A and B are the same entry. Choose another for one of them.")
        return
    result = compare(
        subject.name, a, b, metric=request.get("metric"), part=request.get("part"), **subject.where
    )
    yield _verdict(subject, board, result)
    yield section("Where the difference comes from")
    sources: dict[str, Sheet] = {}
    if subject.task is None:
        sources["task"] = _by_task(subject, board, a, b)
        yield sheet_table(sources["task"])
    elif request.static and request.get("metric"):  # Breakdowns take most of a report's time.
        main = metric_label(subject.task.metrics[0])
        address = with_pair.link("compare", metric=None)
        yield note("This report breaks the difference down ", tag("a", f"for {main}", href=address), " only.")
    else:
        try:
            breakdowns = subject.breakdowns(a, b, metric=board.metric)
        except Forbidden as refusal:
            yield note(sentence(refusal.message))
        else:
            sources = {each.by: breakdown_sheet(each) for each in breakdowns}
            yield Charts([difference_chart(each) for each in breakdowns])
    yield _downloads(subject, result, sources)


def _verdict(subject: Subject, board: Board, result: Comparison) -> Markup:
    marks = {row.label: row.marks for row in board.rows}
    sides = (
        tag(
            "p",
            tag("strong", letter),
            " ",
            name_link(name, subject.link("entry", entry=name)),
            badges(marks.get(name, ())),
        )
        for letter, name in (("A", result.a), ("B", result.b))
    )
    metric = score_label(result.metric, (task.metric for task in board.tasks))
    shown = {
        f"{metric} of A": f"{result.score_a:.4f}",
        f"{metric} of B": f"{result.score_b:.4f}",
        "A − B": f"{result.difference:+.4f}".replace("-", "−"),
        "95% interval": span(result.interval),
        "p": p_label(result.p),
    }
    tie = _tie_on_the_board(board, result)
    tone = "sure" if result.significant and not tie else "unsure"
    notes = [line for line in result.notes if line != SHARED_SPEAKERS_NOTE]  # The score's own notes have it.
    return join(
        [
            callout(tone, result.verdict, tie, *sides),
            figures(shown),
            score_explained(board),
            note(" ".join(notes)),
            marks_explained([*marks.get(result.a, ()), *marks.get(result.b, ())]),
        ]
    )


def _tie_on_the_board(board: Board, result: Comparison) -> Markup:
    """Said where this pair's gap is called real although the board does not tell the two apart."""
    names = [row.label for row in board.rows]
    if not (result.significant and result.a in names and result.b in names):
        return Markup()
    pair = names.index(result.a), names.index(result.b)
    if board.verdicts[pair]:
        return Markup()
    both = (
        f" For this pair alone, p is {p_label(result.p)}."
        f" Allowing for all {len(names):,} entries, it is {p_label(board.p[pair])}."
    )
    return tag("p.headline", "But the board calls these two tied.") + tag("p", WHY_VERDICTS_DIFFER, both)


def _downloads(subject: Subject, result: Comparison, sources: Mapping[str, Sheet]) -> Downloads:
    """A CSV file holds one table, so each breakdown has its own."""
    pair = (result.a, "against", result.b)
    sheets = [*comparison_sheets(result, "latex"), *sources.values()]
    whole = sheet_downloads(subject.file_name(result.metric, *pair), sheets, comparison_sheets(result, "csv"))
    parts = (
        Download(
            f"CSV by {by}",
            f"{subject.file_name(result.metric, 'by', by, *pair)}.csv",
            partial(render, [sheet], "csv"),
        )
        for by, sheet in sources.items()
    )
    return Downloads([*whole.downloads, *parts])


def _by_task(subject: Subject, board: Board, a: str, b: str) -> Sheet:
    # A team's entries have other names from task to task.
    teams = {row.label: row.owner for row in board.rows if board.phase}
    results = [
        compare(
            task.name,
            teams.get(a, a),
            teams.get(b, b),
            split=task.split,
            metric=task.metric,
            condition=board.condition,
            part=board.part if board.phase else None,
            workspace=subject.request.workspace,
        )
        for task in board.tasks
    ]
    return Sheet(
        ["Task", "A", "B", "A − B", "95% interval", "p"],
        [
            (task_label(board, r.task), r.score_a, r.score_b, r.difference, span(r.interval), p_cell(r.p))
            for r in results
        ],
        f"By task: {heading(board.task, board.split, board.synthetic, board.condition)}",
        [f"A is {a}, and B is {b}."],
        csv_only={
            "Entry A": [a] * len(results),
            "Entry B": [b] * len(results),
            "Condition": [board.condition] * len(results),
        },
    )

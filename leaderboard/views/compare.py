"""Two entries: the verdict, and where the difference comes from."""

from collections.abc import Iterator

from affectbench import Board, compare
from affectbench.output.analysis_sheets import comparison_sheets
from affectbench.output.charts.breakdowns import difference_chart
from affectbench.output.labels import metric_label, p_label
from affectbench.output.sheets import Sheet

from ..blocks import Block, Charts, Control, Controls, Request
from ..markup import callout, figures, file_name, name_link, note, section, sheet_downloads, sheet_table, tag
from .subject import Subject, unless_hidden
from .summaries import badges, marks_explained, span


def compare_page(request: Request) -> Iterator[Block]:
    subject = Subject.of(request)
    board = subject.board()
    yield subject.heading("compare") + subject.choices("compare", metric=board.metric, conditions=True)
    marks = {row.label: row.marks for row in board.rows}
    if len(marks) < 2:
        yield note("A comparison needs two entries.")
        return
    a = request.get("a") or next(name for name in marks if name != request.get("b"))
    b = request.get("b") or next(name for name in marks if name != a)
    options = list(dict.fromkeys([*marks, a, b]))
    yield Controls([Control("Entry A", "a", [a], options), Control("Entry B", "b", [b], options)])
    result = compare(subject.name, a, b, metric=request.get("metric"), **subject.where)
    sides = (
        tag(
            "p",
            tag("strong", letter),
            " ",
            name_link(name, subject.link("entry", entry=name)),
            badges(marks.get(name, ())),
        )
        for letter, name in (("A", a), ("B", b))
    )
    metric = metric_label(result.metric)
    yield callout("sure" if result.significant else "unsure", result.verdict, *sides)
    yield figures(
        {
            f"{metric} of A": f"{result.score_a:.4f}",
            f"{metric} of B": f"{result.score_b:.4f}",
            "A − B": f"{result.difference:+.4f}".replace("-", "−"),
            "95% interval": span(result.interval),
            "p": p_label(result.p),
        }
    )
    planned = "As one planned comparison, its p is not adjusted, so a board's verdict can be more cautious."
    yield note(" ".join([*result.notes, planned])) + marks_explained([*marks.get(a, ()), *marks.get(b, ())])
    stem = file_name(subject.name, a, "against", b)
    yield sheet_downloads(stem, comparison_sheets(result, "latex"), comparison_sheets(result, "csv"))
    if a != b:
        yield section("Where the difference comes from")
        if subject.task:
            yield from unless_hidden(_sources(subject, a, b, board.metric))
        else:  # A team's entries may have another name on each task.
            teams = {row.label: row.owner for row in board.rows if board.phase}
            yield from _tasks(subject, board, teams.get(a, a), teams.get(b, b))


def _sources(subject: Subject, a: str, b: str, metric: str) -> Iterator[Block]:
    yield Charts([difference_chart(result) for result in subject.breakdowns(a, b, metric=metric)])


def _tasks(subject: Subject, board: Board, a: str, b: str) -> Iterator[Block]:
    workspace = subject.request.workspace
    results = [
        compare(
            task.name,
            a,
            b,
            split=task.split,
            metric=task.metric,
            condition=board.condition,
            workspace=workspace,
        )
        for task in board.tasks
    ]
    rows = [(r.task, r.score_a, r.score_b, r.difference, span(r.interval), r.p) for r in results]
    yield sheet_table(Sheet(["Task", "A", "B", "A − B", "95% interval", "p"], rows))

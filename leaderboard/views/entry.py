"""One entry: how it was made, and how it scores in detail."""

import io
from collections.abc import Iterator
from functools import partial
from zipfile import ZIP_DEFLATED, ZipFile

from markupsafe import Markup

from affectbench import Board, Entry, Row, Task, confusion, entry, entry_predictions
from affectbench.actions.boards.breakdowns import clip_results
from affectbench.base.condition_keys import CLEAN
from affectbench.base.errors import unknown
from affectbench.base.names import entry_label
from affectbench.output.analysis_sheets import breakdown_sheet
from affectbench.output.board_sheets import rank_span
from affectbench.output.charts.breakdowns import breakdown_chart, seeds_chart
from affectbench.output.charts.clips import MOST_POINTS, agreement_chart
from affectbench.output.charts.matrices import confusion_charts
from affectbench.output.conditions import condition_label
from affectbench.output.entry_sheets import fact_text, fold_notes, folds_sheet, score_sheets
from affectbench.output.labels import metric_label
from affectbench.tables.writing import csv_bytes

from ..blocks import Block, Charts, Control, Controls, Download, Downloads, Request
from ..markup import (
    code,
    facts,
    figures,
    file_name,
    name_link,
    note,
    section,
    sheet_downloads,
    sheet_table,
    tag,
)
from .subject import Subject, chosen, unless_hidden
from .summaries import badges, marks_explained, span

_MOST_TARGETS = 3
_COMPARED_IN_A_REPORT = 10
"""Each link is another page to write."""


def entry_page(request: Request) -> Iterator[Block]:
    subject, name = Subject.of(request), request.get("entry") or ""
    board = subject.board()
    yield subject.heading("board")
    if subject.task is None:
        if (row := next((row for row in board.rows if row.label == name), None)) is None:
            raise unknown(f"{subject.name} entry", name, (row.label for row in board.rows))
        yield _standing(subject, board, name, row, {"Mean": row.score}, row.marks)
        scores = {
            task.name: name_link(
                f"{row.targets[task.name]:.4f}",
                subject.link(
                    "entry", task=task.name, split=task.split, entry=row.owner if board.phase else name
                ),
            )
            for task in board.tasks
        }
        yield section("Task by task", "Each score leads to the entry's page on that task.") + figures(scores)
        return
    found = entry(subject.name, name, **subject.where)
    name = entry_label(found.owner, found.name)
    row = next((row for row in board.rows if row.label == name), None)
    metrics = {metric_label(metric): score for metric, score in found.score.metrics.items()}
    yield _standing(subject, board, name, row, metrics, found.marks)
    if found.score.folds:
        sheet = folds_sheet(found.score)
        yield section("Over folds", " ".join(fold_notes([found.score]))) + sheet_table(sheet)
    yield _making(found)
    if not request.static and (not board.phase or found.owner == request.workspace.team):
        archive = f"{file_name(subject.name, name)}.zip"
        yield Downloads(
            [Download("Predictions, one CSV for each seed", archive, partial(_zipped, subject, name))]
        )
    if len(found.score.runs) > 1:
        yield section("Seeds", "The score is their mean.")
        yield seeds_chart(
            dict(zip(found.seeds, found.score.runs, strict=True)), metric_label(found.score.metric)
        )
    yield section("Where the score comes from")
    if board.phase:
        yield from map(sheet_table, score_sheets([found.score])[1:])
    yield from unless_hidden(_details(subject, subject.task, name))


def _standing(
    subject: Subject,
    board: Board,
    name: str,
    row: Row | None,
    scores: dict[str, float],
    marks: tuple[str, ...],
) -> Markup:
    ranking = metric_label(board.metric)
    shown = {ranking: f"{scores[ranking]:.4f}"}
    rival = next((other.label for other in board.rows if other.label != name), None)
    if subject.request.static and not (row and row.rank <= _COMPARED_IN_A_REPORT):
        rival = None
    against = Markup()
    if rival:
        against = note(
            tag("a", "Compare with ", tag("bdi", rival), href=subject.link("compare", a=name, b=rival))
        )
    if row:
        shown |= {
            "95% interval": span(row.interval),
            "Rank": f"{row.rank} of {len(board.rows)}",
            "Rank range": rank_span(row),
        }
    shown |= {metric: f"{score:.4f}" for metric, score in scores.items()}
    shown["Split"] = f"{board.split}, {board.part} part" if board.phase else board.split
    if board.condition != CLEAN:
        shown["Condition"] = condition_label(board.condition)
    title = tag("h2", tag("bdi.name", name), badges(marks))
    return title + figures(shown) + against + marks_explained(marks)


def _making(found: Entry) -> Markup:
    origin, seeds = found.origin, found.seeds
    notes = {key.replace("_", " ").capitalize(): fact_text(value) for key, value in origin.notes.items()}
    consecutive = len(seeds) > 2 and seeds == tuple(range(len(seeds)))
    known = {
        "Description": origin.description,
        "Team": found.owner,
        "Features": origin.features,
        "Head": origin.head,
        "Seeds": f"0 to {len(seeds) - 1}" if consecutive else ", ".join(map(str, seeds)),
        "Submitted as files": ", ".join(map(condition_label, origin.submitted_conditions)),
        "Pretrained on": ", ".join(origin.trained_on),
        "Licence": origin.licence,
        "Stored": f"{found.created:%Y-%m-%d %H:%M} UTC",
        "Signature": tag("code", found.score.signature),
    }
    repeat = note("To repeat it:") + code(origin.command) if origin.command else ""
    return (
        section("How it was made")
        + facts(known | {key: v for key, v in notes.items() if key not in known})
        + repeat
    )


def _zipped(subject: Subject, name: str) -> bytes:
    content = io.BytesIO()
    with ZipFile(content, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for seed, predictions in entry_predictions(subject.name, name, **subject.where).items():
            archive.writestr(f"seed-{seed}.csv", csv_bytes(predictions))
    return content.getvalue()


def _details(subject: Subject, task: Task, name: str) -> Iterator[Block]:
    results = subject.breakdowns(name)
    yield Charts([breakdown_chart(result) for result in results])
    for result in results:
        stem = file_name(subject.name, name, result.by)
        yield sheet_downloads(stem, [breakdown_sheet(result)], label=f"By {result.by}")
    if task.classes:
        yield section("Confusions", "Percent of each true class, as a mean over runs.")
        yield from confusion_charts([confusion(subject.name, name, **subject.where)])
    else:
        yield section("Predicted against true values")
        yield from unless_hidden(_agreement(subject, task, name))


def _agreement(subject: Subject, task: Task, name: str) -> Iterator[Block]:
    clips = clip_results(subject.name, name, **subject.where)
    yield note(f"The first seed, on at most {MOST_POINTS:,} clips. The dashed line is a perfect prediction.")
    targets = chosen(subject.request, "target", task.targets, task.targets[:_MOST_TARGETS], _MOST_TARGETS)
    if len(task.targets) > _MOST_TARGETS:
        yield Controls([Control("Targets", "target", targets, task.targets, _MOST_TARGETS)])
    yield Charts([agreement_chart(clips, target) for target in targets])

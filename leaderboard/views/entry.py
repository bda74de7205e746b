"""One entry: how it was made, and how it scores in detail."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from markupsafe import Markup

from affectbench import Board, Breakdown, Entry, Refused, Row, Task, confusion, entry, entry_predictions
from affectbench.actions.boards.breakdowns import clip_results
from affectbench.base.condition_keys import own_sounds
from affectbench.base.errors import unknown
from affectbench.base.names import entry_label
from affectbench.output.analysis_sheets import breakdown_sheet
from affectbench.output.charts.breakdowns import MOST_NAMED_GROUPS, breakdown_chart, seeds_chart
from affectbench.output.charts.clips import MOST_POINTS, agreement_chart
from affectbench.output.charts.matrices import confusion_charts
from affectbench.output.charts.vega_lite import caveats
from affectbench.output.conditions import condition_label
from affectbench.output.entry_sheets import fact_text, fold_notes, folds_sheet, score_sheets
from affectbench.output.labels import metric_label
from affectbench.output.sheets import Sheet

from ..archives import zipped_predictions
from ..blocks import Block, Charts, Control, Controls, Download, Downloads, Request
from ..markup import (
    facts,
    figures,
    name_link,
    note,
    section,
    sheet_downloads,
    sheet_table,
    tag,
)
from .commands import commands, refusal_shown
from .explanations import score_explained, split_in_words
from .own_entries import changing, own_entry, restoring
from .subject import Subject, chosen, unless_hidden
from .summaries import badges, marks_explained, span

_PREDICTIONS = "Predictions, one CSV for each seed"
_MOST_TARGETS = 3
_WORST_NAMED = 10
_COMPARED_IN_A_REPORT = 10
"""Each link is another page to write."""


def entry_page(request: Request) -> Iterator[Block]:
    subject, name = Subject.of(request), request.get("entry") or ""
    yield subject.heading("board")
    if subject.task is None:
        yield from _in_suite(subject, name)
        return
    stored = own_entry(subject, name)
    if stored and stored.withdrawn:
        yield from restoring(subject, stored)
        return
    try:
        yield from _on_task(subject, subject.task, name)
    except Refused as refusal:  # An entry that cannot be scored can still be withdrawn.
        yield refusal_shown(request, refusal) + _choices(subject, name, None)
    if stored:
        yield from changing(subject, stored)


def _choices(subject: Subject, name: str, metric: str | None) -> Markup:
    """A report has one page of an entry for all metrics, since each would be another file."""
    metric = None if subject.request.static else metric
    return subject.choices("entry", metric=metric, conditions=subject.conditions_of(name), splits=False)


def _in_suite(subject: Subject, name: str) -> Iterator[Block]:
    board = subject.board()
    yield _choices(subject, name, None)
    if (row := next((row for row in board.rows if row.label == name), None)) is None:
        for task in board.tasks:  # Each says why it lacks the entry, such as that it was withdrawn.
            entry(
                task.name,
                name,
                split=task.split,
                condition=board.condition,
                workspace=subject.request.workspace,
            )
        raise unknown(f"{subject.name} entry", name, (row.label for row in board.rows))
    yield _standing(subject, board, name, row, {metric_label(board.metric): row.score}, row.marks)
    scores = {
        task.name: name_link(
            f"{row.targets[task.name]:.4f}",
            subject.link("entry", task=task.name, split=task.split, entry=row.owner if board.phase else name),
        )
        for task in board.tasks
    }
    yield section("Task by task", "Each score leads to the entry's page on that task.") + figures(scores)


def _on_task(subject: Subject, task: Task, name: str) -> Iterator[Block]:
    request, board = subject.request, subject.board()
    subject = replace(subject, condition=board.condition)
    found = entry(subject.name, name, **subject.where)
    name = entry_label(found.owner, found.name)
    row = next((row for row in board.rows if row.label == name), None)
    metrics = {metric_label(metric): score for metric, score in found.score.metrics.items()}
    yield _choices(subject, name, board.metric)
    yield _standing(subject, board, name, row, metrics, found.marks)
    if found.score.folds:
        sheet = folds_sheet(found.score)
        yield section("Over folds", " ".join(fold_notes([found.score]))) + sheet_table(sheet)
    yield _making(subject, found)
    kept_to_its_team = board.phase and found.owner != request.workspace.team
    if not (kept_to_its_team or request.static):
        archive = f"{subject.file_name(name)}.zip"
        yield Downloads([Download(_PREDICTIONS, archive, partial(_zipped, subject, name))])
    runs, metric = (row.run_scores, board.metric) if row else (found.score.runs, found.score.metric)
    if len(runs) > 1:
        yield section("Seeds", "The score is their mean.")
        yield seeds_chart(dict(zip(found.seeds, runs, strict=True)), metric_label(metric), _caveats(subject))
    yield section("Where the score comes from")
    if board.phase:
        yield from map(sheet_table, score_sheets([found.score])[1:])
    yield from unless_hidden(_details(subject, task, name))


def _standing(
    subject: Subject,
    board: Board,
    name: str,
    row: Row | None,
    scores: dict[str, float],
    marks: tuple[str, ...],
) -> Markup:
    ranking, shown = metric_label(board.metric), {}
    rival = next((other.label for other in board.rows if other.label != name), None)
    if subject.request.static and not (row and row.rank <= _COMPARED_IN_A_REPORT):
        rival = None
    against = Markup()
    if rival:
        against = note(
            tag("a", "Compare with ", tag("bdi", rival), href=subject.link("compare", a=name, b=rival))
        )
    if row:
        shown = {
            ranking: f"{row.score:.4f}",
            "95% interval": span(row.interval),
            "SD over runs": "" if row.sd is None else f"{row.sd:.4f}",
            "Rank": f"{row.rank} of {len(board.rows)}",
            "Rank range": row.rank_span,
        }
    shown |= {metric: f"{score:.4f}" for metric, score in scores.items()}
    where = split_in_words(board.split)
    if board.phase:
        where = f"the {board.part} part of {where}"
    title = tag("h2", tag("bdi.name", name), badges(marks)) + note(f"Scored on {where}.")
    return title + figures(shown) + score_explained(board) + against + marks_explained(marks)


def _making(subject: Subject, found: Entry) -> Markup:
    origin = found.origin
    notes = {key.replace("_", " ").capitalize(): fact_text(value) for key, value in origin.notes.items()}
    known = {
        "Description": origin.description,
        "Team": found.owner,
        "Features": origin.features,
        "Head": origin.head,
        "Runs": _runs_in_words(found.seeds),
        "Submitted as files": ", ".join(map(condition_label, origin.submitted_conditions)),
        "Pretrained on": ", ".join(origin.trained_on),
        "Licence": origin.licence,
        "Model revisions": ", ".join(f"{model} {revision}" for model, revision in origin.revisions.items()),
        "Software": ", ".join(f"{name} {version}" for name, version in origin.versions.items()),
        "Stored": f"{found.created:%Y-%m-%d %H:%M} UTC",
        "Signature": tag("code", found.score.signature),
    }
    known |= {key: value for key, value in notes.items() if key not in known}
    return section("How it was made") + facts(known) + _repeat(subject, origin.command)


def _runs_in_words(seeds: Sequence[int]) -> str:
    """
    >>> _runs_in_words([0]), _runs_in_words([0, 1, 2]), _runs_in_words([4, 7])
    ('1, with seed number 0', '3, with the seeds 0 to 2', '2, with the seeds 4, 7')
    """
    if len(seeds) == 1:
        return f"1, with seed number {seeds[0]}"
    if len(seeds) > 2 and list(seeds) == list(range(len(seeds))):
        return f"{len(seeds)}, with the seeds 0 to {len(seeds) - 1}"
    return f"{len(seeds)}, with the seeds {', '.join(map(str, seeds))}"


def _repeat(subject: Subject, command: str) -> Markup:
    if not command:
        return Markup()
    if own_sounds(subject.condition):
        how = "To repeat it, with --noises and --rooms naming the same recordings as then:"
    else:
        how = "To repeat it:"
    return note(how) + commands(subject.request, command)


def _zipped(subject: Subject, name: str) -> bytes:
    return zipped_predictions(entry_predictions(subject.name, name, **subject.where))


def _details(subject: Subject, task: Task, name: str) -> Iterator[Block]:
    results = subject.breakdowns(name, metric=subject.request.get("metric"))
    yield Charts([breakdown_chart(result) for result in results])
    for result in results:
        yield _worst_groups(result)
        stem = subject.file_name(result.metric, "by", result.by, name)
        yield sheet_downloads(stem, [breakdown_sheet(result)], label=f"By {result.by}")
    if task.classes:
        yield section("Confusions", "Percent of each true class, as a mean over runs.")
        yield from confusion_charts([confusion(subject.name, name, **subject.where)])
    else:
        yield section("Predicted against true values")
        yield from unless_hidden(_agreement(subject, task, name))


def _worst_groups(result: Breakdown) -> Markup:
    """Named here where the chart has no room for names."""
    if len(result.scores) <= MOST_NAMED_GROUPS:
        return Markup()
    scores = result.scores.iloc[:, 0].sort_values(ascending=not result.lower_is_better, kind="stable")
    worst = scores.head(_WORST_NAMED)
    rows = list(zip(map(str, worst.index), result.clips[worst.index].tolist(), worst, strict=True))
    columns = [result.by.capitalize(), "Clips", metric_label(result.metric)]
    caption = tag("p.caption", f"The worst {len(rows)} of {len(result.scores):,}, by {result.by}")
    return caption + sheet_table(Sheet(columns, rows))


def _caveats(subject: Subject) -> str:
    board = subject.board()
    return caveats(board.condition, board.synthetic, board.shares_speakers)


def _agreement(subject: Subject, task: Task, name: str) -> Iterator[Block]:
    clips = clip_results(subject.name, name, **subject.where)
    yield note(f"The first seed, on at most {MOST_POINTS:,} clips. The dashed line is a perfect prediction.")
    targets = chosen(subject.request, "target", task.targets, task.targets[:_MOST_TARGETS], _MOST_TARGETS)
    if len(task.targets) > _MOST_TARGETS:
        yield Controls([Control("Targets", "target", targets, task.targets, _MOST_TARGETS)])
    if targets:
        yield Charts([agreement_chart(clips, target, _caveats(subject)) for target in targets])

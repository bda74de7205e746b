"""Several entries side by side and beside the listeners, and how the classes sound."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from affectbench import Refused, Task, breakdown, confusion, pitch_and_energy
from affectbench.actions.boards.acoustics import CLIPS_PER_CLASS
from affectbench.actions.boards.breakdowns import group_metrics
from affectbench.output.analysis_sheets import breakdown_sheet
from affectbench.output.charts.breakdowns import breakdown_chart
from affectbench.output.charts.clips import violin_chart
from affectbench.output.charts.matrices import confusion_charts
from affectbench.output.charts.vega_lite import MOST_SERIES
from affectbench.output.labels import metric_label
from affectbench.scoring.reported import HUMAN
from affectbench.scoring.task import protocol_of

from ..blocks import Block, Charts, Control, Controls, Request
from ..markup import file_name, note, pills, section, sentence, sheet_downloads, tag
from .subject import Subject, chosen

_ENTRIES_AT_FIRST = 4


def analysis_page(request: Request) -> Iterator[Block]:
    subject = Subject.of(request)
    task, board = request.workspace.catalogue.task(subject.name), subject.board()
    yield subject.heading("analysis") + subject.choices("analysis")
    if board.phase:
        yield note("The labels of a challenge stay hidden, so there is no view by clip, speaker or class.")
        return
    names = [row.label for row in board.rows]
    entries = chosen(request, "entry", names, names[:_ENTRIES_AT_FIRST], MOST_SERIES)
    if entries:
        yield Controls([Control("Entries", "entry", entries, names, MOST_SERIES)])
        yield from _groups(subject, task, entries)
    if task.classes and (shown := entries + [HUMAN for figure in board.reported if figure.kind == "human"]):
        yield section("Confusions", "Percent of each true class, as a mean over runs.")
        yield from confusion_charts([confusion(subject.name, name, **subject.where) for name in shown])
    yield section("How the classes sound" if task.classes else "How the labels sound")
    yield from _acoustics(subject, task)


def _groups(subject: Subject, task: Task, entries: Sequence[str]) -> Iterator[Block]:
    request, options = subject.request, subject.groupings
    if protocol_of(task).folds_are_speakers:
        options = [option for option in options if option != "speaker"]
    options = sorted(options, key=lambda option: option not in ("fold", "speaker"))
    (by,) = chosen(request, "by", options, options[:1], 1)
    metrics = group_metrics(task)
    (metric,) = chosen(request, "score", metrics, metrics[:1], 1)
    result = breakdown(subject.name, *entries, by=by, metric=metric, **subject.where)
    ways = {option: request.changed(by=None if option == options[0] else option) for option in options}
    scores = {metric_label(m): request.changed(score=None if m == metrics[0] else m) for m in metrics}
    choices = (
        pills("By", ways, by),
        pills("Metric", scores, metric_label(result.metric)) if result.metric in metrics else None,
    )
    yield section(f"{metric_label(result.metric)} by {result.by}") + tag("div.choices", *choices)
    if result.scores.empty:
        yield note("Every group has too few clips to be shown without giving labels away.")
        return
    yield replace(breakdown_chart(result), caption=" ".join(result.notes))
    yield sheet_downloads(file_name(subject.name, "by", result.by), [breakdown_sheet(result)])


def _acoustics(subject: Subject, task: Task) -> Iterator[Block]:
    request = subject.request
    (target,) = chosen(request, "target", task.targets, task.targets[:1], 1)
    try:
        clips = pitch_and_energy(
            subject.name, target=target, split=subject.split, workspace=request.workspace
        )
    except Refused as refusal:
        yield note(sentence(refusal.message))
        return
    if len(task.targets) > 1:
        yield Controls([Control("Target", "target", [target], task.targets)])
    yield note(
        f"Each clip's median pitch and mean energy, for at most {CLIPS_PER_CLASS} clips of each class. Clips without a voiced frame have no pitch."
    )
    yield Charts([violin_chart(clips, "pitch", "Hz"), violin_chart(clips, "energy", "dB of full scale")])

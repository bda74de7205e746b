"""Several entries side by side and beside the listeners, their hardest clips, and how the classes sound."""

from base64 import b64encode
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from markupsafe import Markup

from affectbench import Breakdown, Refused, Task, breakdown, confusion, pitch_and_energy
from affectbench.actions.boards.acoustics import CLIPS_PER_CLASS
from affectbench.actions.boards.breakdowns import group_metrics
from affectbench.actions.boards.clip_groups import CLIP
from affectbench.actions.boards.clips import SECONDS_PLAYED, clip_audio
from affectbench.output.analysis_sheets import breakdown_sheet, breakdown_sheets, gaps_sheet
from affectbench.output.charts.breakdowns import breakdown_chart
from affectbench.output.charts.clips import violin_chart
from affectbench.output.charts.matrices import confusion_charts
from affectbench.output.charts.vega_lite import MOST_SERIES, caveats
from affectbench.output.labels import metric_label
from affectbench.output.sheets import cell_text
from affectbench.scoring.reported import HUMAN
from affectbench.scoring.task import protocol_of

from ..blocks import Block, Charts, Control, Controls, Request
from ..markup import note, pills, section, sentence, sheet_downloads, sheet_table, table, tag
from .subject import Subject, chosen

_ENTRIES_AT_FIRST = 4
_CLIPS_PLAYED = 10


def analysis_page(request: Request) -> Iterator[Block]:
    subject = Subject.of(request)
    task, board = request.workspace.catalogue.task(subject.name), subject.board()
    # A report would need a file for each grouping under each condition and metric, so it offers neither.
    yield subject.heading("analysis") + subject.choices("analysis", conditions=not request.static)
    if board.phase:
        yield note("The labels of a challenge stay hidden, so there is no view by clip, speaker or class.")
        return
    names = [row.label for row in board.rows]
    entries = chosen(request, "entry", names, names[:_ENTRIES_AT_FIRST], MOST_SERIES)
    if names:
        yield Controls([Control("Entries", "entry", entries, names, MOST_SERIES)])
    if entries:
        yield from _groups(subject, task, entries)
    if task.classes and (shown := entries + [HUMAN for figure in board.reported if figure.kind == "human"]):
        yield section("Confusions", "Percent of each true class, as a mean over runs.")
        matrix_of = partial(request.fetch, confusion, subject.name)
        yield from confusion_charts(
            [matrix_of(name, split=subject.split, condition=subject.condition) for name in shown]
        )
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
    if by == CLIP:
        yield section("The hardest clips") + tag("div.choices", pills("By", ways, by))
        yield from _hardest_clips(subject, result)
        return
    choices = [pills("By", ways, by)]
    if result.metric in metrics and not request.static:
        scores = {metric_label(m): request.changed(score=None if m == metrics[0] else m) for m in metrics}
        choices.append(pills("Metric", scores, metric_label(result.metric)))
    yield section(f"{metric_label(result.metric)} by {result.by}") + tag("div.choices", *choices)
    if result.scores.empty:
        yield note("Every group has too few clips to be shown without giving labels away.")
        return
    yield replace(breakdown_chart(result), caption=" ".join(result.notes))
    if result.gaps:
        gaps = gaps_sheet(result)
        yield sheet_table(gaps) + note(" ".join(gaps.notes))
    yield _downloads(subject, result)


def _downloads(subject: Subject, result: Breakdown) -> Block:
    name = subject.file_name("by", result.by)
    return sheet_downloads(name, breakdown_sheets(result, "table"), breakdown_sheets(result, "csv"))


def _hardest_clips(subject: Subject, result: Breakdown) -> Iterator[Block]:
    """A static report holds no recordings: their licence may not allow passing them on."""
    sheet = breakdown_sheet(result, _CLIPS_PLAYED)
    if subject.request.static:
        yield sheet_table(sheet) + note(" ".join(sheet.notes))
    else:
        rows = (
            tag("tr", tag("td", _player(subject, str(row[0]))), *(tag("td", cell_text(cell)) for cell in row))
            for row in sheet.rows
        )
        yield table([tag("th", title) for title in ("Listen", *sheet.columns)], rows, "sheet")
        yield note(
            " ".join(sheet.notes), f" You hear the clean recording, for at most {SECONDS_PLAYED} seconds."
        )
    yield _downloads(subject, result)


def _player(subject: Subject, clip: str) -> Markup:
    """The sound is part of the page, so it has no address that another viewer could ask for."""
    try:
        sound = clip_audio(subject.name, clip, split=subject.split, workspace=subject.request.workspace)
    except Refused as refusal:
        return tag("span", "No recording", title=sentence(refusal.message))
    source = f"data:audio/flac;base64,{b64encode(sound).decode()}"
    return tag(
        "audio",
        src=source,
        controls="",
        aria_label=f"Clip {clip}",
        style="height:2rem;width:15rem;display:block",
    )


def _acoustics(subject: Subject, task: Task) -> Iterator[Block]:
    request = subject.request
    (target,) = chosen(request, "target", task.targets, task.targets[:1], 1)
    try:
        clips = request.fetch(pitch_and_energy, subject.name, target=target, split=subject.split)
    except Refused as refusal:
        yield note(sentence(refusal.message))
        return
    if len(task.targets) > 1:
        yield Controls([Control("Target", "target", [target], task.targets)])
    yield note(
        f"Each clip's median pitch and mean energy, for at most {CLIPS_PER_CLASS} clips of each class. Clips without a voiced frame have no pitch."
    )
    title = caveats(synthetic=subject.about.synthetic)
    yield Charts(
        [violin_chart(clips, "pitch", "Hz", title), violin_chart(clips, "energy", "dB of full scale", title)]
    )

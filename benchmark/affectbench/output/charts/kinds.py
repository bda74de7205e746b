"""The kinds of chart that `plot` offers. Each fetches its result and draws it."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import affectbench
from affectbench.actions.boards.breakdowns import clip_results
from affectbench.actions.boards.ranking import Board
from affectbench.base.errors import Refused, unknown
from affectbench.base.names import entry_label
from affectbench.output.charts.breakdowns import breakdown_chart, difference_chart, seeds_chart
from affectbench.output.charts.chart import Chart
from affectbench.output.charts.clips import agreement_chart, violin_chart
from affectbench.output.charts.layers import layers_chart
from affectbench.output.charts.matrices import MOST_VERDICT_ROWS, confusion_chart, verdicts_chart
from affectbench.output.charts.noise import noise_chart
from affectbench.output.charts.ranking import MOST_BOXES, boxes_chart, scores_chart, tasks_chart
from affectbench.output.charts.vega_lite import MOST_SERIES, caveats
from affectbench.output.labels import metric_label
from affectbench.scoring.task import Suite

log = logging.getLogger(__name__)

_LEADING_SCORES, _MOST_SCORES = 20, 200


@dataclass(frozen=True)
class Kind:
    draw: Callable[..., Chart]
    """Takes the task, the names of the entries, and by keyword the workspace and the options that were given."""
    fewest_entries: int
    most_entries: int
    options: tuple[str, ...]


def _scores(task: str, entries: Sequence[str], **options: Any) -> Chart:
    board = affectbench.board(task, **options)
    return scores_chart(board, _narrowed(board, entries, _LEADING_SCORES).rows)


def _verdicts(task: str, entries: Sequence[str], **options: Any) -> Chart:
    board = affectbench.board(task, **options)
    positions = _positions(board, entries, MOST_VERDICT_ROWS)
    if len(positions) < 2:
        raise Refused("verdicts need at least two entries")
    if board.rows[0].rank_range is None:
        raise Refused(f"{board.task} has too few speakers for verdicts")
    return verdicts_chart(board, positions)


def _tasks(task: str, entries: Sequence[str], **options: Any) -> Chart:
    if not isinstance(options["workspace"].catalogue.find(task), Suite):
        raise Refused(f"{task} is one task, and this chart is of a suite's tasks. Use the kind scores.")
    return tasks_chart(_narrowed(affectbench.board(task, **options), entries, MOST_SERIES))


def _boxes(task: str, entries: Sequence[str], **options: Any) -> Chart:
    return boxes_chart(_narrowed(affectbench.board(task, **options), entries, MOST_BOXES))


def _seeds(task: str, entries: Sequence[str], **options: Any) -> Chart:
    found = affectbench.entry(task, *entries, **options)
    if not found.score.runs:
        raise Refused("public scores are not shown seed by seed")
    runs = dict(zip(found.seeds, found.score.runs, strict=True))
    return seeds_chart(runs, metric_label(found.score.metric), _caveats(task, options))


def _breakdown(task: str, entries: Sequence[str], **options: Any) -> Chart:
    return breakdown_chart(_groups(task, entries, options))


def _difference(task: str, entries: Sequence[str], **options: Any) -> Chart:
    return difference_chart(_groups(task, entries, options))


def _confusion(task: str, entries: Sequence[str], **options: Any) -> Chart:
    return confusion_chart(affectbench.confusion(task, *entries, **options))


def _agreement(task: str, entries: Sequence[str], target: str | None = None, **options: Any) -> Chart:
    declared = options["workspace"].catalogue.task(task)
    if declared.classes:
        raise Refused(f"{task} has classes, and this chart is of values. Use the kind confusion.")
    if target is not None and target not in declared.targets:
        raise unknown("target", target, declared.targets)
    clips = clip_results(task, *entries, **options)
    return agreement_chart(clips, target or declared.targets[0], _caveats(task, options))


def _robustness(task: str, entries: Sequence[str], **options: Any) -> Chart:
    result = affectbench.robustness(task, **options)
    if not (names := result.table["entry"].unique().tolist()):
        raise Refused(
            f'no entry of {task} has been scored under noise. First use "run" with --conditions all.'
        )
    for name in entries:
        if name not in names:
            raise unknown("entry with scores under noise", name, names)
    return noise_chart(result, entries or _leading(names, MOST_SERIES))


def _layers(task: str, entries: Sequence[str], features: str | None = None, **options: Any) -> Chart:
    if features is None:
        raise Refused("name the encoder, as in --features whisper-small")
    return layers_chart(affectbench.layers(task, features, **options))


def _violins(column: str, unit: str, task: str, entries: Sequence[str], **options: Any) -> Chart:
    clips = affectbench.pitch_and_energy(task, **options)
    about = affectbench.describe_task(task, workspace=options["workspace"])
    return violin_chart(clips, column, unit, caveats(synthetic=about.synthetic))


_OF_A_BOARD = ("split", "metric", "condition", "part")
_OF_GROUPS = ("split", "metric", "condition", "by")
KINDS = {
    "scores": Kind(_scores, 0, _MOST_SCORES, _OF_A_BOARD),
    "verdicts": Kind(_verdicts, 0, MOST_VERDICT_ROWS, _OF_A_BOARD),
    "tasks": Kind(_tasks, 0, MOST_SERIES, _OF_A_BOARD),
    "boxes": Kind(_boxes, 0, MOST_BOXES, _OF_A_BOARD),
    "seeds": Kind(_seeds, 1, 1, ("split", "condition")),
    "breakdown": Kind(_breakdown, 1, MOST_SERIES, _OF_GROUPS),
    "difference": Kind(_difference, 2, 2, _OF_GROUPS),
    "confusion": Kind(_confusion, 1, 1, ("split", "condition")),
    "agreement": Kind(_agreement, 1, 1, ("split", "condition", "target")),
    "robustness": Kind(_robustness, 0, MOST_SERIES, ("split", "metric")),
    "layers": Kind(_layers, 0, 0, ("split", "metric", "features", "head", "seeds", "device")),
    "pitch": Kind(partial(_violins, "pitch", "Hz"), 0, 0, ("split", "target")),
    "energy": Kind(partial(_violins, "energy", "dB of full scale"), 0, 0, ("split", "target")),
}


def _narrowed(board: Board, entries: Sequence[str], leading: int) -> Board:
    return replace(board, rows=[board.rows[position] for position in _positions(board, entries, leading)])


def _positions(board: Board, entries: Sequence[str], leading: int) -> list[int]:
    """Of the named entries, in the order of their ranks, or else of the `leading` ones."""
    labels = [row.label for row in board.rows]
    unranked = {entry_label(each.owner, each.name): each.reason for each in board.incomplete}
    if not labels:
        raise Refused(f"{board.task} has no ranked entries on split {board.split}")
    for name in entries:
        if name in unranked:
            raise Refused(f'"{name}" is not ranked: {unranked[name]}')
        if name not in labels:
            raise unknown(f"{board.task} entry", name, labels)
    return sorted(map(labels.index, entries or _leading(labels, leading)))


def _leading(names: Sequence[str], most: int) -> Sequence[str]:
    if len(names) > most:
        log.info("The chart has the first %d of %d entries. Name entries to choose others.", most, len(names))
    return names[:most]


def _groups(task: str, entries: Sequence[str], options: dict[str, Any]) -> "affectbench.Breakdown":
    result = affectbench.breakdown(task, *entries, **options)
    if result.scores.empty:
        raise Refused(f"no group by {result.by} has enough clips for a score")
    return result


def _caveats(task: str, options: dict[str, Any]) -> str:
    board = affectbench.board(task, **options)
    return caveats(board.condition, board.synthetic, board.shares_speakers)

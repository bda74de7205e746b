"""The ranked entries of one reference, with verdicts. A board reads scores, never predictions."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pydantic import field_serializer

from affectbench.access.viewers import WorkspaceLike, open_workspace
from affectbench.access.visibility import WHOLE
from affectbench.actions.boards.board_entry import BoardEntry
from affectbench.actions.boards.board_scope import BoardScope, board_scope_of
from affectbench.actions.data.tasks import protocol_in_words
from affectbench.actions.entries.marks import marks_of
from affectbench.base.arrays import Array, Floats
from affectbench.base.condition_keys import CLEAN
from affectbench.base.display import displayed
from affectbench.base.json_values import NotInJson
from affectbench.base.names import entry_label
from affectbench.scoring.reference import Reference
from affectbench.scoring.reported import Figure, figures_for, human_figure, suite_figures
from affectbench.scoring.sample import Sample
from affectbench.scoring.scores import sd_of
from affectbench.scoring.significance import detectable_gap, estimate, rank_ranges, ranks, verdict_matrix
from affectbench.scoring.task import Suite, Task


@dataclass(frozen=True)
class Row:
    """One ranked entry of a board."""

    name: str
    owner: str
    rank: int
    rank_range: tuple[int, int] | None
    """A 95 % interval for the rank. None, like `interval`, where there are too few speakers for a verdict."""
    tied_for_first: bool
    score: float
    sd: float | None
    max: float
    runs: int
    interval: tuple[float, float] | None
    run_scores: list[float]
    targets: dict[str, float]
    """By target or class, or on a suite's board by task."""
    marks: tuple[str, ...]
    best: float
    """The best run: `max`, or the lowest where lower is better."""
    pooled: float | None = None
    """Of a cross-validated task: one score of all folds' predictions. `score` is this or `fold_mean`."""
    fold_mean: float | None = None
    fold_sd: float | None = None

    @property
    def label(self) -> str:
        return entry_label(self.owner, self.name)

    @property
    def rank_span(self) -> str:
        """The rank range as text, such as 1–3."""
        return "–".join(map(str, dict.fromkeys(self.rank_range or ())))


@dataclass(frozen=True, kw_only=True)
class RowWithVerdicts(Row):
    """A row as JSON has it."""

    verdicts: str
    """One character for each row: + ahead of it, - behind it, = not told apart."""


@dataclass(frozen=True)
class BoardTask:
    """How a board's task, or one of its suite's tasks, is scored."""

    name: str
    corpus: str
    split: str
    metric: str
    protocol: str
    """Its name, with any settings in brackets."""
    folds: int
    """0 unless it is cross-validated."""
    over_folds: str
    """Which score ranks: "pooled" or "mean"."""
    clips: int
    speakers: int
    synthetic: bool
    shares_speakers: bool
    heading: str = ""
    """What its suite calls it, such as its language, if the suite's file says so."""


@dataclass(frozen=True)
class Unranked:
    """An entry that lacks one of a suite's tasks, no longer covers the reference, is damaged or is set aside."""

    name: str
    owner: str
    reason: str


@displayed("task", "split", "metric")
@dataclass(frozen=True, eq=False)
class Board:
    """The ranked entries of a task or a suite, and which of them differ significantly."""

    task: str
    title: str
    split: str
    metric: str
    condition: str
    signature: str
    synthetic: bool
    clips: int
    speakers: int
    """How many are known."""
    unknown_speakers: int
    """How many clips have no speaker id. Each counts as one more speaker in the test."""
    optimistic: bool
    """Whether more than a tenth of the scored clips have no speaker id. Every verdict is then too bold."""
    lead_is_real: bool
    """Whether the leader has rivals, none of them is tied for first, and the test is not `optimistic`."""
    rows: list[Row]
    verdicts: NotInJson[Array]
    """`(rows, rows)`: 1 where the row's entry is significantly ahead of the column's, -1 behind, else 0."""
    p: NotInJson[Floats]
    """The verdicts' p-values, Holm-adjusted within each row. A pair has the smaller of its two."""
    detectable_gap: float | None
    incomplete: list[Unranked]
    reported: list[Figure]
    tasks: list[BoardTask]
    lower_is_better: bool
    shares_speakers: bool
    """Whether some scored speakers are also trained on."""
    phase: str | None = None
    """The challenge's phase, if this is its board. Each row is then one team's final entry."""
    part: str = WHOLE
    """Whether the scores are of `all` the split, or its `public` or `private` part.

    `clips` and `speakers` count the whole split regardless: a part's size would hint at who is in it.
    """
    final: bool = False
    """Whether this is the ranking that decides the phase."""

    @property
    def table(self) -> pd.DataFrame:
        """One row for each ranked entry, with one figure or text in each cell.

        The score of a target, a class or a suite's task is in the column `score_NAME`.
        """
        # The columns of a board with no rows.
        blank = Row("", "", 0, None, False, 0, None, 0, 0, None, [], {}, (), 0)
        return pd.DataFrame(map(_plain_cells, self.rows or [blank])).head(len(self.rows))

    @field_serializer("rows")
    def _with_verdicts(self, rows: list[Row]) -> list[RowWithVerdicts]:
        signs = np.frombuffer(b"-=+", np.uint8)[self.verdicts + 1]
        return [
            RowWithVerdicts(**vars(row), verdicts=own.tobytes().decode())
            for row, own in zip(rows, signs, strict=True)
        ]


def _plain_cells(row: Row) -> dict[str, object]:
    cells = {
        key: value for key, value in vars(row).items() if key not in ("interval", "run_scores", "targets")
    }
    cells |= {"marks": "; ".join(row.marks), "rank_range": row.rank_span}
    cells["best_rank"], cells["worst_rank"] = row.rank_range or (None, None)
    cells["interval_low"], cells["interval_high"] = row.interval or (None, None)
    cells |= {f"score_{name}": score for name, score in row.targets.items()}
    return {key: math.nan if value is None else value for key, value in cells.items()}


def board(
    task: str,
    *,
    split: str | None = None,
    metric: str | None = None,
    condition: str = CLEAN,
    part: str | None = None,
    workspace: WorkspaceLike = None,
) -> Board:
    """Rank the entries of a task or a suite, with intervals and rank ranges.

    In a challenge, `part` is `public`, `private` or `all`. By default it is the public part until the phase
    closes, and then the private one.
    """
    board_scope = board_scope_of(open_workspace(workspace), task, split, metric, condition, part)
    entries, incomplete = board_scope.entries()
    places = ranks(np.array([entry.score for entry in entries]), board_scope.lower_is_better)
    order = np.argsort(places, kind="stable")
    entries, places, size = [entries[i] for i in order], places[order], len(entries)
    verdicts, p, gap = np.zeros((size, size), np.int8), np.ones((size, size)), None
    intervals: Sequence[tuple[float, float] | None] = [None] * size
    ranges: Sequence[tuple[int, int] | None] = [None] * size
    scope, sample, lead_is_real = board_scope.scopes[0], board_scope.sample, False
    whole = sample if scope.part == WHOLE else Sample.of([each.whole for each in board_scope.scopes])
    optimistic = sample.optimistic
    if entries and sample.gives_verdicts:
        alone, pairs = estimate([entry.tested for entry in entries], sample.group_sizes, board_scope.bounds)
        p, verdicts = verdict_matrix(pairs, size, board_scope.lower_is_better)
        intervals = [(low, high) for low, high in alone.interval().tolist()]
        ranges = [(best, worst) for best, worst in rank_ranges(verdicts).tolist()]
        gap = detectable_gap(pairs, size)
        lead_is_real = size > 1 and not optimistic and bool((verdicts[1:] < 0).any(axis=1).all())
    result = Board(
        task=board_scope.subject.name,
        title=board_scope.subject.title or board_scope.subject.name,
        split=board_scope.split,
        metric=board_scope.metric,
        condition=board_scope.condition,
        signature=board_scope.signature,
        synthetic=whole.synthetic,
        clips=whole.clips,
        speakers=whole.speakers,
        unknown_speakers=whole.unknown_speakers,
        optimistic=optimistic,
        lead_is_real=lead_is_real,
        rows=[
            _row(board_scope, *parts)
            for parts in zip(entries, places.tolist(), ranges, intervals, strict=True)
        ],
        verdicts=verdicts,
        p=p,
        detectable_gap=gap,
        incomplete=[Unranked(standing.name, standing.owner, reason) for standing, reason in incomplete],
        reported=_reported(board_scope) if board_scope.condition == CLEAN else [],
        tasks=[
            board_task(board_scope.subject, *each)
            for each in zip(whole.references, board_scope.metrics, strict=True)
        ],
        lower_is_better=board_scope.lower_is_better,
        shares_speakers=whole.shares_speakers,
        phase=scope.phase.name if scope.phase and board_scope.by_team else None,
        part=scope.part,
        final=all(each.decisive for each in board_scope.scopes),
    )
    return scope.shown(result)


def board_task(subject: Task | Suite, reference: Reference, metric: str) -> BoardTask:
    task = reference.task
    return BoardTask(
        name=task.name,
        corpus=task.corpus,
        split=reference.split,
        metric=metric,
        protocol=protocol_in_words(task),
        folds=len(reference.fold_names),
        over_folds=task.over_folds,
        clips=len(reference),
        speakers=reference.known_speakers,
        synthetic=reference.synthetic,
        shares_speakers=reference.shares_speakers,
        heading=subject.headings.get(task.name, "") if isinstance(subject, Suite) else "",
    )


def _row(
    board_scope: BoardScope,
    entry: BoardEntry,
    rank: int,
    rank_range: tuple[int, int] | None,
    interval: tuple[float, float] | None,
) -> Row:
    first, measured = entry.standings[0], [standing.measurement for standing in entry.standings]
    if isinstance(board_scope.subject, Suite):
        tasks = zip(board_scope.scopes, entry.evidence.task_scores, strict=True)
        targets = {scope.reference.task.name: score for scope, score in tasks}
        folds = None
    else:
        outputs = zip(board_scope.subject.outputs, measured[0].outputs.tolist(), strict=True)
        targets = {name: value for name, value in outputs if not math.isnan(value)}  # Not an absent class.
        folds = measured[0].fold_scores
    best_rank = rank_range[0] if rank_range else rank
    parts = entry.evidence.parts
    spreads = [sd for sd in map(sd_of, parts) if sd is not None]
    highest = sum(float(runs.max()) for runs in parts)
    return Row(
        name=first.name,
        owner=first.owner,
        rank=rank,
        rank_range=rank_range,
        tied_for_first=best_rank == 1,
        score=entry.score,
        sd=math.hypot(*spreads) if spreads else None,
        max=highest,
        runs=min(len(task.runs) for task in measured),
        interval=interval,
        run_scores=entry.scope.shown_runs(entry.run_scores),
        targets=targets,
        marks=marks_of(entry.standings, board_scope.sample.references),
        best=sum(float(runs.min()) for runs in parts) if board_scope.lower_is_better else highest,
        pooled=folds.pooled if folds else None,
        fold_mean=folds.mean if folds else None,
        fold_sd=folds.sd if folds else None,
    )


def _reported(board_scope: BoardScope) -> list[Figure]:
    """What was published for a real corpus does not stand beside scores on its synthetic miniature."""
    real = not any(scope.whole.synthetic for scope in board_scope.scopes)
    if isinstance(board_scope.subject, Suite):
        references = [scope.whole for scope in board_scope.scopes]
        return suite_figures(references, board_scope.metrics) if real else []
    scope, metric = board_scope.scopes[0], board_scope.metrics[0]
    human = None if scope.hidden else human_figure(scope.reference, scope.manifest, metric)
    figures = figures_for(scope.whole) if real else []
    published = [figure for figure in figures if figure.metric == metric]
    return [human, *published] if human else published

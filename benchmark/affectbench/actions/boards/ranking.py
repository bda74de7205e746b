"""The ranked entries of one reference, with verdicts. A board reads scores, never predictions."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from affectbench.access.viewers import WorkspaceLike, open_workspace
from affectbench.access.visibility import WHOLE
from affectbench.actions.boards.competitors import Contest, Contestant, contest_of
from affectbench.base.arrays import Array, Floats
from affectbench.base.condition_keys import CLEAN
from affectbench.base.names import entry_label
from affectbench.scoring.reported import Figure, human_figure, reported_figures, suite_figures
from affectbench.scoring.scores import sd_of
from affectbench.scoring.significance import detectable_gap, estimate, rank_ranges, ranks, verdict_matrix
from affectbench.scoring.task import Suite
from affectbench.scoring.verdicts import SINGLE_RUN, TWO_RUNS, gives_verdicts, is_optimistic

MARKS = {
    "synthetic": "scored on generated data, so the figure says nothing about the real corpus",
    SINGLE_RUN: "one trained model, so its verdicts are about that model and not about the method",
    TWO_RUNS: "two runs estimate their spread poorly, so a chance gap passes as real more often than 5% of the time",
    "selected on scored split": "an epoch or a layer was chosen on the clips that are scored, which flatters it",
    "contaminated": "a pretrained model in it was trained on this corpus",
}


@dataclass(frozen=True)
class Row:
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

    @property
    def label(self) -> str:
        return entry_label(self.owner, self.name)


@dataclass(frozen=True)
class Unranked:
    """An entry that lacks one of a suite's tasks, no longer covers the reference, or is set aside."""

    name: str
    owner: str
    reason: str


@dataclass(frozen=True, eq=False)
class Board:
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
    verdicts: Array
    """`(rows, rows)`: 1 where the row's entry is significantly ahead of the column's, -1 behind, else 0."""
    p: Floats
    """The verdicts' p-values, Holm-adjusted within each row. A pair has the smaller of its two."""
    detectable_gap: float | None
    incomplete: list[Unranked]
    reported: list[Figure]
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
        """One row for each ranked entry."""
        return pd.DataFrame([vars(row) for row in self.rows], columns=list(Row.__dataclass_fields__))

    def as_json(self) -> dict[str, Any]:
        """A row's `verdicts` has one character for each row: + ahead of it, - behind it, = not told apart."""
        signs = np.frombuffer(b"-=+", np.uint8)[self.verdicts + 1]
        rows = [
            {**vars(row), "verdicts": s.tobytes().decode()} for row, s in zip(self.rows, signs, strict=True)
        ]
        plain = {key: value for key, value in vars(self).items() if key not in ("verdicts", "p")}
        lists = {key: [vars(item) for item in plain[key]] for key in ("incomplete", "reported")}
        return {**plain, "rows": rows, **lists}


def board(
    task: str,
    *,
    split: str | None = None,
    metric: str | None = None,
    condition: str = CLEAN,
    part: str | None = None,
    workspace: WorkspaceLike = None,
) -> Board:
    """The board of a task or a suite. A phase's is of its public `part` until it closes, then its private one."""
    contest = contest_of(open_workspace(workspace), task, split, metric, condition, part)
    entries, incomplete = contest.everyone()
    places = ranks(np.array([entry.score for entry in entries]))
    order = np.argsort(places, kind="stable")
    entries, places, size = [entries[i] for i in order], places[order], len(entries)
    verdicts, p, gap = np.zeros((size, size), np.int8), np.ones((size, size)), None
    intervals: Sequence[tuple[float, float] | None] = [None] * size
    ranges: Sequence[tuple[int, int] | None] = [None] * size
    scope, reference = contest.scopes[0], contest.scopes[0].whole
    optimistic, lead_is_real = is_optimistic(scope.reference), False
    if entries and gives_verdicts(scope.reference):
        alone, pairs = estimate([entry.tested for entry in entries], contest.group_sizes, contest.bounds)
        p, verdicts = verdict_matrix(pairs, size)
        intervals = [(low, high) for low, high in alone.interval().tolist()]
        ranges = [(best, worst) for best, worst in rank_ranges(verdicts).tolist()]
        gap = detectable_gap(pairs, size)
        lead_is_real = size > 1 and not optimistic and bool((verdicts[1:] < 0).any(axis=1).all())
    result = Board(
        task=contest.subject.name,
        title=contest.subject.title or contest.subject.name,
        split=reference.split,
        metric=contest.metric,
        condition=contest.condition,
        signature=contest.signature,
        synthetic=reference.synthetic,
        clips=len(reference),
        speakers=reference.known_speakers,
        unknown_speakers=int(reference.speakers.isna().sum()),
        optimistic=optimistic,
        lead_is_real=lead_is_real,
        rows=[
            _row(contest, *parts) for parts in zip(entries, places.tolist(), ranges, intervals, strict=True)
        ],
        verdicts=verdicts,
        p=p,
        detectable_gap=gap,
        incomplete=[Unranked(standing.name, standing.owner, reason) for standing, reason in incomplete],
        reported=_reported(contest) if contest.condition == CLEAN else [],
        phase=scope.phase.name if scope.phase and contest.by_team else None,
        part=scope.part,
        final=all(each.decisive for each in contest.scopes),
    )
    return scope.shown(result)


def _row(
    contest: Contest,
    entry: Contestant,
    rank: int,
    rank_range: tuple[int, int] | None,
    interval: tuple[float, float] | None,
) -> Row:
    first, measured = entry.standings[0], [standing.measurement for standing in entry.standings]
    if isinstance(contest.subject, Suite):
        tasks = zip(contest.scopes, measured, strict=True)
        targets = {scope.reference.task.name: float(task.runs.mean()) for scope, task in tasks}
    else:
        outputs = zip(contest.subject.outputs, measured[0].outputs.tolist(), strict=True)
        targets = {name: value for name, value in outputs if value == value}  # An absent class is NaN.
    parts = entry.evidence.parts
    spreads = [sd for sd in map(sd_of, parts) if sd is not None]
    return Row(
        name=first.name,
        owner=first.owner,
        rank=rank,
        rank_range=rank_range,
        tied_for_first=(rank_range or (rank,))[0] == 1,
        score=entry.score,
        sd=math.hypot(*spreads) if spreads else None,
        max=sum(float(runs.max()) for runs in parts),
        runs=min(len(task.runs) for task in measured),
        interval=interval,
        run_scores=entry.scope.shown_runs(entry.run_scores),
        targets=targets,
        marks=marks_of(entry, contest.scopes[0].manifest.corpus, contest.scopes[0].manifest.synthetic),
    )


def marks_of(entry: Contestant, corpus: str, synthetic: bool) -> tuple[str, ...]:
    """The keys of `MARKS` that apply to an entry."""
    applies = (
        synthetic,
        SINGLE_RUN in entry.run_marks,
        TWO_RUNS in entry.run_marks,
        any(standing.origin.get("selected_on_scored_split") for standing in entry.standings),
        any(corpus in map(str.lower, standing.origin.get("trained_on", ())) for standing in entry.standings),
    )
    return tuple(mark for mark, found in zip(MARKS, applies, strict=True) if found)


def _reported(contest: Contest) -> list[Figure]:
    if isinstance(contest.subject, Suite):
        tasks = (scope.reference.task.name for scope in contest.scopes)
        return suite_figures(contest.subject, dict(zip(tasks, contest.metrics, strict=True)))
    scope, metric = contest.scopes[0], contest.metrics[0]
    human = None if scope.hidden else human_figure(scope.reference, scope.manifest, metric)
    figures = reported_figures(contest.subject.name, len(scope.whole))
    published = [figure for figure in figures if figure.metric == metric]
    return [human, *published] if human else published

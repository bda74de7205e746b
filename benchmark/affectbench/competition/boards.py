"""The ranked entries of one reference, with verdicts. A board reads scores, never predictions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from affectbench.arrays import Array, Floats
from affectbench.competition.access import WHOLE
from affectbench.competition.contest import Contest, Contestant, contest_of
from affectbench.condition_keys import CLEAN
from affectbench.entry_labels import entry_label
from affectbench.scoring.reported import Figure, human_figure, reported_figures, suite_figures
from affectbench.scoring.scores import sd_of
from affectbench.scoring.significance import estimate, rank_ranges, ranks, verdict_matrix
from affectbench.scoring.task import Suite
from affectbench.store.workspace import WorkspaceLike, open_workspace

MARKS = {
    "synthetic": "scored on generated data, so the figure says nothing about the real corpus",
    "single run": "one trained model, so its verdicts are about that model and not about the method",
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
    """An entry that lacks one of a suite's tasks, or no longer covers the reference."""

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
    rows: list[Row]
    verdicts: Array
    """`(rows, rows)`: 1 where the row's entry is significantly ahead of the column's, -1 behind, else 0."""
    p: Floats
    """The verdicts' p-values, Holm-adjusted within each row."""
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
    if entries and len(contest.group_sizes) > 1:
        alone, pairs = estimate([entry.tested for entry in entries], contest.group_sizes)
        p, verdicts = verdict_matrix(pairs, size)
        intervals = [(low, high) for low, high in alone.interval().tolist()]
        ranges = [(best, worst) for best, worst in rank_ranges(verdicts).tolist()]
        gap = pairs.detectable_gap() if size > 1 else None
    scope, reference = contest.scopes[0], contest.scopes[0].whole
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
        optimistic=not reference.known_speakers,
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
    first, evidence = entry.standings[0], entry.evidence
    if isinstance(contest.subject, Suite):
        tasks = zip(contest.scopes, evidence, strict=True)
        targets = {scope.reference.task.name: float(task.runs.mean()) for scope, task in tasks}
    else:
        outputs = zip(contest.subject.outputs, evidence[0].outputs.tolist(), strict=True)
        targets = {name: value for name, value in outputs if value == value}  # An absent class is NaN.
    _, runs = entry.runs()
    if len(runs):
        sd, best = sd_of(runs), float(runs.max())
    else:  # The tasks' seeds do not match, so each task's runs are taken to vary on their own.
        variances = [task.runs.var(ddof=1) for task in evidence if len(task.runs) > 1]
        sd, best = (
            float(np.sqrt(sum(variances))) / len(evidence),
            float(np.mean([t.runs.max() for t in evidence])),
        )
    return Row(
        name=first.name,
        owner=first.owner,
        rank=rank,
        rank_range=rank_range,
        tied_for_first=(rank_range or (rank,))[0] == 1,
        score=entry.score,
        sd=sd,
        max=best,
        runs=min(len(task.runs) for task in evidence),
        interval=interval,
        run_scores=entry.scope.shown_runs(runs.tolist()),
        targets=targets,
        marks=marks_of(entry, contest.scopes[0].manifest.corpus, contest.scopes[0].manifest.synthetic),
    )


def marks_of(entry: Contestant, corpus: str, synthetic: bool) -> tuple[str, ...]:
    """The keys of `MARKS` that apply to an entry."""
    applies = (
        synthetic,
        any(len(standing.seeds) == 1 for standing in entry.standings),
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
    published = [figure for figure in reported_figures(contest.subject.name) if figure.metric == metric]
    return [human, *published] if human else published

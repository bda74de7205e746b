"""Figures that stand beside a board and are never ranked or tested: published results, and human listeners."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from statistics import fmean

import numpy as np

from affectbench.base.arrays import Ints
from affectbench.base.declarations import Declaration, read_declaration
from affectbench.corpora.manifest import Manifest
from affectbench.scoring.metrics import score_runs
from affectbench.scoring.reference import Reference, class_positions
from affectbench.scoring.scores import sd_of
from affectbench.scoring.task import Metric, Suite

HUMAN = "human listeners"


@dataclass(frozen=True)
class Figure:
    system: str
    split: str
    metric: str
    score: float
    source: str
    sd: float | None = None
    max: float | None = None
    runs: int | None = None
    kind: str = "reported"
    """`reported` from a publication, or `human` when computed from a corpus's listeners."""


class _Result(Declaration):
    task: str
    system: str
    metric: Metric
    score: float
    sd: float | None = None
    max: float | None = None


class _Publication(Declaration):
    source: str
    split: str
    runs: int | None = None
    clips: int | None = None
    """How many were scored, for a corpus of which there are editions of different sizes."""
    results: tuple[_Result, ...]


@cache
def _publications() -> list[_Publication]:
    paths = sorted((files("affectbench.tasks") / "reported").iterdir(), key=lambda path: path.name)
    return [read_declaration(_Publication, path) for path in paths if path.name.endswith(".toml")]


def reported_figures(task: str, clips: int | None = None) -> list[Figure]:
    """Everything published for a task, under any metric and split.

    Given how many `clips` are scored, it leaves out the figures that are known to be for another number.
    """
    return [
        Figure(
            r.system, publication.split, r.metric, r.score, publication.source, r.sd, r.max, publication.runs
        )
        for publication in _publications()
        if clips is None or publication.clips in (None, clips)
        for r in publication.results
        if r.task == task
    ]


def suite_figures(suite: Suite, metrics: dict[str, Metric]) -> list[Figure]:
    """The mean over the suite, for each system that one source reports on all of its tasks."""
    scores: dict[tuple[str, str, str], list[float]] = {}
    for task, metric in metrics.items():
        for figure in reported_figures(task):
            if figure.metric == metric:
                scores.setdefault((figure.system, figure.split, figure.source), []).append(figure.score)
    return [
        Figure(system, split, "mean", fmean(values), f"mean of the figures in: {source}")
        for (system, split, source), values in scores.items()
        if len(values) == len(suite.tasks)
    ]


def listener_answers(reference: Reference, manifest: Manifest) -> Ints | None:
    """`(listeners, clips)` class positions, where the corpus has them. "Unknown" is -1, which is always wrong."""
    columns = manifest.clips.filter(regex=r"^listener_\d+$").iloc[reference.rows]
    if reference.labels is None or not reference.task.classes or not columns.notna().any(axis=None):
        return None
    return np.stack([class_positions(reference.task, answers) for _, answers in columns.items()])


def human_figure(reference: Reference, manifest: Manifest, metric: Metric) -> Figure | None:
    """The mean of the listeners' scores on the reference's clips."""
    if (answers := listener_answers(reference, manifest)) is None:
        return None
    scores = score_runs(metric, reference.truth, answers)
    listeners = "synthetic listeners" if manifest.synthetic else "listeners"
    source = f"mean of the {len(scores)} {listeners} that come with the corpus"
    mean, sd, best = float(scores.mean()), sd_of(scores), float(scores.max())
    return Figure(HUMAN, reference.split, metric, mean, source, sd, best, len(scores), "human")

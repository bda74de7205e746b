"""Figures that stand beside a board and are never ranked or tested: published results, and human listeners."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from statistics import fmean

import numpy as np
import pandas as pd

from affectbench.base.declarations import Declaration, read_declaration
from affectbench.base.wording import count
from affectbench.corpora.emobox import EMOBOX_PREFIX
from affectbench.corpora.manifest import Manifest
from affectbench.scoring.listeners import listeners_of
from affectbench.scoring.metrics import METRICS, MetricName
from affectbench.scoring.reference import Reference
from affectbench.scoring.scores import sd_of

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
    metric: MetricName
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


class _EmoboxCorpus(Declaration):
    digest: str
    percents: dict[str, tuple[float, ...]]
    """Each system's score under each of the metrics."""


class _EmoboxResults(Declaration):
    source: str
    metrics: tuple[str, ...]
    corpora: dict[str, _EmoboxCorpus]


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


def figures_for(reference: Reference) -> list[Figure]:
    """What is published for a reference's task, without what is known to be for other clips."""
    return [*reported_figures(reference.task.name, len(reference)), *_emobox_figures(reference)]


def suite_figures(references: Sequence[Reference], metrics: Sequence[str]) -> list[Figure]:
    """The mean over a suite, for each system that one source reports on all of its tasks."""
    scores: dict[tuple[str, str, str], list[float]] = {}
    for reference, metric in zip(references, metrics, strict=True):
        for figure in figures_for(reference):
            if figure.metric == metric:
                scores.setdefault((figure.system, figure.split, figure.source), []).append(figure.score)
    return [
        Figure(system, split, "mean", fmean(values), f"mean of the figures in: {source}")
        for (system, split, source), values in scores.items()
        if len(values) == len(references)
    ]


@cache
def _emobox_results() -> _EmoboxResults:
    return read_declaration(_EmoboxResults, files("affectbench.tasks") / "reported/emobox/figures.toml")


def _emobox_figures(reference: Reference) -> list[Figure]:
    """EmoBox's figures, if the reference has its clips, labels and folds and is scored in its way."""
    task = reference.task
    if not task.corpus.startswith(EMOBOX_PREFIX) or not task.classes or reference.labels is None:
        return []
    if reference.folds is not None and task.over_folds != "mean":
        return []
    results = _emobox_results()
    corpus = results.corpora.get(task.corpus.removeprefix(EMOBOX_PREFIX))
    if corpus is None or corpus.digest != _digest_of_lists(reference):
        return []
    return [
        Figure(system, reference.split, metric, round(percent / 100, 4), results.source)
        for system, percents in corpus.percents.items()
        for metric, percent in zip(results.metrics, percents, strict=True)
    ]


def _digest_of_lists(reference: Reference) -> str:
    """Identifies the scored clips, and which of them share a class or a fold, whatever those are called."""
    classes, folds = pd.factorize(reference.truth)[0], pd.factorize(reference.fold_numbers)[0]
    rows = zip(reference.ids.tolist(), classes.tolist(), folds.tolist(), strict=True)
    text = "".join(f"{clip} {label} {fold}\n" for clip, label, fold in rows)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def human_figure(reference: Reference, manifest: Manifest, metric: str) -> Figure | None:
    """The mean of the listeners' scores, each on the clips that they answered and weighted by their number."""
    if not (listeners := listeners_of(reference, manifest)):
        return None
    scores = np.concatenate([listener.measurement(metric).runs for listener in listeners])
    kind = "synthetic listener" if manifest.synthetic else "listener"
    verb = "comes" if len(listeners) == 1 else "come"
    source = f"mean of the {count(len(listeners), kind)} that {verb} with the corpus"
    answered = [len(listener.rows) for listener in listeners]
    if min(answered) < len(reference):
        source += ", each on the clips that they answered"
    best = scores.min() if METRICS[metric].lower_is_better else scores.max()
    mean = float(np.average(scores, weights=answered))
    return Figure(
        HUMAN, reference.split, metric, mean, source, sd_of(scores), float(best), len(scores), "human"
    )

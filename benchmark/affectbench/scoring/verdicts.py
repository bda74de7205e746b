"""One planned comparison of two entries, in figures and in a sentence."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from affectbench.base.condition_keys import CLEAN
from affectbench.base.display import displayed
from affectbench.base.errors import Refused, unknown
from affectbench.base.wording import count
from affectbench.scoring.metrics import METRICS
from affectbench.scoring.sample import Sample
from affectbench.scoring.significance import (
    LEVEL,
    ROUNDING,
    Bounds,
    Estimates,
    Evidence,
    estimate,
    paired_seeds,
)

DEFAULT_METHOD = "speakers-and-seeds"
METHODS = {
    DEFAULT_METHOD: "The test leaves out each speaker in turn, and also counts how much the seeds differ. "
    "It asks whether a lead would hold for new speakers, and after training again.",
    "seeds": "This is a paired t-test over matching seeds, as in the A-VB paper. "
    "It asks only whether A beats B on these very clips, and says nothing of other speakers.",
}
FOR_SINGLE_RUNS = (
    "The test leaves out each speaker in turn, and asks whether a lead would hold for new speakers. "
    "To compare the methods, give each entry three or more seeds."
)
"""In place of the default method's description: one run cannot show what another training would give."""
OPTIMISTIC = (
    "Optimistic: more than a tenth of the clips have no speaker id, and each of them counts as a speaker. "
    "Chance gaps then pass the test far more often than 5% of the time, so no lead is called real. "
    "Add the ids with --speakers."
)
TOO_FEW_SPEAKERS = "Fewer than three speakers give no intervals and no verdicts."
SHARED_SPEAKERS = "some scored speakers were also trained on, so expect a worse score on new speakers"
SHARED_SPEAKERS_NOTE = f"Shared speakers: {SHARED_SPEAKERS}."
ACROSS_CORPORA = (
    "Each corpus adds its own speakers' variance. Verdicts are about these corpora, not about others."
)
SINGLE_RUN, TWO_RUNS = "single run", "two runs"


def bounds_of(metrics: Sequence[str]) -> Bounds:
    """What the mean of these metrics can be.

    >>> bounds_of(["uar", "ccc"])
    (-0.5, 1.0)
    """
    least, most = np.mean([METRICS[metric].bounds for metric in metrics], axis=0).tolist()
    return least, most


def run_marks(run_counts: Collection[int]) -> tuple[str, ...]:
    """The marks of an entry that has these numbers of runs on the tasks where its training is random."""
    return tuple(mark for runs, mark in ((1, SINGLE_RUN), (2, TWO_RUNS)) if runs in run_counts)


@dataclass(frozen=True, eq=False)
class Side:
    """One of the two entries."""

    name: str
    evidence: Evidence
    seeds: Mapping[int, float]
    """Each seed's score."""
    run_marks: tuple[str, ...]


@displayed("a", "b", "difference", "significant")
@dataclass(frozen=True)
class Comparison:
    """The difference between two systems, A and B, and whether it is significant."""

    task: str
    split: str
    metric: str
    a: str
    b: str
    score_a: float
    score_b: float
    difference: float
    """A − B."""
    interval: tuple[float, float] | None
    p: float | None
    """Not adjusted. None, like `interval`, where there are too few speakers for a verdict."""
    significant: bool
    """Whether the lead is called real: p is below 0.05, and the test is not `optimistic`."""
    method: str
    verdict: str
    notes: tuple[str, ...]
    optimistic: bool
    synthetic: bool
    signature: str
    condition: str = CLEAN
    lower_is_better: bool = False
    """Whether a negative `difference` means that A is ahead."""
    shares_speakers: bool = False
    mean_of: tuple[str, ...] = ()
    """For a suite, whose `metric` is "mean": the metrics of its tasks."""


def judge(
    task: str,
    split: str,
    metric: str,
    metrics: Sequence[str],
    signature: str,
    sample: Sample,
    a: Side,
    b: Side,
    method: str,
    part: str | None = None,
) -> Comparison:
    """`metric` is the score's name, such as a suite's `mean`, and `metrics` has each task's own.

    If the sample is a challenge's public or private `part`, its size is not told: it would hint at who is in it.
    """
    if method not in METHODS:
        raise unknown("method", method, METHODS)
    single = [side.name for side in (a, b) if SINGLE_RUN in side.run_marks]
    notes = [FOR_SINGLE_RUNS if single and method == DEFAULT_METHOD else METHODS[method]]
    bounds, lower_is_better = bounds_of(metrics), METRICS[metrics[0]].lower_is_better
    test: Estimates | None = None
    if method == "seeds":
        seeds = _matching_seeds(a, b)
        runs = [np.array([side.seeds[seed] for seed in seeds]) for side in (a, b)]
        scores, test = [float(values.mean()) for values in runs], paired_seeds(runs[0], runs[1], bounds)
        size, where, optimistic = count(len(seeds), "seed"), " on these very clips", False
        if len(seeds) < max(len(a.seeds), len(b.seeds)):
            notes.append(f"Only the {size} that both have were used.")
    else:
        scores = [a.evidence.score, b.evidence.score]
        size, where, optimistic = (
            _sample_size(sample.speakers, sample.unknown_speakers),
            "",
            sample.optimistic,
        )
        if part:
            size = f"the speakers of the {part} part"
        if sample.gives_verdicts:
            _, test = estimate([a.evidence, b.evidence], sample.group_sizes, bounds)
        if len(sample.group_sizes) > 1:
            size += f" {'in' if part else 'of'} {len(sample.group_sizes)} corpora"
            notes.append(ACROSS_CORPORA)
        if optimistic:
            notes.append(OPTIMISTIC)
    if lower_is_better:
        notes.append("A lower score is better.")
    if sample.shares_speakers:
        notes.append(SHARED_SPEAKERS_NOTE)
    for name in dict.fromkeys(side.name for side in (a, b) if TWO_RUNS in side.run_marks):
        notes.append(f"{name} has two runs, which estimate their spread poorly. Three or more are safer.")
    difference = 0.0 if abs(scores[0] - scores[1]) <= ROUNDING else scores[0] - scores[1]
    p = None if test is None else float(test.p()[0])
    a_leads = difference < 0 if lower_is_better else difference > 0
    gap = f"{a.name if a_leads else b.name} is ahead by {_gap(abs(difference))}{where}"
    if not difference:
        verdict = f"{a.name} and {b.name} score the same."
    elif p is None:
        few = (
            "a task with fewer than three speakers gives"
            if len(metrics) > 1
            else "fewer than three speakers give"
        )
        verdict = f"{gap}, but {few} no verdict."
    elif p >= LEVEL:
        verdict = f"{gap}, but {size} cannot tell that from chance."
    elif optimistic:
        verdict = f"{gap}, but too many clips have no speaker id to tell that from chance."
    else:
        verdict = f"{gap}, and {size} show that this is more than chance."
    if len(single) == 1:
        verdict += f" {single[0]} is one run, so this is about that trained model, not its method."
    elif single:
        verdict += " Each is one run, so this is about these two trained models, not their methods."
    return Comparison(
        task=task,
        split=split,
        metric=metric,
        a=a.name,
        b=b.name,
        score_a=scores[0],
        score_b=scores[1],
        difference=difference,
        interval=None if test is None else tuple(test.interval()[0].tolist()),
        p=p,
        significant=p is not None and p < LEVEL and not optimistic,
        method=method,
        verdict=verdict,
        notes=tuple(notes),
        optimistic=optimistic,
        synthetic=sample.synthetic,
        signature=signature,
        lower_is_better=lower_is_better,
        shares_speakers=sample.shares_speakers,
        mean_of=tuple(dict.fromkeys(metrics)) if metric == "mean" else (),
    )


def _matching_seeds(a: Side, b: Side) -> list[int]:
    seeds = sorted(a.seeds.keys() & b.seeds.keys())
    if len(seeds) < 2:
        raise Refused(
            f'the seeds method needs two or more matching seeds, and "{a.name}" and "{b.name}" share {len(seeds)}'
        )
    return seeds


def _sample_size(speakers: int, other_clips: int) -> str:
    """
    >>> _sample_size(10, 0), _sample_size(0, 50), _sample_size(10, 2)
    ('10 speakers', '50 clips', '10 speakers and 2 other clips')
    """
    if not speakers:
        return count(other_clips, "clip")
    if not other_clips:
        return count(speakers, "speaker")
    return f"{count(speakers, 'speaker')} and {count(other_clips, 'other clip')}"


def _gap(size: float) -> str:
    if size < 0.0001:
        return "less than 0.0001"
    return f"{size:.4f}" if size < 0.01 else f"{size:.3f}"

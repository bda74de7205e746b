"""One planned comparison of two entries, in figures and in a sentence."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from affectbench.condition_keys import CLEAN
from affectbench.errors import Refused, count, unknown
from affectbench.scoring.reference import Reference
from affectbench.scoring.significance import (
    LEVEL,
    ROUNDING,
    Estimates,
    Evidence,
    estimate,
    mean_score,
    paired_seeds,
)

DEFAULT_METHOD = "speakers-and-seeds"
METHODS = {
    DEFAULT_METHOD: "A t-test on a leave-one-speaker-out jackknife plus seed variance. "
    "It asks whether A would beat B on new speakers after training again.",
    "seeds": "A paired t-test over matching seeds, as in the A-VB paper. "
    "It asks only whether A beats B on these very clips, and says nothing of other speakers.",
}
OPTIMISTIC = (
    "Optimistic: the corpus has no speaker ids, so each clip counts as a speaker, and chance gaps pass as "
    "real far more often than 5% of the time. Add the ids with --speakers."
)


@dataclass(frozen=True, eq=False)
class Side:
    """One of the two entries."""

    name: str
    evidence: Evidence
    seeds: Mapping[int, float]
    """Each seed's score."""


@dataclass(frozen=True)
class Comparison:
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
    method: str
    verdict: str
    notes: tuple[str, ...]
    optimistic: bool
    synthetic: bool
    signature: str
    condition: str = CLEAN

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


def judge(
    task: str, metric: str, signature: str, reference: Reference, a: Side, b: Side, method: str
) -> Comparison:
    if method not in METHODS:
        raise unknown("method", method, METHODS)
    scores, sizes = [mean_score(side.evidence) for side in (a, b)], np.bincount(reference.groups)
    optimistic = method == DEFAULT_METHOD and not reference.known_speakers
    notes = [METHODS[method], *[OPTIMISTIC] * optimistic]
    test: Estimates | None
    if method == "seeds":
        seeds = _matching_seeds(a, b)
        runs = [np.array([side.seeds[seed] for seed in seeds]) for side in (a, b)]
        scores, test = [float(values.mean()) for values in runs], paired_seeds(*runs)
        jury, where = count(len(seeds), "seed"), " on these very clips"
        notes += [f"Only the {jury} that both have were used."] * (
            len(seeds) < max(len(a.seeds), len(b.seeds))
        )
    else:
        test = estimate([a.evidence, b.evidence], sizes)[1] if len(sizes) > 1 else None
        jury, where = _jury(reference.known_speakers, len(sizes)), ""
    difference = 0.0 if abs(scores[0] - scores[1]) <= ROUNDING else scores[0] - scores[1]
    p = None if test is None else float(test.p()[0])
    significant = p is not None and p < LEVEL
    gap = f"{a.name if difference > 0 else b.name} is ahead by {_gap(abs(difference))}{where}"
    if not difference:
        verdict = f"{a.name} and {b.name} score the same."
    elif test is None:
        verdict = f"{gap}, but one speaker gives no verdict."
    elif significant:
        verdict = f"{gap}, and {jury} show that this is more than chance."
    else:
        verdict = f"{gap}, but {jury} cannot tell that from chance."
    if single := [side.name for side in (a, b) if any(len(task.runs) == 1 for task in side.evidence)]:
        verdict += (
            f" {single[0]} is one run, so this is about that trained model, not its method."
            if len(single) == 1
            else " Each is one run, so this is about these two trained models, not their methods."
        )
    return Comparison(
        task=task,
        split=reference.split,
        metric=metric,
        a=a.name,
        b=b.name,
        score_a=scores[0],
        score_b=scores[1],
        difference=difference,
        interval=None if test is None else tuple(test.interval()[0].tolist()),
        p=p,
        significant=significant,
        method=method,
        verdict=verdict,
        notes=tuple(notes),
        optimistic=optimistic,
        synthetic=reference.synthetic,
        signature=signature,
    )


def _matching_seeds(a: Side, b: Side) -> list[int]:
    seeds = sorted(a.seeds.keys() & b.seeds.keys())
    if len(seeds) < 2:
        raise Refused(
            f'the seeds method needs two or more matching seeds, and "{a.name}" and "{b.name}" share {len(seeds)}'
        )
    return seeds


def _jury(speakers: int, groups: int) -> str:
    """
    >>> _jury(10, 10), _jury(0, 50), _jury(10, 12)
    ('10 speakers', '50 clips', '10 speakers and 2 other clips')
    """
    if not speakers:
        return count(groups, "clip")
    return count(speakers, "speaker") + f" and {count(groups - speakers, 'other clip')}" * (groups > speakers)


def _gap(size: float) -> str:
    return f"{size:.3f}" if size >= 0.01 else f"{size:.4f}" if size >= 0.0001 else "less than 0.0001"

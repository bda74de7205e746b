"""Which seed each run is, and how many of the runs count."""

import hashlib
import re
from collections.abc import Mapping, Sequence

import numpy as np

from affectbench.base.errors import Refused
from affectbench.scoring.predictions import Run

MAX_SEEDS = 1000


def require_few_enough(runs: int) -> None:
    if runs > MAX_SEEDS:
        raise Refused(f"{runs:,} files are more than the {MAX_SEEDS:,} seeds that an entry may have")


def named_seed(path: str) -> int | None:
    """The seed that a file's name gives, or else the nearest of its folders that gives one.

    >>> named_seed("seed7/fold3-seed1.csv"), named_seed("seed_2/fold3.csv"), named_seed("fold3.csv")
    (1, 2, None)
    """
    numbers = re.findall(r"seed[-_ =]?(\d{1,9})(?!\d)", path.lower())
    return int(numbers[-1]) if numbers else None


def by_seed(runs: Sequence[Run]) -> dict[int, Run]:
    """The runs under the seeds that names such as `seed-3.csv` give, or else under 0, 1, 2, ..."""
    named = {seed: run for run in runs if (seed := named_seed(run.source)) is not None}
    return named if len(named) == len(runs) else dict(enumerate(runs))


def counted_runs(runs: Mapping[int, Run]) -> dict[int, Run]:
    """The runs that a score is the mean of: every one, unless all are identical and so are a single run."""
    require_few_enough(len(runs))
    seed = min(runs)
    if all(_identical(run, runs[seed]) for run in runs.values() if run is not runs[seed]):
        return {seed: runs[seed]}
    return dict(runs)


def _identical(run: Run, other: Run) -> bool:
    if run.probabilities is None or other.probabilities is None:
        same_probabilities = run.probabilities is other.probabilities
    else:
        same_probabilities = np.array_equal(run.probabilities, other.probabilities)
    return same_probabilities and np.array_equal(run.values, other.values)


def repeat_warnings(runs: Sequence[Run], counted: int) -> list[str]:
    """Warnings of runs that repeat another, since a file may have been copied by mistake."""
    if len(runs) == 1:
        return []
    if counted == 1:
        return [f"all {len(runs)} files hold the same predictions, so they are one run"]
    seen: dict[bytes, Run] = {}
    repeats = []
    for run in runs:
        outputs = run.values if run.probabilities is None else run.probabilities
        first = seen.setdefault(hashlib.sha256(np.ascontiguousarray(outputs.T).data).digest(), run)
        if first is not run:
            repeats.append(
                f"{run.source} holds the same predictions as {first.source}. Each counts as a run."
            )
    return repeats

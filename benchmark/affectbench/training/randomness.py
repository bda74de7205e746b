"""Finding out by trial whether a head's seed changes its model.

An estimator's parameters do not tell: `SVC` has a `random_state` that it seldom uses, and a user's own class
may draw random numbers without having one.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from affectbench.features.streams import InMemory, Stream
from affectbench.parallel.workers import Workers
from affectbench.training.scheduling import run_units
from affectbench.training.units import Unit

_MADE_UP_CLIPS = 256
_KEY = "made-up"


@dataclass(frozen=True)
class Trial:
    deterministic: bool
    seconds: float | None
    """What one model took, unless an earlier run had made them."""


def trial(pair: Sequence[Unit], workers: Workers) -> Trial:
    """Fit two units that differ in their seed alone. The run finds their models saved."""
    made_up = tuple(map(_shuffled, pair[0].train.streams))
    first, second = (replace(unit, scored={**unit.scored, _KEY: made_up}) for unit in pair)
    waiting, start = [unit for unit in (first, second) if unit.missing()], time.perf_counter()
    if waiting:
        list(run_units(waiting, len(waiting), workers))
    seconds = (time.perf_counter() - start) / 2 if len(waiting) == 2 else None
    outputs = ((first.predictions(key), second.predictions(key)) for key in first.scored)
    return Trial(all(a.shape == b.shape and np.allclose(a, b, 1e-9, 1e-9) for a, b in outputs), seconds)


def _shuffled(stream: Stream) -> Stream:
    """Clips whose every feature is from another training clip. Different models disagree on such clips."""
    random = np.random.default_rng(0)
    matrix = stream.take(random.integers(len(stream), size=_MADE_UP_CLIPS)).matrix()
    return replace(stream, source=InMemory(random.permuted(matrix, axis=0)), rows=np.arange(_MADE_UP_CLIPS))

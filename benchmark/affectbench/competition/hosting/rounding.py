"""Figures that come from hidden labels, as they are shown."""

from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Any

import numpy as np

from affectbench.scoring.scores import Score

PLACES = 4
"""More digits would let a team work single labels out of its scores."""


@dataclass(frozen=True)
class RoundedScore(Score):
    """A score on hidden labels."""

    @property
    def sd(self) -> float | None:
        exact = super().sd
        return exact and round(exact, PLACES)


def rounded(value: Any) -> Any:
    """Adding 0.0 turns -0.0 into 0.0, whose sign would tell of the digits that are gone."""
    if isinstance(value, float):
        return round(value, PLACES) + 0.0
    if isinstance(value, np.ndarray) and value.dtype.kind == "f":
        return value.round(PLACES) + 0.0
    if isinstance(value, list | tuple):
        return type(value)(map(rounded, value))
    if isinstance(value, dict):
        return {key: rounded(item) for key, item in value.items()}
    if is_dataclass(value) and not isinstance(value, type):
        return replace(value, **{f.name: rounded(getattr(value, f.name)) for f in fields(value)})
    return value

"""Figures that come from hidden labels, as they are shown."""

from dataclasses import is_dataclass
from typing import Any

import numpy as np

PLACES = 4
"""More digits would let a team work single labels out of its scores."""


def rounded(value: Any) -> Any:
    """Adding 0.0 turns -0.0 into 0.0, whose sign would tell of the digits that are gone."""
    if isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return round(value, PLACES) + 0.0
    if isinstance(value, np.ndarray) and value.dtype.kind == "f":
        return value.round(PLACES) + 0.0
    if isinstance(value, list | tuple):
        return type(value)(map(rounded, value))
    if isinstance(value, dict):
        return {key: rounded(item) for key, item in value.items()}
    if is_dataclass(value) and not isinstance(value, type):
        return type(value)(**rounded(vars(value)))
    return value

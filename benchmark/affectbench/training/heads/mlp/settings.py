"""The `mlp` head's settings, which default to those of the A-VB paper."""

from dataclasses import dataclass
from typing import Literal

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt


@dataclass(frozen=True)
class MlpSettings:
    units: tuple[PositiveInt, ...] = (128, 64, 32)
    slope: NonNegativeFloat = 0.01
    """LeakyReLU's, below zero."""
    standardise: bool = True
    batch: PositiveInt = 8
    lr: PositiveFloat = 5e-4
    weight_decay: NonNegativeFloat = 0.01
    epochs: PositiveInt = 100
    stopping: Literal["classes", "always", "never"] = "classes"
    """The tasks on which training stops early."""
    patience: PositiveInt = 10
    delta: NonNegativeFloat = 0.01
    """How far the validation loss must fall below its best to count as better."""
    dtype: Literal["float32", "float64"] = "float32"
    """In float64, a seed gives the same model alone or among others. In float32, rounding makes long runs drift."""

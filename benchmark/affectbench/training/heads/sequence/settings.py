"""The settings of the heads on frames."""

from dataclasses import dataclass

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt


@dataclass(frozen=True)
class SequenceSettings:
    units: PositiveInt = 128
    kernel: PositiveInt = 3
    layers: PositiveInt = 2
    embedding: PositiveInt = 128
    batch: PositiveInt = 32
    lr: PositiveFloat = 5e-4
    epochs: PositiveInt = 30
    patience: PositiveInt | None = 8
    label_weight: NonNegativeFloat = 0.001
    """κ. Like λ, it counts only with a teacher."""
    teacher_weight: NonNegativeFloat = 1.0
    """λ."""

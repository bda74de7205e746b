"""Standardising features by the training clips' statistics."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from affectbench.arrays import Array, Floats

_ROWS_AT_ONCE = 1024


@dataclass(frozen=True, eq=False)
class Scaler:
    mean: Floats
    scale: Floats

    @classmethod
    def of(cls, matrix: Array) -> Self:
        """Each column's mean and standard deviation. A constant column is only centred."""
        mean = matrix.mean(axis=0, dtype=np.float64)
        blocks = (matrix[start : start + _ROWS_AT_ONCE] for start in range(0, len(matrix), _ROWS_AT_ONCE))
        squares = np.sum([np.square(block - mean).sum(axis=0) for block in blocks], axis=0)
        deviation = np.sqrt(squares / len(matrix))
        return cls(mean, np.where(deviation > 1e-10 * np.abs(mean), deviation, 1.0))

    def apply(self, matrix: Array, dtype: str = "float64") -> Array:
        scaled: Array = np.subtract(matrix, self.mean, out=np.empty(matrix.shape, dtype))
        scaled /= self.scale
        return scaled

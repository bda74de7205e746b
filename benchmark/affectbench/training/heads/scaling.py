"""Standardising features by the training clips' statistics."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from affectbench.base.arrays import Array, Floats

_NUMBERS_AT_ONCE = 1 << 16
"""Few enough to stay in the processor's cache."""


@dataclass(frozen=True, eq=False)
class Scaler:
    mean: Floats
    scale: Floats

    @classmethod
    def of(cls, matrices: Iterable[Array]) -> Self:
        """Each column's mean and standard deviation over all the rows, in one pass.

        A column that varies by no more than float32's rounding is only centred.
        """
        count = 0
        for matrix in matrices:
            if not count:
                # Sums are taken about one row, so that a large mean does not swamp a small variance.
                origin = matrix[0].astype(np.float64)
                total, squares = np.zeros((2, len(origin)))
            for rows in _blocks(matrix):
                offsets = matrix[rows] - origin
                total += offsets.sum(axis=0)
                squares += np.einsum("ij,ij->j", offsets, offsets)
            count += len(matrix)
        mean = origin + total / count
        deviation = np.sqrt(np.maximum(squares / count - (total / count) ** 2, 0))
        return cls(mean, np.where(deviation > np.spacing(np.abs(mean).astype(np.float32)), deviation, 1.0))

    def apply(self, matrix: Array, dtype: str = "float64") -> Array:
        scaled = np.empty(matrix.shape, dtype)
        for rows in _blocks(matrix):
            np.subtract(matrix[rows], self.mean, out=scaled[rows])
            scaled[rows] /= self.scale
        return scaled


def _blocks(matrix: Array) -> list[slice]:
    step = _NUMBERS_AT_ONCE // matrix.shape[1] + 1
    return [slice(start, start + step) for start in range(0, len(matrix), step)]

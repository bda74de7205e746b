"""Weighted ridge regression with a free intercept, in closed form, from clips that arrive block by block.

Both forms minimise Σ w (y − x·β − b)² + α |β|², and give the same β and b. Memory and time grow with the
square of the number of features in the primal form, and of the number of clips in the dual form.
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import blas, cho_factor, cho_solve

from affectbench.base.arrays import Array, Floats

Solution = tuple[Floats, Floats]
"""β as `(features, outputs)`, and b."""
_PENALTY_THAT_HIDES_ROUNDING = 1e-3
"""For each feature. From here on, float32 is enough for the dual form, and takes half the time and memory."""


class Primal:
    """It keeps sums over the clips, and none of the clips themselves."""

    dtype = "float64"

    def __init__(self, features: int, outputs: int) -> None:
        self.weight = 0.0
        self.x, self.y = np.zeros(features), np.zeros(outputs)
        self.xx = np.zeros((features, features), order="F")  # Only its upper triangle is filled in.
        self.xy = np.zeros((features, outputs))

    def add(self, features: Array, targets: Floats, weights: Floats) -> None:
        self.weight += weights.sum()
        self.x += weights @ features
        self.y += weights @ targets
        self.xy += features.T @ (weights[:, None] * targets)
        scaled = features * np.sqrt(weights)[:, None]
        self.xx = blas.dsyrk(1.0, scaled.T, beta=1.0, c=self.xx, overwrite_c=True)

    def solve(self, penalties: Sequence[float]) -> list[Solution]:
        mean_x, mean_y = self.x / self.weight, self.y / self.weight
        covariance = self.xy - np.outer(self.x, mean_y)
        solutions = []
        for penalty in penalties:
            centred = blas.dsyr(-self.weight, mean_x, a=self.xx)
            slopes = _solved(centred, penalty, covariance)
            del centred  # It can take a gigabyte, and the next one is made before this name is used again.
            solutions.append((slopes, mean_y - mean_x @ slopes))
        return solutions


class Dual:
    """It keeps the clips, and the product of each with every other. `clips` is how many will be added."""

    def __init__(self, clips: int, features: int, outputs: int, dtype: str) -> None:
        self.dtype = dtype
        self.features, self.products = np.empty((clips, features), dtype), np.zeros((clips, clips), dtype)
        self.targets, self.weights = np.empty((clips, outputs)), np.empty(clips)
        self.added = 0

    def add(self, features: Array, targets: Floats, weights: Floats) -> None:
        old, new = slice(self.added), slice(self.added, self.added + len(features))
        self.features[new], self.targets[new], self.weights[new] = features, targets, weights
        self.products[new, old] = features @ self.features[old].T  # The upper triangle is never read.
        self.products[new, new] = features @ features.T
        self.added = new.stop

    def solve(self, penalties: Sequence[float]) -> list[Solution]:
        """β is a weighted sum of the clips. The intercept is the one at which those weights add up to 0."""
        added = slice(self.added)
        right = np.column_stack([self.targets[added], np.ones(self.added)]).astype(self.dtype)
        matrix = np.empty((self.added, self.added), self.dtype)
        coefficients, biases = [], []
        for penalty in penalties:
            matrix[:] = self.products[added, added]
            solved = _solved(matrix.T, penalty / self.weights[added], right)
            for_targets, for_ones = solved[:, :-1], solved[:, -1:]
            biases.append(for_targets.sum(axis=0) / for_ones.sum())
            coefficients.append(for_targets - for_ones * biases[-1])
        every_slope = (np.hstack(coefficients).T.astype(self.dtype) @ self.features[added]).T
        return list(zip(np.hsplit(every_slope.astype(np.float64), len(penalties)), biases, strict=True))


def _solved(matrix: Array, diagonal: Floats | float, right: Array) -> Floats:
    """x in (matrix + diagonal) x = right. It reads the matrix's upper triangle, and overwrites it."""
    matrix[np.diag_indices_from(matrix)] += diagonal
    factor = cho_factor(matrix, overwrite_a=True, check_finite=False)
    return np.asarray(cho_solve(factor, right, check_finite=False), np.float64)


def cheaper_form(weights: Floats, features: int, outputs: int, least_penalty: float) -> Primal | Dual:
    """The form for standardised clips with these weights."""
    if len(weights) >= features:
        return Primal(features, outputs)
    single_is_enough = least_penalty / weights.max() >= _PENALTY_THAT_HIDES_ROUNDING * features
    return Dual(len(weights), features, outputs, "float32" if single_is_enough else "float64")

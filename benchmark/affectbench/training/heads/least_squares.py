"""Weighted ridge regression with a free intercept, in closed form, from clips that arrive block by block.

Both forms minimise Σ w (y − x·β − b)² + α |β|², and give the same β and b. Memory and time grow with the
square of the number of features in the primal form, and of the number of clips in the dual form.
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import blas, cho_factor, cho_solve

from affectbench.base.arrays import Floats

Solution = tuple[Floats, Floats]
"""β as `(features, outputs)`, and b."""


class Primal:
    """It keeps sums over the clips, and none of the clips themselves."""

    def __init__(self, features: int, outputs: int) -> None:
        self.weight = 0.0
        self.x, self.y = np.zeros(features), np.zeros(outputs)
        self.xx = np.zeros((features, features), order="F")  # Only its upper triangle is filled in.
        self.xy = np.zeros((features, outputs))

    def add(self, features: Floats, targets: Floats, weights: Floats) -> None:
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
    """It keeps the clips, and the product of each with every other."""

    def __init__(self, features: int, outputs: int) -> None:
        self.features, self.targets = np.empty((0, features)), np.empty((0, outputs))
        self.weights, self.products = np.empty(0), np.empty((0, 0))

    def add(self, features: Floats, targets: Floats, weights: Floats) -> None:
        across = self.features @ features.T
        self.products = np.block([[self.products, across], [across.T, features @ features.T]])
        self.features = np.concatenate([self.features, features])
        self.targets = np.concatenate([self.targets, targets])
        self.weights = np.concatenate([self.weights, weights])

    def solve(self, penalties: Sequence[float]) -> list[Solution]:
        shares = self.weights / self.weights.sum()
        mean_x, mean_y = shares @ self.features, shares @ self.targets
        with_mean = self.products @ shares
        centred = self.products - with_mean - with_mean[:, None] + shares @ with_mean
        coefficients = [
            _solved(centred.copy(order="F"), penalty / self.weights, self.targets - mean_y)
            for penalty in penalties
        ]
        # Each output's coefficients add up to 0, so the features need no centring here.
        every_slope = (np.hstack(coefficients).T @ self.features).T
        return [(slopes, mean_y - mean_x @ slopes) for slopes in np.hsplit(every_slope, len(penalties))]


def _solved(matrix: Floats, diagonal: Floats | float, right: Floats) -> Floats:
    """x in (matrix + diagonal) x = right. It reads the matrix's upper triangle, and overwrites it."""
    matrix[np.diag_indices_from(matrix)] += diagonal
    factor = cho_factor(matrix, overwrite_a=True, check_finite=False)
    return np.asarray(cho_solve(factor, right, check_finite=False), np.float64)


def cheaper_form(clips: int, features: int, outputs: int) -> Primal | Dual:
    return Dual(features, outputs) if clips < features else Primal(features, outputs)

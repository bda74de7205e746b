"""Ridge and logistic regression, which give what scikit-learn's give by default.

Importing scikit-learn takes longer than all the rest of a run on a small corpus.
"""

import numpy as np

from affectbench.arrays import Array, Floats, Ints
from affectbench.progress import log

_NUMBERS_AT_ONCE = 1 << 18
"""A block of clips that is still in the processor's cache when the gradient needs it again."""
_STOPPING = {"gtol": 1e-4, "ftol": 64 * np.finfo(float).eps, "maxiter": 5000, "maxls": 50}


def ridge(features: Floats, targets: Floats, penalty: float) -> tuple[Floats, Floats]:
    """The `(targets, dim)` weights and the biases that minimise Σ error² + penalty Σ weight², for centred features.

    >>> ridge(np.array([[-1.0], [1.0]]), np.array([[1.0], [5.0]]), penalty=2)
    (array([[1.]]), array([3.]))
    """
    bias, wide = targets.mean(axis=0), features.shape[1] > len(features)
    gram = features @ features.T if wide else features.T @ features
    gram.flat[:: len(gram) + 1] += penalty
    if wide:
        return np.linalg.solve(gram, targets - bias).T @ features, bias
    return np.asarray(np.linalg.solve(gram, ((targets - bias).T @ features).T).T, np.float64), bias


def logistic(features: Floats, classes: Ints, penalty: float) -> tuple[Floats, Floats]:
    """The `(classes, dim)` weights and the biases that minimise Σ cross-entropy + penalty Σ weight² / 2.

    Classes are numbered from 0, and each must occur. Of two, only the second has weights.
    """
    from scipy.optimize import minimize

    (clips, dim), number = features.shape, classes.max() + 1
    wanted, step = classes == np.arange(number)[:, None], _NUMBERS_AT_ONCE // dim + 1
    free = slice(int(number == 2), None)
    parameters = np.zeros((number, dim + 1))

    def loss_and_slope(flat: Array) -> tuple[float, Array]:
        parameters[free] = flat.reshape(-1, dim + 1)
        weights, bias = parameters[:, :-1], parameters[:, -1:]
        loss, for_weights, for_bias = penalty * np.square(weights).sum() / 2, penalty * weights, 0.0
        for start in range(0, clips, step):
            block, truth = features[start : start + step], wanted[:, start : start + step]
            logits = weights @ block.T + bias
            logits -= logits.max(axis=0)
            odds = np.exp(logits)
            totals = odds.sum(axis=0)
            loss += np.log(totals).sum() - (logits * truth).sum()
            errors = odds / totals - truth
            for_weights += errors @ block
            for_bias += errors.sum(axis=1)
        return loss / clips, np.column_stack((for_weights, for_bias))[free].ravel() / clips

    found = minimize(
        loss_and_slope, parameters[free].flatten(), method="L-BFGS-B", jac=True, options=_STOPPING
    )
    if found.nit >= _STOPPING["maxiter"]:
        log.warning("The linear head had not converged after %d steps. Try a lower C.", found.nit)
    parameters[free] = found.x.reshape(-1, dim + 1)
    return parameters[:, :-1], parameters[:, -1]

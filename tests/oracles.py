"""The metrics and the test worked out the slow way, by other people's code and by deleting rows."""

import warnings

import audmetric
import numpy as np
from scipy import stats
from sklearn.metrics import accuracy_score, balanced_accuracy_score


def slow_score(metric, clips, table):
    targets = list(table.columns[1:])
    aligned = table.set_index(table.columns[0]).loc[clips.iloc[:, 0]]
    if metric == "ccc":
        return np.mean(
            [audmetric.concordance_cc(clips[t].to_numpy(), aligned[t].to_numpy()) for t in targets]
        )
    with warnings.catch_warnings(action="ignore"):
        oracle = {"uar": balanced_accuracy_score, "wa": accuracy_score}[metric]
        return oracle(clips[targets[0]].tolist(), aligned[targets[0]].tolist())


def slow_test(clips, *tasks):
    """The difference, p and interval. Each task is (metric, A's tables, B's tables); B may be empty."""
    groups = clips["speaker"].fillna(clips["id"])

    def difference(rows):
        sides = [(sign, metric, runs) for metric, a, b in tasks for sign, runs in ((1, a), (-1, b)) if runs]
        return sum(sign * np.mean([slow_score(m, rows, t) for t in runs]) for sign, m, runs in sides) / len(
            tasks
        )

    left_out = np.array([difference(clips[groups != group]) for group in groups.unique()])
    sizes = groups.value_counts().to_numpy()
    terms = [((len(sizes) - 1) * left_out.var(), max(1, sizes.sum() ** 2 / (sizes**2).sum() - 1))]
    for metric, *sides in tasks:
        for runs in (runs for runs in sides if len(runs) > 1):
            variance = np.var([slow_score(metric, clips, table) for table in runs], ddof=1)
            terms.append((variance / len(runs) / len(tasks) ** 2, len(runs) - 1))
    variance, delta = sum(v for v, _ in terms), difference(clips)
    freedom = variance**2 / sum(v**2 / f for v, f in terms)
    p = 2 * stats.t.sf(abs(delta) / np.sqrt(variance), freedom)
    return delta, p, stats.t.interval(0.95, freedom, delta, np.sqrt(variance))

"""The metrics and the test worked out the slow way, by other people's code and by deleting rows."""

import warnings

import audmetric
import numpy as np
from scipy import optimize, stats
from sklearn.metrics import accuracy_score, f1_score, mean_absolute_error, recall_score


def _or_zero(correlation):
    """SciPy has no correlation for a constant."""
    return lambda x, y: correlation(x, y).statistic if np.ptp(x) and np.ptp(y) else 0.0


CLASS_ORACLES = {
    "uar": lambda x, y: recall_score(x, y, labels=np.unique(x), average="macro"),
    "wa": accuracy_score,
    "macro-f1": lambda x, y: f1_score(x, y, labels=np.unique(x), average="macro"),
    "weighted-f1": lambda x, y: f1_score(x, y, labels=np.unique(x), average="weighted"),
}
VALUE_ORACLES = {
    "ccc": lambda x, y: audmetric.concordance_cc(x, y) if np.ptp(x) and np.ptp(y) else 0.0,
    "pearson": _or_zero(stats.pearsonr),
    "spearman": _or_zero(stats.spearmanr),
    "mae": mean_absolute_error,
}
BOUNDS = dict.fromkeys(CLASS_ORACLES, (0, 1)) | dict.fromkeys(VALUE_ORACLES, (-1, 1)) | {"mae": (0, 1e6)}


def array_score(metric, truth, guess, kept=slice(None)):
    """The score of the `kept` clips. Spearman's ranks are taken before the others are deleted."""
    if metric in CLASS_ORACLES:
        with warnings.catch_warnings(action="ignore"):
            return CLASS_ORACLES[metric](truth[kept], guess[kept])
    if metric == "spearman" and not isinstance(kept, slice):
        return array_score("pearson", stats.rankdata(truth, axis=0), stats.rankdata(guess, axis=0), kept)
    return np.mean([VALUE_ORACLES[metric](x, y) for x, y in zip(truth[kept].T, guess[kept].T, strict=True)])


def slow_score(metric, clips, table, kept=slice(None)):
    aligned = table.set_index(table.columns[0]).loc[clips.iloc[:, 0]]
    if metric in CLASS_ORACLES:
        target = table.columns[1]
        return array_score(metric, np.array(clips[target].tolist()), np.array(aligned[target].tolist()), kept)
    return array_score(metric, clips[aligned.columns].to_numpy(), aligned.to_numpy(), kept)


def slow_test(clips, *tasks):
    """The difference, p and interval. Each task is (metric, A's tables, B's tables); B may be empty.

    A table's position is its seed. The interval is found by search, as the true differences with p ≥ 0.05.
    """
    groups = clips["speaker"].fillna(clips["id"])
    metrics, a, b = zip(*tasks, strict=True)
    sides = [a, b] if b[0] else [a]

    def scores(side, kept=slice(None)):
        return [
            [slow_score(m, clips, table, kept) for table in tables]
            for m, tables in zip(metrics, side, strict=True)
        ]

    def difference(kept=slice(None)):
        means = [np.mean([np.mean(runs) for runs in scores(side, kept)]) for side in sides]
        return means[0] - sum(means[1:])

    left_out = np.array([difference((groups != group).to_numpy()) for group in groups.unique()])
    sizes = groups.value_counts().to_numpy()
    speakers, f = (len(sizes) - 1) * left_out.var(), max(1, sizes.sum() ** 2 / (sizes**2).sum() - 1)
    terms, whole_runs = [(speakers, f)], []
    for side in sides:
        by_task = scores(side)
        if len({len(runs) for runs in by_task} - {1}) <= 1:
            whole_runs.append(np.mean(np.broadcast_arrays(*by_task), axis=0))
            by_task = whole_runs[-1:]
        for runs in by_task:
            if len(runs) > 1:
                terms.append((np.var(runs, ddof=1) / len(runs) / len(by_task) ** 2, len(runs) - 1))
    variance, delta = sum(v for v, _ in terms), difference()
    freedom = variance**2 / sum(v**2 / f for v, f in terms)

    def p_against(truth):
        p = 2 * stats.t.sf(abs(delta - truth) / np.sqrt(variance), freedom)
        if len(whole_runs) == 2:
            worse, better = sorted([whole_runs[0] - truth, whole_runs[1]], key=np.mean)
            margin = min(better) - max(worse) - max(np.ptp(better), np.ptp(worse))
            if margin > 0:
                p = min(p, 2 * stats.t.sf(margin / np.sqrt(speakers), f))
        return p

    lowest, highest = np.mean([BOUNDS[metric] for metric in metrics], axis=0)
    limits = (lowest, highest) if len(sides) == 1 else (lowest - highest, highest - lowest)
    interval = [
        limit if p_against(limit) >= 0.05 else optimize.brentq(lambda x: p_against(x) - 0.05, delta, limit)
        for limit in limits
    ]
    return delta, p_against(0), tuple(interval)

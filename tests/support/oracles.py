"""The metrics and the test worked out the slow way, by other people's code and by deleting rows."""

import warnings

import audmetric
import numpy as np
from scipy import optimize, stats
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
    """The difference, p and interval. Each task is (metric, A's tables, B's tables); B may be empty.

    A table's position is its seed. The interval is found by search, as the true differences with p ≥ 0.05.
    """
    groups = clips["speaker"].fillna(clips["id"])
    metrics, a, b = zip(*tasks, strict=True)
    sides = [a, b] if b[0] else [a]

    def scores(side, rows):
        return [
            [slow_score(m, rows, table) for table in tables] for m, tables in zip(metrics, side, strict=True)
        ]

    def difference(rows):
        means = [np.mean([np.mean(runs) for runs in scores(side, rows)]) for side in sides]
        return means[0] - sum(means[1:])

    left_out = np.array([difference(clips[groups != group]) for group in groups.unique()])
    sizes = groups.value_counts().to_numpy()
    speakers, f = (len(sizes) - 1) * left_out.var(), max(1, sizes.sum() ** 2 / (sizes**2).sum() - 1)
    terms, whole_runs = [(speakers, f)], []
    for side in sides:
        by_task = scores(side, clips)
        if len({len(runs) for runs in by_task} - {1}) <= 1:
            whole_runs.append(np.mean(np.broadcast_arrays(*by_task), axis=0))
            by_task = whole_runs[-1:]
        for runs in by_task:
            if len(runs) > 1:
                terms.append((np.var(runs, ddof=1) / len(runs) / len(by_task) ** 2, len(runs) - 1))
    variance, delta = sum(v for v, _ in terms), difference(clips)
    freedom = variance**2 / sum(v**2 / f for v, f in terms)

    def p_against(truth):
        p = 2 * stats.t.sf(abs(delta - truth) / np.sqrt(variance), freedom)
        if len(whole_runs) == 2:
            worse, better = sorted([whole_runs[0] - truth, whole_runs[1]], key=np.mean)
            margin = min(better) - max(worse) - max(np.ptp(better), np.ptp(worse))
            if margin > 0:
                p = min(p, 2 * stats.t.sf(margin / np.sqrt(speakers), f))
        return p

    lowest = np.mean([-1 if metric == "ccc" else 0 for metric in metrics])
    limits = (lowest, 1) if len(sides) == 1 else (lowest - 1, 1 - lowest)
    interval = [
        limit if p_against(limit) >= 0.05 else optimize.brentq(lambda x: p_against(x) - 0.05, delta, limit)
        for limit in limits
    ]
    return delta, p_against(0), tuple(interval)

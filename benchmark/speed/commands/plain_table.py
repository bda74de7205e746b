"""The baseline of `table`: the script that a researcher would write, with no checks. It never imports affectbench."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import stdtr


def scores(clips: pd.DataFrame) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """For each metric, every entry's score, and its score without each speaker."""
    right = clips.drop(columns=["label", "speaker"]).eq(clips["label"], axis=0)
    groups = right.groupby([clips["speaker"], clips["label"]])
    hits = (
        groups.sum().unstack(fill_value=0).to_numpy().reshape(clips["speaker"].nunique(), right.shape[1], -1)
    )
    sizes = groups.size().unstack(fill_value=0).to_numpy()[:, None]
    # The first row leaves nobody out.
    hits, sizes = (np.concatenate([x.sum(0)[None], x.sum(0) - x]) for x in (hits, sizes))
    metrics = {"UAR": (hits / sizes).mean(2), "WA": hits.sum(2) / sizes.sum(2)}
    return {metric: (values[0], values[1:]) for metric, values in metrics.items()}


def column(score: np.ndarray, variances: np.ndarray, freedoms: np.ndarray) -> list[str]:
    variance = variances.sum(0)[1:]
    freedom = variance**2 / (variances[:, 1:] ** 2 / freedoms[:, None]).sum(0)
    p = 2 * stdtr(freedom, -np.abs(score[1:] - score[0]) / np.sqrt(variance))
    order = np.argsort(p)
    p[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    texts = [rf"\textbf{{{100 * x:.1f}}}" if x == score.max() else f"{100 * x:.1f}" for x in score]
    return [text + "*" if each < 0.05 else text for text, each in zip(texts, [1, *p], strict=True)]


def latex(folder: Path) -> str:
    columns, terms = {}, {"UAR": [], "WA": []}
    for file in sorted(folder.glob("*.parquet")):
        clips = pd.read_parquet(file)
        sizes = clips["speaker"].value_counts()
        freedom = sizes.sum() ** 2 / (sizes**2).sum() - 1
        for metric, (score, left_out) in scores(clips).items():
            variance = (len(sizes) - 1) * (left_out - left_out[:, :1]).var(0)
            columns[file.stem, metric] = column(score, variance[None], np.array([freedom]))
            terms[metric].append((score, variance, freedom))
    for metric, parts in terms.items():
        score, variances, freedoms = map(np.array, zip(*parts, strict=True))
        columns["mean", metric] = column(score.mean(0), variances / len(parts) ** 2, freedoms)
    return "\n".join(
        " & ".join(row) + r" \\" for row in zip(clips.columns[2:], *columns.values(), strict=True)
    )


if __name__ == "__main__":
    print(latex(Path(sys.argv[1])))

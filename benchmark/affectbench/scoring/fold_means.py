"""Cross-validation scored as the mean of the folds' own scores."""

import numpy as np
import pandas as pd

from affectbench.base.arrays import Floats, Ints
from affectbench.scoring.metrics import Tally
from affectbench.scoring.sums import ratio


class MeanOverFolds:
    """Answers as the `Tally` of all the clips does, whose groups are the speakers."""

    def __init__(self, pooled: Tally, folds: Ints) -> None:
        assert pooled.groups is not None
        self.speaker_count = int(pooled.groups.max()) + 1
        self.folds: list[Tally] = []
        self.speakers: list[Ints] = []
        """For each fold, the speakers that its groups stand for."""
        for rows in np.split(np.argsort(folds, kind="stable"), np.cumsum(np.bincount(folds))[:-1]):
            groups, speakers = pd.factorize(pooled.groups[rows])
            self.folds.append(Tally(pooled.truth[rows], pooled.prediction[rows], groups))
            self.speakers.append(speakers)

    def score(self, metric: str) -> float:
        return float(np.mean([fold.score(metric) for fold in self.folds]))

    def outputs(self, metric: str, count: int) -> Floats:
        """A class's score is the mean over the folds that have the class."""
        scores = np.array([fold.outputs(metric, count) for fold in self.folds])
        return ratio(np.nansum(scores, axis=0), (~np.isnan(scores)).sum(axis=0))

    def left_out(self, metric: str) -> Floats:
        """A speaker leaves all of their folds at once. A fold that has nobody else then leaves the mean."""
        scores = [fold.score(metric) for fold in self.folds]
        totals = np.full(self.speaker_count, sum(scores))
        counts = np.full(self.speaker_count, len(scores))
        for fold, speakers, score in zip(self.folds, self.speakers, scores, strict=True):
            if len(speakers) > 1:
                totals[speakers] += fold.left_out(metric) - score
            else:
                totals[speakers] -= score
                counts[speakers] -= 1
        return ratio(totals, counts)

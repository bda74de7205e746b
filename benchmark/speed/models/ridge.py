"""The `ridge` head with each speaker left out, beside scikit-learn's grid search over the same penalties."""

from collections.abc import Callable, Iterator

import numpy as np
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from affectbench.base.arrays import Array
from affectbench.features.streams import InMemory, Stream
from affectbench.parallel.workers import Workers
from affectbench.scoring.task import Task
from affectbench.training.heads.interface import Examples
from affectbench.training.heads.ridge import PENALTIES, Ridge
from benchmark.speed.timing import Ratio, best_of, report

TASK = Task(name="t", corpus="c", targets=("kind",), classes=tuple("abcdefg"), metrics=("uar",))
SPEAKERS = 10


def beside_a_grid_search(
    clips: int, dim: int, folds: int, speakers: int = SPEAKERS, repeats: int = 2
) -> Ratio:
    """Both sides choose on one held-out speaker, and then fit on all the training speakers."""
    rng = np.random.default_rng(0)
    features = rng.standard_normal((clips, dim), dtype=np.float32)
    labels, speaker = rng.integers(7, size=clips), np.arange(clips) % speakers
    everything = Examples(TASK, (Stream("", "pooled", InMemory(features), np.arange(clips)),), labels)
    sides = [(speaker == fold, speaker == (fold + 1) % speakers) for fold in range(folds)]

    def theirs(side: tuple[Array, Array]) -> None:
        scored, held = side
        search = GridSearchCV(
            RidgeClassifier(class_weight="balanced"),
            {"alpha": [factor * dim for factor in PENALTIES]},
            cv=PredefinedSplit(np.where(held[~scored], 0, -1)),
        )
        model = make_pipeline(StandardScaler(), search).fit(features[~scored], labels[~scored])
        model.predict(features[scored])

    def ours(side: tuple[Array, Array]) -> None:
        scored, held = side
        train, validation, test = (
            everything.take(np.flatnonzero(c)) for c in (~scored & ~held, held, scored)
        )
        validation = Examples(TASK, validation.streams, validation.labels, from_training=True)
        Ridge().fit(train, validation, [0]).predict(test.streams)

    def seconds(fit: Callable[[tuple[Array, Array]], None]) -> float:
        """Both sides have a fold on each core, as `run` does."""
        return best_of(repeats, lambda: list(Workers().map(fit, sides, threads=True)))

    what = f"ridge, {clips:,} clips of {dim:,} features"
    return Ratio(what, "RidgeClassifier in a grid search", seconds(theirs), seconds(ours))


def measure() -> Iterator[Ratio]:
    yield beside_a_grid_search(535, 10_000, SPEAKERS)
    yield beside_a_grid_search(2000, 10_000, 2)


if __name__ == "__main__":
    report(measure())

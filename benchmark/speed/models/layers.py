"""Choosing one fold's layer, beside the same ridge probe cross-validated by scikit-learn."""

from collections.abc import Iterator

import numpy as np
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.preprocessing import scale

from affectbench.features.streams import InMemory, Stream
from affectbench.scoring.task import Task
from affectbench.training.layers import Probe, best_layer
from benchmark.speed.timing import Ratio, best_of, report

TASK = Task(name="t", corpus="c", targets=("kind",), classes=tuple("abcdefg"), metrics=("uar",))


def _ratio(clips: int, layers: int, dim: int) -> Ratio:
    rng = np.random.default_rng(0)
    features = rng.standard_normal((clips, layers, dim), dtype=np.float32)
    labels, speakers = rng.integers(7, size=clips), np.arange(clips) % 9
    probe = Probe(TASK, Stream("", "layers", InMemory(features), np.arange(clips)), labels, speakers)

    def sweep() -> None:
        for layer in range(layers):
            ridge, scaled = RidgeClassifier(alpha=dim), scale(features[:, layer].astype(np.float64))
            cross_val_predict(
                ridge, scaled.astype(np.float32), labels, groups=speakers, cv=LeaveOneGroupOut()
            )

    what = f"layer=best, {clips:,} clips, {layers} layers of {dim:,}"
    return Ratio(
        what, "scikit-learn's cross_val_predict", best_of(1, sweep), best_of(2, lambda: best_layer(probe))
    )


def measure() -> Iterator[Ratio]:
    yield _ratio(480, 13, 768)
    yield _ratio(4000, 5, 1024)


if __name__ == "__main__":
    report(measure())

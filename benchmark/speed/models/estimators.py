"""`layers` and scikit-learn heads on EmoDB's cached features, beside scripts that fit the same models on every core."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import affectbench
from affectbench.base.arrays import Array
from benchmark.speed.timing import Ratio, best_of, recordings, report

TASK = "emodb-loso"
LAYERS, WIDTH = 7, 512
ENCODER = f"""
from dataclasses import dataclass
import numpy as np
from affectbench import LayeredExtractor

WEIGHTS = np.random.default_rng(0).normal(0, 0.05, ({LAYERS + 1}, 256, {WIDTH}))

@dataclass
class Encoder(LayeredExtractor):
    layer: int | str | None = None
    thread_safe = True

    def depth(self):
        return {LAYERS}

    def extract(self, waveform):
        return self.pool_layers([waveform])[0][-1 if self.layer is None else int(self.layer)]

    def pool_layers(self, waveforms):
        spectra = (np.abs(np.fft.rfft(w[: len(w) // 510 * 510].reshape(-1, 510))).mean(0) for w in waveforms)
        return [np.tanh(np.log(spectrum + 1e-6) @ WEIGHTS) for spectrum in spectra]
"""
"""It has the shape of Whisper base. Its features are correlated, which decides how many steps a classifier takes."""


def _script(estimator: BaseEstimator, features: Array) -> float:
    clips, model = affectbench.clips(TASK), make_pipeline(StandardScaler(), estimator)
    guesses = cross_val_predict(
        model,
        features.astype(float),
        clips["emotion"],
        groups=clips["speaker"],
        cv=LeaveOneGroupOut(),
        n_jobs=-1,
    )
    return float(balanced_accuracy_score(clips["emotion"], guesses))


def _ratios(what: str, ours: Callable[[], list[float]], theirs: Callable[[], list[float]]) -> Iterator[Ratio]:
    """The workspace is put back as it was, with its features and no model."""
    shutil.copytree("workspace", "untrained")
    found: list[list[float]] = []
    baseline = best_of(2, lambda: found.append(theirs()))
    yield Ratio(what, "cross_val_predict", baseline, best_of(1, lambda: found.append(ours())))
    yield Ratio(f"{what}, again", "the same script", baseline, best_of(1, ours))
    np.testing.assert_allclose(found[-1], found[0], atol=0.02)
    shutil.rmtree("workspace")
    Path("untrained").rename("workspace")


def _head(spec: str, estimator: BaseEstimator) -> Iterator[Ratio]:
    features = affectbench.extract("emodb", "logmel").matrix()

    def ours() -> list[float]:
        affectbench.run(TASK, "logmel", spec, seeds=1, name=spec)
        return [affectbench.entry(TASK, spec).score.score]

    return _ratios(f"run --head {spec}", ours, lambda: [_script(estimator, features)])


def _layers() -> Iterator[Ratio]:
    Path("encoder.py").write_text(ENCODER)
    layers = np.hsplit(affectbench.extract("emodb", "encoder.py:Encoder,layer=all").matrix(), LAYERS)
    return _ratios(
        f"layers, {LAYERS} of {WIDTH} features",
        lambda: affectbench.layers(TASK, "encoder.py:Encoder").table["score"].tolist(),
        lambda: [_script(LogisticRegression(max_iter=5000), layer) for layer in layers],
    )


def measure() -> Iterator[Ratio]:
    emodb = recordings().resolve() / "emodb"
    with TemporaryDirectory() as folder, chdir(folder):
        affectbench.import_corpus("emodb", emodb)
        affectbench.run(TASK, "logmel", "sklearn.svm:SVC")  # Neither side is timed while it imports.
        yield from _head("sklearn.svm:SVC,C=10", SVC(C=10))
        yield from _head("sklearn.ensemble:RandomForestClassifier", RandomForestClassifier(random_state=0))
        yield from _layers()


if __name__ == "__main__":
    report(measure())

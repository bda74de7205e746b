"""The whole `multilingual` suite from cold with Whisper small, beside a padded transformers loop and scikit-learn.

The loop would take hours, so both sides are timed on a sample of the suite's clips and on one fold of each corpus, and
then scaled up. It reads the recordings from the workspace into which `data fetch multilingual` has put them.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import soundfile
import soxr
import transformers

import affectbench
from affectbench.features.registry import load_features
from affectbench.parallel.workers import Workers
from benchmark.speed.models.encoders import RATE, plain_loop
from benchmark.speed.models.ridge import beside_a_grid_search
from benchmark.speed.timing import Ratio, best_of, report

FEATURES, WIDTH = "whisper-small,padding=false,layer=all", 9984
TASKS = ("emodb-loso", "ravdess", "urdu", "ased", "turev", "nemo")
OUR_SAMPLE, THEIR_SAMPLE = 256, 8
"""The padded loop takes the same time for every clip, so a few are enough."""


def _extract(clips: pd.DataFrame) -> None:
    with TemporaryDirectory() as cache:
        load_features(FEATURES)[0].open(clips, "pooled", Path(cache), Workers()).matrix()


def _extraction(clips: pd.DataFrame) -> tuple[float, float]:
    """Their seconds and ours. Starting the workers and loading the model count once."""
    start = best_of(1, lambda: _extract(clips.head(40)))
    ours = best_of(1, lambda: _extract(clips.sample(OUR_SAMPLE, random_state=0)))
    loop = plain_loop("openai/whisper-small")
    files = [soundfile.read(path, dtype="float32", always_2d=True) for path in clips["audio"][:THEIR_SAMPLE]]
    waveforms = [soxr.resample(samples.mean(1), rate, RATE) for samples, rate in files]
    loop(waveforms[:1])
    theirs = best_of(1, lambda: loop(waveforms))
    return theirs * len(clips) / THEIR_SAMPLE, start + ours * len(clips) / OUR_SAMPLE


def measure() -> Iterator[Ratio]:
    transformers.logging.disable_progress_bar()
    try:
        tables = [affectbench.clips(task) for task in TASKS]
    except affectbench.Refused as refusal:
        print(f"This topic is left out, because {refusal.message}", file=sys.stderr)
        return
    theirs, ours = _extraction(pd.concat(tables, ignore_index=True))
    yield Ratio("extracting the suite", "a padded transformers loop", theirs, ours)
    for table in tables:
        folds = table["fold"].nunique()
        one = beside_a_grid_search(len(table), WIDTH, folds=1, speakers=folds, repeats=1)
        theirs, ours = theirs + folds * one.baseline_seconds, ours + folds * one.seconds
    yield Ratio("the whole suite", "that loop with a grid search", theirs, ours)


if __name__ == "__main__":
    report(measure())

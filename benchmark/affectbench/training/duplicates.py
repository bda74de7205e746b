"""Keeping copies of the scored recordings out of training, and out of every choice."""

import hashlib
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from affectbench.base.arrays import Ints
from affectbench.base.errors import Refused
from affectbench.base.progress import log
from affectbench.base.wording import count, some
from affectbench.corpora.spans import WHOLE, times_of
from affectbench.features.cache.sameness import recording_digests
from affectbench.scoring.reference import Reference
from affectbench.training.experiment import Experiment
from affectbench.training.folds import Clips, Fold
from affectbench.training.inputs import Inputs

_FEWEST_FRACTIONS = 3
"""Different recordings often have the same counts or codes, so a vector needs this many other values."""
_MOST_SHARERS = 5
"""A vector that more clips have describes something else than a recording, such as the sentence spoken."""


def without_duplicates(experiment: Experiment, inputs: Inputs) -> Experiment:
    """The experiment itself if no fold draws on a copy of a clip that it scores, or else one that leaves those out."""
    clips = pd.concat(map(inputs.clips, experiment.splits))
    recordings = _recordings(experiment, clips, inputs)
    if len(np.unique(recordings)) == len(recordings):
        return experiment
    times = np.tile(WHOLE, (len(recordings), 1))
    times[clips.index] = times_of(clips)
    folds = tuple(replace(fold, recordings=recordings, times=times) for fold in experiment.folds)
    copied = np.zeros(len(recordings), bool)
    for before, after in zip(experiment.folds, folds, strict=True):
        copied[np.setdiff1d(_rows_seen(before), _rows_seen(after), assume_unique=True)] = True
    if not copied.any():
        return experiment
    task, ids = experiment.task.name, clips["id"][copied[clips.index]].tolist()
    if not all(len(fold.train) for fold in folds):
        raise Refused(
            f"{task} has nothing to learn from: every training clip is a copy of a scored clip. "
            f"Check the recordings or the features of {some(ids)}."
        )
    log.warning(
        "%s: left %s out of training and validation, because the same recording is scored: %s",
        *(task, count(len(ids), "clip"), some(ids)),
    )
    return replace(experiment, folds=folds, left_out=len(ids))


def _rows_seen(fold: Fold) -> Ints:
    return np.concatenate([clips.rows for clips in (fold.train, fold.val) if clips is not None])


def _recordings(experiment: Experiment, clips: pd.DataFrame, inputs: Inputs) -> Ints:
    """For each row, the row of a clip that stands for its recording. `clips` are those read, by their rows.

    Clips are compared by their sound. Without a file to read, they are compared by path and by precomputed features.
    """
    paths, splits = clips["audio"].dropna(), experiment.splits
    sounds = recording_digests(paths.tolist(), inputs.cache)
    uses = Counter(paths.tolist())
    keys: dict[int, bytes | str] = {}
    for row, path in zip(paths.index.tolist(), paths.tolist(), strict=True):
        if path in sounds or uses[path] > 1:
            keys[row] = sounds.get(path, path)
    if len(keys) < sum(map(len, splits)):
        keys = {**_vector_digests(experiment, splits, inputs), **keys}
    recordings, first = experiment.folds[0].recordings.copy(), dict[bytes | str, int]()
    for row, key in keys.items():
        recordings[row] = first.setdefault(key, row)
    return recordings


def _vector_digests(experiment: Experiment, splits: list[Reference], inputs: Inputs) -> dict[int, bytes]:
    """By row of the manifest, a hash of each precomputed vector that can stand for one recording."""
    parts = [part for part in experiment.all_features if not part.from_audio]
    if not parts:
        return {}
    for part in parts:
        inputs.open(part, splits, "pooled")
    digests = {}
    for split in splits:
        clips = Clips(split, np.arange(len(split)))
        matrix = np.hstack([inputs.stream(part, clips, "pooled").matrix() for part in parts])
        for row, vector in zip(split.rows.tolist(), matrix, strict=True):
            if np.count_nonzero(vector != vector.round()) >= _FEWEST_FRACTIONS:
                digests[row] = hashlib.sha256(vector).digest()
    sharers = Counter(digests.values())
    return {row: digest for row, digest in digests.items() if sharers[digest] <= _MOST_SHARERS}

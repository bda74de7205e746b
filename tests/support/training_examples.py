"""Small made-up tasks, corpora and examples, whose labels can be learned from their features."""

import numpy as np
import pandas as pd

from affectbench.corpora.manifest import Manifest
from affectbench.features.streams import InMemory, Stream
from affectbench.scoring.task import Task
from affectbench.training.heads.interface import Examples

CLASSES = Task(name="kinds", corpus="made-up", targets=("kind",), classes=("a", "b", "c"), metrics=("uar",))
LEFT_OUT = CLASSES.model_copy(update={"name": "left-out", "protocol": "leave-one-speaker-out"})
VALUES = Task(name="values", corpus="made-up", targets=("x", "y"), range=(1, 7), metrics=("ccc",))


def stream(arrays, form="pooled"):
    return Stream("made-up", form, InMemory(np.asarray(arrays, np.float32)), np.arange(len(arrays)))


def examples(task, clips=80, dim=6, seed=0, noise=0.3):
    rng = np.random.default_rng(seed)
    hidden = rng.normal(size=(clips, dim))
    signal = hidden[:, : len(task.outputs)] + noise * rng.normal(size=(clips, len(task.outputs)))
    labels = signal.argmax(1) if task.classes else 1 + 6 / (1 + np.exp(-signal))
    return Examples(task, (stream(hidden * np.arange(1, dim + 1) + 10),), labels)


def manifest(speakers=(12,) * 10, splits=("train",) * 6 + ("val",) * 2 + ("test",) * 2, seed=0):
    """One entry of `speakers` (a number of clips) and of `splits` for each speaker."""
    rng, total = np.random.default_rng(seed), sum(speakers)
    columns = {
        "id": [f"clip{n:04}" for n in range(total)],
        "audio": pd.Series([None] * total, dtype="str"),
        "speaker": np.repeat([f"s{n:02}" for n in range(len(speakers))], speakers),
        "split": np.repeat(splits, speakers),
        "kind": np.array(CLASSES.classes)[np.arange(total) % 3],
        "x": rng.uniform(1, 7, total),
        "y": rng.uniform(1, 7, total),
    }
    return Manifest("made-up", pd.DataFrame(columns))

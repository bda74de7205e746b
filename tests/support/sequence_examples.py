"""Small labelled sequences for the heads on frames."""

import numpy as np

from affectbench.features.streams import InMemory, Stream
from affectbench.scoring.task import Task
from affectbench.training.heads.interface import Examples

DIMENSIONS = Task(
    name="dimensions", corpus="made", targets=("arousal", "valence"), range=(1, 7), metrics=("ccc",)
)
CLASSES = Task(name="classes", corpus="made", targets=("kind",), classes=("rise", "fall"), metrics=("uar",))
SMALL = {"units": 12, "embedding": 8, "lr": 0.01, "batch": 16}


def stream_of(source):
    source = (
        InMemory([np.asarray(clip, np.float32) for clip in source]) if isinstance(source, list) else source
    )
    return Stream("made", "frames", source, np.arange(len(source)))


def noise(clips, width, seed=0, longest=12):
    generator = np.random.default_rng(seed)
    return [generator.standard_normal((n, width), np.float32) for n in generator.integers(1, longest, clips)]


def sound_and_words(clips, seed):
    """Two streams of unrelated lengths. Only the first tells arousal, and only the second valence."""
    labels = np.random.default_rng(seed).uniform(2, 6, (clips, 2))
    sound = [
        frames / 4 + level for frames, level in zip(noise(clips, 3, seed + 1), labels[:, 0], strict=True)
    ]
    words = [
        frames / 4 + level for frames, level in zip(noise(clips, 5, seed + 2), labels[:, 1], strict=True)
    ]
    return Examples(DIMENSIONS, (stream_of(sound), stream_of(words)), labels)


class Counted:
    """A source that counts the reads of each clip."""

    def __init__(self, source):
        self.source, self.reads = source, np.zeros(len(source), int)

    def __len__(self):
        return len(self.source)

    def lengths(self):
        return self.source.lengths()

    def read(self, rows):
        np.add.at(self.reads, rows, 1)
        return self.source.read(rows)

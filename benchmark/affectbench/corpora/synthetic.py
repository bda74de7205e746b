"""Miniature corpora in the official layouts, for the demo and for tests. Each corpus lays out its own.

Each clip is a buzz made from four traits (loudness, brightness, pitch and breathiness), and its labels
are functions of the same traits, so a model can learn them. They say nothing about real voices.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from numpy.random import RandomState

from affectbench.base.arrays import Floats, Ints
from affectbench.base.errors import Refused, unknown
from affectbench.corpora.registry import CORPORA, builtin_corpus
from affectbench.corpora.source import SYNTHETIC_MARK
from affectbench.tables.writing import csv_bytes

_TRAITS = 4
CLIPS_PER_SPEAKER = 8


def write_miniature(corpus: str, folder: Path | str, *, seed: int = 0, test_labels: bool = False) -> Path:
    """Write a small synthetic corpus into `folder`, and return the folder.

    It has the layout of `hume-vb`, `msp-podcast` or `hi-kia`, and serves to try commands without the real
    data. `test_labels` fills in Hume-VB's Test rows, as in an organiser's copy.
    """
    miniature = builtin_corpus(corpus).miniature if corpus in CORPORA else None
    if miniature is None:
        raise unknown(
            "miniature corpus", corpus, [name for name in CORPORA if builtin_corpus(name).miniature]
        )
    folder = Path(folder).expanduser()
    mark = folder / SYNTHETIC_MARK
    if folder.is_dir() and any(folder.iterdir()) and not mark.exists():
        raise Refused(f"{folder} already holds files, which a synthetic corpus could overwrite")
    folder.mkdir(parents=True, exist_ok=True)
    mark.write_text(f"Synthetic audio and labels in the layout of {corpus}. Nothing here is real.\n")
    miniature(folder, RandomState(seed), test_labels)
    return folder


def draw_traits(random: RandomState, kind: Ints, speaker: Ints) -> Floats:
    """From 0 to 1. Each kind has its own corner, and each speaker and clip strays from it."""
    bits = (kind[:, None] >> np.arange(_TRAITS - 1)) & 1
    corners = np.column_stack([bits, bits.sum(axis=1) % 2])
    voices = random.normal(0, 0.05, (speaker.max() + 1, _TRAITS))
    return np.clip(0.3 + 0.4 * corners + voices[speaker] + random.normal(0, 0.11, corners.shape), 0, 1)


def draw_ratings(random: RandomState, traits: Floats, targets: int) -> Floats:
    weights = random.standard_normal((_TRAITS, targets))
    drive = 4 * (traits - 0.5) @ (weights / np.linalg.norm(weights, axis=0))
    return np.asarray((1 / (1 + np.exp(-drive - random.normal(0, 0.3, drive.shape)))).round(4))


def write_audio(
    paths: list[Path], traits: Floats, random: RandomState, rate: int = 16_000, channels: int = 1
) -> None:
    import soundfile  # Reading a corpus's labels imports this module, and needs no audio library.

    paths[0].parent.mkdir(parents=True, exist_ok=True)
    for path, (loudness, brightness, pitch, breathiness) in zip(paths, traits, strict=True):
        samples = random.randint(5, 9) * rate // 10
        hertz = np.fft.rfftfreq(samples, 1 / rate)
        spectrum = np.fft.rfft(random.standard_normal(samples)) * 10 ** (1.5 * breathiness - 2.2)
        step = round(110 * 2**pitch * samples / rate)
        spectrum[step::step] += np.sqrt(samples * step) / (1 + (hertz[step::step] / 3000) ** 4)
        resonance = 1 + 3 * np.exp(-(((hertz - 400 * 4**pitch) / 400) ** 2))
        sound = np.fft.irfft(spectrum * resonance * (1 + hertz / 300) ** (1.5 * brightness - 1.8), samples)
        sound *= np.hanning(samples) ** 0.25 * 10 ** (1.2 * loudness - 2.4) / sound.std()
        soundfile.write(path, np.column_stack([sound] * channels), rate, "PCM_16")


def write_table(path: Path, rows: pd.DataFrame) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(csv_bytes(rows))

"""Miniature corpora in the official layouts, for the demo and for tests.

Each clip is a buzz made from four traits (loudness, brightness, pitch and breathiness), and its labels
are functions of the same traits, so a model can learn them. They say nothing about real voices.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
from numpy.random import RandomState

from affectbench.base.arrays import Floats, Ints
from affectbench.base.errors import Refused, unknown
from affectbench.corpora.builtin import hi_kia, hume_vb
from affectbench.corpora.builtin.msp_podcast import ATTRIBUTES
from affectbench.corpora.source import SYNTHETIC_MARK

_TRAITS = 4
_CLIPS_PER_SPEAKER = 8


def write_miniature(corpus: str, folder: Path | str, *, seed: int = 0, test_labels: bool = False) -> Path:
    """Write `hume-vb`, `msp-podcast` or `hi-kia` into `folder`, and return that.

    `test_labels` fills in Hume-VB's Test rows, as in an organiser's copy.
    """
    writers: dict[str, Callable[[Path, RandomState], None]] = {
        "hume-vb": lambda folder, random: _hume_vb(folder, random, test_labels),
        "msp-podcast": _msp_podcast,
        "hi-kia": _hi_kia,
    }
    if corpus not in writers:
        raise unknown("miniature corpus", corpus, writers)
    folder = Path(folder).expanduser()
    mark = folder / SYNTHETIC_MARK
    if folder.is_dir() and any(folder.iterdir()) and not mark.exists():
        raise Refused(f"{folder} already holds files, which a synthetic corpus could overwrite")
    folder.mkdir(parents=True, exist_ok=True)
    mark.write_text(f"Synthetic audio and labels in the layout of {corpus}. Nothing here is real.\n")
    writers[corpus](folder, RandomState(seed))
    return folder


def _hume_vb(folder: Path, random: RandomState, test_labels: bool) -> None:
    split = np.repeat(["Train", "Val", "Test"], [128, 80, 48])
    number = random.permutation(len(split))
    speaker = np.arange(len(split)) // _CLIPS_PER_SPEAKER
    kind = np.arange(len(split)) % len(hume_vb.TYPES)
    traits = _traits(random, kind, speaker)
    _write_audio([folder / f"audio/wav/{n:05}.wav" for n in number], traits, random)

    def write(name: str, labels: pd.DataFrame) -> None:
        shown = labels if test_labels else labels[split != "Test"]
        rows = pd.DataFrame({"File_ID": [f"[{n:05}]" for n in number], "Split": split}).join(shown)
        _write_table(folder / f"labels/{name}.csv", rows.sort_values("File_ID"))

    for name, targets in hume_vb.LABEL_FILES.items():
        if name == "type_info":
            write(name, pd.DataFrame({"Voc_Type": np.array(hume_vb.TYPES)[kind]}))
        else:
            write(name, pd.DataFrame(_ratings(random, traits, len(targets)), columns=targets))
    country = np.array(hume_vb.COUNTRIES)[speaker % len(hume_vb.COUNTRIES)]
    write("data_info", pd.DataFrame({"Country": country, "Subject_ID": [f"Speaker_{s}" for s in speaker]}))


def _msp_podcast(folder: Path, random: RandomState) -> None:
    split = np.repeat(["Train", "Development", "Test1", "Test2", "Test3"], [112, 32, 80, 16, 8])
    speaker = np.arange(len(split)) // _CLIPS_PER_SPEAKER
    names = [f"MSP-PODCAST_{s + 1:04}_{i + 1:04}.wav" for i, s in enumerate(speaker)]
    kind = random.randint(4, size=len(split))
    traits = _traits(random, kind, speaker)
    _write_audio([folder / "Audios" / name for name in names], traits, random)

    known = random.rand(len(split)) > 0.1
    labels = pd.DataFrame({"FileName": names, "EmoClass": np.array(list("AHNS"))[kind]})
    labels[list(ATTRIBUTES)] = (1 + 6 * _ratings(random, traits, len(ATTRIBUTES))).round(3)
    labels["SpkrID"] = np.where(known, (speaker + 1).astype(str), "Unknown")
    labels["Gender"] = np.where(known, np.array(["Female", "Male"])[speaker % 2], "Unknown")
    labels["Split_Set"] = split
    _write_table(folder / "Labels/labels_consensus.csv", labels[split != "Test3"])
    (folder / "Partitions.txt").write_text("".join(map("{}; {}\n".format, split, names)))


def _hi_kia(folder: Path, random: RandomState) -> None:
    speaker, kind, take = np.indices((len(hi_kia.SPEAKERS), len(hi_kia.EMOTIONS), 4)).reshape(3, -1)
    letters = np.array(list(hi_kia.EMOTIONS))
    names = [
        f"{hi_kia.SPEAKERS[s]}_S{k + 1:02}_{t + 1}_{letters[k]}"
        for s, k, t in zip(speaker, kind, take, strict=True)
    ]
    paths = [folder / f"wav/{name}.wav" for name in names]
    _write_audio(paths, _traits(random, kind, speaker), random, rate=48_000, channels=2)

    older = {new: old for old, new in hi_kia.OLDER_LETTERS.items()}
    human = pd.DataFrame({"fname": names, "EMOTION": letters[kind]})
    for listener in range(1, hi_kia.LISTENERS + 1):
        guesses = random.choice([*letters, "u"], len(names))
        human[f"V{listener}"] = np.where(random.rand(len(names)) < 0.55, letters[kind], guesses)
    _write_table(folder / "annotation/human.csv", human.replace(older))

    one_hot = pd.DataFrame({"fname": names})
    one_hot[list(hi_kia.EMOTIONS.values())] = np.eye(len(letters), dtype=int)[kind]
    for index, name in enumerate(hi_kia.SPEAKERS):
        held_out = (take == 0) & ((speaker + kind) % 2 == 0)
        parts = np.where(speaker == index, "eval", np.where(held_out, "valid", "train"))
        for part in hi_kia.FOLD_PARTS:
            _write_table(folder / f"split/{name}_{part}.csv", one_hot[parts == part])


def _traits(random: RandomState, kind: Ints, speaker: Ints) -> Floats:
    """From 0 to 1. Each kind has its own corner, and each speaker and clip strays from it."""
    bits = (kind[:, None] >> np.arange(_TRAITS - 1)) & 1
    corners = np.column_stack([bits, bits.sum(axis=1) % 2])
    voices = random.normal(0, 0.05, (speaker.max() + 1, _TRAITS))
    return np.clip(0.3 + 0.4 * corners + voices[speaker] + random.normal(0, 0.11, corners.shape), 0, 1)


def _ratings(random: RandomState, traits: Floats, targets: int) -> Floats:
    weights = random.standard_normal((_TRAITS, targets))
    drive = 4 * (traits - 0.5) @ (weights / np.linalg.norm(weights, axis=0))
    return np.asarray((1 / (1 + np.exp(-drive - random.normal(0, 0.3, drive.shape)))).round(4))


def _write_audio(
    paths: list[Path], traits: Floats, random: RandomState, rate: int = 16_000, channels: int = 1
) -> None:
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


def _write_table(path: Path, rows: pd.DataFrame) -> None:
    path.parent.mkdir(exist_ok=True)
    rows.to_csv(path, index=False, lineterminator="\n")

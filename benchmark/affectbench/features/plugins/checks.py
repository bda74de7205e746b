"""Trying an extractor on synthetic clips that bring out the usual faults."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from affectbench.base.arrays import Array, Floats32
from affectbench.base.wording import count
from affectbench.features.extraction.batches import Batcher, Fault, checked, run_in_windows
from affectbench.features.extraction.factory import ExtractorFactory
from affectbench.features.extraction.instances import loaded
from affectbench.features.extractor import Extractor

TOLERANCE = 1e-4
"""Of the difference between two results, relative to their largest value or to 1."""
_LONG_SECONDS = 40.0

Outcome = Array | Fault


@dataclass(frozen=True)
class Finding:
    features: str
    check: str
    passed: bool
    detail: str


def try_extractor(factory: ExtractorFactory, device: str) -> list[Finding]:
    """Shape and finite values for each kind of clip, then width, repeatability, batching and speed."""
    factory.key()
    with loaded(factory, "frames", device) as extractor:
        clips = _clips(extractor.sample_rate)

        def one_by_one(waveforms: Sequence[Floats32]) -> list[Any]:
            return [extractor.extract(waveform) for waveform in waveforms]

        def run(method: Callable[[Sequence[Floats32]], Sequence[Any]], *names: str) -> dict[str, Outcome]:
            return _run(extractor, Batcher(method, factory.files), {name: clips[name] for name in names})

        alone = {name: run(one_by_one, name)[name] for name in clips}
        sound = {name: result for name, result in alone.items() if not isinstance(result, Fault)}
        rows = [
            (f"{name} clip", name in sound, result.reason if isinstance(result, Fault) else _shape(result))
            for name, result in alone.items()
        ]
        if brief := [name for name in sound if name != "long"]:
            widths = sorted({result.shape[-1] for result in sound.values()})
            rows.append(("one width", len(widths) == 1, f"dim is {' or '.join(map(str, widths))}"))
            if names := len(extractor.names):
                rows.append(("names", widths == [names], count(names, "name")))
            again = {name: run(one_by_one, name)[name] for name in brief}
            rows.append(("repeatable", *_agreement(sound, again)))
            start = time.perf_counter()
            together = run(extractor.extract_batch, *brief)
            speed = sum(len(clips[n]) for n in brief) / extractor.sample_rate / (time.perf_counter() - start)
            rows.append(("independent of its batch", *_agreement(sound, together)))
            rows.append(("speed", True, f"{speed:,.1f} seconds of audio a second"))
    return [Finding(str(factory.spec), *row) for row in rows]


def _clips(rate: int) -> dict[str, Floats32]:
    def voice(seconds: float, level: float = 0.1) -> Floats32:
        """A buzz whose pitch and loudness wander, with breath."""
        t = np.arange(round(seconds * rate)) / rate
        buzz = (160 * t + 8 * np.sin(5 * t)) % 1 * 2 - 1
        breath = np.random.default_rng(len(t)).normal(0, 0.05, len(t))
        return np.asarray(level * (buzz * (0.6 + 0.4 * np.sin(23 * t)) + breath), np.float32)

    return {
        "usual": voice(2.0),
        "short": voice(0.01),
        "long": voice(_LONG_SECONDS),
        "silent": np.zeros(rate, np.float32),
        # Decoded MP3 and floating-point files go beyond 1.0.
        "loud": np.clip(voice(3.3, level=4), -1.2, 1.2),
    }


def _run(extractor: Extractor, batcher: Batcher[Floats32], clips: dict[str, Floats32]) -> dict[str, Outcome]:
    outcomes: dict[str, Outcome] = {}
    for name, parts in run_in_windows(extractor, batcher, clips.items(), lambda r: checked(r, extractor)):
        faults = [part for part in parts if isinstance(part, Fault)]
        outcomes[name] = faults[0] if faults else parts[0]
    return outcomes


def _shape(result: Array) -> str:
    return f"shape {result.shape}, finite"


def _agreement(expected: dict[str, Array], found: dict[str, Outcome]) -> tuple[bool, str]:
    worst = 0.0
    for name, result in found.items():
        if isinstance(result, Fault):
            return False, f"the {name} clip: {result.reason}"
        if result.shape != expected[name].shape:
            return False, f"the {name} clip's shape went from {expected[name].shape} to {result.shape}"
        scale = max(1.0, float(np.abs(expected[name]).max()))
        worst = max(worst, float(np.abs(result - expected[name]).max()) / scale)
    return worst <= TOLERANCE, f"largest difference {worst:.2g}"

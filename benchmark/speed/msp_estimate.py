"""What the whole `msp-robustness` recipe would take on 1, 8 and 64 workers, from unit costs measured here.

A worker is a CUDA GPU if there is one, or else one core. The models are random ones of the real sizes.
"""

import heapq
import math
import string
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from affectbench.features.distortion.conditions import CONDITIONS, training_conditions
from affectbench.features.encoders.speech_encoder import SpeechEncoder
from affectbench.features.extractors.pitch import MelAndPitch
from affectbench.features.extractors.words import Words
from affectbench.training.heads.registry import load_head
from benchmark.speed.models.encoders import RATE
from benchmark.speed.random_models import DEVICE, VALUES, clock, examples, frames, model, speech
from benchmark.speed.timing import best_of

SECONDS, TOKENS, EPOCHS, SEEDS = 6, 20, 30, 3
"""A clip's mean length and its tokens are assumptions. No fit is taken to stop early."""
RELEASES = {"1.6": (34_280, 5_958, 10_124), "2.0": (169_190, 34_399, 46_294)}
"""Clips to train, validate and test on."""
SHAPES = {"mfbf0": (43, 100 * SECONDS), "hubert": (1024, 50 * SECONDS), "words": (768, TOKENS)}
"""A clip's width and frames."""
INPUTS = {name: [name] for name in SHAPES} | {"fusion": ["hubert", "hubert", "words", "words"]}
SYSTEMS, STUDENTS = ("mfbf0", "hubert", "hubert", "words", "fusion"), ("mfbf0", "hubert")
FROM_AUDIO = ("mfbf0", "HuBERT large", "HuBERT large", "HuBERT's transcript", "Whisper's transcript")
FROM_TEXT = ("BERT", "BERT")


class Costs(NamedTuple):
    """Seconds for one clip."""

    extracting: dict[str, float]
    learning: dict[str, float]
    predicting: dict[str, float]


def _each(work: Callable[[list], object], clips: list) -> float:
    work(clips[: len(clips) // 4])
    return best_of(1, partial(work, clips)) / len(clips)


def unit_costs() -> Costs:
    few, some = (32, 64) if DEVICE == "cuda" else (4, 8)
    letters, (noisy,) = list(string.ascii_lowercase), training_conditions(1)
    texts = [" ".join(np.random.default_rng(n).choice(letters, TOKENS - 2)) for n in range(32)]
    by_ctc, by_whisper = (Words(model(name), bert=model("bert")) for name in ("hubert-large", "whisper"))
    extracting = {
        "distortion": _each(
            lambda clips: [noisy.apply(c, RATE, str(len(c))) for c in clips], speech(SECONDS, 64)
        ),
        "mfbf0": _each(MelAndPitch().extract_batch, speech(SECONDS, 32)),
        "HuBERT large": _each(SpeechEncoder(model("hubert-large")).extract_batch, speech(SECONDS, few, 1)),
        "HuBERT's transcript": _each(by_ctc.transcribe, speech(SECONDS, few, 2)),
        "Whisper's transcript": _each(by_whisper.transcribe, speech(SECONDS, some)),
        "BERT": _each(by_ctc.embed, texts),
    }
    learning, predicting = {}, {}
    for name, parts in INPUTS.items():
        shapes = (SHAPES[part] for part in parts)
        train = examples(VALUES, "frames", *(frames(w, n // 2, n * 3 // 2, 64) for w, n in shapes))
        head = load_head("fusion,epochs=4" if len(parts) > 1 else "tc-gru,epochs=4")
        times, setting = clock()
        fitted = head.fit(train, None, [0], setting)
        learning[name] = np.diff([times[epoch / 4] for epoch in (1, 2, 3, 4)]).min() / len(train)
        predicting[name] = best_of(3, partial(fitted.predict, train.streams, DEVICE)) / len(train)
    return Costs(extracting, learning, predicting)


def extraction(costs: Costs, train: int, val: int, test: int, workers: int) -> float:
    """Each extractor passes over each set of clips in shards, and the next pass waits for the last shard."""
    distorted = [train, *[test] * (len(CONDITIONS) - 1)]
    seconds = 0.0
    for clips, distortion in [
        (train + val + test, 0.0),
        *((n, costs.extracting["distortion"]) for n in distorted),
    ]:
        shard = min(256, math.ceil(clips / 64))
        each = sum(costs.extracting[name] for name in FROM_AUDIO + FROM_TEXT) + len(FROM_AUDIO) * distortion
        seconds += math.ceil(math.ceil(clips / shard) / workers) * shard * each
    return seconds


def training(costs: Costs, train: int, val: int, test: int, workers: int) -> float:
    """A unit is one seed of one system. Students wait for all the others."""

    def fits(name: str, clips: int, more: float = 0.0) -> list[float]:
        predicted = EPOCHS * val + len(CONDITIONS) * test
        return [EPOCHS * clips * costs.learning[name] + predicted * costs.predicting[name] + more] * SEEDS

    plain = [unit for clips in (train, 2 * train) for name in SYSTEMS for unit in fits(name, clips)]
    students = [unit for name in STUDENTS for unit in fits(name, train, train * costs.predicting["fusion"])]
    return _span(plain, workers) + _span(students, workers)


def _span(units: list[float], workers: int) -> float:
    free = [0.0] * workers
    for seconds in units:
        heapq.heapreplace(free, free[0] + seconds)
    return max(free)


def lines(costs: Costs) -> Iterator[str]:
    for stage, clip in costs._asdict().items():
        yield f"{stage}, ms a clip: " + ", ".join(f"{name} {1000 * s:.3g}" for name, s in clip.items())
    frame_bytes = 4 * sum(math.prod(SHAPES[name]) for name in ("mfbf0", *INPUTS["fusion"]))
    for release, (train, val, test) in RELEASES.items():
        cached = (2 * train + val + len(CONDITIONS) * test) * frame_bytes
        yield f"release {release}: {cached / 1e9:,.0f} GB of cache"
        for workers in (1, 8, 64):
            hours = [stage(costs, train, val, test, workers) / 3600 for stage in (extraction, training)]
            yield f"  {workers:2} workers: {hours[0]:,.2f} h of extraction, {hours[1]:,.2f} h of training"


if __name__ == "__main__":
    torch.set_num_threads(1)
    with threadpool_limits(1):
        print(*lines(unit_costs()), sep="\n")

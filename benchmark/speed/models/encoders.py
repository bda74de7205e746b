"""Speech encoders against a transformers loop over one clip at a time, on the same cores."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
import soundfile
import torch
import transformers

from affectbench.base.arrays import Floats32
from affectbench.features.encoders.speech_encoder import SpeechEncoder
from benchmark.speed.timing import Ratio, best_of, recordings, report

RATE = 16_000


def excerpts(seconds: float, number: int, seed: int = 0) -> list[Floats32]:
    """Speech from EmoDB, in lengths that vary by a fifth around `seconds`."""
    files = sorted((recordings() / "emodb" / "wav").glob("*.wav"))[:150]
    speech = np.concatenate([soundfile.read(file, dtype="float32")[0] for file in files])
    lengths = np.random.default_rng(seed).uniform(0.8, 1.2, number) * seconds * RATE
    return np.split(speech, lengths.cumsum().astype(int))[:number]


def plain_loop(model: str) -> Callable[[Sequence[Floats32]], None]:
    """What a user would write: one clip at a time, which Whisper pads to 30 seconds."""
    network = transformers.AutoModel.from_pretrained(model)
    preprocess = transformers.AutoFeatureExtractor.from_pretrained(model)
    encode = network.encoder if "whisper" in model else network

    @torch.inference_mode()
    def loop(clips: Sequence[Floats32]) -> None:
        for clip in clips:
            values = preprocess(clip, sampling_rate=RATE, return_tensors="pt")[network.main_input_name]
            encode(values).last_hidden_state.mean(1)

    return loop


def _compare(model: str, sizes: Sequence[tuple[float, int]], **settings: bool) -> Iterator[Ratio]:
    ours = {
        precision: SpeechEncoder(model, precision=precision, **settings) for precision in ("fp32", "bf16")
    }
    contenders = {"loop": plain_loop(model)} | {name: encoder.pool_layers for name, encoder in ours.items()}
    for contender in contenders.values():
        contender(excerpts(1, 1))
    for seconds, number in sizes:
        # Each repeat has new lengths, as a corpus does, so none finds its kernels ready.
        repeats = [excerpts(seconds, number, seed) for seed in (1, 2)]
        times = {
            name: sum(best_of(1, partial(contender, clips)) for clips in repeats)
            for name, contender in contenders.items()
        }
        for precision in ours:
            what = f"{model} {settings or ''}, {precision}, {seconds:g}-second clips"
            yield Ratio(what, "a transformers loop", times["loop"], times[precision])


def measure() -> Iterator[Ratio]:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    yield from _compare("facebook/wav2vec2-base-960h", ((0.6, 24), (1, 16), (2, 8), (10, 2)))
    yield from _compare("openai/whisper-base", ((2, 2),))
    yield from _compare("openai/whisper-small", ((3, 4),), padding=False)


if __name__ == "__main__":
    report(measure())

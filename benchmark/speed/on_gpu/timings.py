"""Training and extraction beside plain loops on the same GPU. The loops keep torch's TF32 convolutions."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import torch
import transformers
from torch import Tensor, nn

from affectbench.base.arrays import Floats32
from affectbench.features.encoders.speech_encoder import SpeechEncoder
from affectbench.features.extractors.words import Words
from affectbench.training.heads.finetune.head import Finetune
from affectbench.training.heads.interface import Examples, FitContext, Head
from affectbench.training.heads.losses import task_loss
from affectbench.training.heads.mlp.head import Mlp
from affectbench.training.heads.sequence.tc_gru import TcGru
from benchmark.speed.models.encoders import RATE
from benchmark.speed.models.sequence import Padded
from benchmark.speed.random_models import (
    CLASSES,
    DEVICE,
    VALUES,
    clock,
    examples,
    frames,
    model,
    speech,
)
from benchmark.speed.timing import FULL, Ratio, best_of

Extract = Callable[[Sequence[Floats32]], object]


def _timed(work: Callable[[], object]) -> float:
    """The shorter of two runs. The first sets up the libraries."""

    def finished() -> None:
        work()
        torch.zeros((), device=DEVICE).item()

    return best_of(2, finished)


def _plain(work: Callable[[], object]) -> float:
    torch.backends.cudnn.allow_tf32 = True
    seconds = _timed(work)
    torch.backends.cudnn.allow_tf32 = False
    return seconds


def _plain_epoch(
    network: nn.Module, forward: Callable[[Tensor], Tensor], train: Examples, batch: int, where: str = "cpu"
) -> float:
    optimizer = torch.optim.AdamW(
        [weights for weights in network.parameters() if weights.requires_grad], 5e-5
    )
    labels = torch.tensor(train.labels, device=DEVICE)

    def epoch() -> None:
        for positions in torch.randperm(len(train), device=where).split(batch):
            optimizer.zero_grad()
            task_loss(train.task, forward(positions), labels[positions]).backward()
            optimizer.step()

    return _plain(epoch)


def _our_epoch(head: Head, train: Examples) -> float:
    """The shorter of the second and third of three."""
    times, setting = clock()
    head.fit(train, None, [0], setting)
    return min(times[2 / 3] - times[1 / 3], times[1.0] - times[2 / 3])


def stacks() -> Iterator[Ratio]:
    for dim in (88, 1024, 6373):
        yield from _stacks(Mlp(epochs=2), dim)


def _stacks(head: Mlp, dim: int) -> Iterator[Ratio]:
    """Whole fits, set-up included, on as many clips as A-VB trains on. The loop is timed on an eighth."""
    matrix = np.random.default_rng(0).standard_normal((19_990 if FULL else 32, dim), np.float32)
    train, features = examples(VALUES, "pooled", matrix), torch.from_numpy(matrix).to(DEVICE)
    hidden = [(nn.Linear(a, b), nn.LayerNorm(b), nn.LeakyReLU()) for a, b in pairwise((dim, *head.units))]
    network = nn.Sequential(*sum(hidden, ()), nn.Linear(head.units[-1], 3)).to(DEVICE)
    some = train.take(np.arange(len(train) // 8))
    plain = _plain_epoch(network, lambda positions: network(features[positions]), some, head.batch, DEVICE)
    for seeds in (10, 1):
        ours = _timed(partial(head.fit, train, None, range(seeds), FitContext(DEVICE)))
        what = f"mlp, {dim:,} features, {seeds} seeds, {head.epochs} epochs"
        yield Ratio(what, "nn.Sequential with AdamW", plain * 8 * head.epochs * seeds, ours)


def encoders() -> Iterator[Ratio]:
    for name, lengths in (("wav2vec2", (1, 3, 10)), ("hubert-large", (1, 6)), ("whisper", (6,))):
        loop = _loop(transformers.AutoModel, name, _pool)
        ours = {precision: SpeechEncoder(model(name), precision=precision) for precision in ("fp32", "bf16")}
        for seconds in lengths:
            plain = _per_clip(_plain, loop, seconds)
            for precision, encoder in ours.items():
                what = f"{name}, {precision}, {seconds}-second clips"
                yield Ratio(
                    what, "a transformers loop", plain, _per_clip(_timed, encoder.pool_layers, seconds)
                )


def recognisers() -> Iterator[Ratio]:
    """A random Whisper never ends a transcript, so both sides write as many tokens as the bound allows."""
    for name, auto, step in (
        ("hubert-large", transformers.AutoModelForCTC, _spell),
        ("whisper", transformers.AutoModelForSpeechSeq2Seq, _dictate),
    ):
        plain = _per_clip(_plain, _loop(auto, name, step), 6, number=8)
        ours = _per_clip(_timed, Words(model(name), bert=model("bert")).transcribe, 6)
        yield Ratio(f"transcripts by {name}, 6-second clips", "a transformers loop", plain, ours)


def _loop(auto: Any, name: str, step: Callable[[Any, Tensor, Floats32], Tensor]) -> Extract:
    network = auto.from_pretrained(model(name)).to(DEVICE)
    preprocess = transformers.AutoFeatureExtractor.from_pretrained(model(name))

    @torch.inference_mode()
    def loop(clips: Sequence[Floats32]) -> None:
        for clip in clips:
            values = preprocess(clip, sampling_rate=RATE, return_tensors="pt")[network.main_input_name]
            step(network, values.to(DEVICE), clip).cpu()

    return loop


def _pool(network: Any, values: Tensor, clip: Floats32) -> Tensor:
    return (network.encoder if network.config.model_type == "whisper" else network)(values)[0].mean(1)


def _spell(network: Any, values: Tensor, clip: Floats32) -> Tensor:
    return network(values).logits.argmax(-1)


def _dictate(network: Any, values: Tensor, clip: Floats32) -> Tensor:
    return network.generate(values, language="en", max_new_tokens=12 + 10 * len(clip) // RATE)


def _per_clip(timer: Callable[..., float], extract: Extract, seconds: float, number: int = 64) -> float:
    """Clips go in calls of 32, as in the smallest shards. Each run has new lengths, as a corpus does."""
    runs = [speech(seconds, number, seed) for seed in (1, 2)]

    def run() -> None:
        clips = runs.pop()
        for start in range(0, len(clips), 32):
            extract(clips[start : start + 32])

    return timer(run) / number


def sequences() -> Iterator[Ratio]:
    for width, rate in ((43, 100), (1024, 50), (768, 3)):
        yield _sequence(width, rate)


def _sequence(width: int, rate: int) -> Ratio:
    """For one clip in one epoch. The loop's frames are standardised already."""
    clips = frames(width, 3 * rate, 9 * rate, 256)
    train, network = examples(VALUES, "frames", clips), Padded(width).to(DEVICE)

    def forward(positions: Tensor) -> Tensor:
        chosen = [torch.from_numpy(clips[position]).to(DEVICE) for position in positions]
        with torch.device(DEVICE):
            return network(chosen)

    plain, ours = _plain_epoch(network, forward, train, 32), _our_epoch(TcGru(epochs=3), train)
    what = f"tc-gru, {width:,}-wide frames at {rate} a second, clips of 3 to 9 s"
    return Ratio(what, "a loop over padded batches", plain / len(clips), ours / len(clips))


def fine_tuning() -> Iterator[Ratio]:
    yield _fine_tuning(Finetune("context", epochs=3, batch=1), 0.64, 32)
    yield _fine_tuning(Finetune("context", epochs=3), 3, 64)
    yield _fine_tuning(Finetune("all", epochs=3), 3, 64)


def _fine_tuning(head: Finetune, seconds: float, number: int) -> Ratio:
    """For one clip in one epoch."""
    clips = speech(seconds, number)
    train = examples(CLASSES, "audio", clips, encoder=model("wav2vec2"))
    encoder = transformers.AutoModel.from_pretrained(model("wav2vec2")).train()
    nn.init.uniform_(encoder.masked_spec_embed)
    if not head.trains_front:
        encoder.freeze_feature_encoder()
    width, preprocess = encoder.config.hidden_size, transformers.Wav2Vec2FeatureExtractor()
    top = nn.Sequential(nn.Linear(width, width), nn.Dropout(0.5), nn.Linear(width, 4))

    def forward(positions: Tensor) -> Tensor:
        inputs = preprocess(
            [clips[at] for at in positions], sampling_rate=RATE, padding=True, return_tensors="pt"
        )
        return top(encoder(**inputs.to(DEVICE)).last_hidden_state.mean(1))

    plain = _plain_epoch(nn.ModuleList([encoder, top]).to(DEVICE), forward, train, head.batch)
    what = f"finetune,part={head.part},batch={head.batch} on {seconds}-second clips"
    return Ratio(what, "a transformers loop", plain / len(clips), _our_epoch(head, train) / len(clips))

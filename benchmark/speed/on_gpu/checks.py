"""Whether the GPU is used when asked for, gives the processor's results, and copes with too little memory."""

import gc
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from affectbench.base.arrays import Array
from affectbench.base.errors import Refused
from affectbench.features.extraction import instances
from affectbench.features.registry import load_features
from affectbench.features.streams import Form
from affectbench.parallel.workers import Workers
from affectbench.training.heads.interface import Examples, FitContext, Teacher
from affectbench.training.heads.registry import load_head
from benchmark.fixtures.tiny_models import ENCODERS, edit_json
from benchmark.speed.random_models import CLASSES, DEVICE, VALUES, examples, frames, model, speech
from benchmark.speed.timing import FULL, recordings

Finding = tuple[bool, str]
Work = Callable[[str], Array]
"""Takes a device."""

TOLERANCE = 1e-4
"""Of a difference's norm, relative to the result's. TF32 convolutions would miss it."""
_HEAR = """
import torch
def load_model():
    torch.manual_seed(0)
    model = torch.nn.Conv1d(1, 64, 400, 160)
    model.sample_rate = 16_000
    return model
def get_scene_embeddings(audio, model):
    return model(audio[:, None]).abs().mean(2)
"""


def findings() -> Iterator[Finding]:
    with tempfile.TemporaryDirectory() as folder:
        yield from _extractors(Path(folder))
        yield from _heads(Path(folder))
    for name in ("gpu", "cuda:99", "cuda:x", "meta", "mps", ""):
        yield _refuses(f'--device "{name}"', partial(Workers, name))


def _extractors(folder: Path) -> Iterator[Finding]:
    (folder / "conv.py").write_text(_HEAR)
    specs = {name: f"hf,model={model(name)}" for name in ENCODERS}
    for name, spec in specs.items():
        yield _agrees(f"{name}, every layer pooled", partial(_extract, spec, "layers", 8))
    specs = {name: specs[name] for name in ("wav2vec2", "hubert-large", "whisper")} | {
        "audeering with vad": specs["audeering"] + ",vad=true",
        "hear": f"hear,module={folder}/conv.py",
        "words by CTC": f"words,asr={model('wav2vec2')},bert={model('bert')}",
        "words by Whisper": f"words,asr={model('whisper')},bert={model('bert')}",
    }
    for name, spec in specs.items():
        yield _agrees(f"{name}, frames", partial(_extract, spec, "frames", 4))
    yield _agrees(
        "wav2vec2 in bf16", partial(_extract, specs["wav2vec2"] + ",precision=bf16", "pooled", 4), 0.03
    )
    for name in ("hubert-large", "whisper", "words by Whisper"):
        yield _splits(name, partial(_extract, specs[name], "frames", 32))
    yield _refuses(
        "a model beyond the memory", partial(_in_no_room, partial(_extract, specs["whisper"], "frames", 1))
    )


def _heads(folder: Path) -> Iterator[Finding]:
    rng = np.random.default_rng(0)
    pooled = rng.standard_normal((203, 88), np.float32)
    for spec, task in (("mlp,epochs=2", VALUES), ("mlp,epochs=9,patience=2,lr=3e-3,dtype=float64", CLASSES)):
        yield _agrees(spec, partial(_fit, spec, examples(task, "pooled", pooled), range(5)))
    wide = examples(VALUES, "pooled", rng.standard_normal((4096 if FULL else 8, 6373), np.float32))
    yield _splits("mlp", partial(_fit, "mlp,epochs=1,batch=4096,dtype=float64", wide, range(10)))

    both = examples(VALUES, "frames", frames(1024, 50, 400, 64), frames(43, 5, 30, 64))
    one = replace(both, streams=both.streams[:1])
    teacher = Teacher(load_head("fusion,epochs=1").fit(both, None, [0], FitContext("cpu")), both.streams)
    yield _agrees("tc-gru", partial(_fit, "tc-gru,epochs=2", one, [0]))
    yield _agrees("fusion", partial(_fit, "fusion,epochs=2", both, [0]))
    yield _agrees("distillation", partial(_fit, "tc-gru,epochs=2", replace(one, teacher=teacher), [0]))
    yield _splits("tc-gru", partial(_fit, "tc-gru,epochs=2,batch=64", one, [0]))

    # Each device draws dropout's masks from a generator of its own.
    steady = shutil.copytree(model("wav2vec2"), folder / "steady")
    kinds = ("hidden", "activation", "attention", "feat_proj")
    edit_json(steady / "config.json", layerdrop=0.0, **{f"{kind}_dropout": 0.0 for kind in kinds})
    audio = examples(VALUES, "audio", speech(1, 8), encoder=str(steady))
    for part in ("none", "encoder", "context", "all"):
        train = examples(VALUES, "pooled", pooled) if part == "none" else audio
        spec = f"finetune,part={part},epochs=2,dropout=0"
        yield _agrees(spec, partial(_fit, spec, train, [0]), 10 * TOLERANCE)
    long = examples(VALUES, "audio", speech(8, 16), encoder=str(steady))
    spec = "finetune,part=all,epochs=1,batch=16,dropout=0,masking=false"
    yield _splits("finetune", partial(_fit, spec, long, [0]), 10 * TOLERANCE)
    yield _refuses("fine-tuning beyond the memory", partial(_in_no_room, partial(_fit, spec, long, [0])))


def _extract(spec: str, form: Form, number: int, device: str) -> Array:
    files = sorted((recordings() / "emodb" / "wav").glob("*.wav"))[: number if FULL else 2]
    clips = pd.DataFrame({"id": [file.stem for file in files], "audio": list(map(str, files))})
    with tempfile.TemporaryDirectory() as cache:
        stream = load_features(spec)[0].open(clips, form, Path(cache), Workers(device))
        return np.concatenate([clip.ravel() for clip in stream.read(np.arange(len(files)))])


def _fit(spec: str, train: Examples, seeds: range | list[int], device: str) -> Array:
    head = load_head(spec)
    validation = replace(train, teacher=None) if train.task.classes else None
    return head.fit(train, validation, list(seeds), FitContext(device)).predict(train.streams, device)


def _count(name: str) -> int:
    return int(torch.cuda.memory_stats().get(name, 0))


def _difference(found: Array, expected: Array) -> float:
    if found.shape != expected.shape:
        return np.inf
    return float(np.linalg.norm(found - expected) / np.linalg.norm(expected))


def _agrees(name: str, work: Work, tolerance: float = TOLERANCE) -> Finding:
    allocations = partial(_count, "allocation.all.allocated")
    before, expected, between, found = allocations(), work("cpu"), allocations(), work("auto")
    obeys, difference = before == between < allocations(), _difference(found, expected)
    return obeys and difference < tolerance, f"{name}: on the chosen device {obeys}, off by {difference:.1e}"


@contextmanager
def _memory(limit: float) -> Iterator[None]:
    """Only so many bytes more for this process, which starts without any model."""
    instances._loaded.clear()
    gc.collect()
    if DEVICE == "cuda":
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()
        share = (torch.cuda.memory_reserved() + limit) / torch.cuda.mem_get_info()[1]
        torch.cuda.set_per_process_memory_fraction(min(1.0, share))
    try:
        yield
    finally:
        if DEVICE == "cuda":
            torch.cuda.set_per_process_memory_fraction(1.0)


def _splits(name: str, work: Work, tolerance: float = TOLERANCE) -> Finding:
    """With room for a model that stays loaded, and for half of what was needed besides."""
    with _memory(np.inf):
        idle, expected = _count("allocated_bytes.all.current"), work(DEVICE)
        kept, peak = (_count(f"allocated_bytes.all.{when}") - idle for when in ("current", "peak"))
    with _memory(limit := (kept + peak) / 2):
        before, found = _count("num_ooms"), work(DEVICE)
    retries, difference = _count("num_ooms") - before, _difference(found, expected)
    told = f"{name} in {limit / 1e6:,.0f} of {peak / 1e6:,.0f} MB: {retries} retries, off by {difference:.1e}"
    return retries > 0 and difference < tolerance, told


def _in_no_room(work: Work) -> None:
    with _memory(1e6):
        list(Workers(DEVICE).map(work, [DEVICE]))


def _refuses(name: str, work: Callable[[], object]) -> Finding:
    try:
        work()
    except Refused as refusal:
        return True, f"{name}: {refusal.message} {' '.join(refusal.problems)[:100]}"
    return False, f"{name} was not refused"

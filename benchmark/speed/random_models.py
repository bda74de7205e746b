"""Random models of the real sizes, so that nothing is downloaded, and data to run them on."""

import shutil
import time
from functools import cache

import numpy as np
import torch
import transformers

from affectbench.base.arrays import Array, Floats32
from affectbench.features.encoders.speech_encoder import SpeechEncoder
from affectbench.features.streams import Form, InMemory, Stream
from affectbench.scoring.task import Task
from affectbench.training.heads.interface import Examples, FitContext
from benchmark.fixtures.tiny_models import tiny_model
from benchmark.speed.models.encoders import excerpts
from benchmark.speed.timing import FULL

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"

VALUES = Task(name="values", corpus="generated", targets=("a", "v", "d"), range=(1, 7), metrics=("ccc",))
CLASSES = Task(name="kinds", corpus="generated", targets=("kind",), classes=tuple("abcd"), metrics=("uar",))

_FRONT = {"conv_dim": (512,) * 7, "num_conv_pos_embeddings": 128, "num_conv_pos_embedding_groups": 16}
_BASE = {"hidden_size": 768, "num_hidden_layers": 12, "num_attention_heads": 12, "intermediate_size": 3072}
_LARGE = {"hidden_size": 1024, "num_hidden_layers": 24, "num_attention_heads": 16, "intermediate_size": 4096}
_WHISPER = {"layers": 6, "attention_heads": 8, "ffn_dim": 2048}
_SIZES = {
    "wav2vec2": _BASE | _FRONT,
    "hubert-large": _LARGE | _FRONT,
    "whisper": {"d_model": 512}
    | {f"{p}_{k}": v for p in ("encoder", "decoder") for k, v in _WHISPER.items()},
    "bert": _BASE,
}


@cache
def model(name: str) -> str:
    """The folder of one of the tests' tiny models, grown to its real size if that is known."""
    tiny = tiny_model(name)
    if not FULL or name not in _SIZES:
        return str(tiny)
    folder = shutil.copytree(tiny, tiny / "grown")
    config = transformers.AutoConfig.from_pretrained(tiny)
    config.update(_SIZES[name])
    torch.manual_seed(0)
    with torch.device(DEVICE):
        grown = getattr(transformers, config.architectures[0])(config)
    if name == "whisper":
        grown.generation_config = transformers.GenerationConfig.from_pretrained(tiny)
    grown.save_pretrained(folder)
    return str(folder)


def clock() -> tuple[dict[float, float], FitContext]:
    """When each share of a fit was first done, and the setting that notes it."""
    times: dict[float, float] = {}

    def note(share: float) -> None:
        times.setdefault(share, time.perf_counter())

    return times, FitContext(DEVICE, report=note)


def speech(seconds: float, number: int, seed: int = 0) -> list[Floats32]:
    """Stretches of EmoDB, which is gone through again as often as it takes."""
    number, most = number if FULL else 4, int(300 / seconds)
    return [c for at in range(0, number, most) for c in excerpts(seconds, min(most, number - at), seed + at)]


def frames(width: int, shortest: int, longest: int, clips: int) -> list[Floats32]:
    rng = np.random.default_rng(width)
    lengths = rng.integers(shortest, longest, clips if FULL else 8)
    return [rng.standard_normal((length, width), np.float32) for length in lengths]


def examples(task: Task, form: Form, *parts: list[Floats32] | Floats32, encoder: str = "") -> Examples:
    """Random labels for one stream of each part."""
    rng, rows = np.random.default_rng(0), np.arange(len(parts[0]))
    labels: Array = rng.integers(4, size=len(rows)) if task.classes else rng.uniform(1, 7, (len(rows), 3))
    source = SpeechEncoder(encoder) if encoder else None
    return Examples(task, tuple(Stream("", form, InMemory(p), rows, source) for p in parts), labels)

"""An epoch of the `finetune` head against a plain transformers loop, with the Hi,KIA paper's settings."""

import time
from collections.abc import Iterator, Sequence

import numpy as np
import torch
import transformers
from torch import nn

from affectbench.base.arrays import Floats32
from affectbench.features.encoders.speech_encoder import SpeechEncoder
from affectbench.features.streams import InMemory, Stream
from affectbench.scoring.task import Task
from affectbench.training.heads.finetune.head import Finetune
from affectbench.training.heads.interface import Examples, FitContext
from benchmark.speed.models.encoders import RATE, excerpts
from benchmark.speed.timing import Ratio, best_of, report

MODEL = "facebook/wav2vec2-base-960h"
TASK = Task(name="speed", corpus="speed", targets=("emotion",), classes=tuple("abcd"), metrics=("uar",))
PAPER_EPOCHS = 200


def _plain_epoch(head: Finetune, clips: Sequence[Floats32]) -> float:
    model = transformers.AutoModel.from_pretrained(MODEL).train(head.trains_context)
    model.requires_grad_(head.trains_context)
    nn.init.uniform_(model.masked_spec_embed)
    model.freeze_feature_encoder()
    preprocess = transformers.AutoFeatureExtractor.from_pretrained(MODEL)
    projection, output = nn.Linear(768, 768), nn.Sequential(nn.Dropout(0.5), nn.Linear(768, 4))
    learning = [p for p in nn.ModuleList([model, projection, output]).parameters() if p.requires_grad]
    optimizer = torch.optim.AdamW(learning, head.lr, weight_decay=head.weight_decay)

    def epoch(clips: Sequence[Floats32]) -> None:
        for number, clip in enumerate(clips):
            optimizer.zero_grad()
            hidden = model(**preprocess(clip, sampling_rate=RATE, return_tensors="pt")).last_hidden_state
            nn.functional.cross_entropy(
                output(projection(hidden).mean(1)), torch.tensor([number % 4])
            ).backward()
            optimizer.step()

    epoch(clips[:2])
    return best_of(1, lambda: epoch(clips))


def _our_epoch(head: Finetune, clips: Sequence[Floats32]) -> float:
    """The second epoch, plus its share of all that is done once in the paper's 200."""
    start, encoder = time.perf_counter(), SpeechEncoder(MODEL)
    arrays = clips if head.form == "audio" else [layers[-1] for layers in encoder.pool_layers(clips)]
    stream = Stream(MODEL, head.form, InMemory(arrays), np.arange(len(clips)), encoder)
    steps: list[float] = []
    setting = FitContext("cpu", report=lambda share: steps.append(time.perf_counter()))
    head.fit(Examples(TASK, (stream,), np.arange(len(clips)) % 4), None, [0], setting)
    return steps[2 * len(clips) - 1] - steps[len(clips) - 1] + (steps[0] - start) / PAPER_EPOCHS


def measure() -> Iterator[Ratio]:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    for head, number in (
        (Finetune("context", epochs=2, batch=1), 50),
        (Finetune("none", epochs=2, batch=1), 60),
    ):
        clips = excerpts(0.64, number)
        what = f"an epoch of finetune,part={head.part} on {number} clips of 0.64 s, one at a time"
        yield Ratio(what, "a transformers loop", _plain_epoch(head, clips), _our_epoch(head, clips))


if __name__ == "__main__":
    report(measure())

"""The extractor behind `hf` and every named speech encoder. It imports torch only to extract."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib.metadata import version
from typing import TYPE_CHECKING, Any, Literal

from affectbench.base.arrays import Array, Floats32
from affectbench.base.errors import Refused
from affectbench.base.extras import require_extra
from affectbench.base.progress import log
from affectbench.features.encoders.architectures import (
    has_classifier,
    is_wav2vec,
    is_whisper,
    layer_count,
    longest_seconds,
)
from affectbench.features.encoders.checkpoint import Checkpoint, find_checkpoint
from affectbench.features.encoders.provenance import (
    Provenance,
    has_audeering_head,
    provenance_by_id,
    provenance_of,
)
from affectbench.features.extractor import LayeredExtractor

if TYPE_CHECKING:
    from affectbench.features.encoders.inference import Inference

_REVISION = 1
"""Raise it with any change that alters features, since the cache is keyed by it."""


@dataclass
class SpeechEncoder(LayeredExtractor):
    """The hidden states of an audio encoder from transformers."""

    model: str = field(metadata={"shapes_features": False})
    """An id on the Hugging Face hub, or a folder. Its content keys the cache, so it may move."""
    layer: int | Literal["best", "all"] | None = None
    precision: Literal["fp32", "bf16"] = "fp32"
    vad: bool = False
    """Whether to append the arousal, dominance and valence that audEERING's head gives the clip."""
    padding: bool = field(default=True, metadata={"shapes_features": False})
    """Whether Whisper attends over 30 seconds, or else over the clip alone. `prepare` keys the cache by it."""

    min_seconds = 0.025

    def __post_init__(self) -> None:
        self._declare(provenance_by_id(self.model))

    @cached_property
    def checkpoint(self) -> Checkpoint:
        require_extra("models", self.model)
        return find_checkpoint(self.model)

    def prepare(self) -> str:
        self._check()
        self.sample_rate = self.checkpoint.preprocessor.get("sampling_rate", self.sample_rate)
        self.max_seconds = longest_seconds(self.checkpoint, self.max_seconds)
        if not (is_wav2vec(self.checkpoint) or is_whisper(self.checkpoint)):
            # Others normalise over their frames or subsample them, so one frame is too few.
            self.min_seconds = LayeredExtractor.min_seconds
        self._declare(provenance_of(self.checkpoint))
        if not self.vad and has_classifier(self.checkpoint):
            _warn_of_unused_classifier(self.checkpoint)
        if self.vad and self.layer != "all":
            states = (f"state {number}" for number in range(self.checkpoint.config["hidden_size"]))
            self.names = (*states, "arousal", "dominance", "valence")
        identity = f"revision {_REVISION}, {library_versions()}, {self.checkpoint.digest}"
        return identity if self.padding else f"{identity}, no padding"

    def revisions(self) -> Mapping[str, str]:
        return self.checkpoint.revisions

    def depth(self) -> int:
        return layer_count(self.checkpoint) + 1

    def load(self) -> None:
        self._inference  # noqa: B018

    def extract(self, waveform: Floats32) -> Array:
        return self.extract_batch([waveform])[0]

    def extract_batch(self, waveforms: Sequence[Floats32]) -> Sequence[Array]:
        if isinstance(self.layer, str):
            raise Refused(f"layer={self.layer} is for pooled features. Give a number here.")
        return self._inference.frames(waveforms, self.layer)

    def pool_layers(self, waveforms: Sequence[Floats32]) -> Sequence[Array]:
        return self._inference.pooled(waveforms)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_inference"}

    @cached_property
    def _inference(self) -> "Inference":
        self._check()
        from affectbench.features.encoders.inference import Inference

        return Inference(self.checkpoint.found_again(), self.precision, self.device, self.vad, self.padding)

    def _declare(self, provenance: Provenance) -> None:
        self.licence, self.trained_on = provenance.licence, provenance.trained_on

    def _check(self) -> None:
        architecture = self.checkpoint.config.get("model_type")
        if self.vad and not (architecture == "wav2vec2" and is_wav2vec(self.checkpoint)):
            raise Refused(f"vad needs a wav2vec 2.0 model with audEERING's head, which {self.model} is not")
        if not (self.padding or is_whisper(self.checkpoint)):
            raise Refused(f"padding=false is a setting of Whisper models, and {self.model} is not one")
        if isinstance(self.layer, int) and not 0 <= self.layer < self.depth():
            raise Refused(
                f"{self.model} has no layer {self.layer}: choose 0 to {self.depth() - 1}, best or all"
            )


@cache  # A run prepares the model for every task and fold, and one warning is enough.
def _warn_of_unused_classifier(checkpoint: Checkpoint) -> None:
    message = (
        f"{checkpoint.source} was fine-tuned with a classifier, which is not used here. The features are the "
        "hidden states of its encoder, so a score on them is not the score of the model's own predictions."
    )
    if has_audeering_head(checkpoint):
        message += " Add vad=true to append its arousal, dominance and valence, which --head none scores."
    else:
        message += f" To score those, write --features classifier,model={checkpoint.source} --head none"
    log.warning("%s", message)


def library_versions() -> str:
    return f"torch {version('torch')}, transformers {version('transformers')}"

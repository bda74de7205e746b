"""The `classifier` extractor: the outputs of a trained model, by name. It imports torch only to extract."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from affectbench.base.arrays import Array, Floats32
from affectbench.base.errors import Refused
from affectbench.base.wording import count, some
from affectbench.features.encoders.architectures import has_classifier, longest_seconds
from affectbench.features.encoders.checkpoint import Checkpoint, find_checkpoint
from affectbench.features.encoders.provenance import has_audeering_head, provenance_of
from affectbench.features.encoders.speech_encoder import library_versions
from affectbench.features.extractor import Extractor

if TYPE_CHECKING:
    from affectbench.features.encoders.plain import PlainClassifier

_REVISION = 1
"""Raise it with any change that alters features, since the cache is keyed by it."""


@dataclass
class Classifier(Extractor):
    """Any audio classification model of transformers: a probability for each label, or a regression's values."""

    model: str = field(metadata={"shapes_features": False})
    """An id on the Hugging Face hub, or a folder. Its content keys the cache, so it may move."""
    names: tuple[str, ...] = field(default=(), metadata={"shapes_features": False})
    """Other names for the model's labels, in its own order."""
    trained_on: tuple[str, ...] = field(default=(), metadata={"shapes_features": False})
    """Corpora that it was trained on, besides those that its model card lists."""

    @cached_property
    def checkpoint(self) -> Checkpoint:
        return find_checkpoint(self.model)

    def prepare(self) -> str:
        checkpoint = self.checkpoint
        if has_audeering_head(checkpoint):
            raise Refused(f"transformers has no class for {self.model}. Write hf,model={self.model},vad=true")
        if not has_classifier(checkpoint):
            raise Refused(
                f"{self.model} has no classifier. For its hidden states, write hf,model={self.model}"
            )
        labels = _labels(checkpoint)
        if self.names and len(self.names) != len(labels):
            raise Refused(
                f"{self.model} has {count(len(labels), 'label')}, so names needs as many, between slashes",
                [f"In its order they are: {some(labels, 30)}"],
            )
        self.names = self.names or tuple(labels)
        self.sample_rate = checkpoint.preprocessor.get("sampling_rate", self.sample_rate)
        self.max_seconds = longest_seconds(checkpoint, self.max_seconds)
        provenance = provenance_of(checkpoint)
        self.licence = provenance.licence
        self.trained_on = tuple(dict.fromkeys((*provenance.trained_on, *self.trained_on)))
        return f"revision {_REVISION}, {library_versions()}, {checkpoint.digest}"

    def revisions(self) -> Mapping[str, str]:
        return self.checkpoint.revisions

    def load(self) -> None:
        self._network  # noqa: B018

    def extract(self, waveform: Floats32) -> Array:
        return self._network.outputs(waveform)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_network"}

    @cached_property
    def _network(self) -> "PlainClassifier":
        from affectbench.features.encoders.plain import PlainClassifier

        return PlainClassifier(self.checkpoint.found_again(), self.device)


def _labels(checkpoint: Checkpoint) -> list[str]:
    """In the order of the model's outputs. transformers may save none for two unnamed classes."""
    labels = checkpoint.config.get("id2label") or {"0": "LABEL_0", "1": "LABEL_1"}
    if not isinstance(labels, dict) or labels.keys() != set(map(str, range(len(labels)))):
        raise Refused(f"id2label in the config.json of {checkpoint.source} must number the labels from 0")
    return [str(labels[str(number)]) for number in range(len(labels))]

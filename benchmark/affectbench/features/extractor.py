"""The interface that a plugin implements."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

import numpy as np

from affectbench.base.arrays import Array, Floats32


class Extractor(ABC):
    """Turns a waveform into features. Make it a dataclass to give it settings."""

    sample_rate: int = 16_000
    min_seconds: float = 0.1
    """A shorter clip is padded with silence to this length."""
    max_seconds: float = 30.0
    """A longer clip is given in windows of at most this length."""
    licence: str = "unknown"
    trained_on: tuple[str, ...] = ()
    """Corpora that the model saw; an entry scored on one of them is marked."""
    names: Sequence[str] = ()
    """One for each feature, or none. `--head none` takes those named like a task's classes or targets."""
    thread_safe: bool = False
    """Whether one instance may serve several threads, which saves starting processes."""
    device: str = "auto"
    """Where a model should run. Set before `load` is called."""

    def prepare(self) -> str:
        """Check and fetch what is needed, and identify whatever besides settings and source shapes the features.

        Called once, before any work. Return a hash of the model's weights, for example.
        """
        return ""

    def revisions(self) -> Mapping[str, str]:
        """The name and revision of each pretrained model that it uses, for an entry's record. Called after `prepare`."""
        return {}

    def load(self) -> None:  # noqa: B027
        """Do slow set-up, such as loading a model. Called once in each process that extracts."""

    @abstractmethod
    def extract(self, waveform: Floats32) -> Array:
        """Mono float32 at `sample_rate` in; `(dim,)` or `(frames, dim)` out."""

    def extract_batch(self, waveforms: Sequence[Floats32]) -> Sequence[Array]:
        """`extract` for many clips. Override it to be fast; no clip's features may depend on the others."""
        # `extract` may fill the same array for every clip.
        return [r.copy() if isinstance(r, np.ndarray) else r for r in map(self.extract, waveforms)]


class LayeredExtractor(Extractor):
    """An extractor whose `layer` setting picks one of several, all of which one pass can pool."""

    layer: int | str | None = None
    """A number, `best` to let training choose, `all` for every layer's mean, or None for the model's own output."""

    @abstractmethod
    def depth(self) -> int:
        """How many numbered layers there are, layer 0 included. Called after `prepare`."""

    @abstractmethod
    def pool_layers(self, waveforms: Sequence[Floats32]) -> Sequence[Array]:
        """For each clip `(depth + 1, dim)`: every numbered layer's mean over frames, then the output's."""


class TextExtractor(Extractor):
    """An extractor that works from the words in a clip. Its transcripts are cached on their own."""

    @abstractmethod
    def recogniser_identity(self) -> str:
        """Everything that shapes the transcripts. Called after `prepare`."""

    @abstractmethod
    def load_recogniser(self) -> None:
        """Called in place of `load` in a process that transcribes."""

    @abstractmethod
    def transcribe(self, waveforms: Sequence[Floats32]) -> Sequence[str]:
        """The words in each clip."""

    @abstractmethod
    def embed(self, transcripts: Sequence[str]) -> Sequence[Array]:
        """`(tokens, dim)` for each transcript, which may be empty."""

    def extract(self, waveform: Floats32) -> Array:
        return self.extract_batch([waveform])[0]

    def extract_batch(self, waveforms: Sequence[Floats32]) -> Sequence[Array]:
        return self.embed(self.transcribe(waveforms))

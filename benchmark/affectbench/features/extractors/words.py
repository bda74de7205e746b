"""The words in a clip: speech recognition, then BERT token by token. It imports torch only to extract."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from affectbench.base.arrays import Array, Floats32
from affectbench.base.errors import Refused
from affectbench.features.encoders.checkpoint import Checkpoint, find_checkpoint
from affectbench.features.encoders.presets import PRESETS
from affectbench.features.encoders.provenance import provenance_by_id, provenance_of
from affectbench.features.encoders.speech_encoder import library_versions
from affectbench.features.extractor import TextExtractor

if TYPE_CHECKING:
    from affectbench.features.extractors.text_models import Reader, Recogniser

BERT = "google-bert/bert-base-uncased"
_REVISION = 1


@dataclass
class Words(TextExtractor):
    asr: str = "whisper-base"
    """A built-in encoder's name, or the id or folder of any CTC or Whisper model."""
    language: str | None = "en"
    """What Whisper writes. With None it guesses for each clip."""
    bert: str = BERT
    layer: int | None = None
    """None is the last: BERT base's layer 12."""

    def __post_init__(self) -> None:
        preset = PRESETS.get(self.asr)
        self.asr = str(preset.settings.get("model", self.asr)) if preset else self.asr
        known = self.bert == BERT and provenance_by_id(self.asr).licence == "Apache-2.0"
        self.licence = "Apache-2.0" if known else "unknown"

    def prepare(self) -> str:
        asr, bert = self._checkpoints
        preprocessor = asr.preprocessor
        self.sample_rate = preprocessor.get("sampling_rate", self.sample_rate)
        self.max_seconds = preprocessor.get("chunk_length", self.max_seconds)
        layers = bert.config.get("num_hidden_layers", bert.config.get("n_layers", 0))
        if self.layer is not None and not 0 <= self.layer <= layers:
            raise Refused(f"{self.bert} has no layer {self.layer}: choose 0 to {layers}")
        origins = [provenance_of(checkpoint) for checkpoint in (asr, bert)]
        licences = (origins[0].licence, "Apache-2.0" if self.bert == BERT else origins[1].licence)
        self.licence = " and ".join(dict.fromkeys(licences))
        self.trained_on = (*origins[0].trained_on, *origins[1].trained_on)
        return f"{self.recogniser_identity()}, {bert.digest}"

    def revisions(self) -> Mapping[str, str]:
        asr, bert = self._checkpoints
        return asr.revisions | bert.revisions

    def recogniser_identity(self) -> str:
        return f"revision {_REVISION}, {library_versions()}, {self._checkpoints[0].digest}, {self.language}"

    def load_recogniser(self) -> None:
        self._recogniser  # noqa: B018

    def load(self) -> None:
        self._reader  # noqa: B018

    def transcribe(self, waveforms: Sequence[Floats32]) -> Sequence[str]:
        # Whisper hears words in digital silence.
        sounding = [waveform for waveform in waveforms if waveform.any()]
        texts = iter(self._recogniser.transcribe(sounding))
        return [" ".join(next(texts).split()) if waveform.any() else "" for waveform in waveforms]

    def embed(self, transcripts: Sequence[str]) -> Sequence[Array]:
        return self._reader.embed(transcripts, self.layer)

    @cached_property
    def _checkpoints(self) -> tuple[Checkpoint, Checkpoint]:
        return find_checkpoint(self.asr), find_checkpoint(self.bert)

    @cached_property
    def _recogniser(self) -> "Recogniser":
        from affectbench.features.extractors.text_models import load_recogniser

        return load_recogniser(self._checkpoints[0].found_again(), self.language, self.device)

    @cached_property
    def _reader(self) -> "Reader":
        from affectbench.features.extractors.text_models import Reader

        return Reader(self._checkpoints[1].found_again(), self.device)

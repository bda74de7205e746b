"""The speech encoders that have a name of their own."""

from collections.abc import Mapping
from dataclasses import dataclass

from affectbench.features.encoders.provenance import AUDEERING


@dataclass(frozen=True)
class Preset:
    description: str
    settings: Mapping[str, object]
    """Values for the fields of `SpeechEncoder`."""


def _preset(description: str, model: str, **settings: object) -> Preset:
    return Preset(description, {"model": model, **settings})


PRESETS: dict[str, Preset] = {
    "hf": Preset("Any audio encoder that transformers has: hf,model=ID_OR_FOLDER", {}),
    "w2v2-base": _preset("wav2vec 2.0 base, tuned on LibriSpeech", "facebook/wav2vec2-base-960h"),
    "w2v2-lr": _preset("wav2vec 2.0 large robust", "facebook/wav2vec2-large-robust"),
    "w2v2-lr-300": _preset("w2v2-lr, tuned on Switchboard", "facebook/wav2vec2-large-robust-ft-swbd-300h"),
    "w2v2-lr-960": _preset("w2v2-lr, tuned on LibriSpeech", "facebook/wav2vec2-large-robust-ft-libri-960h"),
    "w2v2-lr-er": _preset("12 layers of w2v2-lr, tuned on MSP-Podcast", AUDEERING),
    "w2v2-lr-vad": _preset("w2v2-lr-er, with its arousal, dominance and valence", AUDEERING, vad=True),
    "hubert-large": _preset("HuBERT large", "facebook/hubert-large-ll60k"),
    "hubert-large-asr": _preset("HuBERT large, tuned on LibriSpeech", "facebook/hubert-large-ls960-ft"),
    "whisper-tiny": _preset("The encoder of Whisper tiny", "openai/whisper-tiny"),
    "whisper-base": _preset("The encoder of Whisper base", "openai/whisper-base"),
    "whisper-small": _preset("The encoder of Whisper small", "openai/whisper-small"),
}

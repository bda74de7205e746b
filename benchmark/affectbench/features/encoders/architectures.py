"""What a checkpoint's JSON files say of its encoder, read without importing torch."""

from affectbench.base.errors import Refused
from affectbench.features.encoders.checkpoint import Checkpoint

_WAV2VEC_FAMILY = ("wav2vec2", "hubert", "wavlm", "data2vec-audio")
_ENCODER_SECTIONS = ("audio_config", "encoder_config", "encoder")
"""Where a model of several parts describes the one that hears."""
_LAYER_COUNTS = ("speech_encoder_layers", "encoder_layers", "encoder_num_hidden_layers", "num_hidden_layers")
_AST_FRAMES_PER_SECOND = 100


def is_wav2vec(checkpoint: Checkpoint) -> bool:
    """Whether `wav2vec.py` runs the model. transformers' own modules run every other."""
    config = checkpoint.config
    return config.get("model_type") in _WAV2VEC_FAMILY and not config.get("add_adapter")


def is_whisper(checkpoint: Checkpoint) -> bool:
    return checkpoint.config.get("model_type") == "whisper"


def has_classifier(checkpoint: Checkpoint) -> bool:
    """A class of the author's own may have any name, but then the labels that it lists give it away."""
    config = checkpoint.config
    if any("Classif" in str(name) for name in config.get("architectures") or ()):
        return True
    # transformers saves these two for a model that has no labels at all.
    return config.get("id2label") not in (None, {}, {"0": "LABEL_0", "1": "LABEL_1"})


def layer_count(checkpoint: Checkpoint) -> int:
    config = checkpoint.config
    section = next((config[name] for name in _ENCODER_SECTIONS if isinstance(config.get(name), dict)), config)
    for name in _LAYER_COUNTS:
        if isinstance(layers := section.get(name), int):
            return layers
    raise Refused(f"the config.json of {checkpoint.source} does not say how many layers there are")


def longest_seconds(checkpoint: Checkpoint, default: float) -> float:
    """Some preprocessors silently cut off whatever is longer than their model's input."""
    preprocessor = checkpoint.preprocessor
    if checkpoint.config.get("model_type") == "audio-spectrogram-transformer":
        return float(preprocessor["max_length"] / _AST_FRAMES_PER_SECOND)
    seconds: float = preprocessor.get("chunk_length", default)
    return seconds

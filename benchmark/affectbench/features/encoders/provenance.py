"""A model's licence and the corpora that it was trained on."""

from dataclasses import dataclass

from affectbench.base.progress import log
from affectbench.features.encoders.checkpoint import Checkpoint

AUDEERING = "audeering/wav2vec2-large-robust-12-ft-emotion-msp-dim"


@dataclass(frozen=True)
class Provenance:
    licence: str = "unknown"
    trained_on: tuple[str, ...] = ()


_STANDARD_CLASSIFIERS = ("ForSequenceClassification", "ForAudioClassification")
_ROBUST = ("libri-light", "common-voice", "switchboard", "fisher")
_KNOWN = {
    "facebook/wav2vec2-base-960h": Provenance("Apache-2.0", ("librispeech",)),
    "facebook/wav2vec2-large-robust": Provenance("Apache-2.0", _ROBUST),
    "facebook/wav2vec2-large-robust-ft-swbd-300h": Provenance("Apache-2.0", _ROBUST),
    "facebook/wav2vec2-large-robust-ft-libri-960h": Provenance("Apache-2.0", (*_ROBUST, "librispeech")),
    AUDEERING: Provenance("CC BY-NC-SA 4.0", (*_ROBUST, "msp-podcast")),
    "facebook/hubert-large-ll60k": Provenance("Apache-2.0", ("libri-light",)),
    "facebook/hubert-large-ls960-ft": Provenance("Apache-2.0", ("libri-light", "librispeech")),
    "openai/whisper-tiny": Provenance("Apache-2.0"),
    "openai/whisper-base": Provenance("Apache-2.0"),
    "openai/whisper-small": Provenance("Apache-2.0"),
}


def provenance_by_id(model: str) -> Provenance:
    """What is known before anything is downloaded."""
    return _KNOWN.get(model.casefold(), Provenance())


def provenance_of(checkpoint: Checkpoint) -> Provenance:
    """By id, else by the marks of audEERING's model, which a copy keeps, else from the model card."""
    if known := _KNOWN.get(checkpoint.source.casefold()):
        return known
    architectures = checkpoint.config.get("architectures")
    if architectures == ["Wav2Vec2ForSpeechClassification"] and has_audeering_head(checkpoint):
        return _KNOWN[AUDEERING]
    return _from_card(checkpoint)


def has_audeering_head(checkpoint: Checkpoint) -> bool:
    """Whether the checkpoint has audEERING's outputs in their order, from a class that transformers lacks."""
    config, labels = checkpoint.config, {"0": "arousal", "1": "dominance", "2": "valence"}
    if any(str(name).endswith(_STANDARD_CLASSIFIERS) for name in config.get("architectures") or ()):
        return False
    return bool(config.get("id2label") == labels)


def _from_card(checkpoint: Checkpoint) -> Provenance:
    if not (path := checkpoint.folder / "README.md").is_file():
        return Provenance()
    from huggingface_hub import metadata_load

    try:
        card = metadata_load(path) or {}
    except Exception as error:
        log.warning(
            "%s is not a readable model card, so the licence and corpora are unknown: %s", path, error
        )
        return Provenance()
    datasets = card.get("datasets") or []
    names = datasets if isinstance(datasets, list) else [datasets]
    corpora = tuple(str(name).rpartition("/")[2].lower().replace("_", "-") for name in names)
    return Provenance(str(card.get("license") or "unknown"), corpora)

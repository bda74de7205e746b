"""The extractors that come with affectbench, by name. Nothing here imports one."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from affectbench.base.errors import Refused
from affectbench.base.specs import QUOTING
from affectbench.features.encoders.presets import PRESETS

HEAR, PRECOMPUTED = "hear", "precomputed"


@dataclass(frozen=True)
class BuiltIn:
    description: str
    home: str
    """`module:Class`, within this package."""
    extra: str = ""
    preset: Mapping[str, object] = field(default_factory=dict)

    @property
    def target(self) -> str:
        return f"{__package__}.{self.home}"


@dataclass
class Precomputed:
    """The settings of features that were made elsewhere."""

    path: Path

    def __post_init__(self) -> None:
        self.path = self.path.expanduser().resolve()
        if not self.path.exists():
            raise Refused(f"precomputed: there is no file or folder {self.path}", [QUOTING])


BUILT_IN = {
    "egemaps": BuiltIn("eGeMAPS v02: 88 functionals", "extractors.open_smile:Egemaps", "opensmile"),
    "compare": BuiltIn("ComParE 2016: 6,373 functionals", "extractors.open_smile:Compare", "opensmile"),
    "logmel": BuiltIn("64 log mel energies per frame", "extractors.mel:LogMel"),
    "mfbf0": BuiltIn(
        "40 log mel energies, pitch, its delta and voicing per frame", "extractors.pitch:MelAndPitch"
    ),
    "prosody": BuiltIn("a clip's median pitch and mean energy", "extractors.prosody:Prosody"),
    **{
        name: BuiltIn(preset.description, "encoders.speech_encoder:SpeechEncoder", "models", preset.settings)
        for name, preset in PRESETS.items()
    },
    "classifier": BuiltIn(
        "A trained model's own outputs, for --head none: classifier,model=ID_OR_FOLDER",
        "encoders.classifier:Classifier",
        "models",
    ),
    "words": BuiltIn(
        "Speech recognition, then BERT per token: words,asr=MODEL", "extractors.words:Words", "models"
    ),
    "bert": BuiltIn("Another name for words", "extractors.words:Words", "models"),
    HEAR: BuiltIn("Any module with the HEAR API: hear,module=NAME", "extractors.hear:Hear", "models"),
    PRECOMPUTED: BuiltIn("Features made elsewhere: precomputed,path=FILE", "built_in:Precomputed"),
}

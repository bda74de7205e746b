"""What travels to the workers: a way to make one extractor again, and the key of what it extracts."""

import copy
import pkgutil
from collections.abc import Collection
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property

from affectbench.base.errors import Refused
from affectbench.base.extras import LIBRARIES, require_extra
from affectbench.base.specs import Spec, configure
from affectbench.features.audio.waveforms import DECODER
from affectbench.features.built_in import BUILT_IN
from affectbench.features.cache.digests import digest_of
from affectbench.features.dependencies import Dependencies
from affectbench.features.extraction.settings import settings_of, stable
from affectbench.features.extractor import Extractor, LayeredExtractor, TextExtractor
from affectbench.features.failures import blamed

_AUDIO_LIBRARIES = ("av", "soundfile", "soxr")


def built_in_extractor(spec: Spec) -> Extractor:
    entry = BUILT_IN[spec.name]
    if entry.extra:
        require_extra(entry.extra, spec.name)
    extractor: Extractor = configure(pkgutil.resolve_name(entry.target), spec, entry.preset)
    return extractor


class ExtractorFactory:
    """Makes copies of a built-in extractor. `plugins.factories` adapts it to code that a user wrote."""

    files: Collection[str] = ()
    """The source files in which a failure is the plugin's."""

    def __init__(self, spec: Spec, extractor: Extractor) -> None:
        self.spec = spec
        self.extractor = extractor
        """Prepared but never loaded: `fresh` gives the ones that work."""
        self.extra = BUILT_IN[spec.name].extra if spec.name in BUILT_IN else ""
        layer = extractor.layer if isinstance(extractor, LayeredExtractor) else None
        self.layer = int(layer) if isinstance(layer, str) and layer.isdecimal() else layer

    @property
    def uses_torch(self) -> bool:
        return self.extra == "models"

    @cached_property
    def fingerprint(self) -> str:
        """What a worker's own copy of the extractor must come to. Asking for it prepares the extractor."""
        return self._fingerprint_of(self.extractor)

    def key(self) -> str:
        """A hash of the settings, weights and source, which every choice of layer shares."""
        return self.fingerprint

    def transcripts_key(self) -> str | None:
        """The key of transcripts that extractors with the same recogniser can share."""
        if not isinstance(self.extractor, TextExtractor):
            return None
        return digest_of(DECODER, self.extractor.recogniser_identity())

    def instance_key(self) -> tuple[str, ...]:
        """What a loaded extractor may be reused for."""
        settings = {name: value for name, value in self.spec.settings.items() if name != "layer"}
        return self.key(), repr(settings)

    def depth(self) -> int:
        """How many numbered layers the extractor has."""
        if not isinstance(self.extractor, LayeredExtractor):
            raise Refused(f"{self.spec} has no layers")
        self.key()
        with blamed(f"{self.spec} failed", self.files):
            return self.extractor.depth()

    def names(self) -> tuple[str, ...]:
        """The features' names, which an extractor may learn only as it is prepared."""
        self.key()
        with self.running(), blamed(f"the names of {self.spec} could not be read", self.files):
            return tuple(map(str, self.extractor.names))

    def dependencies(self) -> Dependencies:
        self.key()
        with self.running(), blamed(f"the revisions of {self.spec} could not be read", self.files):
            revisions = {str(model): str(revision) for model, revision in self.extractor.revisions().items()}
        libraries = (*_AUDIO_LIBRARIES, *LIBRARIES.get(self.extra, ()))
        return Dependencies.on(libraries) | Dependencies(revisions=revisions)

    def with_settings(self, spec: Spec) -> "ExtractorFactory":
        return ExtractorFactory(spec, built_in_extractor(spec))

    def running(self) -> AbstractContextManager[object]:
        """The surroundings in which the extractor's own code must run."""
        return nullcontext()

    def import_code(self) -> None:
        """Make the extractor's modules the ones that `import` finds."""

    def fresh(self) -> Extractor:
        """A prepared extractor of its own for the caller to load."""
        return copy.copy(self.extractor)

    def confirm(self) -> None:
        """Refuse unless this machine would make the very features that the key stands for."""
        if self.extra:
            require_extra(self.extra, self.spec.name)
        self._require_same(self.fresh())

    def _require_same(self, extractor: Extractor) -> None:
        if self._fingerprint_of(extractor) != self.fingerprint:
            raise Refused(
                f"{self.spec} is not the same on a worker as in the command",
                ["Its weights, a library's version or the result of its prepare() is different."],
            )

    def _fingerprint_of(self, extractor: Extractor) -> str:
        with self.running():
            with blamed(f"{self.spec} could not be prepared", self.files):
                prepared = extractor.prepare()
            source = self._source_of(extractor)
        settings = [(name, stable(value)) for name, value in sorted(settings_of(extractor).items())]
        audio = (DECODER, extractor.sample_rate, extractor.min_seconds, extractor.max_seconds)
        return digest_of(type(extractor).__qualname__, settings, prepared, source, audio)

    def _source_of(self, extractor: Extractor) -> object:
        """A built-in extractor's `prepare` gives its version, so its source does not count."""
        return None

"""From a spec to an extractor: built in, installed under an entry point, or named by file or module."""

import copy
import dataclasses
import inspect
import os
import pkgutil
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, cast

import numpy as np

from affectbench.base.errors import Refused, unknown
from affectbench.base.extras import require_extra
from affectbench.base.specs import Spec, configure, parse_joined
from affectbench.features.audio.waveforms import DECODER
from affectbench.features.built_in import BUILT_IN, HEAR, PRECOMPUTED, Precomputed
from affectbench.features.cache.digests import digest_of, file_digest
from affectbench.features.extractor import Extractor, LayeredExtractor
from affectbench.features.failures import blamed
from affectbench.features.plugins.discovery import target_of
from affectbench.features.plugins.modules import read_plugin, reading_plugins_once
from affectbench.features.plugins.source import PluginSource, watching_sys_path

UNMEASURED = "unmeasured"
"""The version of a built-in extractor's features, and of a plugin's that were cached without being measured."""
_WEIGHTS_SUFFIXES = (
    *(".bin", ".ckpt", ".h5", ".joblib", ".json", ".keras", ".npy", ".npz", ".onnx", ".pb", ".pkl"),
    *(".pt", ".pth", ".safetensors", ".tflite", ".toml", ".yaml", ".yml", ".conf"),
)
"""Files that hold weights or configuration."""


@dataclass(eq=False)
class Features:
    """One part of `--features a+b`. It pickles with a plugin's source in place of its instance."""

    spec: Spec
    extractor: Extractor | None
    """Never loaded: `fresh` gives the ones that work. None for `precomputed`."""
    plugin: PluginSource | None = None
    class_name: str = ""
    """The plugin's class, or "" where a built-in extractor wraps the plugin."""
    version: str = UNMEASURED
    """Which of a plugin's versions it has been measured to be. See `plugin_versions`."""
    _essence: str = ""
    """The identity without files that might be a plugin's own output, which a worker could not confirm."""
    _identity: str = ""
    _cwd: Path | None = None
    """Where the spec's relative paths start, once it has left the process that read it."""

    @property
    def licence(self) -> str:
        return str(self.extractor.licence) if self.extractor else "unknown"

    @property
    def restricts_use(self) -> bool:
        return bool(re.search(r"(?i)research|\bnc\b|non-?commercial", self.licence))

    @property
    def trained_on(self) -> tuple[str, ...]:
        corpora = self.extractor.trained_on if self.extractor else ()
        return (corpora,) if isinstance(corpora, str) else tuple(corpora)

    @property
    def layer(self) -> int | str | None:
        layer = self.extractor.layer if isinstance(self.extractor, LayeredExtractor) else None
        return int(layer) if isinstance(layer, str) and layer.isdecimal() else layer

    @property
    def chooses_layer(self) -> bool:
        return self.layer == "best"

    @property
    def files(self) -> set[str]:
        """The source files in which a failure is the plugin's."""
        return self.plugin.files() if self.plugin else set()

    @property
    def extra(self) -> str:
        """The optional dependencies of a built-in extractor, if it has any."""
        return BUILT_IN[self.spec.name].extra if self.spec.name in BUILT_IN else ""

    @property
    def uses_torch(self) -> bool:
        libraries = self.plugin.libraries if self.plugin else frozenset()
        return self.extra == "models" or ("torch" in libraries and find_spec("torch") is not None)

    def prepare(self) -> str:
        """Fetch and check the model, and give the identity of its settings, weights and source."""
        return digest_of(self.identity_of_layers(), self.layer)

    def identity_of_layers(self) -> str:
        """The identity that every choice of layer shares."""
        return self.key() if self.version == UNMEASURED else digest_of(self.key(), self.version)

    def key_of_instance(self) -> tuple[str, ...]:
        """What a loaded extractor may be reused for. A plugin's is not kept for the next command."""
        settings = {name: value for name, value in self.spec.settings.items() if name != "layer"}
        return self.key(), repr(settings), self.plugin.reading if self.plugin else ""

    def key(self) -> str:
        """The part of the identity that is known without extracting: settings, weights and source."""
        if self.extractor and not self._identity:
            self._essence = self._identity = self._identify(self.extractor)
            if self.plugin:
                named = _named_files(list(_settings(self.extractor).values()))
                self._identity = digest_of(self._essence, list(map(file_digest, named)))
        return self._identity

    def depth(self) -> int:
        """How many numbered layers the extractor has."""
        if not isinstance(self.extractor, LayeredExtractor):
            raise Refused(f"{self.spec} has no layers")
        self.prepare()
        with blamed(f"{self.spec} failed", self.files):
            return self.extractor.depth()

    def at_layer(self, layer: int) -> "Features":
        """The same extractor with another `layer`. A plugin is not read again."""
        spec = replace(self.spec, settings={**self.spec.settings, "layer": str(layer)})
        if self.plugin and self.class_name:
            return Features(spec, _instance(spec, self.plugin, self.class_name), self.plugin, self.class_name)
        return _load(spec)

    def fresh(self) -> Extractor:
        """A prepared extractor of its own for the caller to load."""
        if self.plugin and self._cwd and self._cwd.is_dir():
            os.chdir(self._cwd)
        if not self.class_name:
            return copy.copy(cast(Extractor, self.extractor))
        extractor = _instance(self.spec, cast(PluginSource, self.plugin), self.class_name)
        return self._unchanged(extractor)

    def confirm(self) -> None:
        """Refuse unless this machine would make the very features that the prepared identity stands for."""
        if self.extra:
            require_extra(self.extra, self.spec.name)
        extractor = self.fresh()
        if not self.class_name:
            self._unchanged(extractor)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "extractor": None if self.class_name else self.extractor, "_cwd": Path.cwd()}

    def _unchanged(self, extractor: Extractor) -> Extractor:
        if self._identify(extractor) != self._essence:
            raise Refused(
                f"{self.spec} is not the same where it runs as where it was asked for",
                ["Its weights, what its prepare() returns or a library's version differs."],
            )
        return extractor

    def _identify(self, extractor: Extractor) -> str:
        with blamed(f"{self.spec} could not be prepared", self.files), watching_sys_path():
            own = extractor.prepare()
        settings, source = _settings(extractor), None
        if self.plugin:
            weights = [
                file for file in _named_files(list(settings.values())) if file.suffix in _WEIGHTS_SUFFIXES
            ]
            source = (self.plugin.identity(), self.class_name, list(map(file_digest, weights)))
        audio = (DECODER, extractor.sample_rate, extractor.min_seconds, extractor.max_seconds)
        stable = [(name, _stable(settings[name])) for name in sorted(settings)]
        return digest_of(type(extractor).__qualname__, stable, own, source, audio)


def load_features(text: str) -> tuple[Features, ...]:
    """The parts of `a+b`. No model is imported or fetched."""
    if not isinstance(text, str):
        raise Refused(
            'features are named in text, such as "egemaps" or "file.py:Class", so that any worker can load them'
        )
    with reading_plugins_once():
        return tuple(map(_load, parse_joined(text)))


def _load(spec: Spec) -> Features:
    spec = replace(
        spec, name=next((name for name, b in BUILT_IN.items() if b.target == spec.name), spec.name)
    )
    if spec.name == PRECOMPUTED:
        return Features(spec, None, _identity=str(configure(Precomputed, spec).path))
    if built_in := BUILT_IN.get(spec.name):
        if built_in.extra:
            require_extra(built_in.extra, spec.name)
        extractor = configure(pkgutil.resolve_name(built_in.target), spec, built_in.preset)
        return Features(spec, extractor, extractor.source if spec.name == HEAR else None)
    if spec.name.endswith(".py"):
        raise Refused(f"name the extractor's class too: {spec.name}:Class")
    where, _, class_name = (spec.name if ":" in spec.name else target_of(spec.name)).rpartition(":")
    plugin = read_plugin(where)
    return Features(spec, _instance(spec, plugin, class_name), plugin, class_name)


def _instance(spec: Spec, plugin: PluginSource, class_name: str) -> Extractor:
    with blamed(f"the plugin {spec.name} could not be loaded", plugin.files()), watching_sys_path():
        members = vars(plugin.run())
        classes = {n: c for n, c in members.items() if inspect.isclass(c) and issubclass(c, Extractor)}
        if class_name in members and class_name not in classes:
            raise Refused(f"{spec.name} is not a subclass of affectbench.Extractor")
        if class_name not in classes:
            usable = [name for name, cls in classes.items() if not inspect.isabstract(cls)]
            raise unknown("extractor class", class_name, usable)
        if spec.settings and not dataclasses.is_dataclass(classes[class_name]):
            raise Refused(
                f"{spec.name} has no settings. Put @dataclass above it, and its fields become them."
            )
        extractor: Extractor = configure(classes[class_name], spec)
        if not (isinstance(extractor.sample_rate, int) and 1000 <= extractor.sample_rate <= 384_000):
            raise Refused(f"{spec.name}: sample_rate must be a whole number from 1000 to 384000")
        if not 0 <= extractor.min_seconds <= extractor.max_seconds or extractor.max_seconds < 0.01:
            raise Refused(f"{spec.name}: max_seconds must be at least 0.01, and at least min_seconds")
    return extractor


def _settings(extractor: Extractor) -> dict[str, object]:
    """The settings that shape every layer's features."""
    fields: tuple[dataclasses.Field[Any], ...] = ()
    if dataclasses.is_dataclass(extractor):
        fields = dataclasses.fields(extractor)
    return {
        field.name: getattr(extractor, field.name)
        for field in fields
        if field.init and field.metadata.get("shapes_features", True)
        if not (field.name == "layer" and isinstance(extractor, LayeredExtractor))
    }


def _stable(setting: object) -> object:
    """A stand-in whose `repr` is whole, and the same in every process: no address, and no order of a set."""
    if isinstance(setting, np.ndarray):
        return _stable(setting.tolist())
    if isinstance(setting, set | frozenset):
        return sorted(repr(_stable(item)) for item in setting)
    if isinstance(setting, dict):
        return _stable(list(setting.items()))
    if isinstance(setting, tuple | list):
        return tuple(map(_stable, setting))
    if isinstance(setting, str | Path | float | int | None):
        return setting
    if isinstance(setting, partial):
        return _stable((setting.func, setting.args, setting.keywords))
    if callable(setting) and inspect.isfunction(function := inspect.unwrap(setting)):
        cells = [cell.cell_contents for cell in function.__closure__ or ()]
        place = (function.__module__, function.__qualname__, function.__code__.co_firstlineno)
        return _stable((place, function.__defaults__, function.__kwdefaults__, cells))
    if " at 0x" in repr(setting):
        raise Refused(
            f"a setting holds a {type(setting).__name__}, whose value the feature cache cannot tell. "
            'Make it in load(), or give its field metadata={"shapes_features": False}.'
        )
    return repr(setting)


def _named_files(setting: object) -> list[Path]:
    """The file that a setting names, or the weights in the folder that it names."""
    if isinstance(setting, tuple | list):
        return [file for item in setting for file in _named_files(item)]
    if isinstance(setting, str | Path) and setting != "":
        with suppress(OSError, ValueError, RuntimeError):
            path = Path(setting).expanduser()
            if path.is_dir():
                return sorted(f for f in path.iterdir() if f.suffix in _WEIGHTS_SUFFIXES and f.is_file())
            if path.is_file() and path.suffix != ".log":
                return [path]
    return []

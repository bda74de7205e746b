"""Making a plugin's extractor again on a worker, from its source. Its key covers that source and its files."""

import dataclasses
import inspect
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from affectbench.base.errors import Refused, unknown
from affectbench.base.file_digest import file_digest
from affectbench.base.specs import Spec, configure
from affectbench.features.cache.digests import digest_of
from affectbench.features.dependencies import Dependencies
from affectbench.features.extraction.factory import ExtractorFactory
from affectbench.features.extraction.settings import settings_of
from affectbench.features.extractor import Extractor
from affectbench.features.failures import blamed
from affectbench.features.plugins.source import PluginSource, watching_sys_path
from affectbench.features.plugins.working_folder import working_in

_WEIGHTS_SUFFIXES = (
    *(".bin", ".ckpt", ".h5", ".joblib", ".json", ".keras", ".npy", ".npz", ".onnx", ".pb", ".pkl"),
    *(".pt", ".pth", ".safetensors", ".tflite", ".toml", ".yaml", ".yml", ".conf"),
)
"""Files that hold weights or configuration."""


class SourceFactory(ExtractorFactory):
    """For an extractor that runs a user's source, as `hear` does."""

    class_name = ""

    def __init__(self, spec: Spec, extractor: Extractor, source: PluginSource) -> None:
        super().__init__(spec, extractor)
        self.source = source
        self.files = source.files()
        self._key = ""
        self._command_folder: Path | None = None
        """On a worker, where the plugin's relative paths start."""

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_command_folder": self._command_folder or Path.cwd()}

    @property
    def uses_torch(self) -> bool:
        return super().uses_torch or ("torch" in self.source.libraries and find_spec("torch") is not None)

    def key(self) -> str:
        """It adds every file that a setting names. A worker cannot confirm those, which the plugin may write."""
        if not self._key:
            self._key = digest_of(self.fingerprint, list(map(file_digest, _files_of(self.extractor))))
        return self._key

    def dependencies(self) -> Dependencies:
        return super().dependencies() | self.source.dependencies()

    def transcripts_key(self) -> None:
        """A plugin shares no transcripts, since they must follow its edits."""

    def instance_key(self) -> tuple[str, ...]:
        """A loaded plugin is not kept for the next command."""
        return *super().instance_key(), self.source.reading

    @contextmanager
    def running(self) -> Iterator[None]:
        with working_in(self._command_folder), watching_sys_path():
            yield

    def import_code(self) -> None:
        self.source.run()

    def _source_of(self, extractor: Extractor) -> object:
        weights = [file for file in _files_of(extractor) if file.suffix in _WEIGHTS_SUFFIXES]
        return self.source.identity(), self.class_name, list(map(file_digest, weights))


class ClassFactory(SourceFactory):
    """For a user's own subclass of `Extractor`. It pickles without an instance, and makes each one anew."""

    def __init__(self, spec: Spec, source: PluginSource, class_name: str) -> None:
        with watching_sys_path():
            super().__init__(spec, _instance(spec, source, class_name), source)
        self.class_name = class_name

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        state.pop("extractor", None)
        return state

    def with_settings(self, spec: Spec) -> "ClassFactory":
        return ClassFactory(spec, self.source, self.class_name)

    def fresh(self) -> Extractor:
        with self.running():
            extractor = _instance(self.spec, self.source, self.class_name)
        self._require_same(extractor)
        return extractor

    def confirm(self) -> None:
        self.fresh()


def _instance(spec: Spec, source: PluginSource, class_name: str) -> Extractor:
    with blamed(f"the plugin {spec.name} could not be loaded", source.files()):
        members = vars(source.run())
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


def _files_of(extractor: Extractor) -> list[Path]:
    return _named_files(list(settings_of(extractor).values()))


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

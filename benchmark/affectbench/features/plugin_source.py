"""A plugin's source code as a value: read once, hashed for the cache, and run from that same text.

So no stale `.pyc` file or earlier import can stand behind a new key, and a worker needs no copy.
"""

import linecache
import sys
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module, metadata
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import decode_source, spec_from_file_location
from pathlib import Path
from types import ModuleType

from affectbench.errors import Refused
from affectbench.features.digests import digest_of, file_digest

_importing = threading.RLock()
_running: set[str] = set()


@dataclass(frozen=True)
class PluginSource(MetaPathFinder, Loader):
    """The module `main` and the author's other modules that it can reach. It imports them itself."""

    main: str
    modules: Mapping[str, tuple[str, bytes]]
    """Each module's file and text. A package without an `__init__.py` has an empty one."""
    data_files: tuple[Path, ...]
    """Weights and configuration that the text names."""
    libraries: frozenset[str]
    """What else the modules import."""
    other_files: tuple[bytes, ...]
    """The digests of the other files that the text names. Taken once, since the plugin may write to them."""
    versions_of_data: tuple[tuple[int, int], ...]
    """With new weights this is another source, whose modules run again and so load them on import."""

    def identity(self) -> str:
        texts = sorted((name, text) for name, (_, text) in self.modules.items())
        data = [file_digest(path) for path in self.data_files]
        return digest_of(self.main, texts, [*data, *self.other_files], _versions(self.libraries))

    def files(self) -> set[str]:
        return {file for file, _ in self.modules.values()}

    def run(self) -> ModuleType:
        """The main module. Other versions of these modules, such as another plugin's `helper`, make way."""
        with _importing:
            if self.main in _running:
                raise Refused(
                    'a plugin cannot run itself on import. Do that under if __name__ == "__main__":'
                )
            finders = [finder for finder in sys.meta_path if not isinstance(finder, PluginSource)]
            earlier = [finder for finder in sys.meta_path if isinstance(finder, PluginSource)]
            sys.meta_path[:] = [self, *(f for f in earlier if f.main != self.main), *finders]
            for name in self.modules.keys() & sys.modules.keys():
                if getattr(sys.modules[name], "__loader__", None) != self:
                    del sys.modules[name]
            _running.add(self.main)
            try:
                return import_module(self.main)
            finally:
                _running.remove(self.main)

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in self.modules:
            return None
        file = Path(self.modules[name][0])
        inside = [str(file.parent)] if file.name == "__init__.py" else None
        return spec_from_file_location(name, file, loader=self, submodule_search_locations=inside)

    def exec_module(self, module: ModuleType) -> None:
        file, text = self.modules[module.__name__]
        code = compile(text, file, "exec", dont_inherit=True)
        linecache.cache[file] = (len(text), None, decode_source(text).splitlines(keepends=True), file)
        exec(code, module.__dict__)

    def get_resource_reader(self, name: str) -> object:
        return SourceFileLoader(name, self.modules[name][0]).get_resource_reader(name)


def found_elsewhere(name: str) -> ModuleSpec | None:
    """The top-level module that Python would find if there were no plugins."""
    finders = (finder for finder in sys.meta_path if not isinstance(finder, PluginSource))
    return next(filter(None, (finder.find_spec(name, None) for finder in finders)), None)


def _versions(libraries: frozenset[str]) -> list[tuple[str, str]]:
    versions, unnamed = set(), []
    for library in libraries:
        try:
            versions.add((library, metadata.version(library)))
        except metadata.PackageNotFoundError:
            unnamed += [library] if found_elsewhere(library) else []
    # Slow, so only for a library that is installed under another name, as sklearn is.
    owners = metadata.packages_distributions() if unnamed else {}
    versions |= {(name, metadata.version(name)) for library in unnamed for name in owners.get(library, ())}
    return sorted(versions)

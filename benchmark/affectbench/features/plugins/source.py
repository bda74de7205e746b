"""A plugin's source code as a value: read once, hashed for the cache, and run from that same text.

So no stale `.pyc` file or earlier import can stand behind a new key, and a worker needs no copy.
"""

import hashlib
import linecache
import os
import sys
import sysconfig
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib import import_module, metadata
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import decode_source, spec_from_file_location
from pathlib import Path
from types import ModuleType
from uuid import uuid4

from affectbench.base.errors import Refused
from affectbench.features.cache.digests import digest_of
from affectbench.features.dependencies import Dependencies

FILE_PLUGIN = "affectbench_plugin_"
"""How the module's name starts for a plugin that is a single file."""
_MOST_SOURCE_BYTES = 100_000
"""Of one plugin in an entry's record. Boards read these records, and an exported one must stay a small file."""
_importing = threading.RLock()
_running: set[str] = set()
_added_folders: set[str] = set()
"""Those that plugins have put on `sys.path`."""


@dataclass(frozen=True)
class PluginSource(MetaPathFinder, Loader):
    """The module `main` and the author's other modules that it can reach. It imports them itself."""

    main: str
    modules: Mapping[str, tuple[str, bytes]]
    """Each module's file and text. A package without an `__init__.py` has an empty one."""
    libraries: frozenset[str]
    """What else the modules import."""
    reading: str = field(default_factory=lambda: uuid4().hex)
    """Each reading runs the author's modules again, so that they read anew what they read on import."""
    added_folders: set[str] = field(default_factory=lambda: _added_folders, compare=False)
    """For a worker process, which inherits `sys.path` and so cannot see that a plugin added them."""

    def identity(self) -> str:
        texts = sorted((name, text) for name, (_, text) in self.modules.items())
        # The empty list is part of the keys in existing caches.
        return digest_of(self.main, texts, [], library_versions(self.libraries))

    def dependencies(self) -> Dependencies:
        """An installed package is known by its version. Any other module is kept as text, if there is room."""
        sources, packages, room = {}, set(self.libraries), _MOST_SOURCE_BYTES
        for name, (file, text) in self.modules.items():
            path = Path(file)
            if is_installed(path) and not name.startswith(FILE_PLUGIN):
                packages.add(name.partition(".")[0])
            elif text:
                depth = name.count(".") + (2 if path.name == "__init__.py" else 1)
                if len(text) <= room:
                    room -= len(text)
                else:
                    text = f"# Too long to keep. SHA-256: {hashlib.sha256(text).hexdigest()}\n".encode()
                sources["/".join(path.parts[-depth:])] = _decoded(text)
        return Dependencies(dict(library_versions(frozenset(packages))), sources=sources)

    def files(self) -> set[str]:
        return {file for file, _ in self.modules.values()}

    def run(self) -> ModuleType:
        """The main module. Other versions of these modules, such as another plugin's `helper`, make way."""
        with _importing:
            if self.main in _running:
                raise Refused(
                    'a plugin cannot run itself on import. Do that under if __name__ == "__main__":'
                )
            _added_folders.update(self.added_folders)
            if self not in sys.meta_path:
                _forget_helpers()
            finders = [finder for finder in sys.meta_path if not isinstance(finder, PluginSource)]
            earlier = [finder for finder in sys.meta_path if isinstance(finder, PluginSource)]
            sys.meta_path[:] = [self, *(f for f in earlier if f.main != self.main), *finders]
            for name in self.modules.keys() & sys.modules.keys():
                if not self._can_keep(name):
                    del sys.modules[name]
            _running.add(self.main)
            try:
                return import_module(self.main)
            finally:
                _running.remove(self.main)

    def _can_keep(self, name: str) -> bool:
        """An installed package runs once in a process, as Python would have it, unless its text changes."""
        loader = getattr(sys.modules[name], "__loader__", None)
        if isinstance(loader, PluginSource) and is_installed(Path(self.modules[name][0])):
            return (loader.main, loader.modules) == (self.main, self.modules)
        return loader == self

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


@contextmanager
def watching_sys_path() -> Iterator[None]:
    """Note the folders that a plugin's code adds to `sys.path` meanwhile."""
    before = set(sys.path)
    try:
        yield
    finally:
        _added_folders.update(set(sys.path) - before)


def _forget_helpers() -> None:
    """Forget the modules that came from those folders, so that a plugin imports them again.

    A notebook or a worker outlives a command, and would otherwise go on running a helper that has been edited.
    """
    if not _added_folders:
        return
    helpers: set[str] = set()
    compiled: set[str] = set()
    for name, module in list(sys.modules.items()):
        file, top = getattr(module, "__dict__", {}).get("__file__"), name.partition(".")[0]
        if isinstance(file, str) and is_in_added_folder(top, file):
            (helpers if file.endswith(".py") else compiled).add(top)
    forgotten = helpers - compiled - {"affectbench"}  # Compiled code cannot be imported twice.
    for name in list(sys.modules):
        if name.partition(".")[0] in forgotten:
            del sys.modules[name]


def is_in_added_folder(top: str, file: str) -> bool:
    """Whether this file of the module or package `top` is found only because a plugin changed `sys.path`."""
    places = (os.path.abspath(Path(folder, top)) for folder in _added_folders)  # noqa: PTH100
    file = os.path.abspath(file)  # noqa: PTH100
    inside = any(file in (place, f"{place}.py") or file.startswith(place + os.sep) for place in places)
    return inside and not is_installed(Path(file))


def is_installed(path: Path) -> bool:
    homes = {"site-packages", "dist-packages"}
    return not homes.isdisjoint(path.parts) or path.is_relative_to(sysconfig.get_path("stdlib"))


def found_elsewhere(name: str) -> ModuleSpec | None:
    """The top-level module that Python would find if there were no plugins."""
    for finder in sys.meta_path:
        if not isinstance(finder, PluginSource) and (spec := finder.find_spec(name, None)):
            return spec
    return None


def _decoded(text: bytes) -> str:
    try:
        return decode_source(text)
    except (SyntaxError, ValueError):  # A module that the plugin never imports need not be valid.
        return text.decode(errors="replace")


def library_versions(libraries: frozenset[str]) -> list[tuple[str, str]]:
    versions, unnamed = set(), []
    for library in libraries:
        if library == "sklearn":  # Nearly every head imports it, and this spares the slow search below.
            library = "scikit-learn"
        try:
            versions.add((library, metadata.version(library)))
        except metadata.PackageNotFoundError:
            spec = found_elsewhere(library)
            if spec and not (spec.origin and is_in_added_folder(library, spec.origin)):
                unnamed.append(library)
    # Slow, so only for a library that is installed under another name, as yaml is.
    owners = metadata.packages_distributions() if unnamed else {}
    versions |= {(name, metadata.version(name)) for library in unnamed for name in owners.get(library, ())}
    return sorted(versions)

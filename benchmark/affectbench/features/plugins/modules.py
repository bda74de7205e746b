"""Finding a plugin's source, which travels to the workers: its modules, and those that they import."""

import ast
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from importlib import invalidate_caches
from pathlib import Path

from affectbench.base.errors import Refused
from affectbench.features.cache.digests import digest_of
from affectbench.features.plugins.source import (
    PluginSource,
    found_elsewhere,
    is_in_added_folder,
    is_installed,
)

_SIGN_OF_A_PLUGIN = re.compile(rb"affectbench|get_(scene|timestamp)_embeddings")
_already_read: ContextVar[dict[str, PluginSource]] = ContextVar("already_read")


@contextmanager
def reading_plugins_once() -> Iterator[None]:
    """Meanwhile a plugin that is named several times is read, and so imported and loaded, only once."""
    token = _already_read.set(_already_read.get({}))
    try:
        yield
    finally:
        _already_read.reset(token)


def read_plugin(where: str) -> PluginSource:
    """The source of `file.py` or `package.module`. None of it is run."""
    known = _already_read.get({})
    if where not in known:
        known[where] = _read(where)
    return known[where]


def _read(where: str) -> PluginSource:
    invalidate_caches()
    if not where.endswith(".py"):
        for folder in (None, Path.cwd()) if (top := where.partition(".")[0]).isidentifier() else ():
            if modules := _top_level(top, folder):
                _spare_library(top, modules)
                return _with_imports(where, modules, folder)
        raise Refused(f'there is no module "{where}". Install its package, or name a file: file.py:Class')
    file = Path(where).expanduser().resolve()
    if not file.is_file():
        raise Refused(f"there is no plugin file {where}")
    root = next(folder for folder in file.parents if not (folder / "__init__.py").exists())
    parts = file.relative_to(root).with_suffix("").parts
    if len(parts) > 1 and _imports_relatively(file):
        return _with_imports(".".join(parts).removesuffix(".__init__"), _top_level(parts[0], root), root)
    # Under its own name, a plugin called whisper.py would hide the library that it wraps.
    main = f"affectbench_plugin_{digest_of(file.read_bytes())}"
    return _with_imports(main, {main: file}, file.parent, hidden=file.stem)


def _spare_library(name: str, modules: dict[str, Path]) -> None:
    """A plugin is run afresh from its source, which a library in use, such as NumPy, would not survive."""
    texts = (file.read_bytes() for file in modules.values() if file.exists())
    if name == "affectbench" or (_is_in_use(name) and not any(map(_SIGN_OF_A_PLUGIN.search, texts))):
        raise Refused(f'{name} is not a plugin. "affectbench plugins list" names the extractors.')


def _with_imports(main: str, start: dict[str, Path], beside: Path | None, hidden: str = "") -> PluginSource:
    modules: dict[str, tuple[str, bytes]] = {}
    libraries: set[str] = set()
    seen = {"affectbench", main.partition(".")[0], *sys.stdlib_module_names}
    waiting = list(start.items())
    while waiting:
        name, file = waiting.pop()
        modules[name] = (str(file), text := file.read_bytes() if file.exists() else b"")
        for top in _imported(_nodes(text)) - seen:
            seen.add(top)
            found = _top_level(top, beside) if beside and top != hidden and not _is_in_use(top) else {}
            if found := found or _top_level(top, None, installed=False):
                waiting += found.items()
            else:
                libraries.add(top)
    return PluginSource(main, modules, frozenset(libraries))


def _top_level(name: str, folder: Path | None, installed: bool = True) -> dict[str, Path]:
    """The files of a module or a whole package: the one in `folder`, or else the one that Python finds."""
    if folder:
        places = [folder / name / "__init__.py", folder / f"{name}.py"]
        # As in Python, a bare folder is a package only where nothing else has its name.
        places += [] if (spec := found_elsewhere(name)) and spec.origin else [folder / name]
        places = [place for place in places if place.exists()][:1]
    else:
        spec = found_elsewhere(name)
        found = [spec.origin] if spec and spec.origin else spec and spec.submodule_search_locations
        # A folder that an earlier run of the plugin added to sys.path must not change its source.
        places = [Path(p).resolve() for p in found or () if installed or not is_in_added_folder(name, p)]
    modules = {}
    for place in places:
        if not installed and is_installed(place):
            continue
        if place.suffix == ".py" and place.name != "__init__.py":
            modules[name] = place
        elif (package := place.parent if place.name == "__init__.py" else place).is_dir():
            for file in package.rglob("*.py"):
                parts = file.relative_to(package).with_suffix("").parts
                if all(part.isidentifier() for part in parts) and file.is_file():
                    modules[".".join((name, *parts)).removesuffix(".__init__")] = file
                    for depth in range(len(parts)):
                        inner = parts[:depth]
                        modules[".".join((name, *inner))] = package.joinpath(*inner, "__init__.py")
    return modules


def _is_in_use(name: str) -> bool:
    """Whether this is a library that is running already, which a namesake must not replace."""
    module = sys.modules.get(name)
    file = getattr(module, "__file__", None)
    ours = isinstance(getattr(module, "__loader__", None), PluginSource)
    return bool(file and is_installed(Path(file)) and not ours)


def _nodes(text: bytes) -> Iterator[ast.AST]:
    # A module that does not parse is reported when it is imported, if it ever is.
    with suppress(SyntaxError, ValueError):
        yield from ast.walk(ast.parse(text))


def _imports_relatively(file: Path) -> bool:
    return any(isinstance(node, ast.ImportFrom) and node.level for node in _nodes(file.read_bytes()))


def _imported(nodes: Iterable[ast.AST]) -> set[str]:
    names: set[str] = set()
    for node in nodes:
        match node:
            case ast.Import(names=aliases):
                names.update(alias.name for alias in aliases)
            case ast.ImportFrom(module=str(name), level=0):
                names.add(name)
            case ast.Call(
                func=ast.Name(id="import_module") | ast.Attribute(attr="import_module"),
                args=[ast.Constant(value=str(name))],
            ):
                names.add(name)
    return {top for name in names if (top := name.partition(".")[0]).isidentifier()}

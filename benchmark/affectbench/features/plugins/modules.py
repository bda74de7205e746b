"""Reading a plugin's source: the module that the user names, and the author's modules that it imports."""

import ast
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from importlib import invalidate_caches
from pathlib import Path

from affectbench.base.errors import Refused
from affectbench.features.cache.digests import digest_of
from affectbench.features.plugins.module_files import (
    ModuleFiles,
    authors_files_on_sys_path,
    files_in_folder,
    files_on_sys_path,
)
from affectbench.features.plugins.source import FILE_PLUGIN, PluginSource, is_installed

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
        invalidate_caches()
        known[where] = _read_file(where) if where.endswith(".py") else _read_module(where)
    return known[where]


def _read_file(where: str) -> PluginSource:
    file = Path(where).expanduser().resolve()
    if not file.is_file():
        raise Refused(f"there is no plugin file {where}")
    text = file.read_bytes()
    root = next(folder for folder in file.parents if not (folder / "__init__.py").exists())
    parts = file.relative_to(root).with_suffix("").parts
    if len(parts) > 1 and any(isinstance(node, ast.ImportFrom) and node.level for node in _nodes(text)):
        return _with_imports(".".join(parts).removesuffix(".__init__"), files_in_folder(parts[0], root), root)
    # Under its own name, a plugin called whisper.py would hide the library that it wraps.
    main = FILE_PLUGIN + digest_of(text)
    return _with_imports(main, {main: file}, file.parent, own_name=file.stem)


def _read_module(name: str) -> PluginSource:
    """From where Python finds it, or else from the working folder."""
    top = name.partition(".")[0]
    files: ModuleFiles = {}
    beside = None
    if top.isidentifier() and not (files := files_on_sys_path(top)):
        beside = Path.cwd()
        files = files_in_folder(top, beside)
    if not files:
        raise Refused(f'there is no module "{name}". Install its package, or name a file: file.py:Class')
    # A plugin is run afresh from its source, which a library in use, such as NumPy, would not survive.
    texts = (file.read_bytes() for file in files.values() if file.exists())
    if top == "affectbench" or (_is_in_use(top) and not any(map(_SIGN_OF_A_PLUGIN.search, texts))):
        raise Refused(f'{top} is not a plugin. "affectbench plugins list" names the extractors.')
    return _with_imports(name, files, beside)


def _with_imports(main: str, start: ModuleFiles, beside: Path | None, own_name: str = "") -> PluginSource:
    """Follow the imports into the author's other modules. Whatever else is imported is a library."""
    modules: dict[str, tuple[str, bytes]] = {}
    libraries: set[str] = set()
    seen = {"affectbench", main.partition(".")[0], *sys.stdlib_module_names}
    waiting = list(start.items())
    while waiting:
        name, file = waiting.pop()
        text = file.read_bytes() if file.exists() else b""
        modules[name] = (str(file), text)
        for top in _imported(text) - seen:
            seen.add(top)
            files = files_in_folder(top, beside) if beside and top != own_name and not _is_in_use(top) else {}
            if not files:
                files = authors_files_on_sys_path(top)
            if not files:
                libraries.add(top)
            waiting += files.items()
    return PluginSource(main, modules, frozenset(libraries))


def _is_in_use(name: str) -> bool:
    """Whether this is a library that is running already, which a namesake must not replace."""
    module = sys.modules.get(name)
    file = getattr(module, "__file__", None)
    ours = isinstance(getattr(module, "__loader__", None), PluginSource)
    return bool(file and is_installed(Path(file)) and not ours)


def _imported(text: bytes) -> set[str]:
    """The top-level modules that this source imports by name."""
    names: set[str] = set()
    for node in _nodes(text):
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


def _nodes(text: bytes) -> Iterator[ast.AST]:
    # A module that does not parse is reported when it is imported, if it ever is.
    with suppress(SyntaxError, ValueError):
        yield from ast.walk(ast.parse(text))

"""Finding all that a plugin is made of: its modules, those that they import, and the files that they name."""

import ast
import re
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib import invalidate_caches
from pathlib import Path

from affectbench.errors import Refused
from affectbench.features.digests import digest_of, file_digest
from affectbench.features.plugin_source import PluginSource, found_elsewhere

DATA_SUFFIXES = (
    *(".bin", ".ckpt", ".h5", ".joblib", ".json", ".keras", ".npy", ".npz", ".onnx", ".pb", ".pkl"),
    *(".pt", ".pth", ".safetensors", ".tflite", ".toml", ".yaml", ".yml", ".conf"),
)
"""Files that hold weights or configuration."""
_SIGN_OF_A_PLUGIN = re.compile(rb"affectbench|get_(scene|timestamp)_embeddings")


def read_plugin(where: str) -> PluginSource:
    """The source of `file.py` or `package.module`. None of it is run."""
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
    named: set[Path] = set()
    libraries: set[str] = set()
    seen = {"affectbench", main.partition(".")[0], *sys.stdlib_module_names}
    waiting = list(start.items())
    while waiting:
        name, file = waiting.pop()
        modules[name] = (str(file), text := file.read_bytes() if file.exists() else b"")
        nodes = list(_nodes(text))
        named.update(_named_files(nodes, file.parent))
        for top in _imported(nodes) - seen:
            seen.add(top)
            found = _top_level(top, beside) if beside and top != hidden and not _is_in_use(top) else {}
            if found := found or _top_level(top, None, installed=False):
                waiting += found.items()
            else:
                libraries.add(top)
    data = tuple(sorted(path for path in named if path.suffix in DATA_SUFFIXES))
    others = tuple(sorted(map(file_digest, named.difference(data))))
    versions = tuple((status.st_size, status.st_ctime_ns) for status in map(Path.stat, data))
    return PluginSource(main, modules, data, frozenset(libraries), others, versions)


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
        places = [Path(place).resolve() for place in found or ()]
    modules = {}
    for place in places:
        if not installed and _is_installed(place):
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


def _is_installed(path: Path) -> bool:
    homes = {"site-packages", "dist-packages"}
    return not homes.isdisjoint(path.parts) or path.is_relative_to(sysconfig.get_path("stdlib"))


def _is_in_use(name: str) -> bool:
    """Whether this is a library that is running already, which a namesake must not replace."""
    module = sys.modules.get(name)
    file = getattr(module, "__file__", None)
    ours = isinstance(getattr(module, "__loader__", None), PluginSource)
    return bool(file and _is_installed(Path(file)) and not ours)


def _nodes(text: bytes) -> Iterator[ast.AST]:
    # A module that does not parse is reported when it is imported, if it ever is.
    with suppress(SyntaxError, ValueError):
        yield from ast.walk(ast.parse(text))


def _imports_relatively(file: Path) -> bool:
    return any(isinstance(node, ast.ImportFrom) and node.level for node in _nodes(file.read_bytes()))


def _imported(nodes: Sequence[ast.AST]) -> set[str]:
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


def _named_files(nodes: Sequence[ast.AST], folder: Path) -> Iterator[Path]:
    written = set(filter(None, map(_opened_to_write, nodes)))
    for node in nodes:
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in written:
            if not re.search(r"\.(?!py$|log$)\w+$", node.value):
                continue
            with suppress(OSError, ValueError):
                near = (folder, Path.cwd(), *(inner for inner in folder.iterdir() if inner.is_dir()))
                yield from (path for place in near if (path := place / node.value).is_file())


def _opened_to_write(node: ast.AST) -> ast.AST | None:
    match node:
        case ast.Call(func=ast.Name(id="open"), args=[name, ast.Constant(value=str(mode)), *_]):
            return None if "r" in mode else name
    return None

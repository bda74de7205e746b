"""Where the files of a top-level module or a whole package are. Nothing is imported."""

from collections.abc import Iterable
from pathlib import Path

from affectbench.features.plugins.source import found_elsewhere, is_in_added_folder, is_installed

ModuleFiles = dict[str, Path]
"""By dotted name. A package stands for its `__init__.py`, even where it has none."""


def files_in_folder(name: str, folder: Path) -> ModuleFiles:
    places = [folder / name / "__init__.py", folder / f"{name}.py"]
    spec = found_elsewhere(name)
    if not (
        spec and spec.origin
    ):  # As in Python, a bare folder is a package only where nothing else has its name.
        places.append(folder / name)
    return _files(name, [place for place in places if place.exists()][:1])


def files_on_sys_path(name: str) -> ModuleFiles:
    return _files(name, (Path(place).resolve() for place in _places_on_sys_path(name)))


def authors_files_on_sys_path(name: str) -> ModuleFiles:
    """None of an installed library, nor of a folder that an earlier run of a plugin added to `sys.path`."""
    places = (Path(p).resolve() for p in _places_on_sys_path(name) if not is_in_added_folder(name, p))
    return _files(name, (place for place in places if not is_installed(place)))


def _places_on_sys_path(name: str) -> list[str]:
    spec = found_elsewhere(name)
    if spec is None:
        return []
    return [spec.origin] if spec.origin else list(spec.submodule_search_locations or ())


def _files(name: str, places: Iterable[Path]) -> ModuleFiles:
    files: ModuleFiles = {}
    for place in places:
        if place.name == "__init__.py":
            files |= _package_files(name, place.parent)
        elif place.suffix == ".py":
            files[name] = place
        elif place.is_dir():
            files |= _package_files(name, place)
    return files


def _package_files(name: str, package: Path) -> ModuleFiles:
    files = {}
    for file in package.rglob("*.py"):
        parts = file.relative_to(package).with_suffix("").parts
        if all(part.isidentifier() for part in parts) and file.is_file():
            files[".".join((name, *parts)).removesuffix(".__init__")] = file
            for depth in range(len(parts)):
                files[".".join((name, *parts[:depth]))] = package.joinpath(*parts[:depth], "__init__.py")
    return files

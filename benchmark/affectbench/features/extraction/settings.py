"""An extractor's settings, as the cache's key needs them."""

import dataclasses
import inspect
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from affectbench.base.errors import Refused
from affectbench.features.extractor import Extractor, LayeredExtractor


def settings_of(extractor: Extractor) -> dict[str, object]:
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


def stable(setting: object) -> object:
    """A stand-in whose `repr` is whole, and the same in every process: no address, and no order of a set."""
    if isinstance(setting, np.ndarray):
        return stable(setting.tolist())
    if isinstance(setting, set | frozenset):
        return sorted(repr(stable(item)) for item in setting)
    if isinstance(setting, dict):
        return stable(list(setting.items()))
    if isinstance(setting, tuple | list):
        return tuple(map(stable, setting))
    if isinstance(setting, str | Path | float | int | None):
        return setting
    if isinstance(setting, partial):
        return stable((setting.func, setting.args, setting.keywords))
    if callable(setting) and inspect.isfunction(function := inspect.unwrap(setting)):
        cells = [cell.cell_contents for cell in function.__closure__ or ()]
        place = (function.__module__, function.__qualname__, function.__code__.co_firstlineno)
        return stable((place, function.__defaults__, function.__kwdefaults__, cells))
    if " at 0x" in repr(setting):
        raise Refused(
            f"a setting holds a {type(setting).__name__}, and the cache cannot tell when that changes. "
            'Create it in load(), or give its field metadata={"shapes_features": False}.'
        )
    return repr(setting)

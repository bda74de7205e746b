"""A benchmark and leaderboard for emotion in the voice.

Names load on first use, so that importing the package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from affectbench.errors import Refused as Refused
    from affectbench.features.extractor import Extractor as Extractor

__version__ = "0.1.0"

_HOMES = {
    "Extractor": "features.extractor",
    "Refused": "errors",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'affectbench' has no attribute {name!r}")
    return getattr(import_module(f"affectbench.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__

"""How a result shows itself in a notebook or a terminal.

Results know nothing of tables. The package's `__init__` supplies the function that makes one.
"""

from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")
_LONGEST_VALUE = 80

_render: Callable[[Any, str], str]


def show_results_with(render: Callable[[Any, str], str]) -> None:
    """`render` gives a result's text in a format."""
    global _render
    _render = render


def displayed(*fields: str) -> Callable[[type[T]], type[T]]:
    """Makes a class of results a table in a notebook and for `print`. Its `repr` has only these fields."""

    def short_repr(result: T) -> str:
        shown = "".join(f"{field}={_shortened(getattr(result, field))}, " for field in fields)
        return f"{type(result).__name__}({shown}...)"

    def decorate(kind: type[T]) -> type[T]:
        for name, method in (("__repr__", short_repr), ("__str__", _as_text), ("_repr_html_", _as_html)):
            setattr(kind, name, method)
        return kind

    return decorate


def _shortened(value: object) -> str:
    text = f"{value:.4f}" if isinstance(value, float) else repr(value)
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}..."


def _as_text(result: object) -> str:
    return _render(result, "table").rstrip("\n")


def _as_html(result: object) -> str:
    return _render(result, "html")


class Results(list[T]):
    """A list of results, which a notebook shows as one table."""

    _repr_html_ = _as_html

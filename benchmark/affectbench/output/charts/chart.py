"""A chart, and how it becomes a file."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Chart:
    figure: dict[str, Any] = field(repr=False)
    """A Vega-Lite specification with its data."""
    summary: str
    """For a reader who cannot see it."""
    caption: str = ""


@dataclass(frozen=True)
class Charts:
    """Side by side, where there is room."""

    charts: Sequence[Chart]

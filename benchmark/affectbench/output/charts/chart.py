"""A chart, and how it becomes a file."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import vl_convert

from affectbench.base.atomic_files import replacing
from affectbench.base.errors import Refused
from affectbench.output.charts.vega_lite import COLUMN_WIDTH

COLUMN_INCHES = 3.3
"""One column of a two-column paper. The text is then 8.4 points high."""
_POINTS_PER_PIXEL = 72 * COLUMN_INCHES / COLUMN_WIDTH
_FEWEST_INCHES, _MOST_INCHES = 3, 20
_NOTEBOOK_PIXELS = 560
_SIZE = re.compile(r'width="([\d.]+)" height="([\d.]+)"')


def _printed(svg: str, unit: str = "") -> str:
    """At its size on paper. The converters take a number without a unit as points."""

    def in_points(size: re.Match[str]) -> str:
        width, height = (f"{float(pixels) * _POINTS_PER_PIXEL:.2f}{unit}" for pixels in size.groups())
        return f'width="{width}" height="{height}"'

    return _SIZE.sub(in_points, svg, count=1)


_FORMATS: dict[str, Callable[[str], bytes]] = {
    ".pdf": lambda svg: vl_convert.svg_to_pdf(_printed(svg)),
    ".svg": lambda svg: _printed(svg, "pt").encode(),
    ".png": lambda svg: vl_convert.svg_to_png(_printed(svg), ppi=300),
}


@dataclass(frozen=True)
class Chart:
    """A chart of results. A notebook shows it, and `save` writes it to a file."""

    figure: dict[str, Any] = field(repr=False)
    """A Vega-Lite specification with its data. `altair.Chart.from_dict` can change it."""
    summary: str
    """For a reader who cannot see it."""
    caption: str = ""

    def save(self, out: Path | str, width: float = COLUMN_INCHES) -> Path:
        """Write a PDF, SVG or PNG file that is `width` inches wide. The text keeps its size at any width."""
        path = require_savable(out, width)
        content = _FORMATS[path.suffix.lower()](self._svg(round(72 * width / _POINTS_PER_PIXEL)))
        with replacing(path) as file:
            file.write(content)
        return path

    def _repr_svg_(self) -> str:
        return self._svg(_NOTEBOOK_PIXELS)

    def _svg(self, pixels: int) -> str:
        return vl_convert.vegalite_to_svg({**self.figure, "width": pixels}, allowed_base_urls=[])


@dataclass(frozen=True)
class Charts:
    """Side by side, where there is room."""

    charts: Sequence[Chart]


def require_savable(out: Path | str, width: float) -> Path:
    path = Path(out).expanduser()
    if path.suffix.lower() not in _FORMATS:
        raise Refused(f"the name {out} must end in one of {', '.join(_FORMATS)}")
    if not _FEWEST_INCHES <= width <= _MOST_INCHES:
        raise Refused(f"the width must be from {_FEWEST_INCHES} to {_MOST_INCHES} inches, and not {width:g}")
    return path

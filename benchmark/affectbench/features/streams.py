"""A head's input: one extractor's features for a list of clips, read only when asked for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Protocol

import numpy as np

from affectbench.base.arrays import Floats32, Ints
from affectbench.features.extractor import Extractor

Form = Literal["pooled", "layers", "frames", "audio"]
"""A clip is `(dim,)`, `(layers, dim)`, `(frames, dim)` or `(samples,)`."""


class Source(Protocol):
    """Numbered clips' arrays. It pickles small, since workers receive it."""

    def __len__(self) -> int: ...

    def read(self, rows: Ints) -> list[Floats32]:
        """The arrays of these clips, in this order."""

    def lengths(self) -> Ints:
        """The size of each clip's first axis, without reading the arrays."""


@dataclass(frozen=True, eq=False)
class Stream:
    """Some rows of a source."""

    name: str
    """The extractor's spec."""
    form: Form
    source: Source
    rows: Ints
    extractor: Extractor | None = None
    """Prepared but not loaded. A head that takes audio finds its encoder here."""

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, positions: Ints) -> "Stream":
        return replace(self, rows=self.rows[positions])

    def read(self, positions: Ints) -> list[Floats32]:
        return self.source.read(self.rows[positions])

    def lengths(self) -> Ints:
        return self.source.lengths()[self.rows]

    def matrix(self) -> Floats32:
        """Every clip of a `pooled` or `layers` stream, stacked."""
        return np.stack(self.source.read(self.rows))


@dataclass(frozen=True, eq=False)
class InMemory:
    """A source whose arrays are already at hand."""

    arrays: Sequence[Floats32] | Floats32

    def __len__(self) -> int:
        return len(self.arrays)

    def read(self, rows: Ints) -> list[Floats32]:
        return [self.arrays[row] for row in rows]

    def lengths(self) -> Ints:
        return np.array([len(array) for array in self.arrays], dtype=np.intp)

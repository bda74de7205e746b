"""A corpus as one table."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

CORE_COLUMNS = ("id", "audio", "speaker", "split")
WHOLE_CORPUS = "all"


@dataclass(frozen=True, eq=False)
class Manifest:
    """Every clip of a corpus, sorted by id.

    `clips` starts with the text columns `id` (the owner's spelling), `audio` (an absolute path),
    `speaker` and `split` (lower case; `all` where the corpus has no partition). Labels and other facts
    follow, numbers as float64 and the rest as text. What is unknown is missing, never an empty string.
    """

    corpus: str
    clips: pd.DataFrame
    open: bool = False
    """Whether per-clip labels may be shown to visitors."""
    synthetic: bool = False

    @cached_property
    def splits(self) -> tuple[str, ...]:
        """train, val, then the rest."""
        names = pd.Index(self.clips["split"].unique()).dropna().tolist()
        return tuple(sorted(names, key=lambda name: (name != "train", name != "val", name)))

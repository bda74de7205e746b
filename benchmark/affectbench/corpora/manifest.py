"""A corpus as one table."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from affectbench.base.errors import unknown
from affectbench.tables import name_key

CORE_COLUMNS = ("id", "audio", "speaker", "split")
OPTIONAL_COLUMNS = ("start", "end", "fold")
WHOLE_CORPUS = "all"
SPLIT_SYNONYMS = {
    "training": "train",
    **dict.fromkeys(("valid", "validation", "dev", "devel", "development"), "val"),
    **dict.fromkeys(("testing", "eval", "evaluation"), "test"),
}


def split_name(written: str) -> str:
    """
    >>> split_name("Development"), split_name("Test 1")
    ('val', 'test1')
    """
    return SPLIT_SYNONYMS.get(name_key(written), "".join(written.lower().split()))


@dataclass(frozen=True, eq=False)
class Manifest:
    """Every clip of a corpus, sorted by id.

    `clips` starts with the text columns `id` (the owner's spelling), `audio` (an absolute path),
    `speaker` and `split` (lower case; `all` where the corpus has no partition). Labels and other facts
    follow, numbers as float64 and the rest as text. What is unknown is missing, never an empty string.

    Three more columns have roles where they are present. `start` and `end` come together: they are the
    clip's part of its recording in seconds, and a missing one is the recording's own start or end. `fold`
    is text.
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

    def clips_in(self, split: str | None) -> pd.DataFrame:
        """The clips of a split, in any of its spellings. With None, all of them."""
        if split is None:
            return self.clips
        chosen = self.clips["split"] == split_name(split)
        if not chosen.any():
            raise unknown(f"{self.corpus} split", split, self.splits)
        return self.clips[chosen]

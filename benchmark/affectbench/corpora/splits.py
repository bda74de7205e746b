"""Choosing a corpus's clips by the split that a user names."""

import pandas as pd

from affectbench.base.errors import unknown
from affectbench.corpora.columns import split_name
from affectbench.corpora.manifest import Manifest


def clips_of(manifest: Manifest, split: str | None) -> pd.DataFrame:
    """The clips of a split, in any of its spellings. With None, all of them."""
    clips = manifest.clips
    if split is None:
        return clips
    if not (chosen := clips["split"] == split_name(split)).any():
        raise unknown(f"{manifest.corpus} split", split, manifest.splits)
    return clips[chosen]

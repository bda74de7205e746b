"""Finding the clips whose label would give away a hidden clip's, because the recording is the same."""

from functools import lru_cache
from pathlib import Path

import numpy as np

from affectbench.access.challenges import Challenge
from affectbench.access.viewers import WorkspaceView
from affectbench.base.arrays import Array
from affectbench.corpora.manifest import Manifest


def copies_of_hidden(workspace: WorkspaceView, challenge: Challenge, corpus: str) -> Array:
    """For each clip of a corpus, whether a hidden split of any hosted corpus has its recording.

    A split that is in no phase yet is hidden too, since a later phase may use it.
    """
    hosted = tuple(workspace.manifest(name) for name in sorted(challenge.corpora))
    return _copies(challenge, hosted, workspace.manifest(corpus), workspace.cache)


@lru_cache(maxsize=16)
def _copies(challenge: Challenge, hosted: tuple[Manifest, ...], manifest: Manifest, cache: Path) -> Array:
    from affectbench.features.audio.sameness import recording_digests

    hidden: list[str] = []
    for each in hosted:
        free = each.clips["split"].isin(challenge.free_splits(each.corpus))
        hidden += each.clips["audio"][~free].dropna().tolist()
    audio = manifest.clips["audio"]
    sounds = recording_digests([*hidden, *audio.dropna().tolist()], cache)
    secret = {sounds.get(path, path) for path in hidden}
    return np.array([sounds.get(path, path) in secret for path in audio.tolist()], bool)

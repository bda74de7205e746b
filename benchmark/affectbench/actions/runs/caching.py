"""Showing and clearing the cached features and the trained models."""

import shutil
from pathlib import Path

import pandas as pd

from affectbench.access.viewers import WorkspaceLike, open_local
from affectbench.base.errors import unknown
from affectbench.base.specs import parse_spec
from affectbench.features.cache.shelves import DIGESTS, Shelf, shelves


def cache_contents(*, workspace: WorkspaceLike = None) -> pd.DataFrame:
    """A row for each set of cached features, and one for the trained models that runs resume from.

    The columns are `features`, `kind`, `condition`, `clips` and `bytes`.
    """
    home = open_local(workspace, "use the feature cache")
    return _contents(shelves(home.cache), home.models)


def clear_cache(features: str | None = None, *, workspace: WorkspaceLike = None) -> pd.DataFrame:
    """Delete the cached features of one name or spec, or all of them and the trained models.

    Returns what was deleted. No entry is lost.
    """
    home = open_local(workspace, "use the feature cache")
    home.corpora()  # Refuses a newer release's workspace.
    cache, models = home.cache, home.models if features is None else None
    chosen = shelves(cache)
    if features is not None:
        spec, names = str(parse_spec(features)), [shelf.features for shelf in chosen]
        if not (chosen := [s for s in chosen if spec in (s.features, s.features.partition(",")[0])]):
            raise unknown("cached extractor", features, names)
    deleted = _contents(chosen, models)
    for shelf in chosen:
        shelf.clear()
    if models:
        (cache / DIGESTS).unlink(missing_ok=True)
        shutil.rmtree(models, ignore_errors=True)
    return deleted


def _contents(chosen: list[Shelf], models: Path | None) -> pd.DataFrame:
    rows = [(s.features, s.kind, s.condition, clips, s.size()) for s in chosen if (clips := s.clips())]
    if models and (size := sum(file.stat().st_size for file in models.rglob("*") if file.is_file())):
        rows.append(("", "trained models", "", 0, size))
    return pd.DataFrame(rows, columns=["features", "kind", "condition", "clips", "bytes"])

"""The built-in corpora. To add one, write `builtin/NAME.py` with a `CORPUS`, and add its name to `CORPORA`.

A corpus's module is imported only when it is asked for.
"""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import pandas as pd
from numpy.random import RandomState

from affectbench.base.errors import unknown
from affectbench.corpora.manifest import Manifest
from affectbench.corpora.source import Source

RESERVED = ("hume-vb", "msp-podcast", "hi-kia", "emodb", "emogator")
"""Names that a user's own corpus cannot have. Any other may be taken, in workspaces that already exist."""
CORPORA = (*RESERVED, "ravdess", "urdu", "ased", "turev", "nemo", "crema-d", "iemocap", "meld")
_MARK = "builtin_corpus"
"""The manifest column that tells a built-in corpus from a user's own of the same name."""


@dataclass(frozen=True)
class Corpus:
    title: str
    licence: str
    read: Callable[[Source], pd.DataFrame]
    """Gives the clips, with the columns of a manifest, in any order."""
    open: bool = False
    """Whether per-clip labels may be shown to visitors."""
    url: str | None = None
    """Where `data fetch` gets its archive."""
    archive_md5: str | None = None
    """As published beside the archive."""
    recordings_sha256: str | None = None
    """Our `recordings_digest`, for a repository, whose archives do not keep the same bytes."""
    optional_labels: tuple[str, ...] = ()
    """Those that an import may lack, because the corpus lists its clips apart from their labels."""
    ids_hide_labels: bool = False
    """Whether a clip's id says nothing of its labels, so that a challenge can publish it."""
    miniature: Callable[[Path, RandomState, bool], None] | None = None
    """Fills a folder with a synthetic corpus in this layout. The flag asks for withheld test labels too."""


def builtin_corpus(name: str) -> Corpus:
    if name not in CORPORA:
        raise unknown("corpus", name, CORPORA)
    corpus: Corpus = import_module(f"affectbench.corpora.builtin.{name.replace('-', '_')}").CORPUS
    return corpus


def marked(name: str, clips: pd.DataFrame) -> pd.DataFrame:
    """The clips that a built-in reader gave, such that `is_own` knows them."""
    return clips if name in RESERVED else clips.assign(**{_MARK: name})


def is_own(manifest: Manifest) -> bool:
    """Whether the user's own files gave this corpus, and no built-in reader."""
    if manifest.corpus in RESERVED:
        return False
    return manifest.corpus not in CORPORA or _MARK not in manifest.clips


def optional_labels(name: str) -> tuple[str, ...]:
    """A user's own corpus has none."""
    return builtin_corpus(name).optional_labels if name in RESERVED else ()


def ids_hide_labels(name: str) -> bool:
    """The ids of a user's own corpus could say anything."""
    return name in RESERVED and builtin_corpus(name).ids_hide_labels

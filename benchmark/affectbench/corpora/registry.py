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
from affectbench.corpora.source import Source

CORPORA = (
    "hume-vb",
    "msp-podcast",
    "hi-kia",
    "emodb",
    "emogator",
)


@dataclass(frozen=True)
class Corpus:
    title: str
    licence: str
    read: Callable[[Source], pd.DataFrame]
    """Gives the clips, with the columns of a manifest, in any order."""
    open: bool = False
    """Whether per-clip labels may be shown to visitors."""
    url: str | None = None
    """Where `data fetch` gets its .tar.gz."""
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


def optional_labels(name: str) -> tuple[str, ...]:
    """A user's own corpus has none."""
    return builtin_corpus(name).optional_labels if name in CORPORA else ()


def ids_hide_labels(name: str) -> bool:
    """The ids of a user's own corpus could say anything."""
    return name in CORPORA and builtin_corpus(name).ids_hide_labels

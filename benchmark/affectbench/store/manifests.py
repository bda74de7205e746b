"""Manifests in the database."""

import hashlib

import pyarrow as pa
from sqlalchemy import select

from affectbench.corpora.manifest import Manifest
from affectbench.store.database import Transaction
from affectbench.store.models import CorpusRow
from affectbench.store.parquet import Damaged, from_bytes, to_bytes

_loaded: dict[str, tuple[str, Manifest]] = {}
"""The last manifest read under each name, with its digest: a server asks for it at every request."""


def corpus_names(transaction: Transaction) -> list[str]:
    return sorted(transaction.scalars(select(CorpusRow.name)))


def synthetic_corpora(transaction: Transaction) -> set[str]:
    return set(transaction.scalars(select(CorpusRow.name).where(CorpusRow.synthetic)))


def load_manifest(transaction: Transaction, corpus: str) -> Manifest | None:
    if (row := transaction.get(CorpusRow, corpus)) is None:
        return None
    known = _loaded.get(corpus)
    if known is None or known[0] != row.digest:
        if _digest(row.clips, row.open, row.synthetic) != row.digest:
            raise Damaged(
                f"the corpus {corpus} is damaged in the database. Import it again with --replace; "
                "no entry is deleted."
            )
        clips = from_bytes(row.clips).to_pandas(use_threads=False)
        known = _loaded[corpus] = row.digest, Manifest(corpus, clips, row.open, row.synthetic)
    return known[1]


def stored_digest(manifest: Manifest) -> str | None:
    """The digest of a manifest that `load_manifest` last gave for its corpus, and None for any other."""
    digest, loaded = _loaded.get(manifest.corpus, (None, None))
    return digest if loaded is manifest else None


def save_manifest(transaction: Transaction, manifest: Manifest) -> None:
    # As an array, a column of floats keeps its NaN, which Parquet writes far sooner than a null.
    columns = {str(name): c.to_numpy() if c.dtype == float else c for name, c in manifest.clips.items()}
    clips = to_bytes({name: pa.array(cells) for name, cells in columns.items()})
    digest = _digest(clips, manifest.open, manifest.synthetic)
    facts = {"name": manifest.corpus, "open": manifest.open, "synthetic": manifest.synthetic}
    transaction.merge(CorpusRow(**facts, digest=digest, clips=clips))


def _digest(clips: bytes | memoryview, is_open: bool, synthetic: bool) -> str:
    digest = hashlib.sha256(clips)
    digest.update(bytes([is_open, synthetic]))
    return digest.hexdigest()

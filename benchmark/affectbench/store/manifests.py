"""Manifests in the database."""

import hashlib

from sqlalchemy import select
from sqlalchemy.orm import Session

from affectbench.corpora.manifest import Manifest
from affectbench.store.models import CorpusRow
from affectbench.store.parquet import from_bytes, to_bytes

_loaded: dict[str, tuple[str, Manifest]] = {}
"""The last manifest read under each name, with its digest: a server asks for it at every request."""


def corpus_names(session: Session) -> list[str]:
    return sorted(session.scalars(select(CorpusRow.name)))


def load_manifest(session: Session, corpus: str) -> Manifest | None:
    if (row := session.get(CorpusRow, corpus)) is None:
        return None
    known = _loaded.get(corpus)
    if known is None or known[0] != row.digest:
        known = _loaded[corpus] = row.digest, Manifest(corpus, from_bytes(row.clips), row.open, row.synthetic)
    return known[1]


def save_manifest(session: Session, manifest: Manifest) -> None:
    clips, is_open, synthetic = to_bytes(manifest.clips), manifest.open, manifest.synthetic
    digest = hashlib.sha256(clips + bytes([is_open, synthetic])).hexdigest()
    session.merge(
        CorpusRow(name=manifest.corpus, digest=digest, open=is_open, synthetic=synthetic, clips=clips)
    )

"""One folder with the database, the feature cache and the user's tasks. Nothing is created until it is needed."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from affectbench.base.errors import Refused
from affectbench.base.wording import some
from affectbench.corpora.manifest import Manifest
from affectbench.scoring.catalogue import Catalogue

if TYPE_CHECKING:
    from affectbench.store.database import Database

DATABASE_FILE = "affectbench.db"


class NotImported(Refused):
    """The workspace lacks a corpus."""


@dataclass(frozen=True)
class Workspace:
    path: Path

    @property
    def cache(self) -> Path:
        return self.path / "cache"

    @property
    def models(self) -> Path:
        return self.path / "models"

    @cached_property
    def catalogue(self) -> Catalogue:
        return Catalogue(self.path / "tasks", self.imported)

    def forget_catalogue(self) -> None:
        """Have the tasks listed afresh, after a task file or a corpus has been added."""
        self.__dict__.pop("catalogue", None)

    @property
    def has_database(self) -> bool:
        return bool(os.environ.get("AFFECTBENCH_DATABASE_URL")) or (self.path / DATABASE_FILE).exists()

    @property
    def database(self) -> "Database":
        # Imported late, because scoring against a label file should not wait for SQLAlchemy.
        from affectbench.store.database import postgres_database, sqlite_database

        address = os.environ.get("AFFECTBENCH_DATABASE_URL")
        return postgres_database(address) if address else sqlite_database(self.path / DATABASE_FILE)

    def corpora(self) -> list[str]:
        """The names of the imported corpora."""
        from affectbench.store.manifests import corpus_names

        if not self.has_database:
            return []
        with self.database.read() as transaction:
            return corpus_names(transaction)

    def synthetic_corpora(self) -> set[str]:
        """The names of the imported corpora whose data is generated."""
        from affectbench.store.manifests import synthetic_corpora

        if not self.has_database:
            return set()
        with self.database.read() as transaction:
            return synthetic_corpora(transaction)

    def imported(self, corpus: str) -> Manifest | None:
        if not self.has_database:
            return None
        from affectbench.store.manifests import load_manifest

        with self.database.read() as transaction:
            return load_manifest(transaction, corpus)

    def manifest(self, corpus: str) -> Manifest:
        """An imported corpus. The table is shared between callers, so it must not be changed in place."""
        if manifest := self.imported(corpus):
            return manifest
        has = f", which has {some(names, 12)}" if (names := self.corpora()) else ""
        raise NotImported(
            f'the corpus {corpus} is not in the workspace {self.path}{has}. See "affectbench data import -h".'
        )

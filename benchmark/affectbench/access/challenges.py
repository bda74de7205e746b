"""The challenge that a workspace hosts. It is read at each request, so that all servers agree on it."""

import hmac
from dataclasses import dataclass, field

from sqlalchemy import select
from sqlalchemy.orm import Session

from affectbench.access.rules import Phase, Rules
from affectbench.access.viewers import WorkspaceLike, WorkspaceView, open_workspace
from affectbench.scoring.task import Task
from affectbench.store.models import ChallengeRow

TRAINING_SPLITS = ("train", "val")
"""Those of a hosted corpus that visitors may see, unless a phase uses them."""


@dataclass(frozen=True)
class HeldSplit:
    """A split whose labels are held back, and how it was divided."""

    corpus: str
    split: str
    private_share: float
    split_by_clip: bool
    public: list[str] = field(repr=False)
    """The clips of the public part. Empty where there is no private part."""


@dataclass(frozen=True, eq=False)
class Challenge:
    rules: Rules
    secret: str = field(repr=False)
    held: dict[tuple[str, str], HeldSplit]
    """By corpus and split."""

    @property
    def corpora(self) -> set[str]:
        return {corpus for corpus, _ in self.held}

    def free_splits(self, corpus: str) -> list[str]:
        """The splits of a hosted corpus whose labels are given out."""
        return [split for split in TRAINING_SPLITS if (corpus, split) not in self.held]

    def phase(self, task: Task, split: str) -> Phase | None:
        return self.rules.phase(task.name, split) if (task.corpus, split) in self.held else None


def keyed(secret: str, *words: str) -> str:
    """A hash that nobody without the secret can compute, and so nobody can test a guess against."""
    return hmac.digest(secret.encode(), "\0".join(words).encode(), "sha256").hex()[:16]


def held_splits(row: ChallengeRow) -> dict[tuple[str, str], HeldSplit]:
    return {(held["corpus"], held["split"]): HeldSplit(**held) for held in row.held}


_loaded: dict[str, tuple[str, Challenge | None]] = {}
"""The last challenge read under each secret, with its revision."""
_CURRENT = select(ChallengeRow.secret, ChallengeRow.revision)


def load_challenge(session: Session) -> Challenge | None:
    if (current := session.execute(_CURRENT).one_or_none()) is None:
        return None
    known = _loaded.get(current.secret)
    if known is None or known[0] != current.revision:
        row = session.get_one(ChallengeRow, current.secret)
        found = Challenge(Rules(**row.rules), row.secret, held_splits(row)) if row.rules else None
        known = _loaded[row.secret] = row.revision, found
    return known[1]


def installed(workspace: WorkspaceView) -> Challenge | None:
    if not workspace.has_database:
        return None
    with workspace.database.read() as session:
        return load_challenge(session)


def challenge(workspace: WorkspaceLike = None) -> Rules | None:
    """The installed rules."""
    found = installed(open_workspace(workspace))
    return found.rules if found else None


def is_hosted(workspace: WorkspaceLike = None) -> bool:
    """Whether rules are installed, which makes every HTTP client a visitor."""
    return challenge(workspace) is not None

"""The challenge that a workspace hosts. It is read at each request, so that all servers agree on it."""

import hmac
from dataclasses import dataclass, field

from affectbench.access.rules import Phase, Rules
from affectbench.access.viewers import WorkspaceLike, WorkspaceView, open_workspace
from affectbench.scoring.task import Task
from affectbench.store.challenges import StoredChallenge, challenge_revision, stored_challenge
from affectbench.store.database import Transaction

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


def held_splits(stored: StoredChallenge) -> dict[tuple[str, str], HeldSplit]:
    return {(held["corpus"], held["split"]): HeldSplit(**held) for held in stored.held}


_loaded: dict[str, tuple[str, Challenge | None]] = {}
"""The last challenge read under each secret, with its revision."""


def load_challenge(transaction: Transaction) -> Challenge | None:
    if (current := challenge_revision(transaction)) is None:
        return None
    secret, revision = current
    known = _loaded.get(secret)
    if known is None or known[0] != revision:
        known = _loaded[secret] = revision, _challenge_of(stored_challenge(transaction))
    return known[1]


def _challenge_of(stored: StoredChallenge | None) -> Challenge | None:
    if stored is None or stored.rules is None:
        return None
    return Challenge(Rules(**stored.rules), stored.secret, held_splits(stored))


def installed(workspace: WorkspaceView) -> Challenge | None:
    if not workspace.has_database:
        return None
    with workspace.database.read() as transaction:
        return load_challenge(transaction)


def challenge(workspace: WorkspaceLike = None) -> Rules | None:
    """Return the rules of the workspace's challenge, or None if it hosts none."""
    found = installed(open_workspace(workspace))
    return found.rules if found else None


def is_hosted(workspace: WorkspaceLike = None) -> bool:
    """Whether rules are installed, which makes every HTTP client a visitor."""
    return challenge(workspace) is not None

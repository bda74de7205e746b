"""What a team is told, by the library and over HTTP alike."""

from dataclasses import dataclass

from affectbench.access.rules import State
from affectbench.base.display import displayed
from affectbench.base.json_values import Flattened, IsoTime
from affectbench.scoring.scores import Score


@displayed("team", "score")
@dataclass(frozen=True)
class Receipt(Flattened):
    """What a team gets back for a submission: its score, and the tries that it has left."""

    score: Score
    """On the public part."""
    team: str
    phase: str
    repeated: bool
    """Whether the entry was there already, so that this upload cost nothing."""
    tries_left: int | None
    """None, like `tries_left_today`, where there is no limit."""
    tries_left_today: int | None
    changes: tuple[str, ...] = ()
    """For a repeated entry, a sentence for each of its stated details that this upload changed."""
    final: bool = False
    """Whether it is the entry that ranks the team. It is not, if the team has picked another."""


@dataclass(frozen=True)
class TeamEntry:
    """One of a team's entries, as that team sees it."""

    name: str
    received: IsoTime
    score: float | None
    """On the public part. None for a withdrawn entry."""
    runs: int
    final: bool
    withdrawn: bool
    disqualified: bool = False
    """Whether it was the organiser who withdrew it. The team cannot undo that."""


@displayed("phase", "task", "state")
@dataclass(frozen=True)
class TaskStatus:
    """A team's entries and remaining tries on one task of one phase."""

    phase: str
    task: str
    split: str
    state: State
    tries_left: int | None
    """None, like `tries_left_today`, where there is no limit."""
    tries_left_today: int | None
    entries: list[TeamEntry]
    why_no_try: str | None = None
    """If no try is left, the words in which an entry would be refused."""

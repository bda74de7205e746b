"""The one error that a user's mistake raises, and its kinds."""

from collections.abc import Iterable

from affectbench.base.wording import suggestion


class Refused(Exception):
    """The request cannot be met. `message` says why in a line; `problems` lists each fault."""

    def __init__(self, message: str, problems: Iterable[str] = ()) -> None:
        self.message = message
        self.problems = tuple(problems)
        super().__init__(message, self.problems)

    def __str__(self) -> str:
        return "\n  ".join((self.message, *self.problems))


class Unknown(Refused):
    """The request names something that does not exist."""


class Forbidden(Refused):
    """The request is valid, but this viewer may not make it."""


class Unavailable(Refused):
    """Only the workspace's owner can mend this, and only they may learn why."""


def unknown(kind: str, name: str, valid: Iterable[str]) -> Unknown:
    """The refusal of a name that is not among the valid ones."""
    return Unknown(f'unknown {kind} "{name}". {suggestion(name, valid)}')

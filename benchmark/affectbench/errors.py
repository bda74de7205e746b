"""The one error that a user's mistake raises, and wording that its messages share."""

import shlex
import sys
from collections.abc import Callable, Iterable, Sequence
from difflib import get_close_matches
from importlib.util import find_spec
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from affectbench.arrays import Ints

FAULTS_SHOWN = 5
_EXTRAS = {
    "models": "transformers",
    "opensmile": "opensmile",
    "cluster": "distributed",
    "postgres": "psycopg",
}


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
    """The request is sound, but not for this viewer."""


class Unavailable(Refused):
    """Only the workspace's owner can mend this, and only they may learn why."""


def suggestion(name: str, valid: Iterable[str]) -> str:
    """What to type instead of `name`.

    >>> suggestion("AVB-hihg", ["avb-high", "emogator"])
    'Did you mean "avb-high"?'
    """
    spellings = {choice.casefold(): choice for choice in valid}
    if nearest := get_close_matches(name.casefold(), spellings, n=1):
        return f'Did you mean "{spellings[nearest[0]]}"?'
    return f"Choose from: {some(list(spellings.values()), 30)}." if spellings else "There are none."


def unknown(kind: str, name: str, valid: Iterable[str]) -> Unknown:
    """The refusal of a name that is not among the valid ones."""
    return Unknown(f'unknown {kind} "{name}". {suggestion(name, valid)}')


def some(items: Sequence[object], limit: int = 5) -> str:
    """The first few of a list.

    >>> some("abcd", 2)
    'a, b and 2 more'
    """
    shown = ", ".join(str(item) for item in items[:limit])
    return shown if len(items) <= limit else f"{shown} and {len(items) - limit:,} more"


def first_few(faults: "Sequence[int] | Ints", describe: Callable[[int], str], rest: str = "") -> list[str]:
    """A line for each of the first faults, and one that counts the `rest`."""
    lines = [describe(fault) for fault in faults[:FAULTS_SHOWN]]
    return lines + [f"and {len(faults) - FAULTS_SHOWN:,} more {rest}".strip()] * (len(faults) > FAULTS_SHOWN)


def quoted(cell: str) -> str:
    return f'"{cell}"' if len(cell) <= 80 else f'"{cell[:77]}..."'


def count(number: int, noun: str, plural: str | None = None) -> str:
    """
    >>> count(1, "clip"), count(1200, "entry", "entries")
    ('1 clip', '1,200 entries')
    """
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def require_extra(extra: str, user: str, advice: str = "") -> None:
    """Refuse, without importing anything, unless the optional dependencies `extra` are installed."""
    if find_spec(_EXTRAS[extra]) is None:
        command = shlex.join([sys.executable, "-m", "pip", "install", f"affectbench[{extra}]"])
        raise Refused(f'{user} needs the "{extra}" extra{advice}. Install it with: {command}')

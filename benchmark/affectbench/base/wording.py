"""Wording that messages share."""

import unicodedata
from collections.abc import Callable, Iterable, Sequence
from difflib import get_close_matches
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from affectbench.base.arrays import Ints

FAULTS_SHOWN = 5
_STROKED_LETTERS = str.maketrans("łŁøØđĐı", "lLoOdDi")
"""Unicode does not take these apart into a letter and an accent."""


def suggestion(name: str, valid: Iterable[str]) -> str:
    """What to type instead of `name`.

    >>> suggestion("AVB-hihg", ["avb-high", "emogator"])
    'Did you mean "avb-high"?'
    """
    spellings = {choice.casefold(): choice for choice in valid}
    if nearest := get_close_matches(name.casefold(), spellings, n=1):
        return f'Did you mean "{spellings[nearest[0]]}"?'
    return f"Choose from: {some_names(list(spellings.values()), 30)}." if spellings else "There are none."


def some(items: Sequence[object], limit: int = 5, separator: str = ", ") -> str:
    """The first few of a list.

    >>> some("abcd", 2)
    'a, b and 2 more'
    """
    shown = separator.join(str(item) for item in items[:limit])
    return shown if len(items) <= limit else f"{shown} and {len(items) - limit:,} more"


def some_names(names: Sequence[str], limit: int) -> str:
    """The first few names, with semicolons between them if a name has a comma of its own.

    >>> some_names(["a", "b"], 5), some_names(["Whisper tiny, all layers", "mine"], 5)
    ('a, b', 'Whisper tiny, all layers; mine')
    """
    return some(names, limit, "; " if any("," in name for name in names) else ", ")


def listed(items: Sequence[str]) -> str:
    """
    >>> listed(["a"]), listed(["a", "b", "c"])
    ('a', 'a, b and c')
    """
    return items[0] if len(items) == 1 else f"{', '.join(items[:-1])} and {items[-1]}"


def first_few(faults: "Sequence[int] | Ints", describe: Callable[[int], str], rest: str = "") -> list[str]:
    """A line for each of the first faults, and one that counts the `rest`."""
    lines = [describe(fault) for fault in faults[:FAULTS_SHOWN]]
    if len(faults) > FAULTS_SHOWN:
        lines.append(f"and {len(faults) - FAULTS_SHOWN:,} more {rest}".strip())
    return lines


def quoted(cell: str) -> str:
    return f'"{cell}"' if len(cell) <= 80 else f'"{cell[:77]}..."'


def count(number: int, noun: str, plural: str | None = None) -> str:
    """
    >>> count(1, "clip"), count(1200, "entry", "entries")
    ('1 clip', '1,200 entries')
    """
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def without_accents(text: str) -> str:
    """
    >>> without_accents("Émotion, Łódź")
    'Emotion, Lodz'
    """
    letters = unicodedata.normalize("NFKD", text).translate(_STROKED_LETTERS)
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def printable(text: str) -> str:
    """`text` with control characters, which could steer a terminal, turned into spaces."""
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)


def duration(seconds: float) -> str:
    """
    >>> duration(20), duration(200), duration(9000)
    ('20 s', '3 min', '2.5 h')
    """
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"

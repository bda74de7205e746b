"""Entries' marks as letters after their names, which keep a table narrow."""

from collections.abc import Collection, Sequence
from string import ascii_lowercase

from affectbench.actions.entries.marks import MARKS


def with_mark_letters(entries: Sequence[tuple[str, Collection[str]]]) -> tuple[list[str], list[str]]:
    """From each entry's name and marks, the names with their letters and a note for each letter.

    >>> with_mark_letters([("mine", ["single run"]), ("theirs", [])])[0]
    ['mine (a)', 'theirs']
    """
    used = [mark for mark in MARKS if any(mark in marks for _, marks in entries)]
    letters = dict(zip(used, ascii_lowercase, strict=False))
    names = []
    for name, marks in entries:
        own = ", ".join(letter for mark, letter in letters.items() if mark in marks)
        names.append(f"{name} ({own})" if own else name)
    return names, [f"({letter}) {mark.capitalize()}: {MARKS[mark]}." for mark, letter in letters.items()]

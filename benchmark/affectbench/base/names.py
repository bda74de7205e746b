"""What an entry or a team may be called."""

import unicodedata

from affectbench.base.errors import Refused

MAX_NAME = 500
_REORDERING = set(map(chr, (*range(0x202A, 0x202F), *range(0x2066, 0x206A))))


def valid_name(name: str) -> str:
    """A name is any printable text."""
    name = name.strip()
    if not 0 < len(name) <= MAX_NAME:
        raise Refused(f"a name needs 1 to {MAX_NAME} characters")
    if any(unicodedata.category(c) in ("Cc", "Cs", "Zl", "Zp") or c in _REORDERING for c in name):
        raise Refused("a name cannot hold line breaks or other control characters")
    return name


def entry_label(owner: str, name: str) -> str:
    """
    >>> entry_label("red", "first try"), entry_label("", "egemaps/linear")
    ('red/first try', 'egemaps/linear')
    """
    return f"{owner}/{name}" if owner else name

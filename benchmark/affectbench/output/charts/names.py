"""Long names, shortened so that a reader can still tell them apart."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import chain

from affectbench.base.wording import printable

_WORD = re.compile(r"[^ ,/+_:]{1,14}[ ,/+_:]?|.")
"""With the sign that ends it. A setting such as `layer=3` is one word, and a very long word is several."""


def short_names(names: Iterable[object], longest: int) -> list[str]:
    """A different label for each name.

    >>> short_names(["w2v2-base,padding=false,layer=3/ridge", "w2v2-base,padding=false,layer=9/ridge"], 24)
    ['w2v2-base,…layer=3/…', 'w2v2-base,…layer=9/…']
    """
    return numbered_if_equal(shortened(names, longest))


def shortened(names: Iterable[object], longest: int) -> list[str]:
    """A name that is too long loses the words that most others have too."""
    split = [_WORD.findall(printable(str(name))) for name in names]
    uses = Counter(word for words in split for word in set(words))
    # A word that all names have leaves them all or none, or else it would look like a difference.
    shared = [word for word in dict.fromkeys(chain(*split)) if uses[word] == len(split)]
    dropped: set[str] = set()
    while len(shared) > 1 and any(len(_text(words, _places(words, dropped))) > longest for words in split):
        dropped.add(shared.pop())
    return [_fitted(words, dropped, uses, longest) for words in split]


def numbered_if_equal(labels: Iterable[str]) -> list[str]:
    found: dict[str, None] = {}
    for label in labels:
        unique, copies = label, 1
        while unique in found:
            copies += 1
            unique = f"{label} ({copies})"
        found[unique] = None
    return list(found)


def _fitted(words: list[str], dropped: set[str], uses: Counter[str], longest: int) -> str:
    if sum(map(len, words)) <= longest:
        return "".join(words)
    kept: list[int] = []
    for place in sorted(_places(words, dropped), key=lambda place: uses[words[place]]):
        if not kept or len(_text(words, [*kept, place])) <= longest:
            kept.append(place)
    return _text(words, kept)


def _places(words: list[str], dropped: set[str]) -> list[int]:
    return [place for place, word in enumerate(words) if word not in dropped]


def _text(words: list[str], kept: list[int]) -> str:
    return re.sub("…+", "…", "".join(word if place in kept else "…" for place, word in enumerate(words)))

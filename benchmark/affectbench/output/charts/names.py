"""Long names, shortened so that a reader can still tell them apart."""

import re
from collections import Counter
from collections.abc import Iterable

_WORD = re.compile(r"[^\s,/+_:-]{1,14}[\s,/+_:-]?|.", re.DOTALL)
"""With the sign that ends it. A setting such as `layer=3` is one word."""


def short_names(names: Iterable[object], longest: int) -> list[str]:
    """A different label for each name. One that is too long loses the words that most others have too.

    >>> short_names(["whisper-small,padding=false,layer=3,ridge", "whisper-small,padding=false,layer=9,ridge"], 28)
    ['whisper-small,…layer=3,ridge', 'whisper-small,…layer=9,ridge']
    """
    split = [_WORD.findall(str(name)) for name in names]
    uses = Counter(word for words in split for word in set(words))
    labels: dict[str, None] = {}
    for words in split:
        label = short = _shortened(words, uses, longest)
        copies = 1
        while label in labels:
            copies += 1
            label = f"{short} ({copies})"
        labels[label] = None
    return list(labels)


def _shortened(words: list[str], uses: Counter[str], longest: int) -> str:
    if sum(map(len, words)) <= longest:
        return "".join(words)
    kept: set[int] = set()
    for position in sorted(range(len(words)), key=lambda position: uses[words[position]]):
        if not kept or len(_only(kept | {position}, words)) <= longest:
            kept.add(position)
    return _only(kept, words)


def _only(kept: set[int], words: list[str]) -> str:
    return re.sub("…+", "…", "".join(word if i in kept else "…" for i, word in enumerate(words)))

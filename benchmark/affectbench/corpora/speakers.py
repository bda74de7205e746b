"""One spelling for each speaker.

Splits, folds and verdicts all compare speaker ids exactly, so a second spelling would be a second speaker,
and a model would be tested on a voice that it was trained on.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable

import pandas as pd

from affectbench.base.errors import Refused
from affectbench.base.progress import log
from affectbench.base.wording import count, some

_GROUPS_SHOWN = 10
_INVISIBLE = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]"
)
"""The fillers and variation selectors. Unicode has the other invisible characters as formats and controls."""
_DASHES = re.compile("[\u2010-\u2015\u2212]")
_APOSTROPHES = re.compile("[\u2018\u2019\u02bc]")
_CYRILLIC_AS_LATIN = str.maketrans("АВЕКМНОРСТУХІЈЅаеорсухіјѕ", "ABEKMHOPCTYXIJSaeopcyxijs")
_GREEK_AS_LATIN = str.maketrans("ΑΒΕΖΗΙΚΜΝΟΡΤΥΧο", "ABEZHIKMNOPTYXo")


def speaker_key(written: str) -> str:
    """What all spellings of a speaker share.

    >>> speaker_key("Ann\\u00a0 Lee\\u200b")
    'ann lee'
    """
    if not (written.isascii() and written.isprintable()):
        visible = (c for c in written if c.isspace() or unicodedata.category(c) not in ("Cf", "Cc"))
        written = unicodedata.normalize("NFKC", _INVISIBLE.sub("", "".join(visible)))
        written = _APOSTROPHES.sub("'", _DASHES.sub("-", written))
    return " ".join(unicodedata.normalize("NFKC", written.casefold()).split())


def known_speakers(cells: pd.Series) -> pd.Series:
    """The cells as written, but missing where one is blank or says `Unknown`."""
    nobody = [cell for cell in cells.unique().tolist() if speaker_key(cell) in ("", "unknown")]
    return cells.mask(cells.isin(nobody))


def one_spelling(speakers: pd.Series) -> pd.Series:
    """Each speaker in their commonest spelling. It says which ids it joined, and which similar ones it did not."""
    clips = speakers.value_counts()
    commonest_first = [name for _, name in sorted(zip((-clips).tolist(), clips.index.tolist(), strict=True))]
    joined = _alike(commonest_first, speaker_key)
    respelt = {other: first for first, *others in joined for other in others}
    distinct = [name for name in commonest_first if name not in respelt]

    if mixed := _alike(distinct, _in_latin_letters):
        raise Refused(
            "some speaker ids look the same, but have letters from different alphabets. Give one speaker "
            "one spelling, and different speakers ids that look different.",
            [_listed(group) for group in mixed[:_GROUPS_SHOWN]],
        )
    if joined:
        log.warning(
            "%s had more than one spelling, and the first spelling of each is used: %s. "
            "If any are different people, give them clearly different ids.",
            count(len(joined), "speaker"),
            some([_listed(group) for group in joined], _GROUPS_SHOWN),
        )
    if similar := _alike(distinct, _outline):
        log.warning(
            "these similar ids count as different speakers: %s. If any are one person, give them one id.",
            some([_listed(group) for group in similar], _GROUPS_SHOWN),
        )
    return speakers.map(respelt).fillna(speakers).astype("str") if respelt else speakers


def _alike(names: Iterable[str], key: Callable[[str], str]) -> list[list[str]]:
    """The groups of two or more names that have one key."""
    groups = defaultdict(list)
    for name in names:
        groups[key(name)].append(name)
    return [group for group in groups.values() if len(group) > 1]


def _in_latin_letters(name: str) -> str:
    return speaker_key(name.translate(_CYRILLIC_AS_LATIN).translate(_GREEK_AS_LATIN))


def _outline(name: str) -> str:
    """A name without accents, separators and the zeros that a spreadsheet adds or drops.

    >>> _outline("José_007"), _outline("jose 7.0")
    ('jose7', 'jose7')
    """
    bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", speaker_key(name)))
    bare = re.sub(r"(?<!\d)0+(?=\d)|(?<=\d)\.0$", "", bare)
    # A separator between two digits stays, since 1_11 is not 11_1.
    return re.sub(r"(?<!\d)[ ._-]|[ ._-](?!\d)", "", bare)


def _listed(names: list[str]) -> str:
    """Characters outside ASCII are shown by their codes, because that may be all that tells the names apart."""
    return " / ".join(ascii(name[:80]) for name in names[:4])

"""Text for LaTeX, which compiles in every engine whatever it holds, and the room that it takes."""

import re
from functools import lru_cache

_LATEX = str.maketrans(
    {
        **{c: "\\" + c for c in "&%$#_{}"},
        **{c: "{" + c + "}" for c in "[]*"},  # After a row's \\ these would be read as its options.
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        '"': r"\texttt{\char34}",
        "±": r"$\pm$",
        "−": "$-$",
        "–": "--",
        "†": r"$\dagger$",
    }
)


_BEYOND_PDFLATEX = re.compile(r"[^\0-~À-ÏÑ-Ýß-ïñ-ýÿĆćČčĚěĞğİıŁłŃńŇňŐőŒœŘřŚśŞşŠšŮůŰűŹ-ž‘’“”—°]+")


def escape(text: str) -> str:
    # TeX would join two hyphens into a dash. The braces that part them go in last, or they would be escaped.
    escaped = re.sub("-(?=-)", "-\0", text).translate(_LATEX)
    return _BEYOND_PDFLATEX.sub(_any_engine, escaped).replace("\0", "{}")


def _any_engine(match: re.Match[str]) -> str:
    """The characters where the engine knows Unicode, and their codes in pdfLaTeX, which they would stop."""
    codes = " ".join(f"U+{ord(character):04X}" for character in match[0])
    return rf"\ifdefined\Umathchar{{}}{match[0]}\else({codes})\fi{{}}"


_HUNDREDTHS_OF_AN_EM = {
    **dict.fromkeys("il.,:;!'[]|‘’", 28),
    **dict.fromkeys(" fj-", 34),
    **dict.fromkeys("rst()I", 40),
    **dict.fromkeys("0123456789acegoz/*", 50),
    **dict.fromkeys("bdhknpquvxy_JS", 56),
    **dict.fromkeys("wABCDEFGHKLNOPQRTUVXYZ+=<>&", 78),
}
"""No character is wider than this in Computer Modern, which is wider than Times."""
_ONLY_IN_MATHS = str.maketrans("±−–†", "++00")
_WIDEST, _OF_A_CODE, _BOLD = 103, 480, 1.16


@lru_cache(maxsize=4096)
def width(text: str, bold: bool = False) -> float:
    """In em, and never too little."""
    plain = _BEYOND_PDFLATEX.sub("", text.translate(_ONLY_IN_MATHS))
    known = sum(_HUNDREDTHS_OF_AN_EM.get(character, _WIDEST) for character in plain)
    total = (known + _OF_A_CODE * (len(text) - len(plain))) / 100
    return total * _BOLD if bold else total


def pieces(text: str) -> list[str]:
    """The parts between which a line may break.

    >>> pieces("w2v2-base,layer=5 + linear")
    ['w2v2-', 'base,', 'layer=', '5 + ', 'linear']
    """
    return re.findall(r"[^ ,/+=|_-]*[ ,/+=|_-]+|.+", text)


def wrapped(text: str, room: float, bold: bool = False) -> list[str]:
    """Lines of at most `room` em. A word that is longer is cut.

    >>> wrapped("whisper-small,layer=all + ridge", 8), wrapped("0" * 5, 1.5)
    (['whisper-small,', 'layer=all + ridge'], ['000', '00'])
    """
    lines = [""]
    for piece in pieces(text):
        for part in [piece] if width(piece.rstrip(), bold) <= room else piece:
            if lines[-1] and width((lines[-1] + part).rstrip(), bold) > room:
                lines.append("")
            lines[-1] += part
    return [line.strip() for line in lines]

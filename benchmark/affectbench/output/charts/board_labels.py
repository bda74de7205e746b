"""How a chart names a board's entries, and what it must say about them."""

from collections.abc import Sequence

from affectbench.actions.boards.ranking import Board, Row
from affectbench.output.charts.names import numbered_if_equal, shortened
from affectbench.output.charts.vega_lite import caveats

_SIGNS = {"contaminated": "†", "selected on scored split": "‡"}
"""The marks that flatter one entry beside the others."""


def ranked_labels(rows: Sequence[Row], longest: int) -> list[str]:
    """Each entry's rank, its name in about `longest` letters, and the signs of its marks."""
    names = shortened((row.label for row in rows), longest)
    signs = ("".join(_SIGNS.get(mark, "") for mark in row.marks) for row in rows)
    parts = zip(rows, names, signs, strict=True)
    return numbered_if_equal(f"{row.rank}. {name}{sign}" for row, name, sign in parts)


def board_caveats(board: Board, rows: Sequence[Row]) -> str:
    words = [caveats(board.condition, board.synthetic, board.shares_speakers, board.optimistic)]
    if board.phase:
        words.append(f"Phase {board.phase}, {board.part} part.")
    marks = {mark for row in rows for mark in row.marks}
    words += [f"{sign}{mark.capitalize()}." for mark, sign in _SIGNS.items() if mark in marks]
    return " ".join(words)

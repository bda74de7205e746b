"""Sheets as LaTeX tables that fit a paper of one column or two."""

import re
from collections.abc import Iterator, Sequence

from affectbench.base.wording import printable
from affectbench.output.formats.latex_layout import COLUMN, NAME, PADDING, PAGE, Layout, layout_of
from affectbench.output.formats.latex_text import escape, width, wrapped
from affectbench.output.sheets import Cell, Number, Sheet, cell_text, spans

_LINES = 40
"""What a page holds, with the caption and the header."""
_FLOATS_IN_WAITING = 12
"""LaTeX stops when too many tables wait for their place."""


def latex_tables(sheets: Sequence[Sheet]) -> str:
    """The first sheet's name gives the labels: `tab:NAME`, then `tab:NAME-2` and so on."""
    floats: list[str] = []
    for number, sheet in enumerate(sheets, 1):
        label = _label(sheets[0]) if number == 1 else f"{_label(sheets[0])}-{number}"
        floats += _floats(sheet, label) if sheet.columns else [_caption(sheet) + "\n"]
    for position in range(_FLOATS_IN_WAITING, len(floats), _FLOATS_IN_WAITING):
        floats[position] = "\\clearpage\n" + floats[position]
    text = "\n".join(floats)
    packages = "booktabs,graphicx" if r"\resizebox" in text else "booktabs"
    return f"% Needs \\usepackage{{{packages}}}\n{text}"


def _label(sheet: Sheet) -> str:
    words = re.findall("[a-z0-9]+", (sheet.name or sheet.title or " ".join(sheet.columns)).lower())
    return "tab:" + "-".join(words)


def _caption(sheet: Sheet) -> str:
    title = [sheet.title.rstrip(".") + "."] if sheet.title else []
    words = printable(" ".join((*title, *sheet.notes))).split()
    return " ".join(r"\allowbreak{}".join(map(escape, wrapped(word, NAME))) for word in words)


def _floats(sheet: Sheet, label: str) -> Iterator[str]:
    """A table that is too long or too wide for a page continues in further ones."""
    layout = layout_of(sheet)
    top = [rf"\caption{{{_caption(sheet)}}}", rf"\label{{{label}}}"]
    for columns in layout.parts:
        needed = round(layout.width(columns), 3)
        kind = "table" if needed <= COLUMN else "table*"
        # A caption has larger type than the table, and longer lines where the table spans the page.
        caption = 1.3 * width(" ".join((sheet.title, *sheet.notes))) / (COLUMN if kind == "table" else PAGE)
        for rows in _pages(sheet, layout, columns, _LINES - 4 - int(caption)):
            tabular = _tabular(sheet, layout, columns, rows)
            if needed > PAGE:
                tabular = [r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%", *tabular, "}"]
            settings = rf"\medskip\centering\small\setlength{{\tabcolsep}}{{{PADDING}em}}"
            yield "\n".join([rf"\begin{{{kind}}}", *top, settings, *tabular, rf"\end{{{kind}}}", ""])
            top = [rf"\centerline{{\tablename~\ref{{{label}}}, continued.}}"]


def _pages(sheet: Sheet, layout: Layout, columns: Sequence[int], lines_on_a_page: int) -> list[list[str]]:
    """The rows as LaTeX, page by page."""
    pages: list[list[str]] = [[]]
    used = 0
    for number, row in enumerate(sheet.rows):
        cells = [_cell_lines(row[i], layout.rooms[i], number in sheet.bold_rows) for i in columns]
        height = max(map(len, cells))
        if used and used + height > lines_on_a_page:
            pages.append([])
            used = 0
        used += height
        pages[-1].append(" & ".join(_stacked(lines, "t", "l") for lines in cells) + r" \\")
    return pages


def _cell_lines(cell: Cell, room: float, bold: bool) -> list[str]:
    text = cell_text(cell)
    if not isinstance(cell, str):
        lines = [escape(text.replace("-", "−"))]
    elif width(text, bold) <= room:
        lines = [escape(text)]
    else:
        # The lines after the first are indented by half an em, to tell them from the next row.
        first, *others = map(escape, wrapped(text, room - 0.5, bold))
        lines = [first, *(rf"\enspace {line}" for line in others)]
    if bold or (isinstance(cell, Number) and cell.bold):
        lines = [rf"\textbf{{{line}}}" if line else "" for line in lines]
    if isinstance(cell, Number) and cell.starred:
        lines[-1] += r"\rlap{$^*$}"
    return lines


def _stacked(lines: Sequence[str], baseline: str, side: str) -> str:
    if len(lines) == 1:
        return lines[0]
    return rf"\begin{{tabular}}[{baseline}]{{@{{}}{side}@{{}}}}" + r"\\".join(lines) + r"\end{tabular}"


def _heading(text: str, room: float, side: str) -> str:
    return _stacked([escape(line) for line in wrapped(printable(text), room)], "b", side)


def _tabular(sheet: Sheet, layout: Layout, columns: Sequence[int], rows: Sequence[str]) -> list[str]:
    numeric = sheet.numeric
    sides = ["r" if numeric[i] else "l" for i in columns]
    header = (
        _heading(sheet.columns[i], layout.rooms[i], side) for i, side in zip(columns, sides, strict=True)
    )
    return [
        rf"\begin{{tabular}}{{{''.join(sides)}}}",
        r"\toprule",
        *(_group_lines(sheet, layout, columns) if sheet.groups else ()),
        " & ".join(header) + r" \\",
        r"\midrule",
        *rows,
        r"\bottomrule",
        r"\end{tabular}%",
    ]


def _group_lines(sheet: Sheet, layout: Layout, columns: Sequence[int]) -> list[str]:
    cells, rules = [], []
    for group, span in spans([sheet.groups[i] for i in columns]):
        room = layout.width([columns[i] for i in span]) - 2 * PADDING + 1e-6
        cells.append(rf"\multicolumn{{{len(span)}}}{{c}}{{{_heading(group, room, 'c')}}}")
        if group:
            rules.append(rf"\cmidrule(lr){{{span[0] + 1}-{span[-1] + 1}}}")
    return [" & ".join(cells) + r" \\", "".join(rules)]

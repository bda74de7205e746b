"""A table of results, and its text in each output format. Cells stay text in every one."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from affectbench.base.wording import printable

Cell = str | int | float | None


@dataclass(frozen=True)
class Sheet:
    """Rows under named columns. Floats show four places, and in CSV all of them."""

    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    title: str = ""
    notes: Sequence[str] = ()
    bold_rows: frozenset[int] = frozenset()
    csv_only: Mapping[str, Sequence[Cell]] = field(default_factory=dict)
    """Further columns, for what the notes say: CSV has no notes."""


def render(sheets: Sequence[Sheet], format: str) -> str:
    """Sheets as `table`, `csv`, `markdown` or `latex` text. CSV has room for the first alone."""
    if format == "csv":
        return _csv(sheets[0])
    return "\n".join({"table": _plain, "markdown": _markdown, "latex": _latex}[format](s) for s in sheets)


def spreadsheet_text(text: str) -> str:
    """`text`, such that a spreadsheet shows it and does not evaluate it.

    >>> spreadsheet_text("=1+1")
    "'=1+1"
    """
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text


def _csv(sheet: Sheet) -> str:
    out, more = io.StringIO(), sheet.csv_only
    rows = ([*row, *cells] for row, *cells in zip(sheet.rows, *more.values(), strict=True))
    csv.writer(out, lineterminator="\n").writerows(
        [spreadsheet_text(cell) if isinstance(cell, str) else cell for cell in row]
        for row in ([*sheet.columns, *more], *rows)
    )
    return out.getvalue()


def _texts(sheet: Sheet, escape: Callable[[str], str]) -> list[list[str]]:
    def text(cell: Cell) -> str:
        if isinstance(cell, str):
            return escape(printable(cell))
        return "" if cell is None else f"{cell:.4f}" if isinstance(cell, float) else str(cell)

    return [[text(cell) for cell in row] for row in (sheet.columns, *sheet.rows)]


def _numeric(sheet: Sheet) -> list[bool]:
    return [not any(isinstance(row[i], str) for row in sheet.rows) for i in range(len(sheet.columns))]


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text if not unicodedata.combining(c))


def _plain(sheet: Sheet) -> str:
    rows, numeric = _texts(sheet, str), _numeric(sheet)
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])

    def pad(cell: str, width: int, right: bool) -> str:
        gap = " " * (width - _width(cell))
        return gap + cell if right else cell + gap

    lines = ["  ".join(map(pad, row, widths, numeric)).rstrip() for row in rows] if sheet.rows else []
    return "".join(
        f"{line}\n" for line in (printable(sheet.title), *lines, *map(printable, sheet.notes)) if line
    )


def _escape_markdown(text: str) -> str:
    # GitHub links bare addresses whatever is escaped in them; only a code span keeps one text.
    if re.search(r"://|www\.|@", text):
        fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
        return f"{fence} {text} {fence}".replace("|", r"\|")
    return re.sub(r"([\\`*_\[\]<>|~$&!#])", r"\\\1", text)


def _markdown(sheet: Sheet) -> str:
    header, *rows = _texts(sheet, _escape_markdown)
    rule = ["---:" if right else "---" for right in _numeric(sheet)]
    for index in sheet.bold_rows:
        rows[index] = [cell and f"**{cell}**" for cell in rows[index]]
    table = "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))
    title, notes = (_escape_markdown(printable(text)) for text in (sheet.title, " ".join(sheet.notes)))
    return "\n\n".join(filter(None, (title, table, notes))) + "\n"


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


def _escape_latex(text: str) -> str:
    return _BEYOND_PDFLATEX.sub(_any_engine, re.sub("-(?=-)", "-\0", text).translate(_LATEX)).replace(
        "\0", "{}"
    )


def _any_engine(match: re.Match[str]) -> str:
    """The characters where the engine knows Unicode, and their codes in pdfLaTeX, which they would stop."""
    codes = " ".join(f"U+{ord(character):04X}" for character in match[0])
    return rf"\ifdefined\Umathchar{{}}{match[0]}\else({codes})\fi{{}}"


def _latex(sheet: Sheet) -> str:
    header, *rows = _texts(sheet, _escape_latex)
    for index in sheet.bold_rows:
        rows[index] = [cell and rf"\textbf{{{cell}}}" for cell in rows[index]]
    caption = " ".join(filter(None, (sheet.title and sheet.title.rstrip(".") + ".", *sheet.notes)))
    lines = [
        r"% Needs \usepackage{booktabs}",
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{_escape_latex(printable(caption))}}}",
        rf"\begin{{tabular}}{{{''.join('r' if right else 'l' for right in _numeric(sheet))}}}",
        r"\toprule",
        " & ".join(header) + r" \\",
        r"\midrule",
        *(" & ".join(row) + r" \\" for row in rows),
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"

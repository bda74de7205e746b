"""A sheet as a LaTeX table, which compiles in every engine whatever its cells hold."""

import re

from affectbench.base.wording import printable
from affectbench.output.sheets import Sheet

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


def _escape(text: str) -> str:
    # TeX would join two hyphens into a dash. The braces that part them go in last, or they would be escaped.
    escaped = re.sub("-(?=-)", "-\0", text).translate(_LATEX)
    return _BEYOND_PDFLATEX.sub(_any_engine, escaped).replace("\0", "{}")


def _any_engine(match: re.Match[str]) -> str:
    """The characters where the engine knows Unicode, and their codes in pdfLaTeX, which they would stop."""
    codes = " ".join(f"U+{ord(character):04X}" for character in match[0])
    return rf"\ifdefined\Umathchar{{}}{match[0]}\else({codes})\fi{{}}"


def latex_table(sheet: Sheet) -> str:
    header, *rows = sheet.texts(_escape)
    for index in sheet.bold_rows:
        rows[index] = [rf"\textbf{{{cell}}}" if cell else "" for cell in rows[index]]
    title = [sheet.title.rstrip(".") + "."] if sheet.title else []
    caption = " ".join(text for text in (*title, *sheet.notes) if text)
    lines = [
        r"% Needs \usepackage{booktabs}",
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{_escape(printable(caption))}}}",
        rf"\begin{{tabular}}{{{''.join('r' if right else 'l' for right in sheet.numeric)}}}",
        r"\toprule",
        " & ".join(header) + r" \\",
        r"\midrule",
        *(" & ".join(row) + r" \\" for row in rows),
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"

"""A sheet as an HTML table for a notebook, which brings its own style."""

from html import escape

from affectbench.base.wording import printable
from affectbench.output.sheets import Sheet, spans

# A notebook would read the text between two dollar signs as a formula. These classes tell MathJax not to.
_NO_FORMULAS = "tex2jax_ignore mathjax_ignore"


def _text(text: str) -> str:
    return escape(printable(text))


def html_table(sheet: Sheet) -> str:
    sides = ["right" if numeric else "left" for numeric in sheet.numeric]

    def row(tag: str, cells: list[str]) -> str:
        pairs = zip(sides, cells, strict=True)
        return "".join(f'<{tag} style="text-align:{side}">{cell}</{tag}>' for side, cell in pairs)

    above = "".join(
        f'<th colspan="{len(span)}" style="text-align:center">{_text(group)}</th>'
        for group, span in spans(sheet.groups)
    )
    head = "".join(
        f"<tr>{cells}</tr>" for cells in (above, row("th", list(map(_text, sheet.columns)))) if cells
    )
    body = "".join(f"<tr>{row('td', cells)}</tr>" for cells in sheet.texts(escape, "<b>{}</b>".format, "*"))
    parts = [f"<p><b>{_text(sheet.title)}</b></p>"] if sheet.title else []
    if sheet.rows:
        parts.append(f"<table><thead>{head}</thead><tbody>{body}</tbody></table>")
    if sheet.notes:
        parts.append(f"<p><small>{'<br/>'.join(map(_text, sheet.notes))}</small></p>")
    return f'<div class="{_NO_FORMULAS}">{"".join(parts)}</div>\n'

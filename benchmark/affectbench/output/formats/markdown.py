"""A sheet as a Markdown table, in which no cell becomes a link or an image."""

import re

from affectbench.base.wording import printable
from affectbench.output.sheets import Sheet


def _escape(text: str) -> str:
    # GitHub links bare addresses whatever is escaped in them; only a code span keeps one text.
    if re.search(r"://|www\.|@", text):
        fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
        return f"{fence} {text} {fence}".replace("|", r"\|")
    return re.sub(r"([\\`*_\[\]<>|~$&!#])", r"\\\1", text)


def markdown_table(sheet: Sheet) -> str:
    header = [_escape(printable(text)) for text in sheet.headings]
    rows = sheet.texts(_escape, "**{}**".format, r"\*")
    rule = ["---:" if right else "---" for right in sheet.numeric]
    table = "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows) if row)
    title, notes = (_escape(printable(text)) for text in (sheet.title, " ".join(sheet.notes)))
    return "\n\n".join(part for part in (title, table, notes) if part) + "\n"

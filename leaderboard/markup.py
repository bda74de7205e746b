"""The pages' HTML. Whatever is not already `Markup` is escaped, so a stranger's text stays text."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from importlib.resources import files

from markupsafe import Markup, escape

from affectbench import Refused
from affectbench.base.wording import without_accents
from affectbench.output.formats import render
from affectbench.output.sheets import Cell, Sheet, cell_text

from .blocks import Change, Download, Downloads

_DOCUMENT = Markup("""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<link rel="icon" href="data:,">
{assets}
<main class="ab">
{body}
</main>
</html>
""")


def asset_text(*names: str) -> str:
    """Styles or scripts of the folder `assets`, one after the other."""
    return "".join((files("affectbench.leaderboard") / "assets" / name).read_text("utf-8") for name in names)


def document(title: str, assets: Markup, blocks: Iterable[Markup | None]) -> Markup:
    """A whole page that needs no Streamlit. `assets` are its styles and scripts."""
    return _DOCUMENT.format(title=title, assets=assets, body=join(blocks, "\n"))


def tag(name: str, /, *children: object, **attributes: str | None) -> Markup:
    """An element. `name` is a constant, and may carry classes, as in `td.number`."""
    name, *classes = name.split(".")
    attributes = {"class": " ".join(classes).strip() or None, **attributes}
    if isinstance(address := attributes.get("href"), Change):
        attributes["data_keys"] = " ".join(address.keys)
    pairs = "".join(f' {k.replace("_", "-")}="{escape(v)}"' for k, v in attributes.items() if v is not None)
    return Markup(f"<{name}{pairs}>{join(children)}</{name}>")


def join(parts: Iterable[object], separator: str = "") -> Markup:
    return Markup(str.join(escape(separator), [escape(part) for part in parts if part is not None]))


def name_link(name: str, address: str) -> Markup:
    """An entry's name, kept from reordering the text around it."""
    pieces = re.split(r"(?<=[,/+])", name)  # Where a long spec may wrap.
    return tag("a.name", tag("bdi", join(pieces, Markup("<wbr/>"))), href=address)


def section(title: str, *explanation: object) -> Markup:
    return tag("h2", title) + (note(*explanation) if explanation else "")


def note(*parts: object) -> Markup:
    return tag("p.note", *parts)


def callout(tone: str, headline: object, *details: object) -> Markup:
    """`tone` is `sure`, `unsure`, `plain` or `wrong`."""
    return tag(f"div.callout.{tone}", tag("p.headline", headline), *details)


def sentence(text: str) -> str:
    stop = "" if text.endswith((".", "?")) else "."
    return text[:1].upper() + text[1:] + stop


def refusal_box(refusal: Refused) -> Markup:
    problems = tag("ul", *(tag("li", line) for line in refusal.problems)) if refusal.problems else None
    return tag("div", callout("wrong", refusal.message, problems), role="alert")


def pills(label: str, links: Mapping[str, str], current: str) -> Markup:
    """A choice among a few addresses. There is none to make among fewer than two."""
    options = [
        tag("a", text, href=address, aria_current="true" if text == current else None)
        for text, address in links.items()
    ]
    return tag("nav.pills", tag("span", label), *options, aria_label=label) if len(options) > 1 else Markup()


def facts(rows: Mapping[str, object]) -> Markup:
    return tag("dl", *(tag("dt", key) + tag("dd", value) for key, value in rows.items() if value))


def figures(rows: Mapping[str, object]) -> Markup:
    """A few numbers in large type."""
    tiles = (tag("div", tag("span", key), tag("strong", value)) for key, value in rows.items() if value)
    return tag("div.figures", *tiles)


def code(text: str) -> Markup:
    return tag("pre", tag("code", text))


def table(head: Sequence[Markup], rows: Iterable[Markup], kind: str = "") -> Markup:
    return tag(f"div.scroll.{kind}", tag("table", tag("thead", tag("tr", *head)), tag("tbody", *rows)))


def sheet_table(sheet: Sheet) -> Markup:
    """Without the columns that are empty."""
    kinds = {
        position: "" if any(isinstance(cell, str) for cell in cells) else "number"
        for position, cells in enumerate(zip(*sheet.rows, strict=True))
        if any(cell is not None for cell in cells)
    }

    def row(name: str, cells: Sequence[Cell]) -> list[Markup]:
        texts = [cell_text(cell) for cell in cells]
        return [tag(f"{name}.{kind}", texts[position]) for position, kind in kinds.items()]

    return table(row("th", sheet.columns), (tag("tr", *row("td", cells)) for cells in sheet.rows), "sheet")


def file_name(*parts: str) -> str:
    """A name that is safe in a header and on any disk. A long part is cut, so that none after it is lost."""
    joined = "-".join(without_accents(part)[:48] for part in parts)
    return re.sub(r"[^A-Za-z0-9]+", "-", joined).strip("-")[:200]


def download_links(block: Downloads, link: Callable[[Download], Markup]) -> Markup:
    return tag("nav.pills", tag("span", block.label), *map(link, block.downloads), aria_label=block.label)


def sheet_downloads(
    stem: str,
    sheets: Sequence[Sheet],
    as_csv: Sequence[Sheet] = (),
    label: str = "Download",
    as_latex: Sequence[Sheet] = (),
) -> Downloads:
    downloads = [
        Download("CSV", f"{stem}.csv", partial(render, as_csv or sheets, "csv")),
        Download("Markdown", f"{stem}.md", partial(render, sheets, "markdown")),
        Download("LaTeX", f"{stem}.tex", partial(render, as_latex or sheets, "latex")),
    ]
    return Downloads(downloads, label)

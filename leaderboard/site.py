"""The pages as a visitor sees them, written as files that need no server and no network."""

import hashlib
import json
import re
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import vl_convert
from markupsafe import Markup

from affectbench import Refused
from affectbench.access.viewers import WorkspaceLike, open_workspace
from affectbench.base.atomic_files import filling

from .blocks import Block, Chart, Charts, Download, Downloads, Query, Request
from .markup import asset_text, document, download_links, tag
from .views.pages import VIEWS, page, page_title

CONTENTS = ".affectbench-report"
"""Lists a report's files, so that the next one removes them and no others."""
_DOWNLOADS = "downloads"
_ASSETS = Markup("""<link rel="stylesheet" href="pages.css">
<link rel="stylesheet" href="site.css">
<script defer src="vega.js"></script>
<script defer src="site.js"></script>""")


def write_report(folder: Path | str = "report", *, workspace: WorkspaceLike = None) -> Path:
    """Write the leaderboard as a static site in `folder`, and return the path of its first page.

    An earlier report in `folder` is replaced. Other files there are kept, and never overwritten.
    """
    folder, visitor = Path(folder).expanduser(), open_workspace(workspace).as_visitor()
    if not visitor.has_database:
        raise Refused(f"there is nothing to report: {visitor.path} is not a workspace, or is empty")
    with filling(folder) as draft:
        site = _Site(draft)
        site.address_of({"page": ["overview"]})
        while site.waiting:
            name, query = site.waiting.popitem()
            request = Request(visitor, query, site.address_of, static=True, fetched=site.fetched)
            site.write(name, document(page_title(request), _ASSETS, map(site.html, page(request, VIEWS))))
        for name in ("pages.css", "site.css", "site.js"):
            site.write(name, asset_text(name))
        site.write("vega.js", _vega_script())
        _publish(draft, folder)
    return folder / "index.html"


@dataclass
class _Site:
    folder: Path
    waiting: dict[str, Query] = field(default_factory=dict)
    known: set[str] = field(default_factory=set)
    fetched: dict[Hashable, Any] = field(default_factory=dict)

    def address_of(self, query: Query) -> str:
        """A page's file. Only plain words appear in its name, and a hash stands for the rest."""
        words = [query[key][0] for key in ("page", "task", "split") if key in query]
        plain = [word for word in words if re.fullmatch(r"[a-z0-9._-]{1,64}", word)]
        if len(plain) < len(query):
            plain.append(_digest(json.dumps(query, sort_keys=True).encode()))
        name = "index.html" if plain == ["overview"] else "~".join(plain) + ".html"
        if name not in self.known:
            self.known.add(name)
            self.waiting[name] = query
        return name

    def write(self, name: str, content: str | bytes) -> None:
        (self.folder / name).write_bytes(content.encode() if isinstance(content, str) else content)

    def html(self, block: Block) -> Markup | None:
        match block:
            case Markup():
                return tag("div", block)
            case Chart(figure, summary, caption):
                data = json.dumps(figure, separators=(",", ":"))
                size = f"min-height:{figure['height']}px"
                plot = tag("div.chart", data_figure=data, style=size, role="group", aria_label=summary)
                return tag("figure", tag("p.caption", caption) if caption else None, plot)
            case Charts(charts):
                return tag("div.charts", *map(self.html, charts))
            case Downloads():
                return download_links(block, self._link)
        return None

    def _link(self, download: Download) -> Markup:
        content = download.content()
        content = content.encode() if isinstance(content, str) else content
        # From a disk, a browser saves a file under its own name, whatever the link asks for.
        name = f"{_DOWNLOADS}/{_digest(content)}/{download.file_name}"
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        self.write(name, content)
        return tag("a", download.label, href=name, download=download.file_name)


@cache
def _vega_script() -> str:
    """Vega, Vega-Lite and Vega-Embed, which vl-convert carries, as one script."""
    return vl_convert.javascript_bundle("window.vegaEmbed = vegaEmbed;")


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _files_in(folder: Path) -> set[str]:
    """Those that lie where a report has its own."""
    paths = [*folder.iterdir(), *folder.glob(f"{_DOWNLOADS}/*/*")]
    return {
        path.relative_to(folder).as_posix() for path in paths if path != folder / _DOWNLOADS or path.is_file()
    }


def _publish(draft: Path, folder: Path) -> None:
    """The page of an entry that has been withdrawn must not stay behind."""
    listing, present, names = folder / CONTENTS, _files_in(folder), _files_in(draft)
    earlier = present & set(listing.read_text("utf-8").splitlines() if listing.exists() else ())
    if taken := sorted({*names, _DOWNLOADS} & present - earlier):
        raise Refused(f"{folder / taken[0]} is not from an earlier report. Choose another folder.")
    listing.write_text("\n".join(sorted(names | earlier)), "utf-8")
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (draft / name).replace(folder / name)
    for name in earlier - names:
        (stale := folder / name).unlink()
        if not any(stale.parent.iterdir()):
            stale.parent.rmdir()
    listing.write_text("\n".join(sorted(names)), "utf-8")

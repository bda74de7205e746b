"""Each page in Chromium, and the static report, in a large workspace against a small one.

The leading entries, which most pages show, have 20 seeds, and the others two.
"""

import shutil
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from playwright.sync_api import Browser, Page

import affectbench
from affectbench.access.viewers import open_workspace
from benchmark.fixtures.entries import add_entry
from benchmark.fixtures.label_files import hume_labels, write_hume
from benchmark.fixtures.serving import chromium, new_page, serving
from benchmark.speed.timing import FULL, Ratio, best_of, report

TASK, CONDITIONS, LEADERS = "avb-two", "clean,snr10,snr0", 20
ROUNDS = 3 if FULL else 1
PAGES = {
    "overview": "overview",
    "board": "board",
    "board with every entry": "board&rows=All",
    "compare": "compare",
    "entry": "entry&entry=entry 0",
    "analysis": "analysis",
    "robustness": "robustness",
    "task": "task",
}
_DRAWN = """name => document.querySelector(`footer[data-page=${name}]`)
    && !document.querySelector("[data-stale=true], [data-testid=stSkeleton]")
    && [...document.querySelectorAll("[data-testid=stVegaLiteChart], [data-testid=stDataFrame]")]
        .every(part => part.querySelector("svg.marks, canvas"))"""
_FOLLOW = "query => { history.pushState(null, '', query); dispatchEvent(new PopStateEvent('popstate')) }"


def _fill(folder: Path, entries: int, scale: float) -> Path:
    workspace = open_workspace(folder / "workspace")
    labels = write_hume(folder, hume_labels(scale), ["two_info", "data_info"])
    affectbench.import_corpus("hume-vb", labels, workspace=workspace)
    for n in range(entries):
        seeds = 20 if n < LEADERS else 2
        under = CONDITIONS if n < 6 else "clean"
        add_entry(workspace, TASK, f"entry {n}", 0.2 + n / 500, seeds, under, first_seed=1000 * n)
    return workspace.path


def _show(tab: Page, query: str, url: str = "") -> None:
    """As a link does, or with `url` as a new visit."""
    address = f"?task={TASK}&page={query}"
    if url:
        tab.goto(f"{url}/{address}")
    else:
        tab.evaluate(_FOLLOW, address)
    tab.wait_for_function(_DRAWN, arg=query.partition("&")[0])


def _time_pages(browser: Browser, url: str) -> dict[str, float]:
    with new_page(browser) as tab:
        times = {"board, from its address": best_of(ROUNDS, partial(_show, tab, "board", url))}
        for what, query in [*PAGES.items()] * ROUNDS:
            _show(tab, "none")
            times[what] = min(best_of(1, partial(_show, tab, query)), times.get(what, float("inf")))
            assert not tab.locator("[data-testid=stException], .callout.wrong").count(), what
    return times


def _times(browser: Browser, entries: int, scale: float) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        workspace = _fill(Path(folder), entries, scale)
        with serving(workspace) as server:
            times = _time_pages(browser, server.url)
        write = partial(affectbench.write_report, Path(folder, "report"), workspace=workspace)
        times["static report"] = best_of(2, write)  # The first also bundles Vega's script.
    return times


def measure() -> Iterator[Ratio]:
    with chromium(shutil.which("chromium")) as browser:
        small = _times(browser, entries=10, scale=0.05)
        size, large = "the small case again", small
        if FULL:
            size, large = "200 entries, 20,000 clips", _times(browser, entries=200, scale=1)
    for what in small:
        yield Ratio(f"{what}, {size}", "10 entries, 1,000 clips", small[what], large[what])


if __name__ == "__main__":
    report(measure())

"""The board page in Chromium with 200 entries of 20 seeds, against the same page with 10."""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from playwright.sync_api import Page
from timing import Ratio, best_of, report

import affectbench
from affectbench.store.workspace import open_workspace

sys.path.insert(0, str(Path(__file__).parents[2]))
from tests.filled import add_entry
from tests.generated import hume_labels, write_hume
from tests.serving import chromium, new_page, serving

SEEDS, FEW, MANY, ROUNDS = 20, 10, 200, 4
_DRAWN = "document.querySelector('footer[data-page=board]') && document.querySelector('.errorbar') && document.querySelector('.hm image')"


def _load(page: Page, url: str) -> float:
    def load() -> None:
        page.goto(url)
        page.wait_for_function(_DRAWN)

    return best_of(1, load)


def _click(page: Page) -> float:
    """From a page without charts, in an app that is already loaded."""
    page.get_by_role("link", name="Task", exact=True).click()
    page.wait_for_function(
        "document.querySelector('footer[data-page=task]') && !document.querySelector('.hm')"
    )

    def follow() -> None:
        page.get_by_role("link", name="Board").click()
        page.wait_for_function(_DRAWN)

    return best_of(1, follow)


def _workspace(folder: Path, entries: int) -> Path:
    # A board's cost grows with speakers, not clips, and a tenth of the clips keeps 550 of them.
    labels, workspace = (
        write_hume(folder, hume_labels(0.1), ["two_info", "data_info"]),
        open_workspace(folder / "workspace"),
    )
    affectbench.import_corpus("hume-vb", labels, workspace=workspace)
    for n in range(entries):
        add_entry(workspace, "avb-two", f"entry {n}", 0.2 + n / 1000, SEEDS, first_seed=SEEDS * n)
    return workspace.path


def measure() -> Iterator[Ratio]:
    with (
        tempfile.TemporaryDirectory() as folder,
        serving(_workspace(Path(folder) / "few", FEW)) as few,
        serving(_workspace(Path(folder) / "many", MANY)) as many,
        chromium(shutil.which("chromium")) as browser,
    ):
        page = new_page(browser)
        rounds = [
            [(_load(page, f"{server.url}/?task=avb-two"), _click(page)) for server in (few, many)]
            for _ in range(ROUNDS)
        ]
    for how, seconds in zip(
        ("loaded from its address", "reached by a link"), np.min(rounds, axis=0).T, strict=True
    ):
        yield Ratio(f"the board page with {MANY} entries, {how}", f"{FEW} entries", *seconds)


if __name__ == "__main__":
    report(measure())

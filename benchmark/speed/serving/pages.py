"""Each page in Chromium, and the static report, in a small and a large workspace, against `plain_pages.py`.

The leading entries, which most pages show, have 20 seeds, and the others two.
"""

import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pandas as pd
import requests
from benchmark.fixtures.entries import add_entry
from benchmark.fixtures.label_files import hume_labels, write_hume
from benchmark.fixtures.serving import chromium, new_page, serving
from benchmark.speed.serving import plain_pages
from benchmark.speed.timing import Ratio, best_of, report
from playwright.sync_api import Browser, Page
from requests.adapters import HTTPAdapter, Retry

import affectbench
from affectbench.access.viewers import WorkspaceView, open_workspace
from affectbench.leaderboard.views.pages import VIEWS
from affectbench.tables.writing import csv_bytes

TASK, CONDITIONS, LEADERS, ROUNDS = "avb-two", "clean,snr10,snr0", 20, 3
SIZES = {"10 entries, 1,000 clips": (10, 0.05), "200 entries, 20,000 clips": (200, 1)}
PAGES = {name: name for name in (*VIEWS, "submit")} | {
    "entry": "entry&entry=entry 0",
    "whole board": "board&rows=All",
}
BOARD_BY_ADDRESS = "board, from its address"
_DRAWN = """name => document.querySelector(`footer[data-page=${name}]`)
    && !document.querySelector("[data-stale=true], [data-testid=stSkeleton]")
    && [...document.querySelectorAll("[data-testid=stPlotlyChart], [data-testid=stDataFrame]")]
        .every(part => part.querySelector(".main-svg, canvas"))"""
_FOLLOW = "query => { history.pushState(null, '', query); dispatchEvent(new PopStateEvent('popstate')) }"


def _fill(folder: Path, entries: int, scale: float) -> WorkspaceView:
    """A workspace, and beside it the same labels, scores and predictions for the plain pages."""
    labels, workspace, scores = hume_labels(scale), open_workspace(folder / "workspace"), []
    affectbench.import_corpus(
        "hume-vb", write_hume(folder, labels, ["two_info", "data_info"]), workspace=workspace
    )
    for n in range(entries):
        name, under = f"entry {n}", CONDITIONS if n < 6 else "clean"
        add_entry(workspace, TASK, name, 0.2 + n / 500, 20 if n < LEADERS else 2, under, 1000 * n)
        (folder / name).mkdir()
        for seed, table in affectbench.entry_predictions(TASK, name, workspace=workspace).items():
            (folder / name / f"{seed}.csv").write_bytes(csv_bytes(table))
    for condition in CONDITIONS.split(","):
        for row in affectbench.board(TASK, condition=condition, workspace=workspace).rows:
            scores += [(row.name, condition, seed, score) for seed, score in enumerate(row.run_scores)]
    pd.DataFrame(scores, columns=["entry", "condition", "seed", "score"]).to_csv(folder / "scores.csv")
    known = labels.query("Split == 'Val'").set_index("File_ID")
    known[["Subject_ID", *plain_pages.TARGETS]].to_parquet(folder / "labels.parquet")
    return workspace


@contextmanager
def _plain_serving(folder: Path) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = f"--server.address=127.0.0.1 --server.port={port} --server.headless=true"
    quiet = "--browser.gatherUsageStats=false --server.fileWatcherType=none --logger.level=error"
    command = [
        sys.executable,
        "-m",
        "streamlit",
        "run",
        *options.split(),
        *quiet.split(),
        plain_pages.__file__,
        folder,
    ]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process, requests.Session() as session:
        try:
            session.mount("http://", HTTPAdapter(max_retries=Retry(200, backoff_factor=0.1, backoff_max=0.3)))
            session.get(f"http://127.0.0.1:{port}/_stcore/health").raise_for_status()
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()


def _show(tab: Page, query: str, url: str = "") -> None:
    """As a link does, or with `url` as a new visit."""
    address = f"?task={TASK}&page={query}"
    tab.goto(f"{url}/{address}") if url else tab.evaluate(_FOLLOW, address)
    tab.wait_for_function(_DRAWN, arg=query.partition("&")[0])


def _time_pages(browser: Browser, url: str) -> dict[str, float]:
    with new_page(browser) as tab:
        times = {BOARD_BY_ADDRESS: best_of(ROUNDS, partial(_show, tab, "board", url))}
        for what, query in [*PAGES.items()] * ROUNDS:
            _show(tab, "none")
            times[what] = min(best_of(1, partial(_show, tab, query)), times.get(what, float("inf")))
            assert not tab.locator("[data-testid=stException], .callout.wrong").count(), what
    return times


def _plain_report(folder: Path, entries: int) -> float:
    """Every tenth entry's page is timed, and counted ten times. The leaders get a comparison each."""

    def seconds(name: str, entry: int = 0) -> float:
        return best_of(1, partial(plain_pages.write_page, folder, name, f"entry {entry}"))

    seconds("board")  # Plotly imports much at its first figure.
    once = sum(seconds(name) for name in VIEWS if name not in ("entry", "compare"))
    return once + 10 * (seconds("compare") + sum(seconds("entry", n) for n in range(5, entries, 10)))


def measure() -> Iterator[Ratio]:
    boards = []
    with tempfile.TemporaryDirectory() as name, chromium(shutil.which("chromium")) as browser:
        for size, (entries, scale) in SIZES.items():
            workspace = _fill(folder := Path(name, str(entries)), entries, scale)
            with serving(workspace.path) as server:
                boards.append(ours := _time_pages(browser, server.url))
            with _plain_serving(folder) as url:
                plain = _time_pages(browser, url)
            yield from (Ratio(f"{what}, {size}", "plain Streamlit", plain[what], ours[what]) for what in ours)
            written = best_of(1, partial(affectbench.write_report, folder / "report", workspace=workspace))
            yield Ratio(
                f"static report, {size}", "pandas and Plotly", _plain_report(folder, entries), written
            )
    for what in (BOARD_BY_ADDRESS, "board"):
        yield Ratio(f"{what}, {size}", next(iter(SIZES)), boards[0][what], boards[1][what])


if __name__ == "__main__":
    report(measure())

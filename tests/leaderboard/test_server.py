"""The app and the report in Chromium, against one real server."""

from itertools import combinations
from pathlib import Path
from urllib.parse import urlencode

import numpy as np
import pytest
import requests
from PIL import Image
from playwright.sync_api import expect
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

import affectbench
from benchmark.fixtures.serving import PATIENCE, serving, visit
from tests.support.browsing import choose, follow
from tests.support.filled_workspace import HOSTILE, WORSE


@pytest.fixture(scope="module")
def report(filled, tmp_path_factory):
    return affectbench.write_report(tmp_path_factory.mktemp("report"), workspace=filled)


def browse(page):
    """From the overview through every page, each of which shows a stranger's names as they were typed."""
    follow(page, "hikia-loso")
    expect(page.locator(".board .name")).to_have_text(["best", "close", HOSTILE, WORSE])
    expect(page.locator(".role-mark text", has_text=f"3. {HOSTILE}")).to_be_visible()
    follow(page, HOSTILE)
    expect(page.locator("dd").first).to_have_text(HOSTILE + WORSE)
    follow(page, "Compare with best")
    expect(page.locator(".headline")).to_contain_text(f"{HOSTILE} is one run")
    follow(page, "Analysis")
    expect(page.locator(".mark-area path")).to_have_count(8)
    follow(page, "Robustness")
    expect(page.locator(".role-legend-label text").last).to_contain_text(WORSE[:22])
    follow(page, "Task")
    with page.expect_download() as download:
        page.get_by_text("Template for all").click()
    assert len(Path(download.value.path()).read_text().splitlines()) == 129


def test_a_reader_browses_every_page_and_goes_back(server, page):
    visit(page, server.url)
    browse(page)
    page.go_back()
    page.locator("footer[data-page=robustness]").wait_for()


def test_the_report_has_the_same_pages_without_a_server(report, page):
    visit(page, report.as_uri())
    browse(page)


_LABELS = """chart => [...chart.querySelectorAll("text")].map(text => ({
    text: text.textContent, fill: getComputedStyle(text).fill, ...text.getBoundingClientRect().toJSON()
}))"""


def overlap(a, b):
    """A line's box is a little higher than its letters."""
    across = min(a["right"], b["right"]) - max(a["left"], b["left"])
    return across > 0 and min(a["bottom"], b["bottom"]) - max(a["top"], b["top"]) > 3


@pytest.mark.parametrize("served", [True, False])
def test_a_chart_is_light_on_a_dark_phone_and_is_saved_dark_on_white(server, report, page, served):
    page.emulate_media(color_scheme="dark")
    page.set_viewport_size({"width": 360, "height": 740})
    file = report.with_name("board~hikia-loso~all.html")
    visit(page, f"{server.url}/?page=board&task=hikia-loso" if served else file.as_uri())
    charts = page.locator(".vega-embed")
    expect(charts.last.locator("text", has_text="1. best")).to_be_visible()
    expect(page.locator("svg.marks")).to_have_count(2)
    for chart in charts.all():
        expect(chart.locator("svg.marks")).to_have_css("background-color", "rgba(0, 0, 0, 0)")
        labels = chart.evaluate(_LABELS)
        assert {label["fill"] for label in labels} == {chart.evaluate("e => getComputedStyle(e).color")}
        assert all(int(label["fill"][4:].split(",")[0]) > 200 for label in labels)
        assert [label["text"] for label in labels if label["left"] < 0 or label["right"] > 360] == []
        assert [(a["text"], b["text"]) for a, b in combinations(labels, 2) if overlap(a, b)] == []
    charts.first.hover()
    with page.expect_download() as download:
        if served:
            page.get_by_role("button", name="Download as PNG").first.click()
        else:
            charts.first.locator("summary").click()
            page.get_by_text("Save as PNG").first.click()
    saved = np.array(Image.open(download.value.path()).convert("LA"))
    assert saved[..., 1].min() == 255 and np.median(saved[..., 0]) == 255 and saved[..., 0].min() < 60


def test_a_view_is_shared_by_its_address(server, page):
    visit(
        page,
        f"{server.url}/?" + urlencode({"page": "compare", "task": "hikia-loso", "a": WORSE, "b": "close"}),
    )
    expect(page.locator(".callout .name")).to_have_text([WORSE, "close"])
    choose(page, "Entry B", HOSTILE)
    expect(page.locator(".callout .name")).to_have_text([WORSE, HOSTILE])
    follow(page, "Board")
    follow(page, "0 dB")
    expect(page.locator(".board .name")).to_have_count(3)
    page.get_by_label("Search", exact=True).fill("<IMG")
    page.keyboard.press("Enter")
    expect(page.locator(".board .name")).to_have_text([WORSE])
    page.reload()
    expect(page.locator(".board .name")).to_have_text([WORSE])
    expect(page.locator(".pills [aria-current]")).to_have_text(["UAR", "0 dB"])


def test_another_host_or_origin_is_refused(server):
    for path in ("/", "/api/tasks"):
        assert requests.get(server.url + path, timeout=PATIENCE).status_code == 200
        assert (
            requests.get(server.url + path, headers={"Host": "bench.example"}, timeout=PATIENCE).status_code
            == 400
        )
    stream = server.url.replace("http", "ws") + "/_stcore/stream"
    with connect(stream, origin=server.url, proxy=None, open_timeout=PATIENCE):
        pass
    with (
        pytest.raises(InvalidStatus, match="403"),
        connect(stream, origin="http://localhost:1", proxy=None, open_timeout=PATIENCE),
    ):
        pass


def test_with_a_public_address_everyone_is_a_visitor(filled, page):
    with serving(filled.path, "--public-url", "https://bench.example") as server:
        assert requests.get(server.url, headers={"Host": "bench.example"}, timeout=PATIENCE).ok
        visit(page, f"{server.url}/?page=submit")
        expect(page.get_by_text("This leaderboard is read-only.")).to_be_visible()
        expect(page.locator("input")).to_have_count(0)
        refused = requests.put(f"{server.url}/_stcore/upload_file/a/b", data=b"x", timeout=PATIENCE)
        assert (refused.status_code, refused.text) == (405, "this address takes no uploads")

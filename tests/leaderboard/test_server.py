"""The app and the report in Chromium, against one real server."""

from pathlib import Path
from urllib.parse import urlencode

import pytest
import requests
from playwright.sync_api import expect
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

import affectbench
from benchmark.fixtures.serving import PATIENCE, serving, visit
from tests.support.browsing import choose, follow
from tests.support.filled_workspace import HOSTILE, WORSE


def browse(page):
    """From the overview through every page, each of which shows a stranger's names as they were typed."""
    expect(page.locator(".legendtext", has_text=HOSTILE)).to_be_visible()
    follow(page, "hikia-loso")
    expect(page.locator(".board .name")).to_have_text(["best", "close", HOSTILE, WORSE])
    expect(page.locator(".textpoint", has_text=f"3. {HOSTILE}")).to_be_visible()
    follow(page, HOSTILE)
    expect(page.locator("dd").first).to_have_text(HOSTILE + WORSE)
    follow(page, "Compare with best")
    expect(page.locator(".headline")).to_contain_text(f"{HOSTILE} is one run")
    follow(page, "Analysis")
    expect(page.locator("path.violin")).to_have_count(8)
    follow(page, "Robustness")
    expect(page.locator(".legendtext").last).to_have_text(f"{WORSE[:24]}…{WORSE[-23:]}")
    follow(page, "Task")
    with page.expect_download() as download:
        page.get_by_text("Template for all").click()
    assert len(Path(download.value.path()).read_text().splitlines()) == 129


def test_a_reader_browses_every_page_and_goes_back(server, page):
    visit(page, server.url)
    browse(page)
    page.go_back()
    page.locator("footer[data-page=robustness]").wait_for()


def test_the_report_has_the_same_pages_without_a_server(filled, tmp_path, page):
    visit(page, affectbench.write_report(tmp_path, workspace=filled).as_uri())
    browse(page)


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

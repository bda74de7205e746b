"""The app and the report in Chromium, against one real server."""

import re
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import urlencode

import pytest
import requests
from playwright.sync_api import expect
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

import affectbench
from affectbench.access.client_limits import MAX_FILES
from affectbench.actions.hosting.installing import end_hosting, host
from affectbench.actions.hosting.teams import add_team, revoke_token
from benchmark.fixtures.entries import add_entry, guesses, reference
from benchmark.fixtures.serving import PATIENCE, serving, visit
from tests.support.browsing import choose, follow
from tests.support.filled_workspace import HOSTILE, WORSE, add_corpus, fill


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    return fill(tmp_path_factory.mktemp("served"))


@pytest.fixture(scope="module")
def server(workspace):
    with serving(workspace.path) as server:
        yield server
        assert "Traceback" not in server.log.read_text()


def drop(page, *tables):
    files = [
        {"name": f"{i}.csv", "mimeType": "text/csv", "buffer": t.to_csv(index=False).encode()}
        for i, t in enumerate(tables)
    ]
    page.locator("input[type=file]").set_input_files(files)


def submit_as(page, name):
    page.get_by_label("Name", exact=True).fill(name)
    page.get_by_role("button", name="Submit entry").click()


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


def test_a_bad_file_is_explained_and_good_ones_land_on_their_row(server, workspace, page):
    good = [guesses(reference(workspace, "avb-high"), 0.3, seed) for seed in (1, 2)]
    bad = good[0].astype(str).iloc[:-1]
    bad.loc[3, "Awe"] = HOSTILE
    visit(page, f"{server.url}/?page=submit&task=avb-high")
    drop(page, bad)
    expect(page.get_by_role("alert")).to_contain_text(
        re.compile(f"line 5, column Awe: .{re.escape(HOSTILE)}")
    )
    expect(page.get_by_role("alert")).to_contain_text("has no prediction")
    submit_as(page, "refused")
    expect(page.get_by_role("alert")).to_have_count(2)
    page.get_by_role("button", name=re.compile("Remove|Delete")).click()
    expect(page.get_by_role("alert")).to_have_count(0)
    drop(page, *good)
    expect(page.get_by_text("Valid: 2 runs on the 80 clips of split val.")).to_be_visible()
    submit_as(page, WORSE)
    expect(page.locator("tr.new .name")).to_have_text(WORSE)
    expect(page.locator("tr.new")).to_contain_text(
        f"{affectbench.score('avb-high', good, workspace=workspace).score:.4f}"
    )
    add_entry(workspace, "avb-high", "from elsewhere", 0.9)
    follow(page, "avb-high")
    expect(page.locator(".board .name")).to_have_text(["best", WORSE, HOSTILE, "from elsewhere"])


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


def test_with_a_public_address_everyone_is_a_visitor(workspace, page):
    with serving(workspace.path, "--public-url", "https://bench.example") as server:
        assert requests.get(server.url, headers={"Host": "bench.example"}, timeout=PATIENCE).ok
        visit(page, f"{server.url}/?page=submit")
        expect(page.get_by_text("This leaderboard is read-only.")).to_be_visible()
        expect(page.locator("input")).to_have_count(0)
        refused = requests.put(f"{server.url}/_stcore/upload_file/a/b", data=b"x", timeout=PATIENCE)
        assert (refused.status_code, refused.text) == (403, "this page takes no uploads")


@pytest.fixture
def token(workspace, tmp_path):
    """Of a team, in a challenge that is installed while the server runs."""
    add_corpus(workspace, "msp-podcast")
    opens, closes = ((datetime.now(UTC) + timedelta(days)).isoformat() for days in (-1, 1))
    (tmp_path / "rules.toml").write_text(
        f'[[phases]]\ntasks = ["msp-dimensional"]\nsplit = "test1"\nopens = {opens}\ncloses = {closes}\n'
        'max_entries = 3\nmax_per_day = "unlimited"\nprivate_share = 0'
    )
    host(tmp_path / "rules.toml", workspace=workspace)
    yield add_team("<i>owls", workspace=workspace)
    end_hosting(replace=True, workspace=workspace)


def test_a_team_signs_in_spends_tries_and_picks_its_final_entry(server, workspace, token, page):
    clips = reference(workspace, "msp-dimensional", "test1")
    visit(page, f"{server.url}/?page=submit")
    expect(page.locator("input[type=file]")).to_have_count(0)
    for typed, answer in (("guess", "wrong or has been revoked"), (token, "Signed in as <i>owls")):
        page.get_by_label("Token", exact=True).fill(typed)
        page.get_by_role("button", name="Sign in").click()
        expect(page.get_by_text(answer)).to_be_visible()
    for left, name in ((3, "early"), (2, "late")):
        expect(page.locator(".figures")).to_have_text(f"Tries left{left}")
        with page.expect_request(re.compile("upload_file")) as upload:
            drop(page, guesses(clips, 0.3, left))
        expect(page.get_by_text("Valid: 1 run")).to_be_visible()
        submit_as(page, name)
        expect(page.locator(".board .name")).to_have_text([f"<i>owls/{name}"])
        follow(page, "Submit")
    page.get_by_role("combobox", name="Your entry").click()
    page.get_by_role("option", name="early").click()
    page.get_by_role("button", name="Make final").click()
    expect(page.locator("tr.tied .name")).to_have_text("early")
    assert (
        affectbench.board("msp-dimensional", workspace=workspace).rows[0].name == "early"
        and token not in page.url
    )

    headers = {key: upload.value.all_headers()[key] for key in ("cookie", "x-xsrftoken")}
    sent = [
        requests.put(f"{upload.value.url}-{n}", files={"f": b"x"}, headers=headers, timeout=PATIENCE)
        for n in range(MAX_FILES + 1)
    ]
    assert [response.status_code for response in sent] == [204] * MAX_FILES + [413]

    revoke_token("<i>owls", workspace=workspace)
    page.get_by_role("button", name="Withdraw").click()
    expect(page.get_by_role("button", name="Sign in")).to_be_visible()
    assert affectbench.board("msp-dimensional", workspace=workspace).rows[0].name == "early"

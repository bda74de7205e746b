"""The Submit page in Chromium, against one real server. The challenge's clips have opaque ids."""

import os
import re
import socket
import zipfile
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

import pandas as pd
import pytest
from playwright.sync_api import expect

import affectbench
from affectbench.actions.hosting.entering import enter
from affectbench.actions.hosting.status import team_status
from affectbench.tables import Upload
from benchmark.fixtures.serving import serving, visit
from tests.support.browsing import follow, settled
from tests.support.challenges import CLIPS, CLOSED, TEST, install, opaque, part_ids, plain_ccc, uploads
from tests.support.filled_workspace import HOSTILE
from tests.support.studies import guesses, open_study


class Site:
    """A server that can be stopped, and started again at the same address."""

    def __init__(self, workspace):
        self.workspace, self.running, self.port = workspace, ExitStack(), 0
        self.start()

    def start(self):
        self.server = self.running.enter_context(serving(self.workspace.path, port=self.port))
        self.url, self.port = self.server.url, urlsplit(self.server.url).port

    def stop(self):
        log = self.server.log.read_text()
        self.running.close()
        assert "Traceback" not in log


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return open_study(tmp_path_factory.mktemp("submitting") / "workspace", CLIPS)


@pytest.fixture(scope="module")
def site(study):
    site = Site(study)
    yield site
    site.stop()


@pytest.fixture
def join(site, study, page):
    """Hosts the challenge, and signs a new team in."""

    def join(team, **rules):
        install(study, replace=True, **rules)
        visit(page, f"{site.url}/?page=submit&task=heat")
        sign_in(page, affectbench.add_team(team, workspace=study))
        return study.as_visitor(team)

    yield join
    affectbench.end_hosting(replace=True, workspace=study)


def sign_in(page, token):
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")
    expect(page.get_by_text("Signed in as")).to_be_visible()


def fill_in(page, files, name):
    chosen = [{"name": file.name, "mimeType": "text/csv", "buffer": file.content} for file in files]
    page.get_by_label("Prediction files").set_input_files(chosen)
    page.get_by_label("Name", exact=True).fill(name)


def press(page, button):
    page.get_by_role("button", name=button, exact=True).click()


def answers(page, words):
    """The answer is in the window and has the keyboard's focus."""
    answer = page.locator("#answer")
    expect(answer).to_contain_text(words)
    expect(answer.locator(".headline")).to_be_in_viewport()
    expect(answer).to_be_focused()


def entries(team):
    (status,) = (status for status in team_status(workspace=team) if status.task == "heat")
    return {entry.name: "withdrawn" if entry.withdrawn else entry.final for entry in status.entries}


def test_the_local_users_form_outlives_back_a_refusal_and_a_corrected_file(site, study, page, tmp_path):
    page.set_viewport_size({"width": 375, "height": 500})
    (good,), file = guesses(CLIPS.query("split == 'val'"), "heat"), tmp_path / "mine.csv"
    good.assign(heat=[HOSTILE, *good["heat"][1:]]).to_csv(file, index=False)
    os.utime(file, (0, 86400))
    visit(page, f"{site.url}/?page=submit&task=heat")
    page.get_by_label("Prediction files").set_input_files(file)
    page.get_by_label("Name", exact=True).fill(HOSTILE)
    page.get_by_role("link", name="format and template").click()
    expect(page.get_by_text("Template for val")).to_be_visible()
    page.go_back()
    expect(page.get_by_label("Name", exact=True)).to_have_value(HOSTILE)
    expect(page.get_by_label("Chosen files")).to_contain_text("mine.csv")
    press(page, "Submit entry")
    answers(page, f'line 2, column heat: "{HOSTILE}')

    good.to_csv(file, index=False)
    press(page, "Submit entry")
    answers(page, "mine.csv has changed since you chose it")
    page.get_by_label("Prediction files").set_input_files(file)
    expect(page.get_by_role("alert")).to_have_count(0)
    press(page, "Submit entry")
    answers(page, f"CCC{plain_ccc(CLIPS, good, good['id']):.4f}")
    expect(page.get_by_label("Name", exact=True)).to_have_value("")
    page.get_by_role("link", name="See it on the board").click()
    expect(page.locator("tr.new .name")).to_have_text(HOSTILE)


def test_an_action_hits_the_entry_that_was_on_the_screen_once(join, study, page):
    team = join("<i>owls")
    for seed, name in enumerate(("a", HOSTILE, "c")):
        enter("heat", uploads(study, seed=seed), name, workspace=team)
    page.reload()
    enter("heat", uploads(study, seed=3), "from another tab", workspace=team)
    press(page, "Make final: a")
    answers(page, 'Your final entry is "a".')

    page.get_by_role("button", name=f"Withdraw: {HOSTILE}").dblclick()
    expect(page.get_by_role("alertdialog")).to_contain_text(f'Withdraw "{HOSTILE}"?')
    page.keyboard.press("Enter")  # The question opens on "Keep it".
    expect(page.get_by_role("alertdialog")).to_have_count(0)
    assert "withdrawn" not in entries(team).values()
    enter("heat", uploads(study, seed=4), "and another", workspace=team)
    press(page, f"Withdraw: {HOSTILE}")
    page.get_by_role("button", name="Yes, withdraw").dblclick()
    answers(page, f'"{HOSTILE}" is withdrawn.')
    assert list(entries(team).values()) == [True, "withdrawn", False, False, False]

    affectbench.withdraw("heat", "<i>owls/c", workspace=study)
    press(page, f"Undo: {HOSTILE}")
    answers(page, f'"{HOSTILE}" is restored.')
    assert list(entries(team).values()) == [True, False, "withdrawn", False, False]
    expect(page.locator("tr", has=page.locator("s"))).to_contain_text("disqualified")
    expect(page.get_by_role("button", name="Undo")).to_have_count(0)


def test_files_add_up_enter_only_checks_and_a_slow_upload_arrives_whole(join, study, page):
    team, held = join("snails", max_entries=2), []
    files = uploads(study, runs=4)
    for added in ([Upload(files[0].name, b"faulty")], files[1:], files[:1]):
        fill_in(page, added, "three seeds")
    press(page, f"Remove {files[3].name}")
    page.get_by_label("Name", exact=True).focus()
    page.keyboard.press("Enter")
    answers(page, "Valid: 3 runs")
    assert entries(team) == {}

    page.route(re.compile("do=entry"), lambda route: route.fulfill(status=413, body="nginx"), times=1)
    press(page, "Submit entry")
    answers(page, "too large for this server")

    page.route(re.compile("do=entry"), lambda route: held.append(route))
    with page.expect_request(re.compile("do=entry")):
        page.get_by_role("button", name="Submit entry").dblclick()
    expect(page.get_by_role("button", name="Submit entry")).to_be_disabled()
    while not held:
        page.wait_for_timeout(10)
    held.pop().continue_()
    answers(page, 'Stored "three seeds" with 3 runs')
    assert (entries(team), held) == ({"three seeds": True}, [])


def test_no_click_vanishes_after_a_restart_a_new_token_or_the_close(join, site, study, page):
    team = join("larks")
    fill_in(page, uploads(study), "patient")
    with socket.socket() as keeper:  # Keeps other programs off the port.
        keeper.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        site.stop()
        keeper.bind(("127.0.0.1", site.port))
        press(page, "Submit entry")
        answers(page, "The server did not answer")
        site.start()
    press(page, "Submit entry")
    answers(page, 'Stored "patient"')

    fill_in(page, uploads(study, seed=1), "unwelcome")
    token = affectbench.replace_token("larks", workspace=study)
    press(page, "Submit entry")
    answers(page, "the token is wrong or has been revoked")
    sign_in(page, token)

    fill_in(page, uploads(study, seed=1), "late")
    install(study, **CLOSED)
    press(page, "Submit entry")
    answers(page, "phase final closed at")
    expect(page.get_by_label("Prediction files")).to_have_count(0)
    unwelcome, late = affectbench.audit_log(workspace=study).query("action == 'refused'")["detail"][-2:]
    assert "entry for heat from 127.0.0.1: the token is wrong" in unwelcome and "request arrived at" in late
    assert entries(team) == {"patient": True}


def test_signing_out_ends_the_teams_view_in_its_other_tabs(join, site, study, page):
    team = join("robins")
    for seed, name in enumerate(("earlier", "latest")):
        enter("heat", uploads(study, seed=seed), name, workspace=team)
    tabs = []
    for query in ("page=entry&task=heat&entry=robins/earlier", "page=submit&task=heat"):
        with page.expect_popup() as opened:
            page.evaluate("address => void open(address)", f"{site.url}/?{query}")
        tabs.append(opened.value)
        expect(opened.value.locator(".name", has_text="earlier")).to_be_visible()
    press(page, "Sign out")
    entry, submit = tabs
    expect(entry.get_by_role("alert")).to_contain_text('entry "robins/earlier"')
    expect(submit.get_by_label("Token")).to_be_visible()


def test_a_team_plays_a_challenge_from_its_template_to_the_final_ranking(join, site, study, page, tmp_path):
    join("wrens", max_entries=2)
    page.get_by_role("link", name="format and template").click()
    with page.expect_download() as download:
        page.get_by_text("Template for test", exact=True).click()
    ids = pd.read_csv(download.value.path())["id"]
    assert not ids.isin(CLIPS["id"]).any()
    page.get_by_role("link", name="Submit", exact=True).click()

    def hand_in(table, name):
        filled = table.set_index(table["id"].map(opaque(study))).loc[ids, ["heat", "glow"]]
        fill_in(page, [Upload("a.csv", filled.to_csv().encode())], name)
        press(page, "Submit entry")
        answers(page, f"Public CCC{plain_ccc(CLIPS, table, part_ids(study, 'public')):.4f}")

    (careful,), (bold,) = guesses(TEST, "heat", 0.2), guesses(TEST, "heat", 2)
    hand_in(careful, "careful")
    answers(page, "It is your team's final entry. Tries left: 1.")
    press(page, "Make final: careful")
    answers(page, '"careful" is picked')
    hand_in(bold, "bold")
    answers(page, "Another of your team's entries is final. Tries left: 0.")
    expect(page.get_by_text("Your team has used its 2 tries")).to_be_visible()
    expect(page.get_by_label("Prediction files")).to_have_count(0)

    page.get_by_role("link", name="bold", exact=True).click()
    settled(page)
    predictions = page.get_by_role("link", name="Predictions, one CSV")
    with page.expect_download() as download:
        predictions.click()
    with zipfile.ZipFile(Path(download.value.path())) as archive:
        assert pd.read_csv(archive.open("seed-0.csv"))["id"].equals(ids)
    affectbench.revoke_token("wrens", workspace=study)
    predictions.click()
    expect(page.get_by_role("alert")).to_contain_text("the token is wrong or has been revoked")

    install(study, max_entries=2, **CLOSED)
    visit(page, site.url)
    follow(page, "heat")
    final = f"{plain_ccc(CLIPS, careful, part_ids(study, 'private')):.4f}"
    expect(page.locator(".board tr", has_text="wrens/careful")).to_contain_text(final)

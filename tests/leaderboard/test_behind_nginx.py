"""A challenge served as the hosting guide says: nginx with TLS, before `serve --public-url`."""

import json
import ssl
from contextlib import closing
from http.client import HTTPSConnection

import pytest
from playwright.sync_api import expect

import affectbench
from affectbench.tables import Upload
from benchmark.fixtures.serving import PATIENCE, new_page, visit
from tests.support.challenges import CLIPS, bearer, install, uploads
from tests.support.nginx import NAME, behind_nginx
from tests.support.studies import open_study


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    study = open_study(tmp_path_factory.mktemp("proxied") / "workspace", CLIPS)
    install(study)
    return study


@pytest.fixture(scope="module")
def proxy(study, program):
    with behind_nginx(study.path, study.path.parent, program) as proxy:
        yield proxy


def large(upload):
    """Past the 1 MiB that nginx allows by default."""
    return Upload(upload.name, upload.content.replace(b"\n", b" " * 8000 + b"\n"))


def test_a_team_signs_in_uploads_and_finds_its_entry_on_the_board(study, proxy, browser):
    token, file = affectbench.add_team("red", workspace=study), large(*uploads(study))
    assert len(file.content) > 2**20
    with closing(new_page(browser, ignore_https_errors=True)) as page:
        visit(page, f"{proxy.url}/?page=submit&task=heat")
        page.get_by_label("Token").fill(token)
        page.keyboard.press("Enter")
        expect(page.get_by_text("Signed in as")).to_be_visible()
        (cookie,) = (cookie for cookie in page.context.cookies() if cookie["value"] == token)
        assert cookie["secure"] and cookie["httpOnly"]

        chosen = {"name": file.name, "mimeType": "text/csv", "buffer": file.content}
        page.get_by_label("Prediction files").set_input_files(chosen)
        page.get_by_label("Name", exact=True).fill("by the page")
        page.get_by_role("button", name="Submit entry", exact=True).click()
        expect(page.locator("#answer")).to_contain_text("Stored")

        with page.expect_websocket() as opened:
            visit(page, f"{proxy.url}/?page=board&task=heat")
        assert opened.value.url.startswith(f"wss://{NAME}:{proxy.port}/")
        expect(page.locator(".board .name", has_text="by the page")).to_be_visible()


def test_the_client_submits_if_it_trusts_the_certificate(study, proxy, monkeypatch):
    team = affectbench.Client(
        f"https://127.0.0.1:{proxy.port}", affectbench.add_team("blue", workspace=study)
    )
    with pytest.raises(affectbench.Refused, match="valid certificate"):
        team.status()
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(proxy.certificate))
    receipt = team.submit("heat", [large(*uploads(study))], "by the client")
    assert receipt.score.score == affectbench.entry("heat", "blue", workspace=study.as_visitor()).score.score


def test_an_early_refusal_reaches_the_client_and_is_logged_under_its_true_address(study, proxy):
    trusting = ssl.create_default_context(cafile=proxy.certificate)
    how = {"context": trusting, "source_address": ("127.0.0.2", 0), "timeout": PATIENCE}
    headers = bearer("afb_" + "0" * 48) | {"X-Forwarded-For": "127.0.0.3"}
    with closing(HTTPSConnection("127.0.0.1", proxy.port, **how)) as connection:
        connection.request("POST", "/api/tasks/heat/entries", bytes(2**24), headers)
        response = connection.getresponse()
        assert (response.status, json.load(response)["code"]) == (401, "unauthorised")
    assert "from 127.0.0.2" in affectbench.audit_log(workspace=study).tail(1).to_csv()

import asyncio
import io
from datetime import timedelta

import pandas as pd
import pytest
from starlette.routing import Match

import affectbench
from affectbench.access import client_limits as limits
from affectbench.access.admission import Admission
from affectbench.access.client_limits import Rate, TooFast
from affectbench.actions.hosting import entering
from affectbench.http.app import api_mount
from affectbench.tables import Upload
from tests.support.challenges import CLIPS, CLOSED, TEST, api, bearer, form, install, uploads
from tests.support.openapi import operations
from tests.support.studies import guesses, open_study

ENTRIES = "/api/tasks/heat/entries"
MULTIPART = {"Content-Type": "multipart/form-data; boundary=x"}


@pytest.fixture
def study(tmp_path):
    study = open_study(tmp_path / "workspace", CLIPS)
    install(study, max_entries=2, max_per_day=1)
    return study


@pytest.fixture
def token(study):
    return affectbench.add_team("red", workspace=study)


@pytest.fixture
def red(study, token):
    with api(study) as client:
        client.headers.update(bearer(token))
        yield client


def refusal(response):
    assert set(response.json()) == {"error", "code", "problems"}
    return response.status_code, response.json()["code"]


def post_slowly(study, headers, chunks):
    """Posts chunk by chunk as a server would. Returns the status, and how many chunks were asked for."""
    mount, taken, sent = api_mount(Admission(study)), [], []

    async def receive():
        chunk = await chunks(len(taken))
        taken.append(chunk)
        return {"type": "http.request", "body": chunk, "more_body": bool(chunk)}

    async def send(message):
        sent.append(message)

    raw = [(key.lower().encode(), value.encode()) for key, value in (MULTIPART | headers).items()]
    scope = {"type": "http", "method": "POST", "path": ENTRIES, "root_path": "/api", "query_string": b""}
    asyncio.run(mount.app({**scope, "headers": raw}, receive, send))
    return sent[0]["status"], len(taken)


def multipart(content):
    head = '--x\r\nContent-Disposition: form-data; name="{}"{}\r\n\r\n'
    return (
        head.format("name", "") + "one\r\n" + head.format("files", '; filename="a.csv"')
    ).encode() + content


def test_a_team_goes_from_template_to_board(study, red):
    table = pd.read_csv(io.StringIO(red.get("/api/tasks/heat/template").text))
    table["heat"] = table["glow"] = [1 + row % 6 for row in range(len(table))]
    files = [Upload("a.csv", table.to_csv(index=False).encode())]
    checked = red.post("/api/tasks/heat/check", **form(files)).json()
    assert (checked["valid"], checked["clips"], "score" in checked) == (True, len(TEST), False)
    answer = red.post(ENTRIES, **form(files, name="a/b ünï", description="by row"))
    assert (answer.status_code, answer.json()["tries_left"], answer.json()["phase"]) == (201, 1, "final")
    (row,) = red.get("/api/tasks/heat/board").json()["rows"]
    assert (row["owner"], row["name"], row["score"]) == ("red", "a/b ünï", answer.json()["score"])
    assert red.get("/api/tasks/heat/entry", params={"name": "red"}).json()["description"] == "by row"
    stored = red.get("/api/tasks/heat/predictions", params={"name": "a/b ünï"}).text
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(stored)), table, check_dtype=False)
    after = red.post("/api/tasks/heat/withdraw", data={"name": "a/b ünï"}).json()["tasks"][1]
    assert (after["tries_left"], after["entries"][0]["withdrawn"]) == (1, True)
    after = red.post("/api/tasks/heat/restore", data={"name": "a/b ünï"}).json()["tasks"][1]
    assert (after["tries_left"], after["entries"][0]["withdrawn"]) == (1, False)


def test_each_failure_is_json_with_its_status(study, red):
    good, other = uploads(study), uploads(study, seed=1)
    red.post(ENTRIES, **form(good, name="one")).raise_for_status()
    daily = red.post(ENTRIES, **form(other, name="two"))
    assert refusal(daily) == (429, "quota") and 0 < int(daily.headers["Retry-After"]) <= 86_400
    install(study)
    for expected, response in (
        ((400, "malformed"), red.post(ENTRIES, **form(good))),
        ((400, "malformed"), red.post(ENTRIES, json={"name": "one"})),
        ((400, "malformed"), red.post(ENTRIES, files={"name": (None, "x"), "files": (None, "a.csv")})),
        ((400, "malformed"), red.post(ENTRIES, **form(good, name="x", replace="yes"))),
        ((400, "malformed"), red.post(ENTRIES, **form(good, name=["x", "y"]))),
        ((400, "malformed"), red.post(ENTRIES, content=b"junk", headers=MULTIPART)),
        ((400, "malformed"), red.post(ENTRIES, content=multipart(other[0].content[:-4]), headers=MULTIPART)),
        ((400, "malformed"), red.get("/api/tasks/heat/board?splt=val")),
        ((400, "malformed"), red.get("/api/tasks/heat/compare?a=one")),
        ((403, "forbidden"), red.get("/api/tasks/heat/board?part=private")),
        ((404, "unknown"), red.get("/api/tasks/hate/board")),
        ((404, "unknown"), red.post("/api/tasks/hate/entries", **form(good, name="x"))),
        ((404, "unknown"), red.get("/api/tasks/heat/entry?name=%00")),
        ((404, "unknown"), red.get("/api/nothing")),
        ((404, "unknown"), red.get("/api/tasks/emodb-loso/board")),
        ((405, "malformed"), red.delete(ENTRIES)),
        ((409, "name-taken"), red.post(ENTRIES, **form(other, name="one"))),
        ((413, "too-large"), red.post(ENTRIES, **form(good * (limits.MAX_FILES + 1), name="x"))),
        ((422, "invalid"), red.post(ENTRIES, **form([Upload("a.csv", b"\x80\x04pickle")], name="x"))),
        ((422, "invalid"), red.post(ENTRIES, **form(other, name="two\nlines"))),
    ):
        assert refusal(response) == expected, response.text
    install(study, **CLOSED)
    assert refusal(red.post(ENTRIES, **form(other, name="late"))) == (403, "forbidden")
    assert affectbench.list_entries(workspace=study)["name"].tolist() == ["one"]
    assert affectbench.audit_log(workspace=study)["action"].tolist().count("refused") == 14


@pytest.mark.parametrize("path", [each.path for each in operations("post")])
def test_every_write_needs_a_valid_token(study, token, path):
    affectbench.revoke_token("red", workspace=study)
    with api(study) as client:
        for headers in ({}, bearer("afb_" + "0" * 48), bearer(token), {"Authorization": f"Basic {token}"}):
            response = client.post(path.format(task="heat"), headers=headers, data={"name": "x"})
            assert refusal(response) == (401, "unauthorised")
            assert response.headers["WWW-Authenticate"] == "Bearer"


def test_a_token_reaches_neither_the_audit_log_nor_a_board(study, token, red):
    assert refusal(red.post(ENTRIES, **form(uploads(study), name=token))) == (422, "invalid")
    red.post(f"/api/tasks/{token}/entries", **form(uploads(study), name="x"))
    red.post(f"{ENTRIES}?token={token}", **form(uploads(study), name="x"))
    red.post(ENTRIES, **form([Upload(token, b"id\n")], name="x"))
    refused = affectbench.audit_log(workspace=study).query("action == 'refused'")
    assert len(refused) == 4 and token[4:] not in refused.to_csv()


def test_a_fault_says_nothing_of_itself_and_uses_no_try(study, red, monkeypatch):
    def full_disk(*_):
        raise OSError("the database /secret/place cannot be used")

    with monkeypatch.context() as patch:
        patch.setattr(entering, "add_try", full_disk)  # The entry has been written by then.
        response = red.post(ENTRIES, **form(uploads(study), name="one"))
    assert refusal(response) == (503, "fault") and "secret" not in response.text
    assert red.post(ENTRIES, **form(uploads(study), name="one")).json()["tries_left"] == 1


def test_an_upload_is_refused_before_it_is_read_or_as_soon_as_it_passes_the_limit(study, token, monkeypatch):
    async def endless(number):
        return b"0" * 100_000 if number else multipart(b"")

    assert post_slowly(study, {}, endless) == (401, 0)
    assert post_slowly(study, {**bearer(token), "Content-Length": str(2**30)}, endless) == (413, 0)
    monkeypatch.setattr(limits, "MAX_UPLOAD_BYTES", 1_000_000)
    assert post_slowly(study, bearer(token), endless) == (413, 11)


def test_a_stalled_upload_is_dropped(study, token, monkeypatch):
    monkeypatch.setattr(limits, "IDLE_SECONDS", 0.05)
    assert post_slowly(study, bearer(token), lambda _: asyncio.sleep(30)) == (408, 0)


def test_an_upload_that_starts_in_time_and_ends_late_is_late(study, token):
    body = multipart(uploads(study)[0].content + b"\r\n--x--\r\n")

    async def closing_midway(number):
        if number == 1:
            install(study, closes=pd.Timestamp.now("UTC").to_pydatetime() - timedelta(microseconds=1))
        return (body[:100], body[100:], b"")[number]

    assert post_slowly(study, bearer(token), closing_midway)[0] == 403


def test_requests_with_bad_tokens_are_limited_and_hold_up_no_team(study, token, monkeypatch):
    monkeypatch.setattr(limits, "BAD_TOKENS_PER_MINUTE", 1)
    with api(study) as client:
        first, second = client.post(ENTRIES), client.post(ENTRIES)
        assert (refusal(first), refusal(second)) == ((401, "unauthorised"), (429, "rate"))
        assert 0 < int(second.headers["Retry-After"]) <= 60
        assert (
            client.post(ENTRIES, headers=bearer(token), **form(uploads(study), name="x")).status_code == 201
        )


def test_an_allowance_refills_evenly_for_each_client():
    now = [0.0]
    rate = Rate(2, "requests", lambda: now[0])
    rate.spend("a"), rate.spend("a"), rate.spend("b")
    now[0] = 20
    with pytest.raises(TooFast) as refused:
        rate.spend("a")
    assert refused.value.seconds == pytest.approx(10)
    now[0] = 30.001
    rate.spend("a")


def test_without_rules_boards_are_read_unrounded_and_nothing_is_written(tmp_path):
    study = open_study(tmp_path / "workspace", CLIPS)
    tables, token = guesses(TEST, "heat"), affectbench.add_team("red", workspace=study)
    score = affectbench.submit("heat", tables, "local", workspace=study).score
    with api(study) as client:
        assert client.get("/api/tasks/heat/board").json()["rows"][0]["score"] == score
        assert refusal(client.get("/api/challenge")) == (404, "unknown")
        files = [Upload("a.csv", tables[0].to_csv().encode())]
        assert refusal(client.post(ENTRIES, headers=bearer(token), **form(files, name="x")))[0] == 403
    with api(tmp_path / "empty") as client:
        assert "avb-high" in [task["name"] for task in client.get("/api/tasks").json()]
        assert str(tmp_path) not in client.get("/api/tasks/avb-high/board").text
        assert client.post(ENTRIES).status_code == 401
    assert not (tmp_path / "empty").exists()


def test_the_api_answers_its_own_address_and_leaves_the_rest_to_the_pages(study, red):
    for address in ("/api", "/api/tasks/a%0Ab/board", "/api/a%0Ab"):
        assert refusal(red.get(address, follow_redirects=False)) == (404, "unknown")
    assert api_mount(Admission(study)).matches({"type": "http", "path": "/apiary"})[0] == Match.NONE


@pytest.mark.parametrize("text", ["corpus = ", 'secret = "key"', 'name = "secret"', None])
def test_a_broken_task_file_is_described_in_the_log_alone(study, red, text):
    file = study.path / "tasks" / "heat.toml"
    file.unlink()
    file.write_text(text) if text else file.mkdir()
    for address in ("tasks/heat", "tasks/both/board"):
        response = red.get(f"/api/{address}")
        assert refusal(response) == (503, "unavailable")
        assert ".toml" not in response.text and "secret" not in response.text
    assert "mood" in [task["name"] for task in red.get("/api/tasks").json()]
    with pytest.raises(affectbench.Refused, match=r"heat\.toml"):
        affectbench.board("heat", workspace=study.path)


def test_an_entry_has_the_same_spread_in_its_receipt_and_on_the_board(study, red):
    install(study)
    for seed in range(8):
        receipt = red.post(ENTRIES, **form(uploads(study, seed=seed, runs=2), name=str(seed))).json()
        (row,) = red.get("/api/tasks/heat/board").json()["rows"]
        assert (row["sd"], row["max"]) == (receipt["sd"], receipt["max"])

"""The Submit page's forms and the downloads, without a browser. They share the API's actions, rates and log."""

import io
import re
import zipfile

import pytest

import affectbench
from affectbench.access import client_limits as limits
from affectbench.access.viewers import open_workspace
from affectbench.actions.hosting.entering import enter
from affectbench.leaderboard.visits import TOKEN_COOKIE
from affectbench.tables import Upload
from tests.support.challenges import CLIPS, CLOSED, TEST, UPCOMING, bearer, form, install, phase, uploads
from tests.support.studies import guesses, open_study
from tests.support.submit_page import answer_of, main_of, press, site
from tests.support.suites import clips_of, open_suites


@pytest.fixture
def study(tmp_path):
    return open_study(tmp_path / "workspace", CLIPS)


@pytest.fixture
def client(study):
    with site(study) as client:
        yield client


@pytest.fixture
def token(study, client):
    """Of the team "red", which has signed in and has one entry."""
    install(study, phase(), phase(name="later", split="test2", private_share=0, **UPCOMING))
    token = affectbench.add_team("red", workspace=study)
    enter("heat", uploads(study), "one", workspace=study.as_visitor("red"))
    press(client, "sign-in", "heat", data={"token": token}).raise_for_status()
    return token


def local_form(*tables, **fields):
    files = [Upload(f"{n}.csv", table.to_csv(index=False).encode()) for n, table in enumerate(tables)]
    return form(files, **fields)


def test_the_page_and_the_api_refuse_in_the_same_words_and_log_the_same_line(study, client, token):
    def timeless(text):
        return re.sub(r"arrived at .{19}", "", text)

    def refused_alike(kind, address, words, request):
        by_api = client.post(f"/api/tasks/heat/{address}", headers=bearer(token), **request)
        by_page = press(client, kind, "heat", "red", **request)
        assert by_page.status_code == by_api.status_code >= 400
        assert words in by_api.json()["error"] and answer_of(by_page).startswith(by_api.json()["error"])
        lines = affectbench.audit_log(workspace=study).drop(columns="time").tail(2).map(timeless)
        assert lines.iloc[0].equals(lines.iloc[1]) and words in lines.iloc[1]["detail"]

    fresh, named = form(uploads(study, seed=1), name="two"), {"data": {"name": "one", "split": "test"}}
    refused_alike("entry", "entries", "other predictions", form(uploads(study, seed=1), name="one"))
    refused_alike("entry", "entries", "later opens at", form(uploads(study, split="test2"), name="two"))
    refused_alike("check", "check", "not a valid", form([Upload("a.csv", b"id,heat,glow\nx,1,1\n")]))
    install(study, max_entries=1)
    refused_alike("entry", "entries", "used its 1 try", fresh)
    install(study, **CLOSED)
    refused_alike("entry", "entries", "closed at", fresh)
    for kind, address in {"pick": "final", "withdrawal": "withdraw", "restoring": "restore"}.items():
        refused_alike(kind, address, "closed at", named)
    for spoil in (affectbench.replace_token, affectbench.revoke_token):
        spoil("red", workspace=study)
        refused_alike("entry", "entries", "wrong or has been revoked", fresh)


def test_wrong_tokens_are_audited_and_limited(study, monkeypatch):
    monkeypatch.setattr(limits, "BAD_TOKENS_PER_MINUTE", 1)
    install(study)
    with site(study) as client:
        answers = [answer_of(press(client, "sign-in", "heat", data={"token": "guess"})) for _ in range(2)]
    assert "wrong or has been revoked" in answers[0] and "the limit is 1 requests without" in answers[1]
    (line,) = affectbench.audit_log(workspace=study).query("action == 'refused'")["detail"]
    assert line == "sign-in from testclient: the token is wrong or has been revoked"


def test_a_client_has_one_allowance_for_the_page_and_the_api(study, token, monkeypatch):
    monkeypatch.setattr(limits, "TEAM_WRITES_PER_MINUTE", 1)
    monkeypatch.setattr(limits, "READS_PER_MINUTE", 1)
    with site(study) as client:
        client.cookies[TOKEN_COOKIE], named = token, {"name": "one"}
        client.post("/api/tasks/heat/final", headers=bearer(token), data=named).raise_for_status()
        assert "the limit is 1 writes" in answer_of(press(client, "withdrawal", "heat", "red", data=named))
        client.get("/api/tasks").raise_for_status()
        assert "the limit is 1 requests" in client.get("/?page=submit").text


def test_the_token_stays_in_a_cookie_that_only_the_pages_own_forms_can_use(study, client, token):
    signed = press(client, "sign-in", "heat", data={"token": token})
    assert "HttpOnly" in signed.headers["set-cookie"] and token not in signed.text
    assert client.get("/api/team").status_code == 401
    behind_tls = press(
        client, "sign-in", "heat", data={"token": token}, headers={"Origin": "https://a.example"}
    )
    assert "Secure" in behind_tls.headers["set-cookie"] and "Secure" not in signed.headers["set-cookie"]
    press(client, "sign-in", "heat", data={"token": token})
    assert "another sign-in" in answer_of(press(client, "withdrawal", "heat", "blue", data={"name": "one"}))
    del client.headers["Origin"]
    assert press(client, "withdrawal", "heat", "red", data={"name": "one"}).status_code == 403
    assert not affectbench.list_entries(workspace=study)["withdrawn"].any()


def test_a_teams_form_does_not_become_the_local_users_when_hosting_ends(study, client, token):
    affectbench.end_hosting(replace=True, workspace=study)
    answer = press(client, "entry", "heat", "red", **local_form(*guesses(TEST, "heat"), name="two"))
    assert "nothing was done" in answer_of(answer) and len(affectbench.list_entries(workspace=study)) == 1


def test_each_download_about_a_teams_earlier_entry_needs_its_current_token(study, client, token):
    rival = affectbench.add_team("blue", workspace=study)
    for seed, team in enumerate(("red", "blue"), 1):
        enter("heat", uploads(study, seed=seed), "two", workspace=study.as_visitor(team))
    about = {"task": "heat", "entry": "red/one", "a": "red/one", "b": "blue/two"}
    predictions = {"page": "entry", **about, "download": "heat-test-red-one.zip"}
    comparison = {"page": "compare", **about, "download": "heat-test-ccc-red-one-against-blue-two.csv"}
    board = {"page": "board", "task": "heat", "download": "heat-test-ccc-clean-public.csv"}

    def statuses():
        return [client.get("/", params=query).status_code for query in (predictions, comparison, board)]

    archive = zipfile.ZipFile(io.BytesIO(client.get("/", params=predictions).content))
    assert archive.namelist() == ["seed-0.csv"]
    assert "red/one" in client.get("/", params=comparison).text
    affectbench.replace_token("red", workspace=study)
    assert statuses() == [401, 401, 200]
    press(client, "sign-in", "heat", data={"token": rival})
    assert statuses() == [404, 404, 200]
    press(client, "sign-out", "heat")
    assert statuses() == [404, 404, 200]
    assert "you must sign in as its team" in client.get("/", params=comparison).text


def test_a_team_is_offered_a_form_only_for_a_task_that_it_can_enter(study, client, token):
    install(study, tasks=["heat"], max_entries=2, replace=True)
    forms = {task: main_of(client.get(f"/?page=submit&task={task}")) for task in ("heat", "mood")}
    assert forms["heat"].find(".//form[@class='entry']") is not None
    assert forms["mood"].find(".//form[@class='entry']") is None
    assert "mood is not part of the challenge" in "".join(forms["mood"].itertext())


@pytest.mark.parametrize(
    ("method", "path"), [("PUT", "/_stcore/upload_file/session/file"), ("POST", "/"), ("POST", "/apiary")]
)
def test_no_other_upload_reaches_streamlit(client, method, path):
    assert client.request(method, path, content=b"x").text == "this address takes no uploads"


def test_a_refusal_names_no_option_of_the_commands(study, client):
    first, second = guesses(TEST, "mood", runs=2)
    affectbench.submit("mood", first, "a", workspace=study)
    faulty = {
        'or tick "Replace"': second,
        'Call that column "id"': first.rename(columns={"id": "odd"}),
        "Rename yours.": first.rename(columns={"mood": "odd"}).assign(other=1),
        "Keep only the ids and the predictions": TEST[["id", "mood"]].assign(my_mood="calm"),
    }
    for advice, table in faulty.items():
        answer = answer_of(press(client, "entry", "mood", **local_form(table, name="a")))
        assert advice in answer and " --" not in answer
    answer = answer_of(press(client, "entry", "mood", **local_form(second, name="a", replace="yes")))
    assert f"--workspace {study.path} entries restore" in answer


def test_the_page_says_what_became_of_a_stored_entrys_details(study, client):
    (table,) = guesses(TEST, "heat")
    affectbench.submit("heat", table, "a", description="<b>one", trained_on=["study"], workspace=study)
    for clear, words, left in (("", "nothing was changed", "<b>one"), ("yes", "description was cleared", "")):
        request = local_form(table, name="a", description="", clear=clear)
        assert words in answer_of(press(client, "entry", "heat", **request))
        origin = affectbench.entry("heat", "a", workspace=study).origin
        assert (origin.description, bool(origin.trained_on)) == (left, bool(left))


def test_the_local_user_may_send_more_files_of_folds_than_a_team(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILES", 2)
    open_suites(tmp_path / "workspace", ["east"])
    workspace, clips = open_workspace(tmp_path / "workspace"), clips_of("east-mood")
    tables = guesses(clips, "mood", runs=2)
    files = [
        Upload(f"fold{fold}-seed{seed}.csv", rows.to_csv(index=False).encode())
        for seed, table in zip((4, 7), tables, strict=True)
        for fold, rows in table.groupby(clips["fold"])
    ]
    with site(workspace) as client:
        press(client, "entry", "east-mood", **form(files, name="a")).raise_for_status()
    found = affectbench.entry("east-mood", "a", workspace=workspace)
    expected = affectbench.score("east-mood", tables, workspace=workspace).runs
    assert (found.seeds, found.score.runs) == ((4, 7), expected)

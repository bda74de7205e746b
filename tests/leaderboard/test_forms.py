"""The Submit page has the same rates and tokens as the API."""

import pytest
import streamlit as st
from streamlit.testing.v1 import AppTest

import affectbench
from affectbench.access import client_limits as limits
from affectbench.access.admission import Admission
from affectbench.access.client_limits import TooFast
from affectbench.actions.hosting.entering import enter
from benchmark.fixtures.serving import PATIENCE
from tests.support.challenges import CLIPS, TEST, install, uploads
from tests.support.studies import guesses, open_study
from tests.support.suites import clips_of, open_suites


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.setattr(type(st.context), "ip_address", None)  # As on loopback.
    study = open_study(tmp_path / "workspace", CLIPS)
    install(study)
    return study


def submit_page(study, admission):
    def script(folder, admission):
        from affectbench.leaderboard.address import Address
        from affectbench.leaderboard.app import show_page

        show_page(folder, Address(), admission)

    app = AppTest.from_function(script, args=(study.path, admission), default_timeout=PATIENCE)
    app.query_params.update(page="submit", task="heat")
    return app.run()


def local_form(folder, task):
    def script(folder, task):
        from affectbench.access.admission import Admission
        from affectbench.access.viewers import open_workspace
        from affectbench.leaderboard.forms import entry_form

        workspace = open_workspace(folder)
        entry_form(Admission(workspace), workspace, workspace.catalogue.task(task))

    return AppTest.from_function(script, args=(folder, task), default_timeout=PATIENCE).run()


def press(app, label):
    next(button for button in app.button if button.label == label).click().run()
    assert not app.exception
    return "".join(element.proto.body for element in app.get("html"))


def sign_in(app, token):
    app.text_input[0].set_value(token)
    return press(app, "Sign in")


def test_wrong_tokens_are_audited_and_limited(study, monkeypatch):
    monkeypatch.setattr(limits, "BAD_TOKENS_PER_MINUTE", 1)
    app, wrong = submit_page(study, Admission(study)), "afb_" + "0" * 48
    assert "wrong or has been revoked" in sign_in(app, wrong)
    assert "the limit is 1 requests without a valid token" in sign_in(app, wrong)
    (line,) = affectbench.audit_log(workspace=study).query("action == 'refused'")["detail"]
    assert line == "sign-in on the Submit page from 127.0.0.1: the token is wrong or has been revoked"


def test_a_team_has_one_allowance_of_writes_for_the_page_and_the_api(study, monkeypatch):
    monkeypatch.setattr(limits, "TEAM_WRITES_PER_MINUTE", 1)
    token, admission, red = (
        affectbench.add_team("red", workspace=study),
        Admission(study),
        study.as_visitor("red"),
    )
    enter("heat", uploads(study), "one", workspace=red)
    app = submit_page(study, admission)
    sign_in(app, token)
    assert "the limit is" not in press(app, "Make final")
    for button in ("Withdraw", "Submit entry"):
        assert "the limit is 1 writes a minute" in press(app, button)
    with pytest.raises(TooFast), admission.writing(red):
        pass
    assert not affectbench.list_entries(workspace=study)["withdrawn"].any()


def test_a_visitors_pages_count_as_reads(study, monkeypatch):
    monkeypatch.setattr(limits, "READS_PER_MINUTE", 1)
    assert "the limit is 1 requests a minute" in sign_in(submit_page(study, Admission(study)), "")


@pytest.mark.parametrize("clear", [False, True])
def test_the_page_says_what_became_of_a_stored_entrys_details(tmp_path, monkeypatch, clear):
    monkeypatch.setattr(type(st.context), "ip_address", None)
    study = open_study(tmp_path / "workspace", CLIPS)
    (table,) = guesses(TEST, "heat", 0.1)
    affectbench.submit("heat", table, "a", description="<b>one", trained_on=["study"])
    app = local_form(study.path, "heat")
    app.file_uploader[0].set_value([("a.csv", table.to_csv(index=False).encode(), "text/csv")]).run()
    app.text_input[0].set_value("a")
    next(box for box in app.checkbox if "clear" in box.label).set_value(clear)
    shown, found = press(app, "Submit entry"), affectbench.entry("heat", "a")
    if clear:
        assert "The description was cleared" in shown and "<b>" not in shown
        assert (found.origin.description, found.origin.trained_on) == ("", ())
    else:
        assert "nothing was changed" in shown
        assert (found.origin.description, found.origin.trained_on) == ("<b>one", ("study",))


def test_the_page_joins_files_of_folds_into_seeds(tmp_path, monkeypatch):
    monkeypatch.setattr(type(st.context), "ip_address", None)
    open_suites(tmp_path / "workspace", ["east"])
    clips = clips_of("east-mood")
    tables = guesses(clips, "mood", runs=2)
    files = [
        (f"fold{fold}-seed{seed}.csv", rows.to_csv(index=False).encode(), "text/csv")
        for seed, table in zip((4, 7), tables, strict=True)
        for fold, rows in table.groupby(clips["fold"])
    ]
    app = local_form(tmp_path / "workspace", "east-mood")
    app.file_uploader[0].set_value(files).run()
    app.text_input[0].set_value("a")
    press(app, "Submit entry")
    found = affectbench.entry("east-mood", "a")
    assert (found.seeds, found.score.runs) == ((4, 7), affectbench.score("east-mood", tables).runs)

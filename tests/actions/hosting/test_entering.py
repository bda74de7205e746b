from datetime import UTC, datetime, timedelta
from functools import partial
from statistics import stdev

import pytest
from sklearn.metrics import recall_score
from sqlalchemy import text

import affectbench
from affectbench import Refused
from affectbench.access.quotas import OverQuota
from affectbench.actions.hosting import entering
from affectbench.actions.hosting.entering import NameTaken, check_files, enter
from affectbench.actions.hosting.status import pick_final, restore_own, team_status, withdraw_own
from affectbench.base.errors import Forbidden
from affectbench.store.migrations.versions import r0003_folds
from affectbench.tables import Upload
from tests.support.challenges import (
    CLIPS,
    CLOSED,
    NOW,
    OPEN,
    TEST,
    UPCOMING,
    as_uploads,
    install,
    part_ids,
    phase,
    plain_ccc,
    uploads,
)
from tests.support.studies import guesses, open_study


@pytest.fixture
def study(tmp_path):
    study = open_study(tmp_path / "workspace", CLIPS)
    install(study, max_entries=3)
    for team in ("red", "blue"):
        affectbench.add_team(team, workspace=study)
    return study


def send(study, name, team="red", task="heat", received=None, **options):
    files = uploads(study, task, **options)
    return enter(task, files, name, received=received, workspace=study.as_visitor(team))


def status(study, team="red"):
    return next(task for task in team_status(workspace=study.as_visitor(team)) if task.task == "heat")


def rows(study, task="heat", **options):
    return [row.label for row in affectbench.board(task, workspace=study.as_visitor(), **options).rows]


def test_scores_are_public_until_the_close_and_then_private(database, study):
    tables = guesses(TEST, "heat", runs=3)
    receipt = enter("heat", as_uploads(study, tables), "one", workspace=study.as_visitor("red"))
    public, private = (
        [plain_ccc(CLIPS, t, part_ids(study, p)) for t in tables] for p in ("public", "private")
    )
    assert (receipt.score.run_count, receipt.score.max) == (3, round(max(public), 4))
    assert receipt.score.sd == round(stdev(public), 4)
    assert receipt.score.score == status(study).entries[0].score == round(sum(public) / 3, 4)
    during = affectbench.board("heat", workspace=study.as_visitor())
    assert (during.rows[0].score, during.part, during.final) == (receipt.score.score, "public", False)
    install(study, **CLOSED)
    after = affectbench.board("heat", workspace=study.as_visitor())
    assert (after.rows[0].score, after.part, after.final) == (round(sum(private) / 3, 4), "private", True)
    assert after.signature != during.signature
    assert after.rows[0].run_scores == [round(score, 4) for score in private]
    assert affectbench.board("heat", workspace=study).rows[0].score == pytest.approx(
        sum(private) / 3, abs=1e-12
    )
    whole = affectbench.board("heat", part="all", workspace=study).rows[0].run_scores
    assert whole == pytest.approx([plain_ccc(CLIPS, table, TEST["id"]) for table in tables])


def test_a_class_task_scores_as_scikit_learn_does_and_shows_no_class(study):
    (table,), ids = guesses(TEST, "mood"), part_ids(study, "public")
    score = enter("mood", as_uploads(study, [table]), "one", workspace=study.as_visitor("red")).score
    truth, guess = (frame.set_index("id").loc[ids, "mood"] for frame in (CLIPS, table))
    assert (score.score, score.targets) == (round(recall_score(truth, guess, average="macro"), 4), {})


def test_checks_refusals_repeats_and_faults_use_no_try(database, study, monkeypatch):
    red = study.as_visitor("red")
    assert check_files("heat", uploads(study), workspace=red).clips == len(TEST)
    with pytest.raises(Refused, match="no column for glow"):
        enter("heat", [Upload("a.csv", b"id,heat\nx,1\n")], "bad", workspace=red)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(entering, "count", lambda *_: 1 / 0)  # After the entry and its try are written.
        send(study, "one")
    assert (status(study).tries_left, status(study).entries) == (3, [])
    first, again = send(study, "one"), send(study, "one")
    assert (first.repeated, again.repeated, again.tries_left, again.score) == (False, True, 2, first.score)
    with pytest.raises(NameTaken):
        send(study, "one", seed=1)
    assert status(study).tries_left == 2
    log = affectbench.audit_log(workspace=study).query("team == 'red'")
    assert log["action"].tolist() == ["refused", "submitted", "repeated", "refused"]


def test_withdrawing_returns_no_try_and_a_retry_is_answered_with_none_left(study):
    for seed in range(3):
        send(study, f"try {seed}", seed=seed)
    withdraw_own("heat", "try 2", workspace=study.as_visitor("red"))
    with pytest.raises(OverQuota, match="used its 3 tries"):
        send(study, "try 3", seed=3)
    assert send(study, "try 0").repeated
    assert rows(study) == ["red/try 1"]
    assert (
        send(study, "own quota", "blue").tries_left == send(study, "other task", task="mood").tries_left == 2
    )


def test_the_daily_quota_renews_at_midnight_utc(study):
    install(study, max_per_day=1)
    midnight = NOW.replace(hour=0, minute=0, second=0, microsecond=0)
    send(study, "early", received=midnight - timedelta(hours=23))
    with pytest.raises(OverQuota) as refusal:
        send(study, "late", seed=1, received=midnight - timedelta(seconds=1))
    assert refusal.value.renews == midnight
    assert send(study, "next day", seed=1, received=midnight).tries_left_today == 0


def test_the_deadline_is_judged_by_when_the_upload_was_complete(study):
    install(study, **CLOSED)
    send(study, "waited its turn", received=CLOSED["closes"])
    with pytest.raises(Forbidden, match="closed at"):
        send(study, "late", seed=1, received=CLOSED["closes"] + timedelta(microseconds=1))
    again = send(study, "waited its turn")
    assert again.repeated and "reference:" in again.score.signature
    assert again.score.signature == affectbench.board("heat", part="public", workspace=study).signature


def test_nothing_is_taken_or_shown_before_a_phase_opens(study):
    install(study, **UPCOMING)
    red = study.as_visitor("red")
    for call in (
        lambda: send(study, "early"),
        lambda: check_files("heat", [Upload("a.csv", b"id,heat,glow\nx,1,1\n")], workspace=red),
        lambda: affectbench.template("heat", workspace=red),
    ):
        with pytest.raises(Forbidden, match="opens at"):
            call()
    assert rows(study) == []


def test_the_final_entry_is_the_latest_until_one_is_picked(database, study):
    red = study.as_visitor("red")
    send(study, "first", error=0.1), send(study, "second", error=0.9), send(study, "only", "blue")
    assert rows(study) == ["blue/only", "red/second"]
    pick_final("heat", "first", workspace=red)
    send(study, "third", error=0.8)
    assert rows(study) == ["red/first", "blue/only"]
    assert [entry.final for entry in status(study).entries] == [True, False, False]
    with pytest.raises(Refused, match="unknown entry of your team"):
        pick_final("heat", "only", workspace=red)
    install(study, **CLOSED)
    for change in (pick_final, withdraw_own):
        with pytest.raises(Forbidden, match="closed at"):
            change("heat", "third", workspace=red)
    affectbench.withdraw("heat", "red/first", workspace=study)
    assert rows(study) == ["blue/only", "red/third"]


def test_a_team_undoes_its_withdrawal_until_the_close_and_a_repeat_changes_nothing(database, study):
    red = study.as_visitor("red")
    send(study, "first"), send(study, "second", seed=1)
    for change, final in ((withdraw_own, "first"), (restore_own, "second"), (pick_final, "second")):
        for _ in range(2):
            change("heat", "second", workspace=red)
            assert (rows(study), status(study).tries_left) == ([f"red/{final}"], 1)
    actions = affectbench.audit_log(workspace=study)["action"].tolist()[-6:]
    assert actions == ["withdrawn", "repeated", "restored", "repeated", "picked", "repeated"]
    withdraw_own("heat", "second", workspace=red)
    with pytest.raises(Refused, match="is withdrawn, so it cannot be final"):
        pick_final("heat", "second", workspace=red)
    install(study, **CLOSED)
    with pytest.raises(Forbidden, match="closed at"):
        restore_own("heat", "second", workspace=red)


def test_a_team_cannot_undo_a_disqualification(database, study):
    red = study.as_visitor("red")
    send(study, "one")
    withdraw_own("heat", "one", workspace=red)
    assert not status(study).entries[0].disqualified
    affectbench.restore("heat", "red/one", workspace=study)
    affectbench.withdraw("heat", "red/one", workspace=study)
    withdraw_own("heat", "one", workspace=red)
    with pytest.raises(Forbidden, match="the organiser disqualified"):
        restore_own("heat", "one", workspace=red)
    assert status(study).entries[0].disqualified and rows(study) == []
    with pytest.raises(Refused, match="was disqualified"):
        affectbench.entry("heat", "one", workspace=red)


def test_an_upgrade_finds_in_the_log_who_withdrew_an_entry(database, study):
    send(study, "regretted"), send(study, "unfair", seed=1), send(study, "kept", seed=2)
    withdraw_own("heat", "regretted", workspace=study.as_visitor("red"))
    affectbench.withdraw("heat", "red/unfair", workspace=study)
    with study.database.write() as transaction:
        transaction.execute(text("UPDATE tries SET withdrawn_by_team = false"))
        transaction.execute(text(r0003_folds._WITHDRAWN_BY_TEAMS))
    assert [entry.disqualified for entry in status(study).entries] == [False, True, False]


def test_a_receipt_says_whether_its_entry_is_final(study):
    assert send(study, "first").final
    pick_final("heat", "first", workspace=study.as_visitor("red"))
    assert (send(study, "second", seed=1).final, send(study, "first").final) == (False, True)


def test_no_next_day_is_promised_after_the_close(study):
    noon = (NOW - timedelta(days=1)).replace(hour=12)
    install(study, max_per_day=1, closes=noon + timedelta(hours=1))
    send(study, "one", received=noon)
    with pytest.raises(OverQuota, match="before the next day begins") as refusal:
        send(study, "two", seed=1, received=noon)
    assert refusal.value.renews is None


def test_a_file_for_a_later_phase_is_told_when_that_opens(study):
    install(study, phase(), phase(name="later", split="test2", private_share=0, **UPCOMING))
    red, early = study.as_visitor("red"), uploads(study, split="test2")
    for call in (partial(check_files, "heat", early), partial(enter, "heat", early, "one")):
        with pytest.raises(Forbidden, match=r"^phase later opens at [^\n]*$"):
            call(workspace=red)


def test_the_organiser_undoes_any_withdrawal(study, shell):
    red = study.as_visitor("red")
    send(study, "first"), send(study, "second", seed=1)
    withdraw_own("heat", "second", workspace=red)
    with pytest.raises(Forbidden):
        affectbench.restore("heat", "second", workspace=red)
    with pytest.raises(Refused, match=r"unknown withdrawn heat entry.*red/second"):
        affectbench.restore("heat", "red/first", workspace=study)
    shell("--workspace", study.path, "entries", "restore", "heat", "red/second")
    assert (rows(study), status(study).tries_left) == (["red/second"], 1)
    last = affectbench.audit_log(workspace=study).iloc[-1]
    assert last[["role", "action", "detail"]].tolist() == [
        "organiser",
        "restored",
        "heat, split test: red/second",
    ]


def test_a_suite_joins_a_teams_final_entries_and_is_private_only_when_all_its_tasks_are(study):
    receipts = [send(study, "a", error=0.2), send(study, "b", task="mood", error=0.2)]
    send(study, "c", "blue"), send(study, "d", "blue", "mood")
    install(study, phase(tasks=["heat"], **CLOSED), phase(name="longer", tasks=["mood"]))
    suite = affectbench.board("both", workspace=study.as_visitor())
    assert ([row.owner for row in suite.rows], suite.part, suite.final) == (["red", "blue"], "public", False)
    assert suite.rows[0].targets == {receipt.score.task: receipt.score.score for receipt in receipts}
    result = affectbench.compare("both", suite.rows[0].label, "blue", workspace=study.as_visitor())
    assert result.score_a == suite.rows[0].score


def test_a_files_ids_choose_between_two_open_phases(study):
    install(study, phase(), phase(name="practice", split="val", private_share=0, opens=OPEN["opens"]))
    assert [send(study, "one", split=split).phase for split in ("val", "test")] == ["practice", "final"]


@pytest.mark.parametrize(
    ("split", "reason"), [(None, "look like split val"), ("val", "final takes split test")]
)
def test_a_file_for_a_split_in_no_phase_is_told_so(study, split, reason):
    with pytest.raises(Refused, match=reason):
        enter(
            "heat",
            guesses(CLIPS.query("split == 'val'"), "heat"),
            "one",
            split=split,
            workspace=study.as_visitor("red"),
        )


def test_a_team_revoked_during_its_upload_stores_nothing(study):
    def revoking():
        affectbench.revoke_token("red", workspace=study)
        return uploads(study)[0]

    with pytest.raises(Forbidden, match="needs a team's token"):
        enter("heat", [revoking], "one", received=datetime.now(UTC), workspace=study.as_visitor("red"))
    assert affectbench.list_entries(workspace=study).empty


def test_corrected_labels_score_a_phase_again(study):
    (table,) = guesses(TEST, "heat")
    enter("heat", as_uploads(study, [table]), "one", workspace=study.as_visitor("red"))
    corrected = CLIPS.assign(heat=CLIPS["glow"])
    open_study(study.path, corrected)
    assert status(study).entries[0].score == round(plain_ccc(corrected, table, part_ids(study, "public")), 4)


def test_a_check_says_when_valid_files_cannot_be_submitted(study):
    red, validation = study.as_visitor("red"), guesses(CLIPS[CLIPS["split"] == "val"], "heat")
    assert "split val of heat is in no phase" in check_files("heat", validation, workspace=red).warnings[0]
    assert not any("phase" in line for line in check_files("heat", uploads(study), workspace=red).warnings)


def test_an_entry_is_picked_and_withdrawn_by_the_name_that_was_typed(study):
    red = study.as_visitor("red")
    for seed, name in enumerate((" one ", "two ", "three")):
        send(study, name, seed=seed)
    pick_final("heat", " one ", workspace=red)
    withdraw_own("heat", "two ", workspace=red)
    (status,) = (status for status in team_status(workspace=red) if status.task == "heat")
    assert [(e.final, e.withdrawn) for e in status.entries] == [(True, False), (False, True), (False, False)]

import pytest

import affectbench
from affectbench import Refused
from affectbench.actions.data.manifests import store_manifest
from affectbench.base.json_values import to_json
from affectbench.corpora.manifest import Manifest
from affectbench.output.corpus_sheets import import_sheets
from tests.support.oracles import slow_score
from tests.support.studies import TASKS, guesses, open_study, study_clips

CLIPS = study_clips().assign(audio=lambda clips: "/audio/" + clips["id"])
(A,) = guesses(CLIPS, "heat")


@pytest.fixture(autouse=True)
def study(tmp_path, database):
    workspace = open_study(tmp_path / "workspace", CLIPS.iloc[:-1])
    affectbench.submit("heat", A[A["id"] != CLIPS["id"].iloc[-1]], "a")
    return workspace


def test_corrected_labels_are_scored_again():
    before, corrected = affectbench.board("heat"), CLIPS.iloc[:-1].assign(glow=CLIPS["heat"])
    store_manifest(Manifest("study", corrected))
    after = affectbench.board("heat")
    assert after.rows[0].score == pytest.approx(slow_score("ccc", corrected, A))
    assert after.signature != before.signature


def test_a_changed_task_is_scored_again(study):
    (study.path / "tasks" / "heat.toml").write_text(TASKS["heat"].replace(', "glow"', "") + "version = 2")
    result = affectbench.board("heat")
    assert result.rows[0].score == pytest.approx(slow_score("ccc", CLIPS.iloc[:-1], A[["id", "heat"]]))
    assert "version:2" in result.signature


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda clips: CLIPS, "add 1 clip"),
        (lambda clips: clips.iloc[2:], "remove 2 clips"),
        (lambda clips: clips.assign(split="val"), "change the split"),
        (lambda clips: clips.drop(columns="mood"), "lose the mood"),
        (lambda clips: clips.assign(audio=None), "lose the audio path"),
        (lambda clips: clips.assign(speaker=None), "lose the speaker"),
    ],
)
def test_an_import_that_changes_clips_or_loses_facts_needs_replace(change, message):
    before = to_json(affectbench.board("heat"))
    with pytest.raises(Refused, match=message):
        store_manifest(Manifest("study", change(CLIPS.iloc[:-1])))
    assert to_json(affectbench.board("heat")) == before


def test_an_entry_that_no_longer_covers_the_reference_is_kept_and_shown_as_such():
    before = affectbench.board("heat").rows
    store_manifest(Manifest("study", CLIPS), replace=True)
    result = affectbench.board("heat")
    assert result.rows == []
    assert "1 clip has no prediction" in result.incomplete[0].reason
    with pytest.raises(Refused, match="no longer covers"):
        affectbench.compare("heat", "a", "a")
    store_manifest(Manifest("study", CLIPS.iloc[:-1]), replace=True)
    assert affectbench.board("heat").rows == before


@pytest.mark.parametrize(
    ("column", "typo", "message"),
    [("mood", "clam", "classes of mood: clam"), ("heat", -99.0, "outside the range")],
)
def test_a_correction_that_would_stop_a_task_from_being_scored_is_refused(column, typo, message):
    spoilt = CLIPS.iloc[:-1].copy()
    spoilt.loc[0, column] = typo
    with pytest.raises(Refused, match=f"{column} could no longer be scored: .*{message}"):
        store_manifest(Manifest("study", spoilt))
    assert len(affectbench.board("heat").rows) == 1


def test_clips_without_a_speaker_are_counted_in_the_report_and_on_the_board(shell):
    clips = CLIPS.iloc[:-1].assign(speaker=CLIPS["speaker"].mask(CLIPS.index < 30)).drop(columns="audio")
    report = affectbench.import_table(clips, "study", replace=True)
    assert "No speaker id for 30 clips" in " ".join(import_sheets(report)[0].notes)
    assert "no speaker id (30)" in shell("board", "heat", "--format", "markdown").stdout

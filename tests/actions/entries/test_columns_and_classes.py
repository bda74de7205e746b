"""Which columns and rows of a prediction file count, on corpora small enough to score by hand."""

from pathlib import Path

import pandas as pd
import pytest

import affectbench
from affectbench.base.errors import Refused
from tests.support.studies import guesses, open_study, study_clips

CLIPS = "id,speaker,emotion\na1,s1,calm\na2,s1,tense\nb1,s2,calm\nb2,s2,tense\n"
TASK = 'corpus = "c"\ntargets = ["emotion"]\nclasses = ["calm", "tense"]\nmetrics = ["uar"]\n'


@pytest.fixture
def corpus(tmp_path, shell):
    def imported(clips=CLIPS, keys=""):
        shell("data", "import", "table", file(clips, "clips.csv"), "--name", "c")
        (tmp_path / "workspace" / "tasks" / "t.toml").write_text(TASK + keys)

    return imported


@pytest.fixture(autouse=True)
def in_the_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def file(text, name="pred.csv"):
    Path(name).write_text(text)
    return name


@pytest.mark.parametrize("left_out", ["", "b3,calm\n", "b3,xxx\n", "B3.wav,\n"])
def test_predictions_for_left_out_clips_are_ignored(corpus, left_out):
    corpus(CLIPS + "b3,s2,xxx\n", 'other_labels = "leave-out"')
    text = f"id,emotion\n{left_out}a1,calm\na2,calm\nb1,calm\nb2,tense\n"
    assert affectbench.check("t", file(text)).clips == 4
    assert affectbench.check("t", file(text), labels="clips.csv").clips == 4
    assert affectbench.submit("t", file(text), "x").score == 0.75
    with pytest.raises(Refused, match=f'line {text.count(chr(10)) + 1}: "b4" is not a clip'):
        affectbench.score("t", file(text + "b4,calm\n"))


def test_a_task_tells_of_its_synonyms_and_of_left_out_clips(corpus, shell):
    corpus(keys='synonyms = { angry = "tense" }\nother_labels = "leave-out"')
    told = shell("tasks", "t").stdout
    assert "angry for tense" in told and "left out" in told
    assert "left out" not in shell("tasks", "c").stdout


def test_synonyms_name_classes_and_probability_columns(corpus):
    corpus(keys='synonyms = { relaxed = "calm", angry = "tense", afraid = "tense" }')
    assert affectbench.score("t", file("id,emotion\na1,Relaxed\na2,angry\nb1,calm\nb2,afraid\n")).score == 1
    rows = "a1,.75,.125,.125\na2,.375,.3125,.3125\nb1,1,0,0\nb2,.625,.25,.125\n"
    assert affectbench.submit("t", file("id,p_relaxed,p_angry,p_afraid\n" + rows), "x").score == 0.75
    merged = affectbench.entry_predictions("t", "x", probabilities=True)[0]
    assert merged["tense"].tolist() == [0.25, 0.625, 0, 0.375]
    with pytest.raises(Refused, match="cannot be added up"):
        affectbench.score("t", file("id,relaxed,angry,afraid\n" + rows.replace(",0,0", ",-3,-2")))


def test_the_truth_beside_the_predictions_is_refused_and_the_way_out_works(corpus, shell):
    corpus()
    file("id,loss,emotion,my_model\na1,.1,calm,calm\na2,2,tense,calm\nb1,.2,calm,calm\nb2,.3,tense,tense\n")
    assert "--column label=my_model" in shell("submit", "t", "pred.csv", "--name", "x", status=1).stderr
    assert affectbench.list_entries().empty
    assert "my_model" in affectbench.score("t", "pred.csv").warnings[0]
    shell("submit", "t", "pred.csv", "--name", "x", "--column", "label=my_model")
    assert affectbench.entry("t", "x").score.score == 0.75


def test_an_honest_perfect_score_can_be_stored(corpus):
    corpus()
    assert affectbench.submit("t", "clips.csv", "plain").score == 1
    table = pd.read_csv("clips.csv").assign(confidence=0.9)
    assert affectbench.submit("t", table, "named", columns={"label": "emotion"}).score == 1


def test_the_truth_of_one_target_among_several_is_refused(tmp_path):
    clips = study_clips()
    open_study(tmp_path / "workspace", clips)
    honest = guesses(clips, "heat")[0].sort_index()
    table = honest.assign(glow=clips["glow"].astype("float32"), loss=1.5, my_glow=honest["glow"])
    with pytest.raises(Refused, match="--column glow=my_glow"):
        affectbench.submit("heat", table, "x")
    stored = affectbench.submit("heat", table, "x", columns={"glow": "my_glow"})
    assert stored.score == affectbench.score("heat", honest).score


@pytest.mark.parametrize("title", ["path", "wav", "name", "key", "utt_id"])
def test_the_usual_id_columns_are_read(corpus, title):
    corpus()
    text = f"{title},pred\nx/a1.wav,calm\nx/a2.wav,calm\nx/b1.wav,calm\nx/b2.wav,tense\n"
    assert affectbench.score("t", file(text)).score == 0.75


def test_a_named_column_overrides_the_usual_one_and_must_exist(corpus, shell):
    corpus()
    file("id,stem,emotion\n0,a1,calm\n1,a2,calm\n2,b1,calm\n3,b2,tense\n")
    shell("check", "t", "pred.csv", "--column", "id=stem")
    assert "0.75" in shell("score", "t", "pred.csv", "--column", "id=stem").stdout
    for columns, cause in ({"label": "mine"}, "no mine column"), ({"speaker": "id"}, "roles are"):
        with pytest.raises(Refused, match=cause):
            affectbench.score("t", "pred.csv", columns={"id": "stem", **columns})


def test_a_split_whose_labels_are_withheld_is_checked_and_not_scored(corpus):
    corpus("id,speaker,split,emotion\na1,s1,train,calm\na2,s1,train,tense\nb1,s2,test,?\nb2,s2,test,?\n")
    assert affectbench.check("t", file("id,label\nb1,calm\nb2,tense\n")).split == "test"
    for labels in (None, "clips.csv"):
        with pytest.raises(Refused, match="split test of t has no labels"):
            affectbench.score("t", "pred.csv", labels=labels)


@pytest.mark.parametrize(("shift", "expected"), [(0, 1), (-1, 0.75)], ids=["probabilities", "logits"])
def test_an_entry_follows_classes_that_are_merged_later(corpus, shift, expected):
    corpus(CLIPS.replace("b2,s2,tense", "b2,s2,angry"))
    task = Path("workspace/tasks/t.toml")
    task.write_text(TASK.replace('"tense"', '"tense", "angry"'))
    chances = pd.DataFrame(
        [[0.75, 0.125, 0.125], [0.375, 0.3125, 0.3125], [1, 0, 0], [0.25, 0.25, 0.5]],
        columns=["calm", "tense", "angry"],
    )
    table = (chances + shift).assign(id=["a1", "a2", "b1", "b2"])
    affectbench.submit("t", table, "x")
    task.write_text(TASK + 'synonyms = { angry = "tense" }')
    assert affectbench.board("t").rows[0].score == expected
    assert affectbench.score("t", affectbench.export_entry("t", "x")).score == expected
    if not shift:
        assert affectbench.score("t", table).score == expected
        merged = affectbench.entry_predictions("t", "x", probabilities=True)[0]
        assert merged["tense"].tolist() == [0.25, 0.625, 0, 0.75]

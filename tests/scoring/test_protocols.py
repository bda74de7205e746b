from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import GroupKFold

import affectbench
from affectbench.access.viewers import open_workspace
from affectbench.base.errors import Refused
from affectbench.scoring.reference import reference_of
from affectbench.scoring.signatures import signature
from affectbench.scoring.task import Task
from tests.support.training_examples import CLASSES, LEFT_OUT, manifest


def task(**keys):
    return Task.of({**CLASSES.model_dump(), **keys}, "the task")


def with_columns(corpus=None, **columns):
    corpus = corpus or manifest()
    return replace(corpus, clips=corpus.clips.assign(**columns))


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"protocol": "fold"}, 'unknown protocol "fold".*folds'),
        ({"fold_count": 3}, 'fold_count needs protocol = "speaker-folds"'),
        ({"protocol": "folds", "train_on": ["x"]}, 'train_on needs protocol = "cross-corpus"'),
        ({"protocol": "cross-corpus"}, "needs train_on"),
        ({"over_folds": "mean"}, "needs folds"),
        ({"synonyms": {"x": "y"}}, "not a class"),
        ({"synonyms": {"A": "b"}}, "already stands for another class"),
        ({"classes": [], "range": [1, 7], "metrics": ["ccc"], "other_labels": "leave-out"}, "with classes"),
    ],
)
def test_keys_that_do_not_fit_are_refused(keys, reason):
    with pytest.raises(Refused, match=reason):
        task(**keys)


def test_the_first_two_protocols_keep_their_released_signatures():
    assert [signature(reference_of(each, manifest()), "uar") for each in (CLASSES, LEFT_OUT)] == [
        "kinds|version:1|split:test|reference:532e5b424a55b4b6|metric:uar",
        "left-out|version:1|split:all|reference:4956b9dd0b9e3984|metric:uar",
    ]


def test_the_protocol_its_folds_and_what_ranks_each_change_the_fingerprint():
    corpus = with_columns(fold=np.arange(120) % 4 + 1.0, session=np.arange(120) % 2 + 1.0)
    tasks = [
        task(protocol="leave-one-speaker-out"),
        task(protocol="leave-one-speaker-out", over_folds="mean"),
        task(protocol="folds"),
        task(protocol="folds", over_folds="mean"),
        task(protocol="folds", fold_column="Session"),
        task(protocol="speaker-folds"),
        task(protocol="speaker-folds", fold_count=4),
        task(protocol="cross-corpus", train_on=["x"]),
        task(protocol="cross-corpus", train_on=["x", "y"]),
    ]
    references = [reference_of(each, corpus) for each in tasks]
    assert len({reference.fingerprint for reference in references}) == len(tasks)
    assert {reference.split for reference in references} == {"all"}
    assert references[3].fold_names == ("1", "2", "3", "4")
    assert "|protocol:folds|" in signature(references[3], "uar")
    assert signature(references[3], "uar").endswith("|over-folds:mean")
    reordered = reference_of(task(protocol="cross-corpus", train_on=["y", "x"]), corpus)
    assert signature(reordered, "uar") == signature(references[-1], "uar")


@given(st.lists(st.integers(1, 30), min_size=5, max_size=15), st.integers(2, 5))
def test_speakers_are_dealt_whole_into_folds_as_even_as_scikit_learns(sizes, count):
    corpus = manifest(sizes, ["all"] * len(sizes))
    reference = reference_of(task(protocol="speaker-folds", fold_count=count), corpus)
    assert (reference.folds.groupby(reference.speakers).nunique() == 1).all()
    theirs = [len(test) for _, test in GroupKFold(count).split(reference.ids, groups=reference.groups)]
    assert sorted(np.bincount(reference.fold_numbers)) == sorted(theirs)
    assert not reference.shares_speakers


def test_speaker_folds_are_the_same_every_time_and_for_every_task_of_a_corpus():
    corpus = manifest()
    whole = reference_of(task(protocol="speaker-folds"), corpus)
    assert "".join(whole.folds[::12]) == "5531432124"
    corpus = with_columns(corpus, kind=corpus.clips["kind"].mask(np.arange(120) < 9, "other"))
    fewer = reference_of(task(protocol="speaker-folds", other_labels="leave-out"), corpus)
    assert fewer.folds.tolist() == whole.folds.tolist()[9:]


def test_missing_folds_are_refused_by_name():
    with pytest.raises(Refused, match="fold column"):
        reference_of(task(protocol="folds"), manifest())
    with pytest.raises(Refused, match="too few speakers for 11 folds"):
        reference_of(task(protocol="speaker-folds", fold_count=11), manifest())
    holed = with_columns(fold=pd.Series([None, *"12" * 59, "1"], dtype="str"))
    with pytest.raises(Refused, match="no fold for 1 clip: clip0000"):
        reference_of(task(protocol="folds", over_folds="mean"), holed)


def test_shared_speakers_are_found_from_the_data():
    corpus = manifest()
    assert not any(reference_of(CLASSES, corpus, split).shares_speakers for split in corpus.splits)
    stray = with_columns(corpus, speaker=corpus.clips["speaker"].mask(np.arange(120) == 119, "s00"))
    assert [reference_of(CLASSES, stray, split).shares_speakers for split in corpus.splits] == [0, 0, 1]
    assert not reference_of(LEFT_OUT, stray).shares_speakers
    assert reference_of(task(protocol="folds"), with_columns(fold=np.arange(120.0) % 4)).shares_speakers
    assert not reference_of(task(protocol="folds"), with_columns(fold=np.arange(120.0) // 24)).shares_speakers


def test_other_labels_leave_a_split_without_labels_whole_and_refuse_one_without_classes():
    kinds = manifest().clips["kind"].mask(np.arange(120) >= 96).mask(np.arange(120) == 0)
    corpus = with_columns(kind=kinds.mask((np.arange(120) // 24) == 3, "other"))
    subset = task(classes=["a", "b"], other_labels="leave-out")
    train, test = reference_of(subset, corpus, "train"), reference_of(subset, corpus, "test")
    assert (len(train), len(train.left_out_ids), len(test), test.labels) == (47, 25, 24, None)
    with pytest.raises(Refused, match="no label in split val"):
        reference_of(subset, corpus, "val")


def imported(folder, clips, keys):
    (folder / "clips.csv").write_text(clips)
    affectbench.import_table(folder / "clips.csv", "c")
    (open_workspace().path / "tasks").mkdir(exist_ok=True)
    (open_workspace().path / "tasks/mine.toml").write_text(
        f'corpus = "c"\ntargets = ["emotion"]\nmetrics = ["uar"]\n{keys}'
    )


def predictions(**classes):
    return pd.DataFrame({"id": list(classes), "emotion": list(classes.values())})


def test_a_subset_of_the_classes_is_scored_on_its_own_clips(tmp_path):
    clips = "id,speaker,emotion\na1,s1,calm\na2,s1,tense\nb1,s2,calm\nb2,s2,tense\nb3,s2,xxx\n"
    imported(tmp_path, clips, 'classes = ["calm", "tense"]\nother_labels = "leave-out"')
    assert affectbench.score("mine", predictions(a1="calm", a2="calm", b1="calm", b2="tense")).score == 0.75
    assert affectbench.template("mine")["id"].tolist() == ["a1", "a2", "b1", "b2"]


def test_synonyms_rename_and_merge_in_labels_and_in_predictions(tmp_path):
    keys = 'classes = ["anger", "happiness"]\nsynonyms = { angry = "anger", happy = "happiness", exc = "happiness" }'
    imported(tmp_path, "id,emotion\na1,anger\na2,happiness\nb1,Angry\nb2,exc\n", keys)
    assert affectbench.score("mine", predictions(a1="angry", a2="happy", b1="anger", b2="happy")).score == 1


def test_given_folds_need_no_speakers(tmp_path):
    clips = "id,fold,emotion\na1,1,calm\na2,1,tense\nb1,2,calm\nb2,2,tense\n"
    imported(tmp_path, clips, 'classes = ["calm", "tense"]\nprotocol = "folds"')
    (tmp_path / "feats.csv").write_text("id,x\na1,0.1\na2,0.9\nb1,0.2\nb2,0.7\n")
    (score,) = affectbench.run("mine", f"precomputed,path={tmp_path / 'feats.csv'}")
    assert score.score == 1 and "protocol:folds" in score.signature

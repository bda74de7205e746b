import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, balanced_accuracy_score, f1_score

import affectbench
from affectbench.access.viewers import open_workspace
from affectbench.scoring.reference import reference_of
from affectbench.scoring.reported import _emobox_results
from benchmark.fixtures.emobox_lists import clip, cross_validation, write_checkout
from tests.support.manual import cells

TASK = "emobox-emodb"


@pytest.fixture
def checkout(recordings, tmp_path):
    return shutil.copytree(recordings / "emobox", tmp_path / "EmoBox")


def list_of(checkout, fold):
    path = checkout / f"data/emodb/fold_{fold}/emodb_test_fold_{fold}.jsonl"
    return pd.DataFrame(map(json.loads, path.read_text().splitlines()))


def reference(name):
    workspace = open_workspace(None)
    return reference_of(workspace.catalogue.task(name), workspace.manifest(name))


def edit_task(tmp_path, old, new):
    path = tmp_path / f"workspace/tasks/{TASK}.toml"
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize("name", ["key", "stem", "wav"])
def test_the_score_is_the_mean_of_scikit_learns_over_the_lists(checkout, name):
    affectbench.import_emobox(checkout, "emodb")
    random, folds = np.random.default_rng(0), [list_of(checkout, fold) for fold in range(1, 6)]
    for fold in folds:
        fold["guess"] = fold["emo"].where(random.random(len(fold)) < 0.5, random.permutation(fold["emo"]))
        fold["stem"] = [Path(path).stem for path in fold["wav"]]
    oracles = {
        "uar": balanced_accuracy_score,
        "wa": accuracy_score,
        "macro-f1": lambda truth, guess: f1_score(truth, guess, average="macro"),
        "weighted-f1": lambda truth, guess: f1_score(truth, guess, average="weighted"),
    }
    expected = {
        metric: np.mean([oracle(fold["emo"], fold["guess"]) for fold in folds])
        for metric, oracle in oracles.items()
    }
    predictions = pd.concat(folds, ignore_index=True)[[name, "guess"]].set_axis(["key", "emotion"], axis=1)
    score = affectbench.score(TASK, predictions)
    assert score.metrics == pytest.approx(expected)
    assert score.score == pytest.approx(expected["uar"])


def test_labels_and_speakers_agree_with_the_built_in_emodb(checkout, recordings):
    report = affectbench.import_emobox(checkout, "emodb", audio=recordings / "emodb")
    assert report.labels == ("emotion",)
    affectbench.import_corpus("emodb", recordings / "emodb")
    theirs, ours = (open_workspace(None).manifest(name).clips for name in (TASK, "emodb"))
    assert theirs[["audio", "speaker"]].equals(ours[["audio", "speaker"]])
    assert theirs["emotion"].str[:3].equals(ours["emotion"].str[:3])
    assert reference(TASK).shares_speakers


def test_folds_that_keep_speakers_apart_are_not_marked(tmp_path):
    folds = [[clip(f"{who}-{emo}", emo, f"{who}_{emo}01.wav") for emo in "as"] for who in ("DC", "JE")]
    affectbench.import_emobox(write_checkout(tmp_path, "savee", cross_validation(*folds)), "savee")
    assert reference("emobox-savee").known_speakers == 2
    assert not reference("emobox-savee").shares_speakers


def test_one_fold_is_scored_on_its_test_list_where_file_names_restart(tmp_path):
    lists = {
        part: [clip(f"{n}-{part}", emo, f"{part}/dia{n}.mp4") for n, emo in enumerate("aas")]
        for part in ("train", "valid", "test")
    }
    affectbench.import_emobox(write_checkout(tmp_path, "meld", [lists]), "meld")
    predictions = pd.DataFrame({"key": ["dia0", "dia1", "dia2"], "emotion": ["Angry", "s", "sad"]})
    affectbench.submit("emobox-meld", predictions, "mine")
    board = affectbench.board("emobox-meld")
    assert (board.split, board.rows[0].score, board.optimistic, board.reported) == ("test", 0.75, True, [])


def test_a_label_that_could_mean_two_classes_is_no_synonym(tmp_path):
    label_map = {"s": "Sad", "S": "Shy", "exc": "Happy", "happy": "Sad"}
    clips = [clip(f"c{i}", emo) for i, emo in enumerate(label_map)]
    affectbench.import_emobox(write_checkout(tmp_path, "x", [{"test": clips}], label_map), "x")
    assert reference("emobox-x").task.synonyms == {"exc": "happy"}


def test_published_figures_stand_beside_emoboxs_own_folds(checkout):
    affectbench.import_emobox(checkout, "emodb")
    for metric, best in {"uar": 0.9258, "wa": 0.9267, "macro-f1": 0.9257}.items():
        figures = affectbench.board(TASK, metric=metric).reported
        assert (len(figures), figures[0].system, figures[0].score) == (10, "WavLM large", best)
        assert "arXiv:2406.07162" in figures[0].source
    assert affectbench.board(TASK, metric="weighted-f1").reported == []


@pytest.mark.parametrize(
    ("old", "new"),
    [('over_folds = "mean"', 'over_folds = "pooled"'), ('protocol = "folds"', 'protocol = "speaker-folds"')],
)
def test_no_figures_stand_beside_another_protocol(checkout, tmp_path, old, new):
    affectbench.import_emobox(checkout, "emodb")
    edit_task(tmp_path, old, new)
    assert affectbench.board(TASK).reported == []


def test_no_figures_stand_beside_merged_classes(checkout):
    path = checkout / "data/emodb/label_map.json"
    path.write_text(path.read_text().replace("Boredom", "Neutral"))
    affectbench.import_emobox(checkout, "emodb")
    assert affectbench.board(TASK).reported == []


def test_every_corpus_has_figures_for_each_metric():
    corpora = _emobox_results().corpora.values()
    rows = [row for corpus in corpora for row in corpus.percents.values()]
    assert (len(corpora), np.shape(rows)) == (32, (313, 3))


def test_importing_again_keeps_an_edited_task(checkout, tmp_path):
    affectbench.import_emobox(checkout, "emodb")
    edit_task(tmp_path, "version = 1", "version = 2")
    affectbench.import_emobox(checkout, "emodb")
    assert reference(TASK).task.version == 2


def test_a_run_on_real_recordings_stands_beside_the_published_figures(checkout, recordings, shell):
    shell("data", "import", "emobox", checkout, "--corpus", "emodb", "--audio", recordings / "emodb")
    affectbench.run(TASK, "logmel")
    assert cells(shell("board", TASK).stdout, "WavLM large", "all clips", "0.9258")
    # scikit-learn's scaler and logistic regression give this on EmoBox's own train and test lists.
    assert affectbench.board(TASK).rows[0].score == pytest.approx(0.7359, abs=0.005)


@pytest.mark.parametrize("ids", [["k0", "k1", "k2"], ["f0", "f1", "f2"]])
def test_predictions_for_left_out_clips_are_ignored_under_either_name(tmp_path, ids):
    clips = [clip(f"k{n}", emo, f"f{n}.wav") for n, emo in enumerate("ash")]
    label_map = {"a": "angry", "s": "sad", "h": "happy"}
    affectbench.import_emobox(write_checkout(tmp_path, "x", [{"test": clips}], label_map), "x")
    (tmp_path / "workspace/tasks/two.toml").write_text(
        'corpus = "emobox-x"\ntargets = ["emotion"]\nclasses = ["angry", "sad"]\nmetrics = ["uar"]\n'
        'other_labels = "leave-out"\n'
    )
    predictions = pd.DataFrame({"key": ids, "emotion": ["angry", "angry", "happy"]})
    assert affectbench.score("two", predictions).score == 0.5

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from affectbench.access.viewers import open_workspace
from affectbench.actions.data.importing import import_corpus
from affectbench.actions.runs.running import run
from affectbench.actions.runs.stored_results import entry_origin
from affectbench.corpora.synthetic import write_miniature
from affectbench.features.distortion.conditions import CONDITIONS
from affectbench.scoring.reference import reference_of
from affectbench.training import inputs, scheduling
from affectbench.training.heads.linear import Linear
from affectbench.training.heads.mlp.head import Mlp
from tests.support.corpora_and_plugins import LAYERED


@pytest.fixture
def miniature(tmp_path):
    return lambda corpus: import_corpus(corpus, write_miniature(corpus, tmp_path / corpus))


def origin(score):
    workspace = open_workspace()
    task = workspace.catalogue.task(score.task)
    return entry_origin(
        workspace, reference_of(task, workspace.manifest(task.corpus), score.split), score.name
    )


def watched(monkeypatch, owner, name):
    calls, real = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *arguments: calls.append(arguments) or real(*arguments))
    return calls


def test_a_split_without_labels_gives_files_that_pass_the_check(miniature, shell, tmp_path):
    miniature("hume-vb")
    words = ["run", "avb-two", "avb-type", "--features", "logmel", "--head", "mlp,epochs=1", "--seeds", 2]
    two, kinds = json.loads(
        shell(*words, "--split", "test", "--out", tmp_path / "out", "--format", "json").stdout
    )
    for written, header in ((two, ["File_ID", "Valence", "Arousal"]), (kinds, ["File_ID", "Voc_Type"])):
        assert [Path(file).parent.parent for file in written["files"]] == [tmp_path / "out"] * 2
        table = pd.read_csv(written["files"][1])
        assert list(table) == header and table["File_ID"].str.fullmatch(r"\[\d{5}\]").all()
        shell("check", written["task"], *written["files"], "--split", "test")
    assert "workspace/predictions" in shell(*words, "--split", "test").stdout


def test_a_suite_gets_one_name_on_every_board(miniature, shell):
    miniature("hume-vb")
    assert [score.name for score in run("avb", "logmel", "linear")] == ["logmel/linear"] * 4
    assert [row["name"] for row in json.loads(shell("board", "avb", "--format", "json").stdout)["rows"]] == [
        "logmel/linear"
    ]


def test_one_model_is_scored_under_every_condition_even_when_they_come_later(miniature, monkeypatch):
    miniature("msp-podcast")
    fits = watched(monkeypatch, Linear, "fit")
    (clean,) = run("msp-dimensional", "logmel", "linear")
    scores = run("msp-dimensional", "logmel", "linear", conditions="all")
    assert [score.condition.partition("/")[0] for score in scores] == list(CONDITIONS)
    assert scores[0] == clean and {score.name for score in scores} == {clean.name}
    assert len(fits) == 1 and len({score.score for score in scores}) == len(CONDITIONS)


def test_noisy_copies_are_of_training_clips_only(miniature, monkeypatch):
    miniature("hi-kia")
    monkeypatch.setattr(scheduling, "CLIPS_WORTH_PROCESSES", 10**6)
    fits = watched(monkeypatch, Mlp, "fit")
    run("hikia-loso", "logmel", "mlp,epochs=1", seeds=1)
    (score,) = run("hikia-loso", "logmel", "mlp,epochs=1", seeds=1, noisy_copies=2)
    assert score.name == "logmel/mlp,epochs=1/noisy-copies=2"
    for (_, plain, plain_validation, *_), (_, train, validation, *_) in zip(fits[:8], fits[8:], strict=True):
        (stream,), (recorded,) = train.streams, plain.streams
        assert [part.rows.tolist() for part in stream.source.streams] == [recorded.rows.tolist()] * 3
        assert train.labels.tolist() == plain.labels.tolist() * 3
        assert validation.streams[0].rows.tolist() == plain_validation.streams[0].rows.tolist()
    clean, first, second = np.split(stream.matrix(), 3)
    np.testing.assert_array_equal(clean, recorded.matrix())
    assert (first != clean).any(axis=1).all() and (first != second).any(axis=1).all()
    mixed = np.random.default_rng(0).permutation(len(stream))
    np.testing.assert_array_equal(stream.read(mixed), stream.matrix()[mixed])


def test_the_best_layer_is_chosen_without_the_scored_speaker_and_recorded(miniature, monkeypatch, tmp_path):
    miniature("hi-kia")
    (tmp_path / "layered.py").write_text(LAYERED)
    plugin, probes = f"{tmp_path}/layered.py:Layered", watched(monkeypatch, inputs, "best_layer")
    (best,), (fixed,) = (run("hikia-loso", f"logmel+{plugin},layer={layer}") for layer in ("best", 1))
    speakers = open_workspace().manifest("hi-kia").clips["speaker"]
    assert origin(best).notes["layers"] == {f"{plugin},layer=best": dict.fromkeys(speakers, 1)}
    assert best.targets == fixed.targets
    unheard = [set(speakers) - set(speakers.iloc[probe.train.rows]) for (probe,) in probes]
    assert sorted(map(list, unheard)) == [[speaker] for speaker in sorted(set(speakers))]
    run("hikia-loso", f"logmel+{plugin},layer=best")
    assert len(probes) == 8


def test_the_best_layer_is_chosen_on_val_only_when_test_is_scored(miniature, monkeypatch, tmp_path):
    miniature("hume-vb")
    (tmp_path / "layered.py").write_text(LAYERED)
    probes = watched(monkeypatch, inputs, "best_layer")
    for split in ("test", "val"):
        run("avb-two", f"{tmp_path}/layered.py:Layered,layer=best", "linear", split=split)
    assert [(len(probe.train), probe.val and len(probe.val)) for (probe,) in probes] == [
        (128, 80),
        (128, None),
    ]


def test_egemaps_on_emodb_gives_an_independent_pipelines_scores(recordings):
    pytest.importorskip("opensmile")
    import_corpus("emodb", recordings / "emodb")
    (score,) = run("emodb-loso", "egemaps", "linear")
    assert (score.metrics["uar"], score.metrics["wa"]) == pytest.approx((0.672, 0.686), abs=0.01)

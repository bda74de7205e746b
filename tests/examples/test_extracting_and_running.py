"""The pages about extracting and training. Each command that imports torch costs seconds, so they have few."""

import shutil

import numpy as np
import pytest
from sklearn.metrics import recall_score

import affectbench
from affectbench.features.distortion.conditions import CONDITIONS
from tests.support.manual import blocks, cells, output_of
from tests.support.manual_inputs import free_port

EMOTIONS = {"W": "anger", "L": "boredom", "E": "disgust", "A": "fear", "F": "happiness", "N": "neutral"}
SIX_CLIPS = "1[34]a01[FLW]*"


def uar_of(name):
    """From the entry's stored predictions and the labels in EmoDB's file names."""
    runs = affectbench.entry_predictions("emodb-loso", name).values()
    pairs = [(run["id"].str[5].map(EMOTIONS), run["emotion"]) for run in runs]
    return np.mean([recall_score(true, said, labels=true.unique(), average="macro") for true, said in pairs])


def entries_in(printed):
    """The names of the printed EmoDB entries, once each one's score has been checked."""
    rows = cells(printed, "emodb-loso", "all")
    assert [float(row[3]) for row in rows] == pytest.approx([uar_of(row[2]) for row in rows], abs=1e-4)
    return [row[2] for row in rows]


def test_running(desk):
    desk.download_models()
    desk.import_emodb()
    results = desk.run_page("docs/running.md")

    assert entries_in(output_of(results, "--head linear")) == [
        "egemaps/linear",
        "egemaps+logmel/mlp,epochs=50",
    ]
    assert len(affectbench.entry_predictions("emodb-loso", "egemaps+logmel/mlp,epochs=50")) == 3
    assert entries_in(output_of(results, "--head svm.py")) == [
        "egemaps/svm.py:tuned,estimator__kernel=linear"
    ]
    assert [len(cells(output_of(results, "affectbench layers"), layer)) for layer in "012"] == [1, 1, 0]


def test_features(desk):
    from benchmark.fixtures.tiny_models import tiny_model

    desk.import_emodb()
    shutil.copytree(tiny_model("hubert-classifier"), desk.folder / "my-classifier")
    results = desk.run_page("docs/features.md")

    (name,) = entries_in(output_of(results, "my-classifier"))
    assert name.endswith("/none,partial=true")
    clips = sorted(path.stem for path in (desk.folder / "emodb").iterdir())
    with np.load(desk.folder / "logmel.npz") as saved:
        assert saved["ids"].tolist() == clips and saved["features"].shape == (len(clips), 64)
    assert len(entries_in(output_of(results, "precomputed"))) == 1
    assert len(cells(output_of(results, "cache clear"), "logmel")) == 2
    assert "logmel" not in affectbench.cache_contents()["features"].tolist()


def test_plugins(desk):
    np.save(desk.folder / "filters.npy", np.eye(800, 5))
    results = desk.run_page("docs/plugins.md")
    assert cells(output_of(results, "plugins check"), "usual clip") == [
        ["usual clip", "ok", "shape (196, 5), finite"]
    ]
    packaged = output_of(results, "plugins new")
    assert "2 passed" in packaged and cells(packaged, "bands", "affectbench-bands 0.1.0")


def test_robustness(desk):
    desk.import_emodb(SIX_CLIPS)
    results = desk.run_page("docs/robustness.md")

    assert len(cells(output_of(results, "--conditions all"), "emodb-loso")) == 2 * len(CONDITIONS)
    scores = affectbench.board("emodb-loso", condition="snr10").table.set_index("name")["score"]
    assert set(scores.index) == {"logmel/linear", "logmel/linear/noisy-copies=1", "always-sad"}
    assert scores["always-sad"] == 0  # None of these clips is sad.


def test_papers(desk):
    desk.download_models()
    desk.import_emodb(SIX_CLIPS)
    desk.import_msp()
    results = desk.run_page("docs/papers.md")

    printed = output_of(results, "--plan")
    assert [len(cells(printed, f"avb-{task}")) for task in ("high", "two", "culture", "type")] == [7] * 4
    for system, name in (("hi-kia/egemaps", "hi-kia/egemaps"), ("hi-kia/context", "hi-kia/context,epochs=2")):
        assert float(cells(printed, system)[0][1]) == pytest.approx(uar_of(name), abs=1e-4)
    (student,) = cells(output_of(results, "--teacher"), "msp-dimensional", "test1")
    assert student[2] == "mfbf0/tc-gru/teacher=w2v2-base+words/fusion"


def test_the_recipe_that_shows_the_format(desk, shell):
    desk.import_emodb(SIX_CLIPS)
    (recipe,) = (block.code for block in blocks("docs/papers.md") if block.language == "toml")
    (desk.folder / "mine.toml").write_text(recipe)
    (compared,) = cells(shell("run", "--recipe", desk.folder / "mine.toml").stdout, "emodb-loso", "network")
    assert compared[2] == "linear"
    assert float(compared[4]) == pytest.approx(uar_of("network") - uar_of("linear"), abs=1e-4)


def test_cluster(desk):
    pytest.importorskip("distributed")
    desk.import_emodb(SIX_CLIPS)
    port, quiet = free_port(), "--host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0"
    fill = {
        "--host head": f"{quiet} --port {port}",
        "head:8786": f"127.0.0.1:{port}",
        "--nworkers 16": f"{quiet} --nworkers 1",
        "/shared/lab": desk.folder / "workspace",
    }
    printed = output_of(desk.run_page("docs/cluster.md", fill), "dask scheduler")
    assert entries_in(printed) == ["logmel/linear"]

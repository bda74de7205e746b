import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import recall_score

import affectbench
from tests.support.manual import cells, output_of


def uar_of(task, name):
    """From the entry's stored predictions and the labels in EmoDB's file names."""
    emotions = {"W": "anger", "L": "boredom", "E": "disgust", "A": "fear", "F": "happiness", "N": "neutral"}
    runs = affectbench.entry_predictions(task, name).values()
    pairs = [(run["id"].str[5].map(emotions), run["emotion"]) for run in runs]
    return np.mean([recall_score(true, said, labels=true.unique(), average="macro") for true, said in pairs])


def test_running(desk):
    desk.download_models()
    desk.import_emodb()
    desk.import_hume()
    results = desk.run_page("docs/running.md")

    printed = output_of(results, "--head linear")
    linear, network = cells(printed, "emodb-loso", "all")
    runs = -4  # The three figures of the folds follow it.
    assert (linear[2], linear[runs]) == ("egemaps/linear", "1")
    assert (network[2], network[runs]) == ("egemaps+w2v2-base,layer=best/mlp,epochs=50", "20")
    for row in (linear, network):
        assert float(row[3]) == pytest.approx(uar_of("emodb-loso", row[2]), abs=1e-4)
    assert f"{float(output_of(results, 'import affectbench').split()[0]):.4f}" == linear[3]

    ((_, _, name, score, *_),) = cells(output_of(results, "--head svm.py"), "emodb-loso", "all")
    assert float(score) == pytest.approx(uar_of("emodb-loso", name), abs=1e-4)
    assert [len(cells(output_of(results, "affectbench layers"), layer)) for layer in "012"] == [1, 1, 0]

    assert list(affectbench.board("avb").table["name"]) == ["w2v2-lr-er/mlp"]
    (written,) = cells(printed, "avb-high", "test")
    assert len(files := list((desk.folder / written[-1]).glob("*.csv"))) == 20
    assert pd.read_csv(files[0]).shape == (8, 11)


def test_encoders(desk):
    from benchmark.fixtures.tiny_models import WIDTH, tiny_model

    desk.download_models(layers=6)
    clips = [path.stem for path in sorted(desk.emodb().iterdir())]
    affectbench.import_corpus("emodb", desk.folder / "emodb")
    shutil.copytree(tiny_model("hubert"), desk.folder / "my-hubert")
    shutil.copytree(tiny_model("hubert-classifier"), desk.folder / "my-classifier")

    results = desk.run_page("docs/encoders.md")
    ((_, _, name, score, *_),) = cells(output_of(results, "my-classifier"), "emodb-loso", "all")
    assert float(score) == pytest.approx(uar_of("emodb-loso", name), abs=1e-4)
    rows = cells(output_of(results, "my-hubert"), "emodb-loso")
    names = ["w2v2-base,layer=best/linear", "hf,layer=6,model=microsoft/wavlm-base-plus/linear"]
    assert [row[2] for row in rows] == names
    assert [float(row[3]) for row in rows] == pytest.approx(
        [uar_of("emodb-loso", n) for n in names], abs=1e-4
    )
    with np.load(desk.folder / "emodb.npz") as saved:
        assert saved["ids"].tolist() == clips and saved["features"].shape == (len(clips), WIDTH)


def test_robustness(desk):
    desk.import_emodb()
    results = desk.run_page("docs/robustness.md", {"FEATURES": "egemaps"})
    board = output_of(results, "board hikia-loso").partition("Rank range")[2]
    assert board.index("logmel/linear/noisy-copies=1") < board.index("logmel/linear ")
    assert "0.2500" in output_of(results, "submit")
    assert len(cells(output_of(results, "FEATURES"), "emodb-loso")) == 2 * 6


def test_sequence_models(desk):
    desk.download_models(layers=5)
    desk.import_msp()
    desk.import_emogator()
    results = desk.run_page("docs/sequence-models.md")

    fusion, student = cells(output_of(results, "--teacher"), "msp-dimensional", "test1")
    assert (fusion[2], fusion[-1]) == ("w2v2-base,layer=5+words/fusion", "3")
    assert (student[2], student[-1]) == (f"mfbf0/tc-gru/teacher={fusion[2]}", "3")
    recipe = output_of(results, "--plan")
    assert recipe.count("to run") == 12
    noisy = affectbench.board("msp-dimensional", condition="snr0").table.set_index("name")["score"]
    assert sorted(noisy.index) == ["msp/mfbf0", "msp/mfbf0/noise-aware"]
    assert cells(recipe, "msp/mfbf0")[0][4] == f"{noisy['msp/mfbf0']:.4f}"
    compared = output_of(results, "affectbench compare")
    assert cells(compared, "w2v2-base,layer=5/tc-gru")[0][2:4] == [
        row[3] for row in cells(compared, "emogator")
    ]

import json

import pytest

import affectbench
from affectbench.features.extraction.shard_workers import ShardWorkers
from tests.support.corpora_and_plugins import LAYERED


@pytest.fixture
def encoder(tmp_path):
    (tmp_path / "layered.py").write_text(LAYERED)
    return f"{tmp_path}/layered.py:Layered"


def import_miniature(corpus, folder):
    affectbench.import_corpus(corpus, affectbench.write_miniature(corpus, folder / corpus))


@pytest.mark.parametrize(("corpus", "task"), [("hi-kia", "hikia-loso"), ("hume-vb", "avb")])
def test_each_layer_has_the_score_and_interval_that_its_entry_would_have(
    corpus, task, encoder, tmp_path, monkeypatch
):
    import_miniature(corpus, tmp_path)
    extracted, extract = [], ShardWorkers.extract
    monkeypatch.setattr(ShardWorkers, "extract", lambda *given: extracted.extend(given[3]) or extract(*given))
    found = affectbench.layers(task, f"{encoder},layer=best")
    assert len(extracted) == len({clip.digest for clip in extracted}) > 0
    assert affectbench.list_entries().empty
    assert (found.best, found.table["layer"].tolist()) == (1, [0, 1, 2])

    for layer in (0, 1):
        affectbench.run(task, f"{encoder},layer={layer}", "linear", name=str(layer))
    for row in affectbench.board(task).rows:
        ours = found.table.loc[int(row.name), ["score", "low", "high"]]
        assert ours.tolist() == pytest.approx([row.score, *row.interval], abs=1e-6)


def test_the_command_prints_the_curve_and_refuses_what_has_none(encoder, tmp_path, shell):
    import_miniature("hume-vb", tmp_path)
    words = ["layers", "avb-two", "--features"]
    printed = json.loads(shell(*words, encoder, "--metric", "mae", "--format", "json").stdout)
    assert printed["lower_is_better"] and list(printed["table"][2]) == ["layer", "score", "low", "high"]
    assert "Layer 1 scores best" in shell(*words, encoder, "--metric", "mae").stdout
    plotted = shell("plot", *words, encoder, "--metric", "mae", "--out", tmp_path / "curve.svg").stdout
    assert "Layer 1 scores best" in plotted and "MAE (lower" in (tmp_path / "curve.svg").read_text()
    for given, message in (
        (["logmel"], "logmel has no layers"),
        ([f"logmel+{encoder}"], "one encoder"),
        ([encoder, "--split", "test"], "has no labels"),
    ):
        assert message in shell(*words, *given, status=1).stderr

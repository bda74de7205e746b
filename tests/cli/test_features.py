import json

import numpy as np
import pandas as pd
import pytest

import affectbench
from affectbench.features.audio.waveforms import read_audio
from affectbench.features.extractors.mel import LogMel
from tests.support.corpora_and_plugins import write_clips


@pytest.fixture
def clips(tmp_path, shell, monkeypatch):
    monkeypatch.chdir(tmp_path)
    clips = write_clips(tmp_path / "audio", 4).assign(split=["train", "train", "val", "val"])
    clips.to_csv("clips.csv", index=False)
    shell("data", "import", "table", "clips.csv", "--name", "mine")
    return clips


def test_a_joined_export_holds_pooled_rows_and_reads_back_as_precomputed(shell, clips):
    printed = shell(
        "extract", "mine", "--features", "logmel,bands=3+mfbf0", "--out", "f.npz", "--format", "json"
    )
    assert json.loads(printed.stdout).items() >= {"clips": 4, "dim": 46}.items()
    saved = np.load("f.npz")
    assert saved["ids"].tolist() == clips["id"].tolist()
    expected = [LogMel(3).extract(read_audio(path, 16_000)).mean(axis=0) for path in clips["audio"]]
    np.testing.assert_allclose(saved["features"][:, :3], expected, rtol=1e-5)
    table = affectbench.extract("mine", "precomputed,path=f.npz", split="val").table()
    assert table.index.tolist() == ["clip2", "clip3"]
    np.testing.assert_array_equal(table, saved["features"][2:])


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        (["--out", "f.csv"], "ends in .npz"),
        (["--out", "absent/f.npz"], "no folder absent"),
        (["--out", "f.npz", "--frames"], "one pooled row"),
        (["--split", "test"], "unknown mine split"),
        (["--condition", "all"], "one condition"),
        (["--transcripts", "t.csv"], "one words extractor"),
    ],
)
def test_a_slip_is_refused_before_any_work(shell, clips, words, reason):
    assert reason in shell("extract", "mine", "--features", "logmel", *words, status=1).stderr
    assert affectbench.cache_contents().empty


def test_the_cache_is_shown_and_cleared_by_name_or_whole(shell, clips, tmp_path):
    for words in (
        ["logmel,bands=2"],
        ["logmel", "--frames", "--condition", "snr0"],
        ["mfbf0", "--split", "val"],
    ):
        shell("extract", "mine", "--features", *words)
    (keepsake := tmp_path / "workspace/cache/notes.txt").write_text("mine")
    rows = json.loads(shell("cache", "--format", "json").stdout)
    assert [(row["features"], row["kind"], row["clips"]) for row in rows] == [
        ("logmel", "frames", 4),
        ("logmel,bands=2", "pooled", 4),
        ("mfbf0", "pooled", 2),
    ]
    assert rows[0]["condition"].startswith("snr0") and rows[0]["bytes"] > 4 * 9 * 64 * 4
    assert "Did you mean" in shell("cache", "clear", "mfbf", status=1).stderr
    shell("cache", "clear", "logmel")
    assert affectbench.cache_contents()["features"].tolist() == ["mfbf0"]
    shell("cache", "clear")
    assert "holds 0.0 MB" in shell("cache").stdout
    assert keepsake.exists() and not list(tmp_path.glob("workspace/cache/*/*"))


def test_transcripts_are_exported(shell, clips):
    from benchmark.fixtures.tiny_models import tiny_model

    spec = f"words,asr={tiny_model('hubert-large')},bert={tiny_model('bert')}"
    shell("extract", "mine", "--features", spec, "--transcripts", "t.csv")
    saved = pd.read_csv("t.csv", index_col="id", keep_default_na=False)["transcript"]
    assert saved.to_dict() == affectbench.transcribe("mine", spec).to_dict() and saved.str.len().any()


def test_a_corpus_and_a_split_take_every_spelling(clips):
    assert affectbench.extract("Mine", "logmel", split="Development").ids.tolist() == ["clip2", "clip3"]

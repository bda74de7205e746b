"""The MSP-Podcast recipe as it ships, on a miniature layout, with tiny models."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from affectbench.corpora.synthetic import write_miniature
from affectbench.features.distortion.conditions import CONDITIONS
from affectbench.features.encoders.presets import PRESETS
from affectbench.features.extractors.words import Words
from affectbench.training.heads.sequence.fusion import Fusion
from affectbench.training.heads.sequence.head import SequenceHead
from benchmark.fixtures.tiny_models import tiny_model

RECOGNISERS = {"hubert-large-asr": "hubert-large", "whisper-base": "whisper"}
SYSTEMS = ["mfbf0", "hubert-large", "hubert-large-asr", "words", "fusion"]
SMALL = ["--seeds", 1, "--set", "epochs=2", "--set", "units=8", "--format", "json"]


@pytest.fixture
def fits(shell, tmp_path, monkeypatch):
    """Imports a few clips of each split, and records each fit's head and training clips."""
    folder = write_miniature("msp-podcast", tmp_path / "msp")
    path = folder / "Labels" / "labels_consensus.csv"
    pd.read_csv(path)[::8].to_csv(path, index=False)
    (folder / "Partitions.txt").unlink()
    shell("data", "import", "msp-podcast", folder)

    for name, tiny in RECOGNISERS.items():
        monkeypatch.setitem(PRESETS, name, replace(PRESETS[name], settings={"model": str(tiny_model(tiny))}))
    fit, seen = SequenceHead.fit, []

    def recorded(head, train, *others):
        seen.append((head, train))
        return fit(head, train, *others)

    monkeypatch.setattr(SequenceHead, "fit", recorded)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # Keeps the work in this process, where it is recorded.
    return seen


def test_the_whole_grid_runs_with_each_model_trained_once(shell, fits):
    command = ["run", "--recipe", "msp-robustness", *SMALL]
    command += ["--swap", f"hubert-large=hf,model={tiny_model('hubert')}"]
    command += ["--swap", f"hubert-large-asr=hf,model={tiny_model('hubert-large')}"]
    command += ["--swap", f"words=words,bert={tiny_model('bert')}"]
    results = json.loads(shell(*command).stdout)

    names = [
        *SYSTEMS,
        *(f"{name}/noise-aware" for name in SYSTEMS),
        "mfbf0/distilled",
        "hubert-large/distilled",
    ]
    grid = [(result["name"].split(",")[0], result["condition"].split("/")[0]) for result in results]
    assert grid == [(f"msp/{name}", condition) for name in names for condition in CONDITIONS]
    assert all(result["synthetic"] and np.isfinite(result["score"]) for result in results)
    assert len({result["score"] for result in results[: len(CONDITIONS)]}) == len(CONDITIONS)

    shapes = [(type(head).__name__, len(train), train.teacher is not None) for head, train in fits]
    assert pd.Series(shapes).value_counts().to_dict() == {
        ("TcGru", 14, False): 4,
        ("TcGru", 28, False): 4,
        ("Fusion", 14, False): 1,
        ("Fusion", 28, False): 1,
        ("TcGru", 14, True): 2,
    }
    assert json.loads(shell(*command).stdout) == results
    assert len(fits) == 12


def test_a_student_run_from_the_shell_needs_no_words_for_the_scored_clips(shell, fits, monkeypatch):
    transcribe, heard = Words.transcribe, []
    monkeypatch.setattr(
        Words, "transcribe", lambda self, clips: heard.extend(clips) or transcribe(self, clips)
    )
    teacher = ["--teacher", f"mfbf0+words,bert={tiny_model('bert')}", "--teacher-head", "fusion,epochs=1"]
    student = ["--features", "mfbf0", "--head", "tc-gru,epochs=1", "--seeds", 2, "--conditions", "snr10"]
    shell("run", "msp-dimensional", *student, *teacher)

    assert len(heard) == 14 + 4  # Train and val.
    teachers = [train for head, train in fits if isinstance(head, Fusion)]
    students = [train for head, train in fits if train.teacher]
    assert [list(train.teacher.model.networks) for train in students] == [[0], [1]]
    for taught, learning in zip(teachers, students, strict=True):
        np.testing.assert_array_equal(taught.labels, learning.labels)

import re
import tomllib

import pytest

import affectbench
from affectbench.actions.demo import SYNTHETIC_TASKS
from tests.support.manual import ROOT
from tests.support.studies import open_study, study_clips

BASELINES = [
    each["name"] for each in tomllib.loads((ROOT / "tasks/recipes/baselines.toml").read_text())["systems"]
]


def test_the_demo_shows_real_results_first_and_labels_the_rest_synthetic(shell, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    printed, folder = shell("demo").stdout, tmp_path / "demo-workspace"
    assert printed.index("Whisper small") < printed.index("synthetic") < printed.index(f"{folder} serve")
    assert not (tmp_path / "workspace").exists()
    real = affectbench.board("emodb-loso", workspace=folder)
    assert not real.synthetic
    assert {row.name: row.score for row in real.rows}["egemaps/linear"] == pytest.approx(0.672, abs=0.01)
    for suite in ("multilingual", "cross-lingual"):
        board = affectbench.board(suite, workspace=folder)
        assert {row.name for row in board.rows} == set(BASELINES)
        assert not any(row.marks for row in board.rows)
    for row in affectbench.board("multilingual", workspace=folder).rows:
        for page in ("README.md", "docs/results.md"):
            assert re.search(rf"\| {row.name} \|.* \**{100 * row.score:.1f}\** \|", (ROOT / page).read_text())
    for task in ("avb", *(task for tasks in SYNTHETIC_TASKS.values() for task in tasks)):
        board = affectbench.board(task, workspace=folder)
        assert [row.marks[0] for row in board.rows] == ["synthetic"] * 2
        assert board.rows[0].score > 0.4
    entries = affectbench.list_entries(workspace=folder)
    assert shell("demo").stdout == printed
    assert affectbench.list_entries(workspace=folder).equals(entries)


def test_the_demo_leaves_a_workspace_in_use_alone(shell, tmp_path):
    workspace = open_study(tmp_path / "mine", study_clips())
    assert "one of its own" in shell("--workspace", workspace.path, "demo", status=1).stderr
    assert "one of its own" in shell("demo", "--workspace", workspace.path, status=1).stderr
    assert workspace.corpora() == ["study"]


def test_the_bundled_entries_take_at_most_five_megabytes():
    assert sum(file.stat().st_size for file in (ROOT / "submissions").rglob("*.*")) <= 5_000_000

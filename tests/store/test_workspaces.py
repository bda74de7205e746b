"""A workspace written by each release must open, whole, in every later one. These folders are never rewritten."""

import shutil
from pathlib import Path

import pytest

import affectbench
from affectbench.access.viewers import open_workspace
from affectbench.store.database import REVISION

KEPT = Path(__file__).parent / "workspaces"


def test_a_workspace_of_todays_format_is_kept():
    assert (KEPT / REVISION).is_dir()


@pytest.mark.parametrize("kept", sorted(KEPT.iterdir()), ids=lambda folder: folder.name)
def test_a_kept_workspace_opens_whole(kept, tmp_path):
    workspace = open_workspace(shutil.copytree(kept, tmp_path / "workspace"))
    assert affectbench.list_entries()[
        ["owner", "name", "runs", "conditions", "withdrawn"]
    ].to_numpy().tolist()[:3] == [
        ["", "two seeds", 2, 2, False],
        ["", "gone", 1, 1, True],
        ["red", "first", 1, 1, False],
    ]
    entry = affectbench.entry("heat", "two seeds", split="val")
    tables = affectbench.entry_predictions("heat", "two seeds", split="val")
    again = affectbench.score("heat", list(tables.values()))
    assert entry.score.runs == pytest.approx([0.8576720290141853, 0.8086830363292343], abs=1e-12)
    assert again.runs == pytest.approx(entry.score.runs, abs=1e-12)
    assert (entry.origin.description, entry.marks) == ("kept", ("synthetic", "two runs"))
    assert affectbench.board("heat", split="val", condition="snr10").rows[0].score == pytest.approx(0.5920956)
    # The challenge keeps its secret: the same public speakers, and the same opaque ids.
    assert affectbench.board("heat", workspace=workspace.as_visitor()).rows[0].score == 0.8464
    assert affectbench.template("heat", workspace=workspace.as_visitor()).iloc[0, 0] == "c0181621031421930"
    assert len(affectbench.audit_log()) == {"0002": 5, "0003": 6}[kept.name]


def test_the_probabilities_and_fold_scores_of_format_0003_are_read(tmp_path):
    open_workspace(shutil.copytree(KEPT / "0003", tmp_path / "workspace"))
    table = affectbench.entry_predictions("folded", "probabilities", probabilities=True)[0]
    assert table.to_dict("list") == {
        "id": list("abcdef"),
        "calm": [0.75, 0.125, 0.25, 0.5, 0.75, 0],
        "cross": [0.1, 0.7, 0.1, 0.3, 0.1, 0],
        "glad": [1 / 7, 1 / 7, 2 / 3, 1 / 7, 1 / 7, 1 / 3],
    }
    folds = affectbench.entry("folded", "probabilities").score.folds["wa"]
    assert (folds.pooled, folds.mean) == pytest.approx((5 / 6, 0.75))

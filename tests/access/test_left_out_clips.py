"""A challenge whose task leaves some classes out."""

import pandas as pd
import pytest
from sklearn.metrics import recall_score

import affectbench
from affectbench import Refused
from affectbench.access.viewers import open_workspace
from affectbench.actions.hosting.entering import enter
from tests.support.challenges import CLIPS, TEST, as_uploads, install, opaque, part_ids
from tests.support.studies import guesses, open_study

KEPT = ["calm", "cross"]
SCORED = TEST[TEST["mood"].isin(KEPT)]


@pytest.fixture
def study():
    workspace = open_study(open_workspace().path, CLIPS)
    (workspace.path / "tasks/two.toml").write_text(
        f'corpus = "study"\ntargets = ["mood"]\nclasses = {KEPT}\nmetrics = ["uar"]\nother_labels = "leave-out"'
    )
    install(open_workspace(), tasks=["heat", "two"])
    return open_workspace()


def test_visitors_and_the_kit_get_only_the_clips_that_are_scored(study, tmp_path):
    expected = sorted(SCORED["id"].map(opaque(study)))
    assert affectbench.template("two", workspace=study.as_visitor())["id"].tolist() == expected
    assert pd.read_csv(affectbench.write_kit(tmp_path / "kit") / "test/two.csv")["id"].tolist() == expected
    install(study, tasks=["two"])
    labels = pd.read_csv(affectbench.write_kit(tmp_path / "alone") / "train/labels.csv")
    assert sorted(labels["mood"].unique()) == KEPT


@pytest.mark.parametrize("clips", [SCORED, TEST], ids=["scored", "all"])
def test_a_team_may_send_the_clips_that_are_left_out_too(study, clips):
    affectbench.add_team("ours")
    (table,) = guesses(clips, "mood")
    table["mood"] = table["mood"].where(table["mood"].isin(KEPT), "calm")
    receipt = enter("two", as_uploads(study, [table]), "mine", workspace=study.as_visitor("ours"))
    public = part_ids(study, "public", "two")
    truth, guess = (frame.set_index("id").loc[public, "mood"] for frame in (TEST, table))
    assert receipt.score.score == pytest.approx(recall_score(truth, guess, average="macro"), abs=1e-3)


def test_the_parts_of_another_task_hold_the_clips_that_are_left_out(study):
    assert len(part_ids(study, "public")) + len(part_ids(study, "private")) == len(TEST)


def test_templates_that_would_reveal_hidden_labels_are_not_hosted_together(study):
    with pytest.raises(Refused, match="would reveal hidden labels"):
        install(study, tasks=["mood", "two"])

import pytest

import affectbench
from affectbench import Refused
from affectbench.actions.boards.overview import overview
from affectbench.actions.data.tasks import template
from affectbench.base.errors import Unavailable
from tests.support.challenges import CLIPS, TEST, install, opaque
from tests.support.studies import guesses, open_study


def partly_labelled(folder, split):
    first = CLIPS.index[CLIPS["split"] == split][0]
    return open_study(folder, CLIPS.assign(heat=CLIPS["heat"].mask(CLIPS.index == first)))


def test_a_template_needs_only_ids(tmp_path):
    study = open_study(tmp_path / "workspace", CLIPS)
    install(study, split="test2", private_share=0)
    names = opaque(study, "test2")
    partly_labelled(study.path, "test2")
    assert template("heat", workspace=study)["id"].tolist() == sorted(names)
    assert template("heat", workspace=study.as_visitor())["id"].tolist() == sorted(names.values())
    affectbench.end_hosting(replace=True, workspace=study)
    assert template("heat", split="test2", workspace=study)["id"].tolist() == sorted(names)


def test_faulty_training_labels_close_no_other_board(tmp_path):
    study = partly_labelled(tmp_path / "workspace", "train")
    affectbench.submit("heat", guesses(TEST, "heat"), "mine", workspace=study)
    for viewer in (study, study.as_visitor()):
        splits = affectbench.describe_task("heat", workspace=viewer).splits
        assert [split.name for split in splits if not split.labelled] == ["train"]
        assert [board.split for board in overview(workspace=viewer)["heat"]] == ["test"]
    with pytest.raises(Refused, match="partly labelled"):
        affectbench.board("heat", split="train", workspace=study)
    with pytest.raises(Unavailable, match=r"corrects its labels$"):
        affectbench.board("heat", split="train", workspace=study.as_visitor())

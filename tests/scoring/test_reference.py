import numpy as np
import pandas as pd
import pytest

import affectbench
from affectbench import Refused
from affectbench.corpora.manifest import Manifest
from affectbench.scoring.reference import reference_of
from affectbench.scoring.task import Task
from tests.support.studies import open_study, study_clips

CLIPS = study_clips().assign(split=lambda clips: np.resize(["train", "val", "test"], len(clips)))


def reference(clips=CLIPS, corpus="study", targets=("heat",), **keys):
    task = Task(name="t", corpus=corpus, targets=targets, range=(1, 7), metrics=("ccc",), **keys)
    return reference_of(task, Manifest(corpus, clips))


@pytest.mark.parametrize("spelling", ["val", "Val", "dev", "Validation"])
def test_a_default_split_may_have_any_of_its_spellings(spelling):
    assert reference(default_split=spelling).split == "val"


def test_a_mistyped_default_split_does_not_fall_back_on_the_test_split():
    with pytest.raises(Refused, match=r'"vall"\. Did you mean "val"'):
        reference(default_split="vall")
    assert reference(CLIPS.assign(split="test"), default_split="val").split == "test"


@pytest.mark.parametrize("label", [-1.0, 999.0])
def test_a_label_outside_the_range_is_not_scored_as_a_rating(label):
    clips = CLIPS.assign(heat=np.resize([1.0, 7.0], len(CLIPS)))
    assert set(reference(clips).truth.ravel()) == {1, 7}
    clips.loc[2, "heat"] = label
    with pytest.raises(Refused, match=f"heat runs from .*{label}") as refusal:
        reference(clips)
    assert "c0002" not in str(refusal.value)


def test_a_missing_label_file_is_told_from_a_mistyped_target():
    assert reference(corpus="hume-vb", targets=("valence",)).labels is None
    with pytest.raises(Refused, match='Did you mean "heat"'):
        reference(corpus="hume-vb", targets=("haet",))


def test_msp_podcasts_partitions_alone_are_enough_to_check_a_file(tmp_path):
    (tmp_path / "msp").mkdir()
    (tmp_path / "msp/Partitions.txt").write_text("Train; MSP-PODCAST_1.wav\nTest3; MSP-PODCAST_2.wav\n")
    affectbench.import_corpus("msp-podcast", tmp_path / "msp")
    table = pd.DataFrame({"FileName": ["MSP-PODCAST_2.wav"], "EmoAct": 1, "EmoVal": 4, "EmoDom": 7})
    assert affectbench.check("msp-dimensional", table).split == "test3"


def test_a_mistyped_corpus_is_shown_those_that_are_imported(tmp_path):
    with pytest.raises(Refused, match="which has study"):
        open_study(tmp_path / "workspace", CLIPS).manifest("stdy")


def test_a_changed_task_or_manifest_never_gets_an_earlier_reference():
    task = Task(name="t", corpus="study", targets=("heat",), range=(1, 7), metrics=("ccc",))
    manifest, test = Manifest("study", CLIPS), CLIPS[CLIPS["split"] == "test"]
    assert reference_of(task, manifest) is reference_of(task, manifest, "Test")
    other = reference_of(task.model_copy(update={"targets": ("glow",)}), manifest)
    assert other.labels[:, 0].tolist() == test["glow"].tolist()
    assert set(reference_of(task, Manifest("study", CLIPS.assign(heat=2.0))).labels[:, 0]) == {2}

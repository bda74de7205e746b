import shutil

import numpy as np
import pandas as pd
import pytest
import soundfile

import affectbench
from affectbench.access.visibility import visible_splits
from affectbench.corpora.synthetic import write_miniature
from tests.support.challenges import CLIPS, TEST, install, opaque, phase
from tests.support.studies import open_study


@pytest.fixture
def study(tmp_path):
    (tmp_path / "audio").mkdir()
    paths = [str(tmp_path / "audio" / f"{clip}.flac") for clip in CLIPS["id"]]
    for number, (path, mood) in enumerate(zip(paths, CLIPS["mood"], strict=True)):
        with soundfile.SoundFile(path, "w", 22_050, 2) as file:
            file.title = f"sounds {mood}"
            file.write(np.random.default_rng(number).uniform(-1, 1, (200, 2)))
    study = open_study(tmp_path / "workspace", CLIPS.assign(audio=paths))
    install(study)
    return study


def test_the_kit_has_training_labels_and_nothing_that_gives_a_hidden_one_away(study, tmp_path, shell):
    kit = tmp_path / "kit"
    shell("host", "--kit", kit)
    assert sorted(folder.name for folder in kit.iterdir()) == ["test", "train", "val"]
    train = pd.read_csv(kit / "train" / "labels.csv", keep_default_na=False)
    assert train["mood"].tolist() == CLIPS.query("split == 'train'")["mood"].tolist()
    assert all((kit / "train" / path).is_file() for path in train["audio"])

    template, names = pd.read_csv(kit / "test" / "heat.csv"), opaque(study)
    assert template["id"].equals(affectbench.template("heat", workspace=study.as_visitor())["id"])
    assert template[["heat", "glow"]].isna().all(axis=None) and len(template) == len(TEST)
    moods = TEST.set_index(TEST["id"].map(names))["mood"].loc[template["id"]]
    assert (moods != moods.shift()).sum() > len(TEST) / 3  # By their own ids, there would be four blocks.
    for clip, name in names.items():
        copy, original = kit / "test" / "audio" / f"{name}.wav", tmp_path / "audio" / f"{clip}.flac"
        assert b"sounds" in original.read_bytes() and b"sounds" not in copy.read_bytes()
        np.testing.assert_equal(soundfile.read(copy), soundfile.read(original))
    assert "already exists" in shell("host", "--kit", kit, status=1).stderr


def test_a_split_in_a_phase_is_left_out_of_the_training_labels(study, tmp_path):
    install(study, phase(), phase(name="practice", tasks=["mood"], split="val", private_share=0))
    kit = affectbench.write_kit(tmp_path / "kit", workspace=study)
    assert sorted(file.name for file in (kit / "val").iterdir()) == ["audio", "mood.csv"]


def with_copies(study, tmp_path, **manifest):
    """Three training clips and one of val repeat hidden recordings. Returns their ids."""
    clips = study.manifest("study").clips.copy()
    train, val, test, later = (clips.index[clips["split"] == s] for s in ("train", "val", "test", "test2"))
    audio = clips["audio"]
    shutil.copyfile(audio[test[1]], audio[train[1]])
    shutil.copyfile(audio[later[0]], audio[train[2]])
    soundfile.write(tmp_path / "untagged.wav", *soundfile.read(audio[test[2]], dtype="int16"))
    clips.loc[[train[0], val[0]], "audio"] = [audio[test[0]], str(tmp_path / "untagged.wav")]
    open_study(study.path, clips, **manifest)
    return set(clips["id"][[*train[:3], val[0]]])


@pytest.mark.parametrize("is_open", [False, True])
def test_copies_of_hidden_recordings_are_left_out_of_the_kit(study, tmp_path, caplog, is_open):
    copies = with_copies(study, tmp_path, open=is_open)
    kit = affectbench.write_kit(tmp_path / "kit", workspace=study)
    for split in ("train", "val"):
        table = pd.read_csv(kit / split / "labels.csv")
        assert set(table["id"]) == set(CLIPS["id"][CLIPS["split"] == split]) - copies
        assert len(list((kit / split / "audio").iterdir())) == len(table)
    assert "left 3 clips of split train out of the kit" in caplog.text


def test_visitors_see_no_split_of_an_open_corpus_that_repeats_a_hidden_recording(study, tmp_path):
    def visible():
        return visible_splits(study.as_visitor(), study.catalogue.task("mood"))

    open_study(study.path, study.manifest("study").clips, open=True)
    assert visible() == ("train", "val", "test")
    with_copies(study, tmp_path, open=True)
    assert visible() == ("test",)


def test_unreadable_audio_leaves_no_half_kit(study, tmp_path, shell):
    (tmp_path / "audio" / f"{TEST['id'].iloc[0]}.flac").write_text("no sound")
    assert "cannot be read as audio" in shell("host", "--kit", tmp_path / "out" / "kit", status=1).stderr
    assert list((tmp_path / "out").iterdir()) == []


def test_hume_vb_keeps_its_official_ids(tmp_path):
    corpus, workspace = (
        write_miniature("hume-vb", tmp_path / "hume", test_labels=True),
        tmp_path / "workspace",
    )
    affectbench.import_corpus("hume-vb", corpus, workspace=workspace)
    install(workspace, tasks=["avb"], private_share=0)
    kit = affectbench.write_kit(tmp_path / "kit", workspace=workspace)
    official = pd.read_csv(corpus / "labels" / "two_info.csv").query("Split == 'Test'")["File_ID"]
    assert pd.read_csv(kit / "test" / "avb-two.csv")["File_ID"].tolist() == sorted(official)
    assert sorted(f"[{file.stem}]" for file in (kit / "test" / "audio").iterdir()) == sorted(official)


def test_clips_that_no_task_keeps_are_left_out_of_the_kit(study, tmp_path):
    (study.path / "tasks/two.toml").write_text(
        'corpus = "study"\ntargets = ["mood"]\nclasses = ["calm", "cross"]\nmetrics = ["uar"]\n'
        'other_labels = "leave-out"\n'
    )
    train = CLIPS.query("split == 'train'")
    kept = train.query("mood in ['calm', 'cross']")
    assert 0 < len(kept) < len(train)
    for tasks, expected in ((["two"], kept), (["two", "heat"], train)):
        install(study.path, tasks=tasks, replace=True)
        kit = affectbench.write_kit(tmp_path / f"kit{len(tasks)}", workspace=study.path)
        assert pd.read_csv(kit / "train/labels.csv")["id"].tolist() == expected["id"].tolist()
        assert {path.stem for path in (kit / "train/audio").iterdir()} == set(expected["id"])

import numpy as np
import pandas as pd
import pytest
import soundfile

from affectbench.base.errors import Refused
from affectbench.corpora.emobox.checkout import read_emobox
from affectbench.corpora.emobox.speakers import speakers_of
from benchmark.fixtures.emobox_lists import clip, cross_validation, write_checkout

A, B, C, D = clip("a", "a"), clip("b", "s"), clip("c", "a"), clip("d", "s")


def clips_of(root, folds, label_map=None, corpus="x", audio=None):
    manifest, _ = read_emobox(write_checkout(root, corpus, folds, label_map), corpus, audio)
    return manifest.clips.set_index("id")


def record(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, np.zeros(160), 16000)
    return str(path)


def test_one_fold_becomes_splits(tmp_path):
    clips = clips_of(tmp_path, [{"train": [D, A], "valid": [B], "test": [C], "test2": [clip("e", "a")]}])
    assert clips["split"].to_dict() == {"a": "train", "b": "val", "c": "test", "d": "train"}
    assert clips["emotion"].tolist() == ["angry", "sad", "angry", "sad"]
    assert "fold" not in clips


def test_a_clip_is_in_the_fold_that_tests_it(tmp_path):
    clips = clips_of(tmp_path, cross_validation([D, A], [B, C]))
    assert clips["fold"].to_dict() == {"a": "1", "b": "2", "c": "2", "d": "1"}
    assert set(clips["split"]) == {"all"}


def test_test_lists_are_enough_for_several_folds(tmp_path, caplog):
    assert clips_of(tmp_path, [{"test": [A]}, {"test": [B]}])["fold"].tolist() == ["1", "2"]
    assert not caplog.text


def test_one_fold_without_a_train_list_says_that_it_can_only_be_scored(tmp_path, caplog):
    assert clips_of(tmp_path, [{"test": [A, B]}])["split"].tolist() == ["test", "test"]
    assert "nothing can be trained" in caplog.text


@pytest.mark.parametrize(
    ("folds", "fault"),
    [
        ([{"test": [A, B]}, {"test": [B, C]}], "more than one fold tests 1 clip: b"),
        (cross_validation([A], [B], [C])[:2], "no fold tests 1 clip: c"),
        ([{"test": [A, B], "train": [C]}, {"test": [C, D], "train": [A, B]}], "fold 1 leaves out 1 clip: d"),
        ([{"train": [A, B], "test": [B]}], "1 clip in more than one of its lists: b"),
        ([{"test": [A], "train": [clip("b", "a")]}, {"test": [B], "train": [A]}], "different labels"),
        ([{"test": [A, B, A]}], 'line 3, column key: "a" names a clip that an earlier line has'),
        ([{"test": [A, clip("b", None)]}], "line 2, column emo"),
        ([{"test": [{"key": "a", "emo": "a"}]}], 'no column "wav"'),
        ([{"test": [clip("a", "a", start_time=2, end_time=1)]}], "must follow a start_time"),
        ([{"train": [A]}], "cannot read .*x_test_fold_1.jsonl"),
        ([{"test": [A, clip("b", "joy")]}], 'no class for these labels of the lists: "joy"'),
    ],
)
def test_lists_that_cannot_be_followed_are_refused(tmp_path, folds, fault):
    with pytest.raises(Refused, match=fault):
        clips_of(tmp_path, folds)


def test_the_label_map_merges_labels_and_may_differ_in_letter_case(tmp_path):
    labels = ["exc", "hap", "neutral", "s", "S", "09"]
    label_map = {"exc": "Happy", "hap": "Happy", "Neutral": "Neutral", "s": "Sad", "S": "Shy", "09": "Awe"}
    clips = clips_of(tmp_path, [{"test": [clip(f"c{i}", emo) for i, emo in enumerate(labels)]}], label_map)
    assert clips["emotion"].tolist() == ["happy", "happy", "neutral", "sad", "shy", "awe"]


def test_the_label_map_may_have_its_other_name_but_must_be_valid(tmp_path):
    folder = write_checkout(tmp_path, "x", [{"test": [A, B]}]) / "data/x"
    renamed = (folder / "label_map.json").rename(folder / "label_dict.json")
    assert read_emobox(tmp_path, "x")[1] == {"a": "angry", "s": "sad"}
    renamed.write_text('{"a": "Angry",}')
    with pytest.raises(Refused, match=r"(?s)is not a label map.*trailing comma at line 1"):
        read_emobox(tmp_path, "x")
    renamed.unlink()
    with pytest.raises(Refused, match=r"cannot read .*label_map\.json"):
        read_emobox(tmp_path, "x")


def test_clips_may_be_parts_of_one_recording(tmp_path):
    whole = record(tmp_path / "audio/whole.flac")
    parts = [
        clip("a", "a", "whole.flac", start_time=0.0, end_time=1.5),
        clip("b", "s", "whole.flac", start_time=1.5, end_time=4),
    ]
    clips = clips_of(tmp_path, [{"test": parts}], audio=tmp_path / "audio")
    assert clips[["audio", "start", "end"]].to_numpy().tolist() == [[whole, 0, 1.5], [whole, 1.5, 4]]


def test_folders_tell_recordings_of_one_name_apart(tmp_path):
    paths = [record(tmp_path / f"mine/{speaker}/angry/201.wav") for speaker in ("ann", "bob")]
    listed = [clip("a", "a", "ann/angry/201.m4a"), clip("b", "s", "bob/angry/201.m4a")]
    assert clips_of(tmp_path, [{"test": listed}], audio=tmp_path / "mine")["audio"].tolist() == paths


def test_videos_are_found_by_name_too(tmp_path):
    video = tmp_path / "mine/s1_an_1.avi"
    video.parent.mkdir()
    video.touch()
    listed = [clip("a", "a", "subject 1/anger/s1_an_1.avi")]
    assert clips_of(tmp_path, [{"test": listed}], audio=video.parent)["audio"].tolist() == [str(video)]


def test_recordings_are_found_where_emobox_keeps_them(tmp_path):
    paths = [record(tmp_path / f"downloads/x/{name}.wav") for name in "ab"]
    assert clips_of(tmp_path, [{"test": [A, B]}])["audio"].tolist() == paths


def test_a_corpus_is_found_as_the_paper_spells_it(tmp_path):
    write_checkout(tmp_path, "jlcorpus", [{"test": [A, B]}])
    assert read_emobox(tmp_path, "JL-Corpus")[0].corpus == "emobox-jlcorpus"
    with pytest.raises(Refused, match='Did you mean "jlcorpus"'):
        read_emobox(tmp_path, "jlcorps")
    with pytest.raises(Refused, match="is not a copy of EmoBox's repository"):
        read_emobox(tmp_path / "data", "jlcorpus")


@pytest.mark.parametrize(
    ("corpus", "path", "speaker"),
    [
        ("aesdd", "anger/a20 (01).wav", "1"),
        ("aesdd", "fear/f20 (5)b.wav", "5"),
        ("ased", "04Sad/S4-01-01-02-50.wav", "50"),
        ("asvpesd", "Audio/actor_/03-02-13-02-01-116-02-02.wav", "116"),
        ("cafe", "CaFE_48k/Peur/Fort/12-P-2-1.wav", "12"),
        ("casia", "ann/fear/201.wav", "ann"),
        ("cremad", "AudioWAV/1001_DFA_ANG_XX.wav", "1001"),
        ("emodb", "wav/03a01Fa.wav", "03"),
        ("emovdb", "sam_Sleepy/sleepiness_1-28_0001.wav", "sam"),
        ("emovo", "m3/gio-m3-b1.wav", "m3"),
        ("enterface", "subject 11/anger/sentence 1/s12_an_1.avi", "11"),
        ("esd", "0020/Sad/0020_001100.wav", "0020"),
        ("iemocap", "Session1/sentences/wav/Ses01F_impro04/Ses01F_impro04_M003.wav", "Ses01M"),
        ("jlcorpus", "JL(wav+txt)/female1_sad_1a_1.wav", "female1"),
        ("mead", "M003/audio/sad/level_1/001.m4a", "M003"),
        ("meld", "train/train_splits/dia0_utt0.mp4", "none"),
        ("oreau", "m/sesst/07a01Ta.wav", "07"),
        ("polish", "m1.a_nie_1.wav", "m1"),
        ("savee", "KL_su01.wav", "KL"),
        ("shemo", "male/M01A01.wav", "M01"),
        ("subesco", "M_02_ANON_S_1_FEAR_1].wav", "M_02"),
        ("tess", "YAF_back_sad.wav", "YAF"),
        ("tess", "stray.wav", "none"),
    ],
)
def test_speakers_come_from_the_paths(corpus, path, speaker):
    paths = pd.Series([f"downloads/{corpus}/{path}"], dtype="str")
    assert speakers_of(corpus, paths).fillna("none").tolist() == [speaker]

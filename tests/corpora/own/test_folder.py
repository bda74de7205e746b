import pytest

import affectbench
from affectbench import Refused
from affectbench.access.viewers import open_workspace


@pytest.fixture
def clips(tmp_path):
    def read(files, pattern):
        for file in files.split():
            (tmp_path / "audio" / file).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "audio" / file).write_text(file)
        affectbench.import_folder(tmp_path / "audio", "c", pattern=pattern)
        return open_workspace().manifest("c").clips

    return read


def test_a_pattern_gives_what_the_built_in_reader_does(shell, tmp_path):
    folder = affectbench.write_miniature("hi-kia", tmp_path / "toy")
    shell("data", "import", "folder", folder, "--name", "c", "--pattern", "{speaker}_*_{take}_{emotion}.wav")
    affectbench.import_corpus("hi-kia", folder)
    ours, theirs = (open_workspace().manifest(name).clips for name in ("c", "hi-kia"))
    assert ours[["id", "audio", "speaker"]].equals(theirs[["id", "audio", "speaker"]])
    assert ours["emotion"].equals(theirs["emotion"].str[0])
    assert open_workspace().manifest("c").synthetic


def test_folders_are_fields_and_tell_equal_names_apart(clips):
    found = clips("Train/very_sad/1.wav dev/calm/1.FLAC", "{split}/{emotion}/*")
    assert found[["id", "split", "emotion"]].to_numpy().tolist() == [
        ["Train/very_sad/1", "train", "very_sad"],
        ["dev/calm/1", "val", "calm"],
    ]


def test_fields_may_have_a_width_in_place_of_a_mark(clips):
    found = clips("03a01Fa.wav 08b02Wc.wav", "{speaker:2}{sentence:3}{emotion:1}*.wav")
    assert found[["speaker", "emotion"]].to_numpy().tolist() == [["03", "F"], ["08", "W"]]


def test_a_name_with_a_part_too_many_is_left_out_and_not_misread(clips, messages):
    assert clips("bob_sad_1.wav ann_lee_sad_1.wav", "{speaker}_{emotion}_{take}.wav")["id"].tolist() == [
        "bob_sad_1"
    ]
    assert "left out 1 recording not named like" in messages[0]


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("{speaker}-{emotion}.wav", r"no recording(.|\n)*a_b.wav"),
        ("{speaker}{emotion}.wav", "does not say where {emotion} starts"),
        ("*.wav", "no field"),
        ("{speaker_{emotion}.wav", "a brace"),
    ],
)
def test_a_pattern_that_cannot_work_is_refused(clips, pattern, message):
    with pytest.raises(Refused, match=message):
        clips("a_b.wav", pattern)

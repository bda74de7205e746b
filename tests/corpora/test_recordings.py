import pandas as pd
import pytest

from affectbench import Refused
from affectbench.corpora.recordings import find_recordings


@pytest.fixture
def find(tmp_path):
    def among(files, *written):
        for file in files.split():
            (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / file).touch()
        found = find_recordings(pd.Series(written, dtype="str"), tmp_path)
        return found.fillna("").str.removeprefix(f"{tmp_path}/").tolist()

    return among


def test_names_and_other_machines_paths_are_found_at_any_depth(find):
    written = ("a", "C:\\data\\B.wav", "/home/x/c.avi", "/home/x/c.avi", "")
    assert find("x/a.wav x/a.mp4 y/b.wav c.wav", *written) == ["x/a.wav", "y/b.wav", "c.wav", "c.wav", ""]


def test_the_longest_tail_of_folders_decides(find):
    files = "ann/sad/1.wav bob/sad/1.wav dev/1.wav"
    assert find(files, "/d/bob/sad/1.wav", "/d/ann/sad/1.wav", "val/1") == [
        "bob/sad/1.wav",
        "ann/sad/1.wav",
        "dev/1.wav",
    ]


def test_a_tie_is_not_guessed(find, messages):
    assert find("x/1.wav y/1.wav 2.wav", "1", "2") == ["", "2.wav"]
    assert "1 name could mean more than one file" in messages[0]


@pytest.mark.parametrize("root", ["", "/elsewhere/"])
def test_another_clips_recording_does_not_stand_in_for_a_lost_one(find, root):
    assert find("train/1.wav", f"{root}test/1.wav", f"{root}train/1.wav") == ["", "train/1.wav"]


def test_the_folder_counts_before_an_absolute_path_that_exists(find, tmp_path_factory):
    (old := tmp_path_factory.mktemp("old") / "a.wav").touch()
    assert find("a.wav", str(old)) == ["a.wav"]


def test_a_folder_that_gives_nothing_is_refused(find):
    with pytest.raises(Refused, match=r"gave no clip its recording(.|\n)*1 audio file not found"):
        find("b.wav", "a")

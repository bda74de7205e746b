from importlib.resources import files

import pandas as pd
import pytest

import affectbench
from affectbench import Refused
from affectbench.corpora.readers import read_corpus, read_labels
from affectbench.scoring.reported import reported_figures

CLASSIC = (files("affectbench.tasks") / "emodb-clips.txt").read_text().split()
ADDED = sorted({name[:-1] + "z" for name in CLASSIC})[:281]
"""Made-up names that are as well formed as those which EmoDB 2.0 adds."""


@pytest.fixture
def second_edition(tmp_path):
    for folder in ("wav", "laryngo"):
        (tmp_path / folder).mkdir()
        for name in CLASSIC + ADDED:
            (tmp_path / folder / f"{name}.wav").touch()
    return tmp_path


@pytest.mark.parametrize("folder", [".", "wav"])
def test_the_second_edition_gives_the_classic_corpus(second_edition, folder, messages):
    clips = read_corpus("emodb", second_edition / folder).clips
    assert clips["audio"].tolist() == [str(second_edition / "wav" / f"{name}.wav") for name in CLASSIC]
    assert len(messages) == 1 and "left out 281 clips" in messages[0]


def test_a_list_of_the_second_editions_names_gives_the_classic_labels():
    names = pd.DataFrame({"file": [f"wav/{name}.wav" for name in ADDED + CLASSIC]})
    assert read_labels("emodb", names, ["emotion"]).clips["id"].tolist() == CLASSIC
    with pytest.raises(Refused, match="none of the 535 clips"):
        read_labels("emodb", names[:281], ["emotion"])


def test_a_laryngograph_signal_never_stands_in_for_speech(second_edition, messages):
    (second_edition / "wav" / f"{CLASSIC[0]}.wav").unlink()
    assert read_corpus("emodb", second_edition).clips["id"].tolist() == CLASSIC[1:]
    assert "only 534 of EmoDB's 535 clips" in messages[-1]
    with pytest.raises(Refused, match="holds no clips"):
        read_corpus("emodb", second_edition / "laryngo")


def test_published_figures_are_for_the_classic_clips_alone():
    assert [figure.score for figure in reported_figures("emodb-loso", 535)] == [0.771, 0.934]
    assert reported_figures("emodb-loso", 816) == reported_figures("emodb-loso", 20) == []


def test_a_board_of_only_some_clips_has_no_published_figures():
    affectbench.import_corpus("emodb", pd.DataFrame({"id": CLASSIC[::2]}))
    assert affectbench.board("emodb-loso").reported == []
    affectbench.import_corpus("emodb", pd.DataFrame({"id": CLASSIC}), replace=True)
    assert len(affectbench.board("emodb-loso").reported) == 2

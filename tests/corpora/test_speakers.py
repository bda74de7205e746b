import pandas as pd
import pytest

import affectbench
from affectbench import Refused
from affectbench.access.viewers import open_workspace
from affectbench.corpora.readers import read_corpus, read_labels
from affectbench.scoring.reference import reference_of

ONE_SPEAKER = {
    "decomposed accent": ("Jos\u00e9", "Jose\u0301"),
    "decomposed Korean": ("\uae40", "\u1100\u1175\u11b7"),
    "no-break space": ("Ann Lee", "Ann\u00a0Lee"),
    "two spaces": ("Ann Lee", "Ann  Lee"),
    "tab": ("Ann Lee", "Ann\tLee"),
    "zero-width space": ("Ann", "A\u200bnn"),
    "zero-width space before an accent": ("Jos\u00e9", "Jose\u200b\u0301"),
    "blank behind an invisible character": ("Ann", "Ann \u200b"),
    "byte-order mark": ("Ann", "\ufeffAnn"),
    "soft hyphen": ("Anna", "An\u00adna"),
    "direction mark": ("Ann", "Ann\u200e"),
    "variation selector": ("\u845b", "\u845b\U000e0100"),
    "full width": ("S01", "\uff33\uff10\uff11"),
    "letter case": ("\u00c9va", "e\u0301VA"),
    "dash": ("S-1", "S\u20131"),
    "apostrophe": ("O'Neil", "O\u2019Neil"),
}


def table(*speakers, **more):
    return pd.DataFrame({"id": [f"c{n}" for n in range(len(speakers))], "speaker": speakers, **more})


def read_own(clips):
    return read_labels("mine", clips, [])


def speakers_of(manifest):
    return manifest.clips["speaker"].fillna("nobody").tolist()


@pytest.mark.parametrize(("usual", "other"), ONE_SPEAKER.values(), ids=ONE_SPEAKER)
def test_a_second_spelling_does_not_pass_the_guard_of_the_splits(usual, other, messages):
    with pytest.raises(Refused, match=f"speaker {usual}: test, train"):
        affectbench.import_table(table(other, usual, usual, split=["test", "train", "train"]), "mine")
    assert f"{usual!a} / {other!a}" in messages[0]


def test_spellings_of_one_speaker_are_one_fold_and_one_group_of_a_verdict():
    clips = table("Jos\u00e9", "Jose\u0301", "Bob", "Bob\u200b", "Cy", "Cy", mood=["glad", "sad"] * 3)
    affectbench.import_table(clips, "mine")
    workspace = open_workspace()
    task = workspace.catalogue.task("mine")
    reference = reference_of(task, workspace.manifest("mine"))
    assert task.protocol == "leave-one-speaker-out" and reference.speakers.nunique() == 3
    assert reference.groups.tolist() == [0, 0, 1, 1, 2, 2]


def test_a_speaker_table_is_spelt_like_the_corpus():
    extra = pd.DataFrame({"clip": ["c2", "c2"], "speaker": ["ann\u00a0lee", "ANN LEE"]})
    own = table("Ann Lee", "Ann Lee", "")
    assert speakers_of(read_labels("mine", own, [], extra)) == ["Ann Lee"] * 3
    assert speakers_of(read_labels("mine", own, [], extra)) == ["Ann Lee"] * 3


def test_a_speaker_table_is_spelt_like_the_names_of_a_built_in_corpus():
    names = pd.DataFrame({"id": ["F5_S07_1_h", "F5_S07_2_h", "F5_S07_3_h"]})
    extra = pd.DataFrame({"clip": ["F5_S07_3_h"], "speaker": ["f\uff15"]})
    assert speakers_of(read_corpus("hi-kia", names, extra)) == ["F5"] * 3


def test_two_label_files_of_a_corpus_are_spelt_alike(tmp_path):
    (tmp_path / "two_info.csv").write_text("File_ID,Split,Speaker\n1,Val,Speaker_1\n2,Val,Speaker_1\n")
    (tmp_path / "data_info.csv").write_text("File_ID,Split,Speaker\n3,Train,speaker_1\n")
    assert affectbench.import_corpus("hume-vb", tmp_path).shared_speakers == {"Speaker_1": ("train", "val")}


def test_a_cell_that_looks_empty_or_unknown_is_nobody():
    assert speakers_of(read_own(table("\u200b", "UNKNOWN\u200b", "a"))) == [
        "nobody",
        "nobody",
        "a",
    ]


@pytest.mark.parametrize("pair", [("Jos\u00e9", "Jose"), ("007", "7"), ("7", "7.0"), ("spk_1", "spk 01")])
def test_similar_ids_stay_apart_and_are_pointed_out(pair, messages):
    assert speakers_of(read_own(table(*pair))) == list(pair)
    assert "count as different speakers" in messages[0] and all(ascii(name) in messages[0] for name in pair)


def test_different_speakers_stay_as_written_without_a_word(messages):
    names = [
        "1 11",
        "11 1",
        "111",
        "10",
        "100",
        "1",
        "0",
        "Ann",
        "Anna",
        "\u0410\u043d\u043d\u0430",
        "\u091c\u093e",
        "\u091c\u093f",
    ]
    assert set(speakers_of(read_own(table(*names)))) == set(names)
    assert messages == []


@pytest.mark.parametrize("other", ["\u04101", "\u03911"])
def test_ids_that_differ_only_in_their_alphabet_are_refused(other):
    with pytest.raises(Refused, match="different alphabets") as refusal:
        read_own(table("A1", other))
    assert list(refusal.value.problems) == [f"'A1' / {other!a}"]

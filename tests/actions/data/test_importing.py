import json

import pandas as pd
import pytest

from affectbench import Refused
from affectbench.access.viewers import open_workspace
from affectbench.actions.data.importing import import_corpus, import_table, list_corpora
from affectbench.corpora.synthetic import write_miniature

TABLE = pd.DataFrame({"id": list("abcd"), "speaker": list("xxyy"), "emotion": ["Calm", 'a "b"'] * 2})


def test_an_official_partitions_faults_are_reported_and_not_refused(shell, tmp_path):
    folder = write_miniature("msp-podcast", tmp_path / "msp")
    labels = pd.read_csv(folder / "Labels/labels_consensus.csv", dtype=str)
    first = labels.groupby("Split_Set").head(1).set_index("Split_Set")
    labels.loc[labels["FileName"].isin(first.loc[["Train", "Test1"], "FileName"]), "SpkrID"] = "both"
    labels.to_csv(folder / "Labels/labels_consensus.csv", index=False)
    train, val, test, gone = first["FileName"]
    (folder / "Audios" / test).write_bytes((folder / "Audios" / train).read_bytes())
    # Of the same size and middle, but not the same.
    (folder / "Audios" / val).write_bytes((folder / "Audios" / train).read_bytes()[:-1] + b"?")
    (folder / "Audios" / gone).unlink()

    report = import_corpus("msp-podcast", folder)
    assert report.splits.drop(columns="speakers").to_dict("index") == {
        "train": {"clips": 112, "labelled": 112, "audio": 112},
        "val": {"clips": 32, "labelled": 32, "audio": 32},
        "test1": {"clips": 80, "labelled": 80, "audio": 80},
        "test2": {"clips": 16, "labelled": 16, "audio": 15},
        "test3": {"clips": 8, "labelled": 0, "audio": 8},
    }
    assert report.splits["speakers"].tolist() == [15, 4, 11, 2, 0]
    assert report.missing_audio == (gone,)
    assert report.identical_audio == ({train: "train", test: "test1"},)
    assert report.shared_speakers == {"both": ("test1", "train")}

    printed = shell("data", "import", "msp-podcast", folder).stdout
    assert "msp-podcast (synthetic): 248 clips" in printed
    assert f"Missing audio for 1 clip: {gone}" in printed
    assert f"Identical audio in two splits or folds: {train} (train) = {test} (test1)" in printed
    assert "1 speaker on both sides of a split: both (test1, train)" in printed


def test_identical_audio_is_told_by_fold_where_speakers_are_left_out(shell, tmp_path):
    for name, content in {"03a01Fa": "x", "08a01Na": "x", "09a01Fa": "y", "09a01Nb": "y"}.items():
        (tmp_path / f"{name}.wav").write_text(content)
    printed = shell("data", "import", "emodb", tmp_path).stdout
    assert "two splits or folds: 03a01Fa (speaker 03) = 08a01Na (speaker 08)\n" in printed
    assert "within one split or fold: 09a01Fa (speaker 09) = 09a01Nb (speaker 09)\n" in printed


def test_a_users_table_with_a_speaker_on_both_sides_is_refused():
    with pytest.raises(Refused, match="speaker y: test, train"):
        import_table(TABLE.assign(split=["train", "train", "train", "test"]), "mine")
    with pytest.raises(Refused, match="speaker x: train, val"):
        import_table(
            TABLE.assign(split=["train", "train", "val", "val"]), "mine", speakers=TABLE.assign(speaker="x")
        )
    assert open_workspace().corpora() == []
    import_table(TABLE.assign(split=["train", "train", "test1", "test2"]), "mine")


def test_an_import_that_loses_clips_needs_replace(shell, tmp_path):
    import_table(TABLE, "mine")
    TABLE[:3].to_csv(tmp_path / "t.csv")
    command = ("data", "import", "table", tmp_path / "t.csv", "--name", "mine")
    assert "remove 1 clip: d" in shell(*command, status=1).stderr
    shell(*command, "--replace")
    assert len(open_workspace().manifest("mine").clips) == 3


def test_a_users_corpus_is_private_unless_declared_open(shell):
    import_table(TABLE, "closed")
    import_table(TABLE, "shared", open=True)
    listed = {row["corpus"]: row for row in json.loads(shell("data", "list", "--format", "json").stdout)}
    assert [listed[name]["open"] for name in ("closed", "shared", "hume-vb", "emodb")] == [
        False,
        True,
        False,
        True,
    ]
    assert list_corpora().set_index("corpus").loc["shared", ["clips", "speakers", "tasks"]].tolist() == [
        4,
        2,
        ["shared"],
    ]


@pytest.mark.parametrize("name", ["emodb", "../up", "two words", ""])
def test_a_name_that_is_taken_or_no_name_is_refused(name):
    with pytest.raises(Refused, match="name"):
        import_table(TABLE, name)


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        (
            TABLE.assign(gender=list("ffmm"), length=[1.5, 2, 3, 4]),
            {"classes": ("Calm", 'a "b"'), "protocol": "leave-one-speaker-out"},
        ),
        (
            TABLE.assign(emotion=[0, 1, 1, 2], split=["train"] * 2 + ["test"] * 2),
            {"classes": ("0", "1", "2"), "protocol": "splits"},
        ),
        (
            TABLE[["id"]].assign(valence=[1.2, 3, 4, 6.5], arousal=[2, 3, 2, 3]),
            {"targets": ("valence", "arousal"), "range": (1, 7)},
        ),
    ],
)
def test_plain_labels_get_a_starter_task(table, expected):
    workspace = open_workspace()
    import_table(table, "mine", workspace=workspace)
    assert workspace.catalogue.task("mine").model_dump(include=set(expected)) == expected


def test_doubtful_labels_get_a_task_to_copy_and_an_edited_task_is_kept():
    path = open_workspace().path / "tasks/mine.toml"
    report = import_table(TABLE.rename(columns={"emotion": "mood"}).assign(room=list("pqpq")), "mine")
    assert not path.exists()
    path.parent.mkdir()
    path.write_text(text := "\n".join(report.next_step[1:]))
    assert open_workspace().catalogue.task("mine").targets == ("mood",)
    import_table(TABLE, "mine", replace=True)
    assert path.read_text() == text


def test_a_users_table_can_be_run_at_once(shell, tmp_path):
    paths = sorted((write_miniature("hi-kia", tmp_path / "audio") / "wav").iterdir())
    rows = [(path.relative_to(tmp_path), path.name[:2], path.stem[-1]) for path in paths]
    pd.DataFrame(rows, columns=["path", "speaker", "label"]).to_csv(tmp_path / "t.csv")
    advice = shell("data", "import", "table", tmp_path / "t.csv", "--name", "mine").stderr
    [result] = json.loads(shell(*advice.splitlines()[-1].split()[1:], "--format", "json").stdout)
    assert result["score"] > 0.6
    assert result["synthetic"]

import json

import pandas as pd
import pytest

from affectbench import Refused, import_table, list_corpora, score, write_miniature
from affectbench.access.viewers import open_workspace

TABLE = pd.DataFrame({"id": list("abcd"), "speaker": list("xxyy"), "emotion": ["Calm", 'a "b"'] * 2})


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
        "shared",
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
            TABLE.assign(Fold=[1.0, 1.0, 2.0, 2.0]),
            {"protocol": "folds", "metrics": ("uar", "wa", "macro-f1", "weighted-f1")},
        ),
        (TABLE[["id"]].assign(mood=list("abab"), race=list("ppqq")), {"targets": ("mood",)}),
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


@pytest.mark.parametrize(
    "columns",
    [
        {"vote": list("abab"), "race": list("ppqq"), "agreement": [0.5, 1, 1, 0.7]},
        {"A": [0, 3, 1, 0], "H": [9, 2, 1, 0], "Race": list("ppqq"), "Sex": list("ffmm")},
        {"actor": list("ppqq"), "fold": [1, 2, 1, 2], "start": [0.5] * 4, "end": [1.5, 2.5, 3, 4]},
        {"emotion": list("abab"), "label": list("ccdd")},
    ],
)
def test_no_task_is_written_where_the_target_is_not_plain(columns):
    report = import_table(TABLE[["id"]].assign(**columns), "mine")
    assert report.next_step[0].startswith("No task was written")
    assert "mine" not in open_workspace().catalogue.tasks


def test_the_advice_on_doubtful_labels_works_and_a_written_task_is_kept(shell, tmp_path):
    TABLE.rename(columns={"emotion": "mood"}).assign(room=list("pqpq")).to_csv(tmp_path / "t.csv")
    command = ("data", "import", "table", tmp_path / "t.csv", "--name", "mine")
    printed = shell(*command, *shell(*command).stderr.splitlines()[-1].split()).stdout
    roles = [line.split() for line in printed.splitlines()]
    assert all(row in roles for row in (["speaker", "speaker"], ["label", "mood"], ["fact", "room"]))

    offered = shell(*command, "--column", "label=room").stderr
    assert 'targets = [\n    "room"' in offered
    assert open_workspace().catalogue.task("mine").targets == ("mood",)


def test_an_official_split_may_share_speakers_when_asked(shell, tmp_path):
    TABLE.assign(split=["train", "test"] * 2).to_csv(tmp_path / "t.csv")
    command = ("data", "import", "table", tmp_path / "t.csv", "--name")
    refusal = shell(*command, "c", status=1).stderr
    assert (
        "2 speakers are in both train and test. If this split is official, pass --shared-speakers" in refusal
    )
    assert "2 speakers in more than one split" in shell(*command, "c", "--shared-speakers").stdout
    shell(*command, "d", "--column", "split=")
    assert open_workspace().catalogue.task("d").protocol == "leave-one-speaker-out"


def test_no_advice_is_given_that_would_be_refused(tmp_path):
    with pytest.raises(Refused, match="Otherwise give each speaker one split"):
        import_table(TABLE.assign(id=list("aabb"), split=["train", "test"] * 2), "c")
    for name in TABLE["id"]:
        (tmp_path / f"{name}.wav").write_text(name)
    report = import_table(TABLE.drop(columns="speaker"), "c", audio=tmp_path)
    assert report.next_step[-1] == "  affectbench tasks c"


def test_times_that_the_user_turns_off_are_left_out():
    table = TABLE.assign(StartTime=[0, 1, 2, 3], EndTime=[1, 2, 3, 4])
    assert import_table(table, "c", columns={"start": "", "end": ""}).columns["left out"] == [
        "StartTime",
        "EndTime",
    ]
    assert list(open_workspace().manifest("c").clips) == ["id", "audio", "speaker", "split", "emotion"]


def test_a_split_of_question_marks_is_not_scored(shell, tmp_path):
    table = TABLE.assign(split=["train"] * 2 + ["test"] * 2, emotion=["calm", "tense", "?", "?"])
    assert import_table(table, "c").splits["labelled"].to_dict() == {"train": 2, "test": 0}
    assert open_workspace().catalogue.task("c").classes == ("calm", "tense")
    (tmp_path / "pred.csv").write_text("id,emotion\nc,calm\nd,tense\n")
    assert "no labels" in shell("score", "c", tmp_path / "pred.csv", status=1).stderr


def test_a_folder_of_tables_is_one_corpus(shell, tmp_path):
    (folder := tmp_path / "parts").mkdir()
    TABLE[:2].to_csv(folder / "train.csv")
    TABLE[2:].to_parquet(folder / "test.parquet")
    for name, paths in (("c", [folder]), ("d", folder.iterdir())):
        shell("data", "import", "table", *paths, "--name", name)
        assert open_workspace().manifest(name).clips["split"].tolist() == ["train"] * 2 + ["test"] * 2


def test_parts_of_one_recording_are_not_identical_audio(tmp_path):
    (tmp_path / "a.wav").write_text("x")
    table = TABLE.assign(audio="a.wav", start=[0, 1, 2, 0], end=[1, 2, 3, 1], fold=[1, 2, 1, 2])
    report = import_table(table, "c", audio=tmp_path)
    assert report.identical_audio == ({"a": "fold 1", "d": "fold 2"},)
    assert report.speakers_across_folds == ("x", "y")


def test_an_own_corpus_with_a_built_in_name_gets_its_own_task_and_imports_again():
    import_table(TABLE, "ravdess")
    assert import_table(TABLE, "ravdess").next_step == ("Tasks on ravdess: ravdess",)
    assert open_workspace().catalogue.task("ravdess").classes == ("Calm", 'a "b"')


def test_a_users_table_can_be_run_at_once(shell, tmp_path):
    paths = sorted((write_miniature("hi-kia", tmp_path / "audio") / "wav").iterdir())
    rows = [(path.relative_to(tmp_path), path.name[:2], path.stem[-1]) for path in paths]
    pd.DataFrame(rows, columns=["path", "speaker", "label"]).to_csv(tmp_path / "t.csv")
    advice = shell("data", "import", "table", tmp_path / "t.csv", "--name", "mine").stderr
    [result] = json.loads(shell(*advice.splitlines()[-1].split()[1:], "--format", "json").stdout)
    assert result["score"] > 0.6
    assert result["synthetic"]


def test_options_may_stand_before_the_kind_of_import(shell, tmp_path):
    TABLE.to_csv(file := tmp_path / "t.csv")
    shell("data", "import", "--name", "folder", "--open", "table", file)
    report = shell("data", "import", "--format=json", "--replace", "table", file, "--name", "mine").stdout
    assert json.loads(report)["corpus"] == "mine"
    assert open_workspace().manifest("folder").open
    assert "write table" in shell("data", "import", file, "--name", "mine", status=2).stderr


def test_parts_whose_times_have_unusual_names_are_pointed_to_the_roles(tmp_path, caplog):
    audio = min((write_miniature("hi-kia", tmp_path / "audio") / "wav").iterdir())
    parts = pd.DataFrame({"path": str(audio), "from": [0, 0.1], "to": [0.1, 0.2], "emotion": ["a", "b"]})
    advice = "--column start=NAME --column end=NAME"
    with pytest.raises(Refused, match=advice):
        import_table(parts, "mine")
    import_table(parts, "mine", columns={"start": "from", "end": "to"})
    assert advice not in caplog.text
    import_table(parts.assign(id=["x", "y"]), "whole")
    assert "2 clips share recordings" in caplog.text and advice in caplog.text


def test_a_label_file_with_gaps_in_its_folds_still_scores_a_task_without_folds():
    import_table(TABLE, "mine")
    assert score("mine", TABLE.assign(emotion="Calm"), labels=TABLE.assign(fold=[1, 2, None, 1])).score == 0.5

import pandas as pd

from affectbench.actions.data.importing import import_corpus
from affectbench.corpora.synthetic import write_miniature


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
    assert "1 speaker in more than one split: both (test1, train)" in printed


def test_identical_audio_is_told_by_fold_where_speakers_are_left_out(shell, tmp_path):
    for name, content in {"03a01Fa": "x", "08a01Na": "x", "09a01Fa": "y", "09a01Nb": "y"}.items():
        (tmp_path / f"{name}.wav").write_text(content)
    printed = shell("data", "import", "emodb", tmp_path).stdout
    assert "two splits or folds: 03a01Fa (speaker 03) = 08a01Na (speaker 08)\n" in printed
    assert "within one split or fold: 09a01Fa (speaker 09) = 09a01Nb (speaker 09)\n" in printed

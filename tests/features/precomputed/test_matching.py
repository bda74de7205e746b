import numpy as np
import pandas as pd
import pytest

from affectbench.base.errors import Refused
from affectbench.features.distortion.conditions import conditions
from affectbench.features.registry import load_features
from tests.support.corpora_and_plugins import stream

CLIPS = pd.DataFrame({"id": ["[00002]", "[00010]"], "audio": None, "split": "train", "Awe": [0.1, 0.9]})
TABLE = pd.DataFrame({"File_ID": ["10", "7", "00002.wav"], "a": [1.5, 0.0, 3.0], "b": [2.0, np.nan, 4.0]})
EXPECTED = [[3, 4], [1.5, 2]]
ARRAYS = {"10": [[[1, 2], [2, 2]]], "7": [0, 0], "00002.wav": [3, 4]}
VECTORS = pd.DataFrame({"id": ["2", "10"], "embedding": EXPECTED})


def read(path, form="pooled", **options):
    return stream(f"precomputed,path={path}", CLIPS, path.parent / "cache", form, **options)


def identity_of(path):
    return load_features(f"precomputed,path={path}")[0].identity(CLIPS, path.parent / "cache")


def write_arrays(folder, **changed):
    folder.mkdir()
    (folder / "notes.csv").touch()
    for name, array in (ARRAYS | changed).items():
        np.save(folder / f"{name}.npy", array)


def write_folder(folder, last="b", end=""):
    folder.mkdir()
    for name, row in (("00010", "1.5e+00;2"), ("00007", "0;0"), ("00002", "3;4")):
        (folder / f"{name}.csv").write_bytes(
            f"name;frameTime;a;{last}\r\n'unknown';0.000000;{row}{end}\r\n".encode()
        )


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("f.npz", lambda path: np.savez(path, ids=TABLE["File_ID"].tolist(), features=TABLE[["a", "b"]])),
        ("numbered.npz", lambda path: np.savez(path, ids=[10, 2], features=EXPECTED[::-1])),
        ("f.csv", TABLE.to_csv),
        ("f.csv.gz", lambda path: TABLE.to_csv(path, sep=";", decimal=",", index=False)),
        ("f.parquet", TABLE.set_index("File_ID").to_parquet),
        ("eGeMAPS", write_folder),
        ("semicolons at the end", lambda path: write_folder(path, "b;", ";")),
        ("arrays", write_arrays),
        ("keyed.npz", lambda path: np.savez(path, **ARRAYS)),
        (
            "xy.npz",
            lambda path: np.savez(path, X=EXPECTED, y=np.eye(2), fold=[0, 1], files=[b"2.wav", b"10.wav"]),
        ),
        ("batches.npz", lambda path: np.savez(path, ids=[2, 10], features=np.array(EXPECTED)[:, None])),
        ("paths.csv", TABLE.rename(columns={"File_ID": "path"})[["a", "path", "b"]].to_csv),
        (
            "unnamed.parquet",
            TABLE.set_index("File_ID").rename_axis(None).iloc[::-1].rename(lambda n: f"[{n}]").to_parquet,
        ),
        ("shuffled.parquet", TABLE.iloc[[1, 0, 2]].to_parquet),
        ("saved twice.csv", TABLE.assign(**{"Unnamed: 0.1": 1, "level_0": 2}).to_csv),
        ("vectors.parquet", VECTORS.assign(seconds=1.5, labels=[[0, 1]] * 2, words=[["oh"]] * 2).to_parquet),
    ],
)
def test_every_format_is_matched_by_id(tmp_path, name, write):
    write(tmp_path / name)
    assert read(tmp_path / name).matrix().tolist() == EXPECTED
    if name not in ("arrays", "keyed.npz"):
        assert read(tmp_path / name, "frames").lengths().tolist() == [1, 1]


def test_a_head_that_takes_frames_gets_them_all_or_is_refused(tmp_path):
    write_arrays(tmp_path / "arrays")
    assert read(tmp_path / "arrays").matrix().tolist() == EXPECTED
    frames = read(tmp_path / "arrays", "frames").source.read(np.arange(2))
    assert [clip.tolist() for clip in frames] == [[[3, 4]], [[1, 2], [2, 2]]]
    np.savez(tmp_path / "keyed.npz", **ARRAYS)
    with pytest.raises(Refused, match="For frames, give a folder"):
        read(tmp_path / "keyed.npz", "frames")


def test_labels_and_text_among_the_columns_are_not_features(tmp_path):
    TABLE.assign(awe=0.5, Split="Train", note="x", label=3, y=1, Awe_ID=2, label_idx=0).to_csv(
        tmp_path / "f.csv", index=False
    )
    assert read(tmp_path / "f.csv").matrix().tolist() == EXPECTED


def test_a_changed_file_is_read_again(tmp_path):
    TABLE.to_csv(tmp_path / "f.csv")
    write_folder(tmp_path / "f")
    before = [identity_of(tmp_path / name) for name in ("f.csv", "f")]
    TABLE.replace(3.0, 5.0).to_csv(tmp_path / "f.csv")
    (tmp_path / "f/00002.csv").write_text("name;frameTime;a;b\nx;0;5;4")
    for name, identity in zip(("f.csv", "f"), before, strict=True):
        assert read(tmp_path / name).matrix()[0].tolist() == [5, 4]
        assert identity_of(tmp_path / name) != identity


@pytest.mark.parametrize(
    ("name", "write", "reason"),
    [
        ("f.csv", TABLE[1:].to_csv, r"no features for 1 clip: \[00010\]"),
        ("f.csv", pd.concat([TABLE, TABLE[:1]]).to_csv, r"repeats \[00010\]"),
        ("f.csv", TABLE.astype(object).replace(4.0, "n/a").to_csv, "00002.wav: line 4, column b"),
        ("f.csv", TABLE[["File_ID"]].to_csv, "no column of features"),
        ("f.npy", lambda path: np.save(path, EXPECTED), "no clip ids"),
        ("f.npz", lambda path: path.write_text("junk"), "cannot be read"),
        ("f.npz", lambda path: np.savez(path, x=[1]), 'needs the arrays "ids" and "features"'),
        ("f.npz", lambda path: np.savez(path, ids=[2, 10], features=[1, 2]), r"\(clips, dim\)"),
        ("f.npz", lambda path: np.savez(path, ids=[2, 10], features=[[1], [1e99]]), "10: feature 0"),
        ("f.npz", lambda path: np.savez(path, ids=np.array(["2"], object), features=[[1]]), "dtype=str"),
        ("f", lambda path: write_folder(path, "b;note", ";x"), r"00002.csv: the column note does not"),
        ("f.pt", lambda path: path.write_text("PK"), "np.savez"),
        ("f.npz", lambda path: np.savez(path, ids=[2, 10], a=EXPECTED, b=EXPECTED), "needs the arrays"),
        (
            "f.npz",
            lambda path: np.savez(path, **{"2": [[1, 2]], "10": [[1], [2]]}),
            r"10 has the shape \(2, 1\)",
        ),
        ("f.parquet", pd.DataFrame({"n": range(11), "a": 0.5}).to_parquet, 'no column "id"'),
        ("f.csv", TABLE.assign(File_ID=list("xyz")).to_csv, "Its ids are taken to be: x, y, z"),
        ("f.csv", VECTORS.assign(seconds=1.5).to_csv, "embedding holds whole vectors as text"),
        ("f.parquet", VECTORS.assign(embedding=[[1], [1, 2]]).to_parquet, "equally many numbers"),
        ("f.parquet", VECTORS.assign(embedding=[[1, None], [1, 2]]).to_parquet, "2: feature 1"),
        ("f.parquet", VECTORS.assign(other=EXPECTED).to_parquet, "It has: embedding, other"),
        ("f.parquet", TABLE.assign(emotion_probs=[[0, 1]] * 3).to_parquet, "It has: emotion_probs. Rename"),
        ("f.npz", lambda path: np.savez(path, ids=[2, 10], y_onehot=np.eye(2)), "needs the arrays"),
        ("f", lambda path: write_arrays(path, **{"10": [1, 2, 3]}), r"10.npy has the shape \(3,\)"),
        (
            "f",
            lambda path: write_arrays(path, **{"10": [1, np.inf]}),
            "10.npy has a feature that is not a finite number",
        ),
        ("f", lambda path: write_arrays(path, **{"10": np.array([None])}), "10.npy cannot be read"),
        ("features", lambda path: (path / "ComParE").mkdir(parents=True), "Try: .*ComParE"),
    ],
)
def test_nothing_is_filled_in_or_guessed(tmp_path, name, write, reason):
    write(tmp_path / name)
    with pytest.raises(Refused, match=reason):
        read(tmp_path / name)


@pytest.mark.parametrize(
    "text", ["name;frameTime;b;a\nx;0;1;2", "name;frameTime;a;b\nx;0;1", "name;frameTime;a;b\nx;0;1;?", ""]
)
def test_one_faulty_table_in_a_folder_is_named(tmp_path, text):
    write_folder(tmp_path / "f")
    (tmp_path / "f/00010.csv").write_text(text)
    with pytest.raises(Refused, match=r"00010\.csv"):
        read(tmp_path / "f")


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("name;pitch;loudness;jitter", "'a1';110;0.3;0.01"),
        ("pitch;loudness;jitter", "110;0.3;0.01"),
        ("frameTime;pitch;loudness;jitter", "0.0;110;0.3;0.01"),
        ("name;frameTime;pitch;loudness;jitter", "00012;0.0;110;0.3;0.01"),
        ("name;frameIndex;frameTime;pitch;loudness;jitter;class", "'unknown';0;0.0;110;0.3;0.01;1"),
        (";recording;pitch;loudness;jitter", "0;a1;110;0.3;0.01"),
    ],
)
def test_the_fields_of_a_clips_table_are_told_by_name_not_by_place(tmp_path, header, row):
    (tmp_path / "f").mkdir()
    for clip in ("2", "10"):
        (tmp_path / "f" / f"{clip}.csv").write_text(f"{header}\n{row}\n")
    np.testing.assert_allclose(read(tmp_path / "f").matrix(), [[110, 0.3, 0.01]] * 2, rtol=1e-6)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("name,a,b\nx,1,2", "no semicolons"),
        ("name;a\nx;1\nx;2", "has 2 rows"),
        ("x;1;2", "has 1 line,"),
        ("@relation demo\n@attribute a numeric\n@data\n1", "is an ARFF file"),
        ("name;frameTime\nx;0", "no column of features"),
    ],
)
def test_a_clips_table_is_refused_for_its_real_cause(tmp_path, text, reason):
    (tmp_path / "f").mkdir()
    for clip in ("2", "10"):
        (tmp_path / "f" / f"{clip}.csv").write_text(text)
    with pytest.raises(Refused, match=reason):
        read(tmp_path / "f")


def test_features_may_go_by_a_clips_other_id(tmp_path):
    clips = pd.DataFrame({"id": ["key-1", "key-2"], "other_id": ["03a", "04b"]})
    (tmp_path / "f.csv").write_text("file,a\nwav/04b.wav,2\nwav/03a.wav,1\n")
    found = stream(f"precomputed,path={tmp_path / 'f.csv'}", clips, tmp_path / "cache", "pooled")
    assert found.matrix().tolist() == [[1], [2]]


@pytest.mark.parametrize("ids", [["first", "second"], ["talk_0_1500", "talk_1500_3000"]])
def test_parts_are_matched_by_file_and_times(tmp_path, ids):
    clips = pd.DataFrame({"id": ids, "audio": "/x/talk.wav", "start": [0, 1.5], "end": [1.5, 3]})
    (tmp_path / "f.csv").write_text(
        "file,start,end,a\n"
        "wav/talk.wav,0 days 00:00:01.500000,0 days 00:00:03,2\n"
        "wav/talk.wav,0 days 00:00:00,0 days 00:00:01.500000,1\n"
    )
    found = stream(f"precomputed,path={tmp_path / 'f.csv'}", clips, tmp_path / "cache", "pooled")
    assert found.matrix().tolist() == [[1], [2]]


@pytest.mark.parametrize("name", ["f.arff", "f.csv"])
def test_opensmiles_arff_is_read_under_any_name(tmp_path, name):
    attributes = "@attribute name string\n@attribute pitch numeric\n@attribute class numeric\n"
    (tmp_path / name).write_text(f"@relation demo\n\n{attributes}\n@data\n\n'00002',110,?\n'00010',110.5,?\n")
    assert read(tmp_path / name).matrix().tolist() == [[110], [110.5]]


def test_a_condition_is_refused_rather_than_ignored(tmp_path):
    TABLE.to_csv(tmp_path / "f.csv")
    with pytest.raises(Refused, match="no audio"):
        read(tmp_path / "f.csv", condition=conditions("snr0")[0])


def write_both_layouts(folder, columns):
    """The same features as one table, and as a folder with a table for each clip."""
    table = pd.DataFrame({"name": ["2", "10"], "frameTime": 0.0, **columns})
    table.to_csv(folder / "f.csv", index=False)
    (folder / "f").mkdir()
    for clip, row in table.groupby("name"):
        row.to_csv(folder / "f" / f"{clip}.csv", sep=";", index=False)


@pytest.mark.parametrize("name", ["f.csv", "f"])
def test_onset_is_a_feature_unless_the_clips_are_parts(tmp_path, caplog, name):
    write_both_layouts(tmp_path, {"pitch": [1, 2], "onset": [3, 4], "offset": [5, 6]})
    assert read(tmp_path / name).matrix().tolist() == [[1, 3, 5], [2, 4, 6]]
    parts = CLIPS.assign(start=[3.0, 4.0], end=[5.0, 6.0])
    found = stream(f"precomputed,path={tmp_path / name}", parts, tmp_path / "cache", "pooled")
    assert found.matrix().tolist() == [[1], [2]]
    assert "onset" in caplog.text


@pytest.mark.parametrize("name", ["f.csv", "f"])
def test_a_speakers_or_folds_number_is_no_feature_under_any_usual_name(tmp_path, caplog, name):
    write_both_layouts(tmp_path, {"pitch": [1, 2], "Actor": [3, 4], "kfold": [5, 6]})
    assert read(tmp_path / name).matrix().tolist() == [[1], [2]]
    assert "Actor" in caplog.text and "kfold" in caplog.text

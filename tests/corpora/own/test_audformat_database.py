import pandas as pd
import pytest

import affectbench
from affectbench import Refused
from affectbench.access.viewers import open_workspace

audformat = pytest.importorskip("audformat")
FILES = ["wav/a.wav", "wav/b.wav", "wav/c.wav"]


def add_table(database, name, index, split=None, **columns):
    if split:
        database.splits[split] = audformat.Split(split)
    database[name] = audformat.Table(index, split_id=split)
    for column, values in columns.items():
        database[name][column] = audformat.Column(scheme_id=column if column in database.schemes else None)
        database[name][column].set(values)


@pytest.fixture
def database():
    """Like audEERING's EmoDB: speakers in a misc table, and labels both whole and by split."""
    database = audformat.Database("demo")
    database["speaker"] = audformat.MiscTable(pd.Index([3, 8], name="speaker", dtype="Int64"))
    database["speaker"]["gender"] = audformat.Column()
    database["speaker"]["gender"].set(["male", "female"])
    database.schemes["speaker"] = audformat.Scheme("int", labels="speaker")
    database.schemes["emotion"] = audformat.Scheme(labels=["anger", "fear"])
    add_table(database, "files", audformat.filewise_index(FILES), speaker=[3, 3, 8])
    add_table(database, "emotion", audformat.filewise_index(FILES), emotion=["anger", "fear", "fear"])
    add_table(
        database, "emotion.train", audformat.filewise_index(FILES[:2]), "train", emotion=["anger", "fear"]
    )
    add_table(database, "emotion.dev", audformat.filewise_index(FILES[2:]), "dev", emotion=["fear"])
    return database


@pytest.fixture
def clips(tmp_path):
    def read(database, storage="parquet", **options):
        database.save(tmp_path / "db", storage_format=storage)
        (tmp_path / "db/wav").mkdir(exist_ok=True)
        for file in FILES:
            (tmp_path / "db" / file).write_text(file)
        affectbench.import_audformat(tmp_path / "db", "c", **options)
        return open_workspace().manifest("c").clips

    return read


@pytest.mark.parametrize("storage", ["csv", "parquet"])
def test_splits_speakers_and_their_facts_come_from_their_tables(clips, database, storage, tmp_path):
    assert clips(database, storage).to_dict("list") == {
        "id": ["a", "b", "c"],
        "audio": [str(tmp_path / "db" / file) for file in FILES],
        "speaker": ["3", "3", "8"],
        "split": ["train", "train", "val"],
        "gender": database.get("gender")["gender"].tolist(),
        "emotion": ["anger", "fear", "fear"],
    }


def test_segments_take_what_is_known_of_their_files(clips, database):
    index = audformat.segmented_index(
        [FILES[0], FILES[0], FILES[2]], ["0s", "1.5s", "0s"], ["1.5s", pd.NaT, "2s"]
    )
    add_table(database, "ratings", index, arousal=[0.1, 1 / 3, 0.9])
    found = clips(database, tables=["ratings"], columns={"label": "arousal"})
    assert found["id"].tolist() == ["a_0_1500", "a_1500_end", "c_0_2000"]
    assert found[["start", "end"]].fillna(-1).to_numpy().tolist() == [[0, 1.5], [1.5, -1], [0, 2]]
    assert (found["speaker"].tolist(), found["arousal"].tolist()) == (["3", "3", "8"], [0.1, 1 / 3, 0.9])


def test_tables_that_disagree_must_be_chosen_among(clips, database, shell, tmp_path):
    add_table(database, "face.train", audformat.filewise_index(FILES[:2]), "train", emotion=["fear", "fear"])
    with pytest.raises(Refused, match=r'wav/a.wav more than one value of "emotion".*--table'):
        clips(database)
    tables = ("--table", "face.train", "--table", "emotion.dev")
    shell("data", "import", "audformat", tmp_path / "db", "--name", "c", *tables)
    assert open_workspace().manifest("c").clips["emotion"].tolist() == ["fear"] * 3


def test_a_file_in_two_splits_is_refused(clips, database):
    add_table(database, "emotion.test", audformat.filewise_index(FILES[:1]), "test", emotion=["anger"])
    with pytest.raises(Refused, match='more than one value of "split"'):
        clips(database)


def test_pickled_copies_of_tables_are_neither_read_nor_written(clips, database, tmp_path):
    clips(database)
    (tmp_path / "db/db.files.pkl").write_text("stale")
    assert affectbench.import_audformat(tmp_path / "db", "d").splits["speakers"].sum() == 2
    assert (tmp_path / "db/db.files.pkl").read_text() == "stale"


@pytest.mark.parametrize(
    ("header", "message"),
    [(None, "holds no db.yaml"), ("a: [", "not a valid"), ("name: !!python/tuple [a]", "python/tuple")],
)
def test_a_folder_that_is_no_database_is_refused(tmp_path, header, message):
    if header:
        (tmp_path / "db.yaml").write_text(header)
    with pytest.raises(Refused, match=message):
        affectbench.import_audformat(tmp_path, "c")

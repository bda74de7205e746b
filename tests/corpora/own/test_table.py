import pandas as pd
import pytest

from affectbench import Refused
from affectbench.corpora.readers import read_labels, read_own_table


@pytest.fixture
def clips(tmp_path):
    def read(text, **options):
        (tmp_path / "clips.csv").write_text(text)
        found = read_own_table("mine", tmp_path / "clips.csv", **options).clips
        return found.astype(object).where(found.notna(), None).to_dict("list")

    return read


def test_names_stay_as_written_and_one_class_has_one_spelling(clips):
    found = clips(
        ",Clip,Speaker ID,Partition,Mood,Rating,Room,Gender\n"
        "0,a,NA,Training,Happy,1.5,01,f\n"
        "1,b,007,Dev,happy ,2,02,m\n"
        "2,c,Ann,Test 1,Happy,NA,02,m\n"
        "3,d,ann,Test 1,None,,02,\n"
        "4,e,Unknown,Test 1,,,02,\n"
    )
    assert found == {
        "id": ["a", "b", "c", "d", "e"],
        "audio": [None] * 5,
        "speaker": ["NA", "007", "Ann", "Ann", None],
        "split": ["train", "val", "test1", "test1", "test1"],
        "Mood": ["Happy", "Happy", "Happy", "None", None],
        "Rating": [1.5, 2, None, None, None],
        "Room": ["01", "02", "02", "02", "02"],
        "gender": ["f", "m", "m", None, None],
    }


def test_paths_start_from_the_tables_folder_and_give_the_ids(clips, tmp_path, messages):
    (tmp_path / "wav").mkdir()
    (tmp_path / "wav/a.wav").touch()
    found = clips("file,label\nwav\\a.wav,x\nwav/b.wav,y\n")
    assert (found["id"], found["audio"]) == (["a", "b"], [str(tmp_path / "wav/a.wav"), None])
    assert f"1 audio file not found: {tmp_path}/wav/b.wav" in messages[0]
    assert clips("path\na.wav\n", audio=tmp_path / "wav")["audio"] == [str(tmp_path / "wav/a.wav")]


def test_files_of_one_name_keep_the_folders_that_tell_them_apart(clips):
    assert clips("audio\n/data/s1/a.wav\n/data/s2/a.wav\n")["id"] == ["s1/a", "s2/a"]


def test_a_typing_error_among_numbers_is_pointed_out(clips, messages):
    clips("id,rating\n" + "".join(f"{n},{n}.5\n" for n in range(9)) + "9,O.5\n")
    assert 'line 11, column rating: "O.5" is not a number' in messages[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,label\na,x\na,y\n", "line 3, column id"),
        ("path,label\nw/a.wav,x\nw/a.wav,y\n", "line 3, column path"),
        (
            "id,split\na,test_noisy\nb,holdout\nc,tarin\nd,val.\n",
            r'valid\n  line 4, .*"tarin" is not a split.*\n  line 5',
        ),
        ("id,label\n,x\n", "every clip needs an id"),
        ("id,label,Label\na,x,y\n", "more than one column for label"),
        ("name,label\na,x\n", "no column with a usual name for the clips"),
    ],
)
def test_a_faulty_table_is_refused(clips, text, message):
    with pytest.raises(Refused, match=message):
        clips(text)


def test_labels_of_any_other_corpus_are_read_as_a_users_table():
    table = pd.DataFrame({"path": ["w/b.wav", "w/a.wav"], "Score": [2, 1], "spare": 0})
    clips = read_labels("mine", table, ["score"]).clips
    assert clips.dropna(axis=1).to_dict("list") == {
        "id": ["a", "b"],
        "split": ["all", "all"],
        "score": [1, 2],
    }


@pytest.mark.parametrize("text", ["id,mood\na,x\nid,mood\nb,y\n", "File,corpus v2\nID,mood\na,x\n"])
def test_a_second_header_is_no_clip(clips, text):
    with pytest.raises(Refused, match="Keep one header"):
        clips(text)


def test_a_row_of_totals_is_no_clip(clips):
    with pytest.raises(Refused, match='line 4, column id: "Total" looks like a summary'):
        clips("id,rating\na,1\nb,2\nTotal,3\n")


def test_a_full_stop_or_wide_letters_make_no_new_class(clips):
    assert clips("id,mood\na,joy\nb,joy\nc,Joy.\nd,ｊｏｙ\ne,.\n")["mood"] == ["joy"] * 4 + ["."]

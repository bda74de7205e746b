import pandas as pd
import pytest

from affectbench import Refused
from affectbench.corpora.own.roles import declared_roles
from affectbench.corpora.own.split_files import read_tables
from affectbench.corpora.readers import own_corpus, read_labels


@pytest.fixture
def clips(tmp_path):
    """Reads the text of one table, or a dict of files' names and texts."""

    def read(texts, audio=None, speakers=None, **declared):
        texts = texts if isinstance(texts, dict) else {"clips.csv": texts}
        for name, text in texts.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text)
        own = read_tables([tmp_path / name for name in texts], declared_roles(declared), audio)
        found = own_corpus("mine", own, speakers, open=False)[0].clips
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
    assert "1 audio file not found: wav/b.wav" in messages[0]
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
        ("nr,label\na,x\n", "no column with a usual name for the clips. .*--column id=NAME"),
        ("id label\na x\n", "separates its columns with spaces"),
        ("version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        ("id,start,end\na,2,1\n", 'column end: "1" is not after the clip'),
        ("id,start,end\na,-1,1\n", "is negative"),
        ("id,start,end\na,0,1:30\n", '"1:30" is not a time'),
        ("id,start,end\na,0,inf\n", '"inf" is not a time'),
        ("id,start\na,0\n", "none for the end of each clip"),
        ("id,fold\na,1\nb,\n", "every clip needs a fold"),
        ("id,split,label\na,train,x\nb,train,y\na,test,x\n", "line 4, column id.*an earlier line has"),
        ("file,start,end\na.wav,0,1\na.wav,0,1\n", "an earlier line has"),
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


@pytest.mark.parametrize(
    "text",
    [
        "name,emo\na1,calm\n",
        '{"key": "a1", "wav": "x.wav", "emo": "calm"}',
        "path,name,emo\nw/a1.wav,Ann,calm",
    ],
)
def test_every_usual_name_for_the_clips_gives_the_ids(clips, text):
    found = clips(text)
    assert (found["id"], found["emo"]) == (["a1"], ["calm"])


def test_declared_columns_override_the_usual_names(clips):
    text = "Scene,Line,speaker,who,start,subject\n1,1,left,ann,monday,x\n1,2,right,bob,friday,y\n"
    found = clips(text, id=["scene", "line"], speaker="who", start="", label="subject")
    assert found == {
        "id": ["1_1", "1_2"],
        "audio": [None, None],
        "speaker": ["ann", "bob"],
        "split": ["all", "all"],
        "subject": ["x", "y"],
    }


@pytest.mark.parametrize(
    ("declared", "message"),
    [
        ({"speeker": "who"}, 'Did you mean "speaker"'),
        ({"speaker": "what"}, 'no column "what". It has: id, who, fold'),
        ({"speaker": "who", "label": "who"}, "two roles"),
        ({"speaker": ["who", "fold"]}, "only one column"),
        ({"label": "fold"}, "Rename that column"),
    ],
)
def test_a_faulty_declaration_is_refused(clips, declared, message):
    with pytest.raises(Refused, match=message):
        clips("id,who,fold\na,ann,1\n", **declared)


@pytest.mark.parametrize(
    "text",
    [
        "file,start,end\nw/a.wav,0,1.5\nw/a.wav,1.5,\nw/b.wav,62,63\n",
        "file;Start Time;End Time\nw/a.wav;0;1,5\nw/a.wav;1,5;\nw/b.wav;00:01:02,000;00:01:03\n",
        "file,start,end\nw/a.wav,0 days 00:00:00,0 days 00:00:01.500000\nw/a.wav,1.5,NaT\nw/b.wav,62,63\n",
        "audio_filepath,offset,duration\nw/a.wav,0,1.5\nw/a.wav,1.5,\nw/b.wav,62,1\n",
        "wav,onset,offset\nw/a.wav,0,1.5\nw/a.wav,1.5,\nw/b.wav,62,63\n",
    ],
)
def test_parts_of_one_file_get_their_times_and_distinct_ids(clips, text):
    found = clips(text)
    assert found["id"] == ["a_0_1500", "a_1500_end", "b_62000_63000"]
    assert (found["start"], found["end"]) == ([0, 1.5, 62], [1.5, None, 63])


@pytest.mark.parametrize("mark", ["?", "NA", "n/a", "-", "None", "-1"])
def test_a_mark_that_fills_a_split_is_no_label(clips, mark):
    found = clips(f"id,split,mood,valence\na,train,calm,0.5\nb,test,{mark},{mark}\nc,test,{mark},{mark}\n")
    assert (found["mood"], found["valence"]) == (["calm", None, None], [0.5, None, None])


def test_a_real_value_that_fills_a_split_stays(clips):
    found = clips("id,split,mood,valence,country\na,train,None,-1,US\nb,train,sad,1,US\nc,test,None,-1,NA\n")
    assert [found[name][2] for name in ("mood", "valence", "country")] == ["None", -1, "NA"]


def test_each_file_is_the_split_that_its_name_says(clips, tmp_path):
    texts = {"a/meld_train.csv": "path,Mood\n1.wav,Sad\n2.wav,Sad\n", "b/Dev.csv": "mood;Path\nsad;3.wav\n"}
    for name in ("a/1.wav", "b/3.wav"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).touch()
    found = clips(texts | {"test.jsonl": '{"path": "4.wav"}'})
    assert found["split"] == ["train", "train", "val", "test"]
    assert found["Mood"] == ["Sad", "Sad", "Sad", None]
    assert found["audio"] == [str(tmp_path / "a/1.wav"), None, str(tmp_path / "b/3.wav"), None]


def test_a_fault_among_several_files_is_placed_in_its_own(clips):
    with pytest.raises(Refused, match=r"test.csv, line 3, column id"):
        clips({"train.csv": "id\na\nb\n", "test.csv": "id\nc\nc\n"})


def test_files_that_name_no_split_are_joined_only_when_asked(clips):
    texts = {"day1.csv": "id\na\n", "day2.csv": "id\nb\n"}
    with pytest.raises(Refused, match=r"day1.csv has no column of splits.*--column split="):
        clips(texts)
    assert clips(texts, split="")["split"] == ["all", "all"]


def test_names_that_restart_in_each_split_find_their_own_recordings(clips, tmp_path):
    for name in ("train/1.wav", "dev/1.wav"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).touch()
    texts = {"train.csv": "file,label\n1.wav,x\n", "dev.csv": "file,label\n1.wav,y\n"}
    found = clips(texts, audio=tmp_path)
    assert found["id"] == ["train/1", "val/1"]
    assert found["audio"] == [str(tmp_path / "train/1.wav"), str(tmp_path / "dev/1.wav")]

    (tmp_path / "1.wav").touch()
    with pytest.raises(Refused, match="is the recording of an earlier line too"):
        clips(texts)


def test_equal_rows_in_two_splits_can_be_declared_different_clips(clips):
    assert clips("id,split\n1,train\n1,test\n", id=["split", "id"])["id"] == ["test/1", "train/1"]


def test_the_ids_find_the_recordings_where_no_column_does(clips, tmp_path):
    (tmp_path / "a1.flac").touch()
    assert clips("id\na1\n", audio=tmp_path)["audio"] == [str(tmp_path / "a1.flac")]


@pytest.mark.parametrize("gap", [" ", "   ", "\t", ","])
def test_a_list_of_speakers_needs_no_header(clips, tmp_path, gap):
    (tmp_path / "utt2spk").write_text(f"a1{gap}s1\nb1{gap}s2\n")
    assert clips("id\na1\nb1\n", speakers=tmp_path / "utt2spk")["speaker"] == ["s1", "s2"]

from importlib.resources import files

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from affectbench import Refused
from affectbench.corpora.builtin import emogator, hume_vb
from affectbench.corpora.manifest import CORE_COLUMNS
from affectbench.corpora.readers import read_corpus, read_labels
from affectbench.scoring.catalogue import Catalogue
from benchmark.fixtures.label_files import HUME_SPLITS, hume_labels, msp_labels, write_hume, write_msp


def write(folder, **files):
    """A double underscore in a name stands for a slash, and the last single one for a dot."""
    for name, text in files.items():
        path = folder / ".".join(name.replace("__", "/").rsplit("_", 1))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return folder


def column(manifest, name):
    return [None if pd.isna(value) else value for value in manifest.clips[name]]


def test_importers_and_task_files_spell_labels_alike(tmp_path):
    tasks = Catalogue(tmp_path).tasks
    for name in ("high", "two", "culture", "type"):
        assert tasks[f"avb-{name}"].targets == hume_vb.LABEL_FILES[f"{name}_info"]
    assert (tasks["avb-type"].classes, tasks["emogator"].classes) == (hume_vb.TYPES, emogator.CATEGORIES)


def test_full_size_hume_labels_come_back_exactly_with_test_unlabelled(tmp_path):
    labels = hume_labels()
    write_hume(tmp_path, labels, files=("high_info", "type_info", "data_info"))
    manifest = read_corpus("hume-vb", tmp_path)
    clips, shown = manifest.clips, labels["Split"] != "Test"
    assert tuple(clips.columns[:4]) == CORE_COLUMNS
    assert clips["split"].value_counts().to_dict() == {name.lower(): n for name, n in HUME_SPLITS.items()}
    names = {"speaker": "Subject_ID", "country": "Country"} | {n: n for n in (*hume_vb.EMOTIONS, "Voc_Type")}
    for ours, theirs in names.items():
        pd.testing.assert_series_equal(clips[ours], labels[theirs].where(shown), check_names=False)
    assert not manifest.open and not manifest.synthetic


def test_hume_files_join_by_id_however_it_is_spelt_and_find_their_audio(tmp_path):
    write(
        tmp_path,
        x__Labels__TWO_INFO_csv="File_ID;Split;Arousal;valence\n42;Val;0,5;0,25\n7;Train;1;0\n",
        x__Labels__type_info_csv="File_ID,Split,Voc_Type\n[00007],Train,laugh \n[00042],Val,Gasp\n[00050],Test,NA\n",
        x__audio__wav__00042_wav="",
        x__audio__mp3__00042_mp3="",
        x__features__eGeMAPS__two_info_csv="",
    )
    manifest = read_corpus("hume-vb", tmp_path)
    assert column(manifest, "id") == ["[00007]", "[00042]", "[00050]"]
    assert column(manifest, "split") == ["train", "val", "test"]
    assert column(manifest, "Valence") == [0, 0.25, None]
    assert column(manifest, "Voc_Type") == ["Laugh", "Gasp", None]
    assert column(manifest, "audio") == [None, str(tmp_path / "x/audio/wav/00042.wav"), None]


@settings(max_examples=25)
@given(st.lists(st.lists(st.integers(0, 9), min_size=1, unique=True), min_size=3, max_size=3))
def test_hume_files_with_any_clips_in_any_order_give_each_clip_its_own_labels(tmp_path_factory, listed):
    two, kinds, data = listed
    folder = write(
        tmp_path_factory.mktemp("hume"),
        two_info_csv="File_ID,Split,Valence,Arousal\n" + "".join(f"{n},Val,0.{n},0\n" for n in two),
        type_info_csv="File_ID,Voc_Type\n" + "".join(f"{n},{hume_vb.TYPES[n % 8]}\n" for n in kinds),
        data_info_csv="File_ID,Split,Speaker\n" + "".join(f"{n},Val,s{n}\n" for n in data),
    )
    manifest, every = read_corpus("hume-vb", folder), sorted({*two, *kinds, *data})
    assert column(manifest, "id") == [f"[{n:05}]" for n in every]
    assert column(manifest, "split") == ["val" if n in two + data else "all" for n in every]
    assert column(manifest, "Valence") == [n / 10 if n in two else None for n in every]
    assert column(manifest, "Voc_Type") == [hume_vb.TYPES[n % 8] if n in kinds else None for n in every]
    assert column(manifest, "speaker") == [f"s{n}" if n in data else None for n in every]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (
            "[1],Train,0.5\n[00001],Train,0.5\n",
            r'line 3, column File_ID: "\[00001\]" names a clip that an earlier',
        ),
        ("[1],Train,high\n", 'line 2, column Valence: "high" is not a number'),
        ("[1],Train,inf\n", '"inf" is not a number'),
        ("[1],,0.5\n", "every clip needs a split"),
        ("Total,Train,0.5\n", "looks like a summary"),
        ("laugh7,Train,0.5\n", "is not an id such as"),
        ("[9],Val,0.5\n", "is not this clip's split in the other label files"),
        ("", "lists no clips"),
    ],
)
def test_a_faulty_hume_label_file_is_refused_by_line(tmp_path, rows, message):
    write(
        tmp_path, two_info_csv="File_ID,Split,Valence\n" + rows, high_info_csv="File_ID,Split,Awe\n9,Train,1"
    )
    with pytest.raises(Refused, match=message):
        read_corpus("hume-vb", tmp_path)


def test_labels_for_scoring_are_the_imports_own_and_another_tasks_file_is_refused(tmp_path):
    write_hume(tmp_path, hume_labels(0.01))
    wanted = ["Valence", "Arousal"]
    whole = read_corpus("hume-vb", tmp_path).clips
    pd.testing.assert_frame_equal(
        read_labels("hume-vb", tmp_path, wanted).clips, whole[[*CORE_COLUMNS, *wanted]]
    )
    alone = read_labels("hume-vb", tmp_path / "labels/two_info.csv", wanted).clips
    pd.testing.assert_frame_equal(alone[["id", "split", *wanted]], whole[["id", "split", *wanted]])
    with pytest.raises(Refused, match=r'high_info\.csv has no column "Valence"'):
        read_labels("hume-vb", tmp_path / "labels/high_info.csv", wanted)


def test_msp_takes_test3_from_the_partitions_and_unknown_is_no_speaker(tmp_path):
    labels = msp_labels("2.0", scale=0.005)
    clips = read_corpus("msp-podcast", write_msp(tmp_path, labels)).clips
    labelled = labels["Split_Set"] != "Test3"
    assert clips["id"].tolist() == labels["FileName"].tolist()
    assert clips["split"].tolist() == labels["Split_Set"].str.lower().replace("development", "val").tolist()
    np.testing.assert_array_equal(clips["EmoAct"], labels["EmoAct"].where(labelled))
    assert clips["speaker"].notna().tolist() == (labelled & (labels["SpkrID"] != "Unknown")).tolist()


def test_a_garbled_line_of_the_partitions_is_no_clip(tmp_path):
    lines = (
        "Test3; MSP-PODCAST_test3_0001.wav\n\nTest3; MSP-PODCAST_0001_0002_0001.wav\nTest3; see the readme\n"
    )
    with pytest.raises(
        Refused, match=r'valid\n  line 4, column FileName: "see the readme" is not a name[^\n]*$'
    ):
        read_corpus("msp-podcast", write(tmp_path, Partitions_txt=lines))


def test_an_old_msp_release_is_read_and_two_releases_at_once_are_refused(tmp_path):
    text = "FileName,EmoClass,EmoAct,EmoVal,EmoDom,SpkrID,Gender,Split_Set\n"
    text += "MSP-PODCAST_0001_0008.wav,N,2.2,4,2.6,30,Male,Validation\n"
    write(tmp_path, Labels__labels_concensus_csv=text, **{"Audios__MSP-PODCAST_0001_0008_wav": ""})
    [clip] = read_corpus("msp-podcast", tmp_path).clips.to_dict("records")
    assert [clip[name] for name in ("speaker", "split", "EmoDom", "gender")] == ["30", "val", 2.6, "Male"]
    assert clip["audio"] == str(tmp_path / "Audios/MSP-PODCAST_0001_0008.wav")
    with pytest.raises(Refused, match="more than one labels_consensus file"):
        read_corpus("msp-podcast", write(tmp_path, new__labels_consensus_csv=text))


def test_hi_kia_reads_the_older_letters_and_the_authors_folds(tmp_path):
    human = "fname,EMOTION,V1,V2\nF5_S07_1_e,e,d,u\nM1_S01_2_s,d,e,a\n"
    write(tmp_path, annotation__human_csv=human)
    assert column(read_corpus("hi-kia", tmp_path), "emotion") == ["happy", "sad"]

    write(
        tmp_path, wav__F5_S07_1_h_wav="", wav__M1_S01_2_s_wav="", split__F5_eval_csv="fname,h\nF5_S07_1_h,1"
    )
    manifest = read_corpus("hi-kia", write(tmp_path, split__F5_valid_csv="fname,h\nM1_S01_2_s,0"))
    assert column(manifest, "id") == ["F5_S07_1_h", "M1_S01_2_s"]
    assert column(manifest, "listener_1") == ["sad", "happy"]
    assert column(manifest, "listener_2") == ["unknown", "angry"]
    assert column(manifest, "fold_F5") == ["test", "val"]
    assert (column(manifest, "speaker"), column(manifest, "gender")) == (["F5", "M1"], ["female", "male"])


def test_a_hi_kia_clip_that_only_the_listeners_file_has_is_kept_without_audio(tmp_path):
    write(tmp_path, human_csv="fname,V1\nF5_S07_1_a,a\nF5_S07_2_a,a\n", F5_S07_2_a_wav="")
    assert column(read_corpus("hi-kia", tmp_path), "audio") == [None, str(tmp_path / "F5_S07_2_a.wav")]


def test_the_list_of_emodb_names_has_the_published_class_sizes():
    clips = read_labels("emodb", str(files("affectbench.tasks") / "emodb-clips.txt"), ["emotion"]).clips
    assert clips["emotion"].value_counts().to_dict() == {
        "anger": 127,
        "boredom": 81,
        "disgust": 46,
        "fear": 69,
        "happiness": 71,
        "sadness": 62,
        "neutral": 79,
    }
    assert clips["speaker"].nunique() == 10


def test_real_emodb_audio_gives_the_clips_of_the_list(recordings):
    clips = read_corpus("emodb", recordings / "emodb").clips
    assert clips["id"].tolist() == (files("affectbench.tasks") / "emodb-clips.txt").read_text().split()
    assert clips["audio"].tolist() == [str(recordings / f"emodb/wav/{clip}.wav") for clip in clips["id"]]


def test_emogator_splits_by_speaker_number():
    names = ["mp3/000010-01-1.mp3", "000004-30-3", "000356-27-2.MP3"]
    manifest = read_labels("emogator", pd.DataFrame({"file": names}), ["emotion"])
    assert column(manifest, "split") == ["val", "test", "train"]
    assert column(manifest, "emotion") == ["Triumph", "Adoration", "Surprise (Negative)"]


def test_stray_files_are_named_in_a_warning_and_a_stray_name_in_a_list_is_refused(tmp_path, messages):
    write(
        tmp_path, **{"03a01Fa_wav": "", "._03a01Nc_wav": "", "beep_wav": "", "list_txt": "03a01Fa\n03a01Xa"}
    )
    assert column(read_corpus("emodb", tmp_path), "id") == ["03a01Fa"]
    assert messages[0] == "left out 1 recording not named like 03a01Fa.wav: beep"
    with pytest.raises(Refused, match='line 2, column id: "03a01Xa" is not a clip name'):
        read_corpus("emodb", tmp_path / "list.txt")


@pytest.mark.parametrize("corpus", ["hume-vb", "msp-podcast", "hi-kia", "emodb", "emogator"])
def test_a_folder_of_something_else_is_refused(corpus, tmp_path):
    with pytest.raises(Refused, match=r"holds (no|neither)"):
        read_corpus(corpus, write(tmp_path, beep_wav="", notes_csv="a,b"))


def test_a_speaker_table_adds_to_the_corpus_own_speakers(tmp_path):
    write(tmp_path, two_info_csv="File_ID,Split,Speaker\n1,Val,a\n2,Val,b\n3,Val,\n")

    def with_speakers(rows):
        table = write(tmp_path, who_csv="clip,speaker\n" + rows) / "who.csv"
        return column(read_corpus("hume-vb", tmp_path, table), "speaker")

    assert with_speakers("00003.wav,007\n2,NA\n2,NA\n9,c\n") == ["a", "NA", "007"]
    with pytest.raises(Refused, match=r"line 3, column clip: .* has another speaker"):
        with_speakers("2,a\n[2],b\n")
    with pytest.raises(Refused, match="names none of the corpus's clips"):
        with_speakers("x,a\n")


def test_a_converted_clip_counts_and_the_original_beside_it_does_not(tmp_path):
    write(tmp_path, **{"03a01Fa_wav": "", "03a01Fa_mp4": "", "03a01Nc_m4a": ""})
    found = column(read_corpus("emodb", tmp_path), "audio")
    assert found == [str(tmp_path / "03a01Fa.wav"), str(tmp_path / "03a01Nc.m4a")]

"""The corpora whose clips' names carry their labels."""

import pandas as pd
import pytest

import affectbench
from affectbench import Refused
from affectbench.corpora.readers import read_corpus, read_labels
from affectbench.corpora.registry import builtin_corpus
from affectbench.scoring.catalogue import Catalogue
from affectbench.scoring.reference import reference_of

CLIPS = {
    "ravdess": {
        "Actor_14/03-01-05-02-01-02-14": {"speaker": "14", "emotion": "angry", "gender": "female"},
        "Actor_07/03-01-02-01-02-01-07": {"speaker": "07", "emotion": "calm", "gender": "male"},
    },
    "urdu": {
        "Angry/SM1_F10_A010": {"speaker": "SM1", "emotion": "angry", "gender": "male"},
        "Sad/SF1_F2_S0100": {"speaker": "SF1", "emotion": "sad", "gender": "female"},
    },
    "ased": {
        "05Angry/a5-03-01-02-50": {"speaker": "50", "emotion": "angry", "gender": "male"},
        "04Sad/S4-01-01-01-09": {"speaker": "09", "emotion": "sad", "gender": "female"},
        "02Fearful/f2-01-01-01-09": {"speaker": "09", "emotion": "fearful", "gender": "female"},
        "03Happy/h3-01-01-02-09": {"speaker": "09", "emotion": "happy", "gender": "female"},
    },
    "turev": {
        "Sound Source/Calm/1358_sk_beste": {"speaker": "1358", "emotion": "calm"},
        "Sound Source/Sad/7895_hl_ogul1": {"speaker": "7895", "emotion": "sad", "word": "ogul"},
    },
    "nemo": {
        "samples/EB0_anger_1": {"speaker": "EB0", "emotion": "anger"},
        "samples/WR0_surprised_64": {"speaker": "WR0", "emotion": "surprised"},
    },
    "crema-d": {
        "AudioWAV/1001_DFA_ANG_XX": {"speaker": "1001", "emotion": "anger", "level": "unspecified"},
        "AudioWAV/1002_IEO_FEA_LO": {"speaker": "1002", "emotion": "fear", "level": "low"},
    },
}


def write(folder, names, suffix=".wav", content=None):
    for name in names:
        path = folder / f"{name}{suffix}"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content or path.stem)
    return folder


@pytest.mark.parametrize("corpus", CLIPS)
def test_a_name_gives_its_speaker_and_a_class_of_the_task(corpus, tmp_path, messages):
    manifest = read_corpus(corpus, write(tmp_path, CLIPS[corpus]))
    clips = manifest.clips.set_index("audio")
    for name, facts in CLIPS[corpus].items():
        assert clips.loc[str(tmp_path / f"{name}.wav"), list(facts)].to_dict() == facts
    assert "cannot be compared with published ones" in messages[0]
    assert set(clips["emotion"]) <= set(Catalogue(tmp_path).task(corpus).classes)

    listed = read_labels(corpus, pd.DataFrame({"file": clips.index}), ["emotion"]).clips
    pd.testing.assert_frame_equal(listed.drop(columns="audio"), manifest.clips.drop(columns="audio"))


@pytest.mark.parametrize("corpus", CLIPS)
def test_another_corpus_is_refused(corpus, tmp_path):
    with pytest.raises(Refused, match="holds no clips named like"):
        read_corpus(corpus, write(tmp_path, ["03a01Fa"]))


def test_ravdess_counts_a_copied_clip_once_and_leaves_song_out(tmp_path):
    write(tmp_path, [*CLIPS["ravdess"], "Actor_14/03-02-05-02-01-02-14", "angry/03-01-05-02-01-02-14"])
    write(tmp_path / "again", CLIPS["ravdess"])
    assert set(read_corpus("ravdess", tmp_path).clips["audio"]) == {
        str(tmp_path / f"{name}.wav") for name in CLIPS["ravdess"]
    }
    write(tmp_path / "noisy", CLIPS["ravdess"], content="other sound")
    with pytest.raises(Refused, match="one clip's audio twice"):
        read_corpus("ravdess", tmp_path)


def test_turev_never_takes_a_filtered_copy(tmp_path):
    filtered = tmp_path / "Model Output for Test Data/testEmotions500HighPass/sound"
    write(filtered, ["Calm/1358_sk_beste", "Calm/1358_sk_lokma"], content="filtered")
    clips = read_corpus("turev", write(tmp_path, CLIPS["turev"])).clips
    assert clips["audio"].tolist() == [str(tmp_path / f"{name}.wav") for name in CLIPS["turev"]]


def test_nemo_has_gender_and_age_despite_padded_speaker_ids(tmp_path):
    rows = ["file_id\tspeaker_id\tgender\tage", "WR0_surprised_64.wav\t   WR0\tmale\t31"]
    (table := tmp_path / "data.tsv").write_text("\n".join([*rows, "EB0_anger_1.wav\t   EB0\tfemale\t45"]))
    for source in (write(tmp_path, CLIPS["nemo"]), table):
        clips = read_corpus("nemo", source).clips
        assert clips[["gender", "age"]].to_numpy().tolist() == [["female", 45], ["male", 31]]


@pytest.mark.parametrize("corpus", CLIPS)
def test_a_file_of_predictions_names_the_clips_and_gives_no_label(corpus, tmp_path):
    clips = read_corpus(corpus, write(tmp_path / "audio", CLIPS[corpus])).clips
    pd.DataFrame({"id": clips["id"], "emotion": "wrong"}).to_csv(tmp_path / "seed-0.csv", index=False)
    assert read_corpus(corpus, tmp_path / "seed-0.csv").clips["emotion"].equals(clips["emotion"])


def test_a_clone_of_crema_d_without_git_lfs_is_enough_to_score(tmp_path, messages):
    names = [f"{actor}_DFA_{emotion}_XX" for actor in range(1001, 1006) for emotion in ("ANG", "SAD")]
    for name in names:
        pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{name}\nsize 7\n"
        write(tmp_path / "clone/AudioWAV", [name], content=pointer)
        write(tmp_path / "clone/AudioMP3", [name], ".mp3", pointer)
    people = pd.DataFrame({"ActorID": range(1001, 1006), "Age": 30, "Sex": ["Male", *["Female"] * 4]})
    people.to_csv(tmp_path / "clone/VideoDemographics.csv", index=False)
    clips = read_corpus("crema-d", tmp_path / "clone").clips
    assert clips["gender"].tolist() == ["male"] * 2 + ["female"] * 8
    assert clips["audio"].str.endswith(".wav").all()
    assert "git lfs pull" in messages[-1]

    affectbench.import_corpus("crema-d", tmp_path / "clone")
    assert affectbench.score("crema-d", pd.DataFrame({"id": names, "emotion": "ANG"})).score == 0.5


def test_a_cross_lingual_task_keeps_the_four_shared_classes(tmp_path):
    names = [f"03-01-0{emotion}-01-01-01-01" for emotion in range(1, 9)]
    manifest = read_labels("ravdess", pd.DataFrame({"id": names}), ["emotion"])
    reference = reference_of(task := Catalogue(tmp_path).task("cross-ravdess"), manifest)
    assert reference.ids.tolist() == [names[0], *names[2:5]]
    assert [task.classes[label] for label in reference.truth] == ["neutral", "happiness", "sadness", "anger"]


def test_cross_lingual_has_each_corpus_with_all_four_classes_and_trains_on_the_rest(tmp_path):
    catalogue = Catalogue(tmp_path)
    within, across = (catalogue.members(catalogue.find(name)) for name in ("multilingual", "cross-lingual"))
    assert all(builtin_corpus(task.corpus).url for task in within)
    assert [task.corpus for task in across] == [task.corpus for task in within if "neutral" in task.classes]
    for task in across:
        assert {*task.train_on} == {other.name for other in across} - {task.name}

"""Clips that are parts of a recording, in everything that hears or compares audio."""

import numpy as np
import pandas as pd
import pytest
import soundfile

import affectbench
from affectbench.access.viewers import open_workspace
from affectbench.actions.boards.acoustics import pitch_and_energy
from affectbench.base.errors import Refused
from affectbench.features.audio import clips as clip_reading
from affectbench.features.cache import recording_keys
from affectbench.features.distortion.conditions import conditions
from affectbench.store.models import EntryRow
from tests.support.challenges import CLIPS, install, opaque
from tests.support.corpora_and_plugins import everything, noise, stream, write_plugin
from tests.support.studies import open_study

RATE = 16_000


def parts_of(path, samples, times):
    soundfile.write(path, samples, RATE, "FLOAT" if path.suffix == ".wav" else None)
    table = pd.DataFrame(times, columns=["start", "end"], dtype=float)
    return table.assign(id=[f"p{number}" for number in range(len(times))], audio=str(path))


def heard(clips, cache, **options):
    return everything(stream("logmel", clips, cache, "audio", **options))


def tones(*pitches):
    return np.concatenate([0.3 * np.sin(2 * np.pi * pitch * np.arange(RATE) / RATE) for pitch in pitches])


def test_the_cache_tells_parts_apart_and_follows_a_corrected_time(tmp_path):
    samples = noise(3 * RATE)
    clips = parts_of(tmp_path / "a.wav", samples, [(0, 1), (1, 2), (None, None)])
    np.testing.assert_equal(heard(clips, tmp_path), [samples[:RATE], samples[RATE : 2 * RATE], samples])
    np.testing.assert_equal(heard(clips.assign(end=3.0), tmp_path), [samples, samples[RATE:], samples])


@pytest.mark.parametrize(("name", "passes"), [("a.wav", 0), ("a.flac", 0), ("a.mp3", 1)])
def test_many_parts_do_not_each_read_the_whole_recording(tmp_path, monkeypatch, name, passes):
    calls = []

    def count(module, function):
        original = getattr(module, function)
        monkeypatch.setattr(module, function, lambda *given: calls.append(function) or original(*given))

    count(recording_keys, "file_digest")
    count(clip_reading, "ffmpeg_format")
    count(clip_reading, "_Decoder")
    monkeypatch.setattr("affectbench.features.audio.decoding._BLOCK_SAMPLES", 1000)
    starts = np.random.default_rng(0).permutation(100) / 10
    heard(parts_of(tmp_path / name, noise(11 * RATE), [(start, start + 0.5) for start in starts]), tmp_path)
    assert sorted(calls) == ["_Decoder"] * passes + ["ffmpeg_format", "file_digest", "file_digest"]


def test_a_part_beyond_the_end_is_named(tmp_path):
    clips = parts_of(tmp_path / "a.wav", noise(RATE), [(0, 1), (0.5, 2)])
    with pytest.raises(Refused, match=r"p1 \(.*a\.wav\): the clip ends at 2 s"):
        heard(clips, tmp_path)


def test_a_plugin_is_sampled_on_parts_and_then_found_in_the_cache(tmp_path):
    clips = parts_of(tmp_path / "a.wav", noise(3 * RATE), [(0, 1), (1, 3)])
    body = "def extract(self, waveform):\n    assert len(waveform) < 48_000\n    return np.array([len(waveform)])"
    spec = write_plugin(tmp_path / "mine.py", body)
    for rows, lengths in (([0, 1], [[RATE], [2 * RATE]]), ([1], [[2 * RATE]])):
        assert stream(spec, clips.iloc[rows], tmp_path / "cache").matrix().tolist() == lengths


def test_each_part_gets_its_own_noise_and_is_written_as_it_is_heard(tmp_path):
    clips = parts_of(tmp_path / "a.wav", np.tile(noise(RATE), 2) / 4, [(0, 1), (1, 2)])
    first, second = heard(clips, tmp_path / "cache", condition=conditions("snr10")[0])
    assert len(first) == RATE and np.abs(first - second).max() > 0.01
    study = open_study(tmp_path / "workspace", clips.assign(speaker="s", split="test", mood="calm"))
    affectbench.distort_corpus("study", "snr10", tmp_path / "out", workspace=study)
    for name, expected in (("p0", first), ("p1", second)):
        np.testing.assert_allclose(soundfile.read(tmp_path / "out" / f"{name}.wav")[0], expected, atol=1e-6)


@pytest.mark.parametrize("times", [{"start_time": [0.0, 1]}, {"start": ["0:00", "0:01"], "end": "0:02"}])
def test_times_that_an_earlier_import_kept_as_facts_are_not_ignored(tmp_path, times, caplog):
    clips = parts_of(tmp_path / "a.wav", noise(RATE), [(0, 1), (0, 1)])[["id", "audio"]].assign(**times)
    with pytest.raises(Refused, match=r"clips share a recording, but .* without taking start"):
        heard(clips, tmp_path)
    assert len(heard(clips[:1], tmp_path)[0]) == RATE
    assert "every recording is used whole" in caplog.text


@pytest.fixture
def dialogues(tmp_path):
    """Two recordings, in which each speaker has a calm and a tense second."""
    soundfile.write(tmp_path / "s1.wav", tones(120, 400), RATE)
    soundfile.write(tmp_path / "s2.wav", tones(410, 125), RATE)
    rows = [
        "a1,s1.wav,0,1,s1,calm",
        "a2,s1.wav,1,2,s1,tense",
        "b1,s2.wav,0,1,s2,tense",
        "b2,s2.wav,1,2,s2,calm",
    ]
    (tmp_path / "clips.csv").write_text("\n".join(["id,file,start,end,speaker,emotion", *rows]))
    return tmp_path / "clips.csv"


def test_a_run_and_the_pitch_hear_each_clips_own_part(dialogues, shell):
    shell("data", "import", "table", dialogues, "--name", "c")
    assert "1.0000" in shell("run", "c", "--features", "logmel").stdout
    pitches = pitch_and_energy("c").groupby("class")["pitch"].mean()
    assert pitches.to_dict() == pytest.approx({"calm": 122.5, "tense": 405}, rel=0.02)


def test_a_released_run_which_heard_whole_recordings_is_set_aside(dialogues, shell):
    shell("data", "import", "table", dialogues, "--name", "c")
    shell("run", "c", "--features", "logmel")
    assert len(affectbench.board("c").rows) == 1
    with open_workspace(None).database.write() as session:
        row = session.query(EntryRow).one()
        newer = ("training_data", "training_state", "versions")
        row.origin = {key: value for key, value in row.origin.items() if key not in newer}
    assert not affectbench.board("c").rows
    shell("data", "import", "table", dialogues, "--name", "c", "--replace")
    assert not affectbench.board("c").rows


def test_only_parts_that_overlap_a_scored_one_are_left_out_of_training(tmp_path, shell):
    soundfile.write(tmp_path / "talk.wav", tones(120, 400, 120, 400, 120, 400), RATE)
    rows = [
        *("a,0,1,calm,train", "b,1,2,tense,train", "neighbour,2,3,calm,train", "chained,2.5,3.4,calm,train"),
        *("overlapping,3,4.2,tense,train", "x,4,5,calm,test", "y,5,6,tense,test"),
    ]
    lines = ["id,start,end,emotion,split,file", *(f"{row},talk.wav" for row in rows)]
    (tmp_path / "clips.csv").write_text("\n".join(lines))
    shell("data", "import", "table", tmp_path / "clips.csv", "--name", "c")
    said = " ".join(shell("run", "c", "--features", "logmel", "--split", "test").stderr.split())
    assert "left 1 clip out" in said and "is scored: overlapping" in said


@pytest.mark.parametrize("name", ["all.wav", "all.mp3"])
def test_the_kit_hands_out_parts_and_none_that_overlaps_a_hidden_one(tmp_path, name):
    times = [(number / 10, (number + 1) / 10) for number in range(len(CLIPS))]
    parts = parts_of(tmp_path / name, noise(len(CLIPS) * 1600), times)
    clips = CLIPS.assign(**parts[["audio", "start", "end"]])
    leaky, hidden = (clips.index[clips["split"] == split][0] for split in ("train", "test"))
    clips.loc[leaky, ["start", "end"]] = clips.loc[hidden, ["start", "end"]] + 0.05
    study = open_study(tmp_path / "workspace", clips)
    install(study)
    kit = affectbench.write_kit(tmp_path / "kit", workspace=study)
    assert sorted(folder.name for folder in kit.iterdir()) == ["test", "train", "val"]
    train = pd.read_csv(kit / "train" / "labels.csv").set_index("id")["audio"]
    assert set(train.index) == set(clips.drop(leaky).query("split == 'train'")["id"])
    files = {clip: kit / "train" / path for clip, path in train.items()}
    files |= {clip: kit / "test" / "audio" / f"{known}.wav" for clip, known in opaque(study).items()}
    whole, starts = soundfile.read(tmp_path / name, dtype="float32")[0], clips.set_index("id")["start"]
    for clip, file in files.items():
        first = round(starts[clip] * RATE)
        np.testing.assert_allclose(soundfile.read(file)[0], whole[first : first + 1600], atol=1e-6)

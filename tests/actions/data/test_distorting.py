import json

import numpy as np
import pandas as pd
import pytest
import soundfile

from affectbench import Refused
from affectbench.access.viewers import open_workspace
from affectbench.actions.data.distorting import distort_corpus
from affectbench.actions.data.importing import import_corpus
from affectbench.actions.data.own_corpus import import_table
from affectbench.corpora.synthetic import write_miniature
from affectbench.features.distortion.conditions import conditions
from affectbench.features.registry import load_features
from affectbench.parallel.workers import Workers
from affectbench.tables.clip_ids import match_ids
from tests.support.audio_formats import by_ffmpeg, saved, sweep

SAMPLES = """
from affectbench import Extractor

class Samples(Extractor):
    def extract(self, waveform):
        return waveform[1000:3000]
"""


@pytest.fixture
def clips(tmp_path):
    random = np.random.default_rng(0)
    for name, rate in (("a.wav", 16_000), ("b.flac", 48_000), ("c.mp3", 44_100)):
        soundfile.write(tmp_path / name, random.uniform(-0.9, 0.9, (rate // 2, 2)), rate)
    table = pd.DataFrame({"audio": ["a.wav", "b.flac", "c.mp3"], "split": ["train", "val", "val"]})
    import_table(table, "mine", audio=tmp_path)
    return open_workspace().manifest("mine").clips


@pytest.mark.parametrize("name", ["snr0", "reverb-snr10"])
def test_the_files_are_sample_for_sample_what_an_extractor_hears(name, clips, shell, tmp_path):
    done = shell(
        "data", "distort", "mine", "--condition", name, "--out", tmp_path / "out", "--format", "json"
    )
    assert json.loads(done.stdout)["condition"] == f"{name}/v1"
    (tmp_path / "samples.py").write_text(SAMPLES)
    [features] = load_features(f"{tmp_path}/samples.py:Samples")
    heard = features.open(clips, "pooled", tmp_path / "cache", Workers(), *conditions(name))
    written = [soundfile.read(tmp_path / f"out/{clip}.wav", dtype="float32") for clip in "abc"]
    np.testing.assert_array_equal(heard.read([0, 1, 2]), [samples[1000:3000] for samples, _ in written])
    assert {rate for _, rate in written} == {16_000}


def test_an_m4a_is_written_whole_under_its_stem(tmp_path):
    saved(tmp_path / "phone.m4a", by_ffmpeg(sweep(1), "ipod", "alac"))
    import_table(pd.DataFrame({"audio": ["phone.m4a"], "split": ["val"]}), "mine", audio=tmp_path)
    distort_corpus("mine", "snr20", tmp_path / "out")
    written = soundfile.read(tmp_path / "out/phone.wav")[0]
    assert np.corrcoef(written[8500:], sweep(1, 16_000)[8500:])[0, 1] > 0.98


def test_files_are_named_so_that_their_names_are_ids(tmp_path):
    import_corpus("hume-vb", write_miniature("hume-vb", tmp_path / "hume"))
    distort_corpus("hume-vb", "snr10", tmp_path / "out", split="Validation")
    names = sorted(path.name for path in (tmp_path / "out").iterdir())
    clips = open_workspace().manifest("hume-vb").clips.query("split == 'val'")
    assert names == [path[-9:] for path in clips["audio"]]
    assert match_ids(pd.Series(names), pd.Index(clips["id"])).tolist() == list(range(80))


def test_a_folder_is_completed_but_nothing_in_it_is_overwritten(clips, tmp_path):
    def content(folder):
        return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}

    out = distort_corpus("mine", "snr10", tmp_path / "out", split="val").folder
    for folder in (out, tmp_path):
        before = content(folder)
        with pytest.raises(Refused, match="Choose an empty folder"):
            distort_corpus("mine", "snr0", folder)
        assert content(folder) == before
    distort_corpus("mine", "snr10", out)
    assert content(out) == content(distort_corpus("mine", "snr10", tmp_path / "fresh").folder)


def test_an_id_cannot_lead_out_of_the_folder(clips, tmp_path):
    import_table(clips.assign(id=["../up", f"{tmp_path}/root", "fine"]), "odd")
    with pytest.raises(Refused, match="cannot name a file"):
        distort_corpus("odd", "snr0", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_corpus_without_audio_is_refused(tmp_path):
    import_table(pd.DataFrame({"id": ["a"]}), "mine")
    with pytest.raises(Refused, match="no audio for 1 clip"):
        distort_corpus("mine", "reverb", tmp_path / "out")

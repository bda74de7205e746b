import hashlib

import numpy as np
import pytest

from affectbench.base.errors import Refused
from affectbench.features.audio.waveforms import read_audio
from affectbench.features.cache import digests, recording_keys
from affectbench.features.cache.shards import new_shard
from affectbench.features.cache.shelves import DIGESTS, shelves
from affectbench.features.distortion.conditions import conditions
from affectbench.features.registry import load_features
from tests.support.audio_formats import by_ffmpeg, by_libsndfile, mp3_without_xing, saved, sweep
from tests.support.corpora_and_plugins import everything, stream, table_of, write_clips

SIGNAL = sweep(1)
OPPOSITE = np.column_stack([SIGNAL, -SIGNAL])


@pytest.fixture(autouse=True)
def remember_new_files(monkeypatch):
    monkeypatch.setattr(digests, "_SETTLED_NS", -(10**9))


def key_of(path):
    return recording_keys.recording_keys([str(path)], path.with_name("memo"))[0]


def cache_with_zeros_for(path):
    """A cache and a memo as a version leaves them that keys every recording by its digest."""
    cache = path.with_name("cache")
    stream("logmel", write_clips(path.with_name("other"), 1), cache, "audio")
    [shelf], [digest] = shelves(cache), digests.file_digests([str(path)], cache / DIGESTS)
    with new_shard(shelf.folder) as add:
        add(digest, [np.zeros((999, 1), np.float32)])
    return cache


@pytest.mark.parametrize("container", ["WAV", "FLAC", "AIFF", "MP3", "OGG"])
@pytest.mark.parametrize("channels", [1, 2])
def test_a_sound_file_keeps_its_cached_features(tmp_path, container, channels):
    path = saved(tmp_path / "a", by_libsndfile(np.tile(SIGNAL[:, None], channels), container))
    assert key_of(path) == hashlib.sha256(path.read_bytes()).digest()
    [cached] = everything(stream("logmel", table_of([path]), cache_with_zeros_for(path), "audio"))
    assert cached.tolist() == [0] * 999


@pytest.mark.parametrize("write", [lambda: mp3_without_xing(SIGNAL), lambda: by_libsndfile(OPPOSITE, "WAV")])
def test_what_was_cached_from_a_wrong_reading_is_not_served(tmp_path, write):
    path = saved(tmp_path / "a", write())
    [heard] = everything(stream("logmel", table_of([path]), cache_with_zeros_for(path), "audio"))
    assert len(heard) >= 16_000
    assert heard.std() == pytest.approx(SIGNAL.std(), rel=0.1)


@pytest.mark.parametrize("container", ["WAV", "FLAC", "AIFF", "MP3", "OGG"])
def test_a_cut_off_file_is_refused_although_it_was_cached(tmp_path, container):
    path = saved(tmp_path / "cut", by_libsndfile(SIGNAL, container)[:-500])
    with pytest.raises(Refused) as refusal:
        stream("logmel", table_of([path]), cache_with_zeros_for(path), "audio")
    assert f"({path}): is cut off" in str(refusal.value)


def test_a_new_ffmpeg_changes_the_identity_of_the_files_that_it_reads_and_no_others(tmp_path, monkeypatch):
    wav = saved(tmp_path / "a.wav", by_libsndfile(SIGNAL, "WAV"))
    m4a = saved(tmp_path / "a.m4a", by_ffmpeg(SIGNAL, "ipod", "aac"))

    def identities():
        return [load_features("logmel")[0].identity(table_of([p]), tmp_path) for p in (wav, m4a)]

    before = identities()
    monkeypatch.setattr(recording_keys, "_method", lambda: "a later version")
    assert [old == new for old, new in zip(before, identities(), strict=True)] == [True, False]


def test_an_untouched_recording_is_not_opened_again(tmp_path, monkeypatch):
    path = saved(tmp_path / "a.wav", by_libsndfile(OPPOSITE, "WAV"))
    key = key_of(path)
    monkeypatch.delattr(recording_keys, "file_digest")
    monkeypatch.delattr(recording_keys, "ffmpeg_format")
    assert key_of(path) == key


def test_a_distortion_is_drawn_by_the_files_digest_whichever_decoder_reads_it(tmp_path):
    path, [condition] = saved(tmp_path / "a.m4a", by_ffmpeg(SIGNAL, "ipod", "aac")), conditions("snr0")
    [heard] = everything(stream("logmel", table_of([path]), tmp_path, "audio", condition=condition))
    seed = hashlib.sha256(path.read_bytes()).hexdigest()
    np.testing.assert_array_equal(heard, condition.apply(read_audio(path, 16_000), 16_000, seed))

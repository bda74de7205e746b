import math

import numpy as np
import pytest
import soundfile

from affectbench.base.errors import Refused
from affectbench.corpora.spans import Span
from affectbench.features.audio import clips, decoding
from affectbench.features.audio.waveforms import read_audio
from tests.features.audio.test_decoding import SIGNAL, WRITERS, content_of
from tests.support.audio_formats import RATE, by_libsndfile, saved

ONE_OF_EACH_KIND = ["plain.wav", "xing.mp3", "plain.m4a"]


@pytest.mark.parametrize("name", WRITERS)
def test_a_part_is_exactly_a_slice_of_the_whole_in_any_order(tmp_path, monkeypatch, name):
    monkeypatch.setattr(decoding, "_BLOCK_SAMPLES", 10_000)
    monkeypatch.setattr(clips, "_BLOCK_FRAMES", 10_000)
    path = saved(tmp_path / name, content_of(name))
    whole = read_audio(path, RATE)
    times = np.sort(np.random.default_rng(0).uniform(0, 3, (5, 2))).tolist()
    for start, end in [*times, *sorted(times), (0, 0.5), (0.5, 1)]:
        expected = whole[round(start * RATE) : round(end * RATE)]
        np.testing.assert_array_equal(read_audio(path, RATE, Span(start, end)), expected)
    np.testing.assert_array_equal(read_audio(path, RATE, Span(2, math.inf)), whole[2 * RATE :])


def test_a_part_is_mixed_and_resampled_as_a_file_of_its_own_would_be(tmp_path):
    stereo = np.column_stack([SIGNAL, SIGNAL])
    stereo[RATE : 2 * RATE, 1] *= -1
    path = saved(tmp_path / "long.wav", by_libsndfile(stereo, "WAV"))
    alone = saved(tmp_path / "alone.wav", by_libsndfile(stereo[RATE : 2 * RATE], "WAV"))
    np.testing.assert_array_equal(read_audio(path, 16_000, Span(1, 2)), read_audio(alone, 16_000))


@pytest.mark.parametrize("name", ONE_OF_EACH_KIND)
def test_a_part_beyond_the_end_is_refused_unless_that_is_rounding(tmp_path, name):
    path = saved(tmp_path / name, content_of(name))
    whole = read_audio(path, RATE)
    with pytest.raises(Refused, match=r"ends at 3.5 s, but its recording lasts 3\.0"):
        read_audio(path, RATE, Span(2, 3.5))
    with pytest.raises(Refused, match="starts at 2000 s"):
        read_audio(path, RATE, Span(2000, 2500))
    with pytest.raises(Refused, match="has nothing from 2 s to 1 s"):
        read_audio(path, RATE, Span(2, 1))
    np.testing.assert_array_equal(read_audio(path, RATE, Span(2, 3.09)), whole[2 * RATE :])


@pytest.mark.parametrize("name", ONE_OF_EACH_KIND)
def test_the_limit_on_length_is_on_the_clip(tmp_path, monkeypatch, name):
    monkeypatch.setattr(decoding, "MAX_CLIP_SECONDS", 1)
    path = saved(tmp_path / name, content_of(name))
    assert len(read_audio(path, RATE, Span(2, 2.5))) == RATE / 2
    for span in (Span(0.5, 2), Span(0.5, math.inf)):
        with pytest.raises(Refused, match="the limit for a clip"):
            read_audio(path, RATE, span)


def test_a_replaced_recording_is_decoded_anew(tmp_path):
    path = saved(tmp_path / "a.mp3", content_of("xing.mp3"))
    assert read_audio(path, RATE, Span(0, 1)).any()
    soundfile.write(path, np.zeros(3 * RATE), RATE)
    assert not read_audio(path, RATE, Span(1, 2)).any()


def test_damage_refuses_every_part_that_reaches_it(tmp_path):
    content = bytearray(content_of("plain.m4a"))
    middle = len(content) // 2
    content[middle : middle + 2000] = b"\xff" * 2000
    path = saved(tmp_path / "a.m4a", content)
    for span in (Span(1, 2.5), Span(2.5, math.inf)):
        with pytest.raises(Refused, match="cannot be read as audio"):
            read_audio(path, RATE, span)


@pytest.mark.parametrize("name", ["a.wav", "a.mp3"])
def test_a_git_lfs_pointer_is_called_one(tmp_path, name):
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 1234\n"
    with pytest.raises(Refused, match=r'is a Git LFS pointer.*"git lfs pull"'):
        read_audio(saved(tmp_path / name, pointer.encode()), RATE)

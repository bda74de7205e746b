import tracemalloc

import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given
from hypothesis import strategies as st

from affectbench.base.errors import Refused
from affectbench.features.audio.waveforms import read_audio, windows
from tests.support.corpora_and_plugins import noise


def tone(rate, seconds=0.5):
    return 0.4 * np.sin(2 * np.pi * 440 * np.arange(round(rate * seconds)) / rate)


@pytest.mark.parametrize("rate", [8000, 16_000, 22_050, 48_000])
@pytest.mark.parametrize(("suffix", "channels"), [("wav", 1), ("flac", 2), ("aiff", 6)])
def test_any_rate_and_channel_count_gives_the_same_tone(tmp_path, rate, suffix, channels):
    soundfile.write(path := tmp_path / f"a.{suffix}", np.tile(tone(rate)[:, None], channels), rate)
    waveform = read_audio(path, 16_000)
    assert (waveform.dtype, waveform.shape) == (np.float32, (8000,))
    np.testing.assert_allclose(waveform[400:-400], tone(16_000)[400:-400], atol=1e-3)


def test_speech_on_the_second_channel_alone_still_counts(tmp_path):
    soundfile.write(path := tmp_path / "a.wav", np.column_stack([np.zeros(8000), tone(16_000)]), 16_000)
    np.testing.assert_allclose(read_audio(path, 16_000), tone(16_000) / 2, atol=1e-4)


@pytest.mark.parametrize("gain", [-1, -0.8, -1.2])
@pytest.mark.parametrize("offset", [0, 0.3])
def test_channels_in_opposite_phase_give_one_of_them(tmp_path, gain, offset):
    channels = np.column_stack([tone(48_000), gain * tone(48_000)]) + offset
    soundfile.write(path := tmp_path / "a.wav", channels, 48_000)
    np.testing.assert_allclose(read_audio(path, 16_000)[400:-400], tone(16_000)[400:-400] + offset, atol=1e-3)


@pytest.mark.parametrize("channels", [1, 2, 3, 32])
def test_unrelated_channels_are_averaged(tmp_path, channels):
    samples = np.random.default_rng(0).uniform(-1, 1, (4000, channels)).astype(np.float32)
    soundfile.write(path := tmp_path / "a.wav", samples, 16_000, "FLOAT")
    np.testing.assert_allclose(read_audio(path, 16_000), samples.mean(axis=1), atol=1e-6)


def test_real_mp3s_equal_decoding_them_whole(recordings):
    for path in sorted((recordings / "emogator/data/mp3").iterdir())[::150]:
        samples, rate = soundfile.read(path, dtype="float32", always_2d=True)
        expected = soxr.resample(samples.mean(axis=1), rate, 16_000)
        np.testing.assert_allclose(read_audio(path, 16_000), expected, atol=1e-6)


def test_an_mp3_of_many_blocks_has_no_seams(tmp_path, monkeypatch, capfd):
    soundfile.write(path := tmp_path / "a.mp3", noise(60_000), 16_000)
    monkeypatch.setattr("affectbench.features.audio.decoding._BLOCK_SAMPLES", 3001)
    np.testing.assert_allclose(read_audio(path, 16_000), soundfile.read(path)[0], atol=1e-6)
    assert not capfd.readouterr().err


def test_a_long_wide_file_is_never_whole_in_memory(tmp_path):
    soundfile.write(path := tmp_path / "a.wav", np.zeros((48_000 * 60, 8), np.int16), 48_000)
    tracemalloc.start()
    assert len(read_audio(path, 16_000)) == 16_000 * 60
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 48_000 * 60 * 8 * 4 / 5


@pytest.mark.parametrize(
    ("name", "write", "reason"),
    [
        ("a.wav", lambda path: path.write_text("not audio"), "cannot be read as audio"),
        ("a.wav", lambda path: path.touch(), "cannot be read as audio"),
        ("a.raw", lambda path: path.write_bytes(bytes(100)), "raw audio"),
        ("a.wav", lambda path: soundfile.write(path, np.zeros(0), 16_000), "no samples"),
        ("a.wav", lambda path: soundfile.write(path, [0, np.nan], 16_000, "FLOAT"), "not finite"),
        ("a.wav", lambda path: soundfile.write(path, np.zeros(3601), 1), "longer than an hour"),
    ],
)
def test_what_is_no_usable_recording_is_refused(tmp_path, name, write, reason):
    write(tmp_path / name)
    with pytest.raises(Refused, match=reason):
        read_audio(tmp_path / name, 16_000)


@given(st.integers(1, 500), st.integers(0, 40), st.integers(0, 100))
def test_windows_hold_every_sample_once_within_their_bounds(length, shortest, spare):
    longest = max(1, shortest + spare)
    pieces = windows(np.arange(1, length + 1, dtype=np.float32), shortest, longest)
    assert all(shortest <= len(piece) <= longest for piece in pieces)
    assert [x for piece in pieces for x in piece if x] == list(range(1, length + 1))

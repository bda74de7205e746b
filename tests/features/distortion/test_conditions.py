import hashlib
import os
import pickle
import shutil
import subprocess
import sys

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import correlate, fftconvolve

from affectbench import Refused
from affectbench.features.distortion import synthesis
from affectbench.features.distortion.conditions import (
    CONDITIONS,
    DISTORTIONS,
    conditions,
    training_conditions,
)
from tests.support.audio_formats import by_ffmpeg, saved, sweep

RATE = 16_000
BY_NAME = dict(zip(CONDITIONS, conditions("all"), strict=True))


def voice(samples=8000, level=0.02, seed=0):
    return (level * np.random.RandomState(seed).standard_normal(samples)).astype(np.float32)


def snr(clean, noisy):
    clean = clean.astype(float)
    return 10 * np.log10(np.sum(clean**2) / np.sum((noisy - clean) ** 2))


def folder_of(folder, sounds, rate=RATE):
    folder.mkdir()
    for number, sound in enumerate(sounds):
        soundfile.write(folder / f"{number}.wav", sound, rate, "FLOAT")
    return folder


@given(st.integers(50, 200_000), st.floats(1e-4, 0.02), st.text(), st.sampled_from([20, 10, 0]))
def test_the_measured_snr_is_the_one_requested(samples, level, digest, decibels):
    clip = voice(samples, level)
    assert snr(clip, BY_NAME[f"snr{decibels}"].apply(clip, RATE, digest)) == pytest.approx(decibels, abs=0.01)


def test_real_speech_is_turned_down_as_a_whole_and_keeps_its_snr(recordings):
    for path in sorted((recordings / "emodb/wav").iterdir())[::20]:
        clip = soundfile.read(path, dtype="float32")[0]
        for decibels in (20, 10, 0):
            condition = BY_NAME[f"snr{decibels}"]
            noisy, quiet = condition.apply(clip, RATE, path.name), condition.apply(clip / 16, RATE, path.name)
            assert snr(clip / 16, quiet) == pytest.approx(decibels, abs=0.01)
            assert np.abs(noisy).max() <= 32767 / 32768
            np.testing.assert_allclose(noisy, quiet * (noisy.std() / quiet.std()), atol=1e-5)


def test_both_together_is_the_same_room_under_noise_at_10_db():
    clip = voice()
    wet, both = (BY_NAME[name].apply(clip, RATE, "a") for name in ("reverb", "reverb-snr10"))
    assert snr(wet, both) == pytest.approx(10, abs=0.01)
    assert snr(clip, wet) < 10


@pytest.mark.parametrize("name", DISTORTIONS)
@pytest.mark.parametrize("clip", [np.zeros(500), np.ones(1), np.full(500, 1e-30), voice(level=9)])
def test_any_clip_keeps_its_length_and_stays_finite_and_in_range(name, clip):
    heard = BY_NAME[name].apply(clip.astype(np.float32), RATE, "a")
    assert (heard.shape, heard.dtype) == (clip.shape, np.float32)
    assert np.abs(heard).max() < 1


def test_another_process_produces_the_same_samples():
    script = (
        "import hashlib, pickle, sys; conditions, clip = pickle.load(sys.stdin.buffer); "
        "print(hashlib.sha256(b''.join(c.apply(clip, 16000, d).tobytes() for d in 'cba' for c in conditions)).hexdigest())"
    )
    every, clip = (*conditions("all"), *training_conditions(2)), voice()
    there = subprocess.check_output(
        [sys.executable, "-c", script],
        input=pickle.dumps((every, clip)),
        env=os.environ | {"PYTHONHASHSEED": "1"},
    )
    here = [condition.apply(clip, RATE, digest).tobytes() for digest in "cba" for condition in every]
    assert there.decode().strip() == hashlib.sha256(b"".join(here)).hexdigest()
    assert len(set(here)) == len(here) - 2  # Only the clean clip repeats.


def test_version_1_sounds_as_it_always_has():
    """If this fails, stored scores and cached features are of other audio: raise VERSION."""
    condition = BY_NAME["reverb-snr10"]
    samples = [condition.apply(voice(), RATE, str(clip))[4000] for clip in range(200)]
    assert (condition.key, float(np.abs(samples).sum())) == (
        "reverb-snr10/v1",
        pytest.approx(2.573952, abs=1e-5),
    )


def test_generated_training_and_evaluation_share_no_noise_or_room():
    def likeness(first, second):
        """The largest correlation at any shift, after whitening so that a like colour does not count."""
        size = max(len(first), len(second))
        phases = np.angle(np.fft.rfft(first, size)) - np.angle(np.fft.rfft(second, size))
        return np.abs(np.fft.irfft(np.exp(1j * phases))).max()

    evaluation, [training] = BY_NAME["reverb-snr10"], training_conditions(1)
    for make, kind in ((synthesis.noise, "noises"), (lambda seed: synthesis.room(seed)[1:], "rooms")):
        heard, trained = ([make(s)[:16_384] for s in getattr(c, kind).sounds] for c in (evaluation, training))
        assert likeness(heard[0], np.roll(heard[0], 99)) > 0.9
        assert max(likeness(first, second) for first in heard for second in trained) < 0.2


def test_a_users_noises_are_dealt_out_so_that_training_hears_none_that_is_evaluated(tmp_path):
    tones = {300, 700, 1100, 1900, 2300}
    folder = folder_of(
        tmp_path / "n", [np.sin(2 * np.pi * f * np.arange(44_100) / 44_100) for f in tones], 44_100
    )
    shutil.copytree(folder, tmp_path / "copy")
    shutil.move(tmp_path / "copy", folder)
    rooms = folder_of(tmp_path / "r", [np.ones(1), np.full(1, 0.5)])

    def tones_in(condition):
        clip = voice(RATE)
        added = (np.abs(np.fft.rfft(condition.apply(clip, RATE, str(n)) - clip)) for n in range(60))
        return {int(spectrum.argmax()) for spectrum in added if spectrum.max() > 1}

    heard, trained = tones_in(*conditions("snr0", folder)), tones_in(*training_conditions(1, folder, rooms))
    assert (heard | trained, len(heard), len(trained)) == (tones, 3, 2)


def test_a_key_follows_the_content_of_the_folders_that_it_uses(tmp_path):
    folder = folder_of(tmp_path / "a", [voice()])
    keys = [condition.key for condition in conditions("clean,snr0,reverb", folder)]
    assert (keys[0], keys[1][:8], keys[2]) == ("clean", "snr0/v1-", "reverb/v1")
    (folder / "0.wav").rename(folder / "renamed.wav")
    assert conditions("snr0", folder.rename(tmp_path / "b"))[0].key == keys[1]
    assert conditions("snr0", folder_of(tmp_path / "c", [voice(seed=1)]))[0].key != keys[1]
    assert training_conditions(1, tmp_path / "b") == training_conditions(1)


@pytest.mark.parametrize("noise", [voice(100), np.r_[np.zeros(300_000), voice(9000), np.zeros(300_000)]])
def test_a_short_or_mostly_silent_noise_still_gives_the_snr(noise, tmp_path):
    [condition], clip = conditions("snr10", folder_of(tmp_path / "n", [noise], 22_050)), voice(seed=5)
    assert [snr(clip, condition.apply(clip, RATE, digest)) for digest in "abc"] == pytest.approx(
        [10] * 3, abs=0.01
    )


def test_a_noise_that_ffmpeg_reads_sounds_like_its_wav_under_a_key_of_its_own(tmp_path):
    wav = folder_of(tmp_path / "wav", [np.round(sweep() * 2**15) / 2**15], 48_000)
    (tmp_path / "m4a").mkdir()
    m4a = saved(tmp_path / "m4a/0.m4a", by_ffmpeg(np.round(sweep() * 2**15) / 2**15, "ipod", "alac"))
    [plain], [decoded] = (
        conditions("reverb-snr10", wav, wav),
        conditions("reverb-snr10", m4a.parent, m4a.parent),
    )
    for digest in "abc":
        np.testing.assert_array_equal(
            decoded.apply(voice(), RATE, digest), plain.apply(voice(), RATE, digest)
        )
    for condition, file, by_bytes_alone in ((plain, wav / "0.wav", True), (decoded, m4a, False)):
        content = hashlib.sha256(hashlib.sha256(file.read_bytes()).hexdigest().encode()).hexdigest()
        assert (condition.noises.content == content) == by_bytes_alone


def test_a_cut_off_noise_is_refused(tmp_path):
    file = folder_of(tmp_path / "n", [voice()]) / "0.wav"
    file.write_bytes(file.read_bytes()[:-100])
    with pytest.raises(Refused, match=r"0\.wav: is cut off"):
        conditions("snr0", file.parent)


def test_a_users_room_is_a_convolution_without_its_delay(tmp_path):
    response = np.r_[np.zeros(900), 1, voice(3000, 0.05, seed=1)]
    clip, [condition] = voice(), conditions("reverb", rooms=folder_of(tmp_path / "r", [response]))
    expected, heard = fftconvolve(clip, response[900:])[: len(clip)], condition.apply(clip, RATE, "a")
    np.testing.assert_allclose(heard, expected * np.sqrt(np.sum(clip**2) / np.sum(expected**2)), atol=1e-6)
    assert correlate(heard, clip).argmax() == len(clip) - 1


def test_generated_rooms_decay_as_documented():
    for seed in range(20):
        energy = synthesis.room(seed) ** 2
        remaining = 10 * np.log10(np.cumsum(energy[:0:-1])[::-1] / energy[1:].sum())
        assert 0.22 < 3 * np.sum((remaining < -5) & (remaining > -25)) / RATE < 0.9
        assert -6 <= 10 * np.log10(energy[0] / energy[1:].sum()) <= 3


def test_unknown_names_and_useless_folders_are_refused_before_any_work(tmp_path):
    with pytest.raises(Refused, match='Did you mean "snr10"'):
        conditions("snr100")
    with pytest.raises(Refused, match="not a folder that holds audio"):
        conditions("all", tmp_path / "gone")
    with pytest.raises(Refused, match="is silent"):
        conditions("all", folder_of(tmp_path / "n", [np.zeros(99)]))
    (tmp_path / "n/0.wav").write_text("text")
    with pytest.raises(Refused, match="as audio"):
        conditions("all", rooms=tmp_path / "n")

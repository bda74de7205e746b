import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from affectbench.features.audio.waveforms import read_audio
from affectbench.features.extractors.mel import LogMel
from affectbench.features.extractors.pitch import MelAndPitch
from tests.support.corpora_and_plugins import noise

TIME = np.arange(8000) / 16_000


def voice(cycles):
    return sum(0.2 * np.sin(2 * np.pi * k * cycles) / k for k in range(1, 4)).astype(np.float32)


@given(st.floats(62, 950))
def test_a_steady_voice_has_its_pitch(hertz):
    frames = MelAndPitch().extract(voice(hertz * TIME))[3:-3]
    np.testing.assert_allclose(np.exp(frames[:, 40]), hertz, rtol=0.015)
    assert frames[:, 42].min() > 0.9


def test_the_delta_is_the_slope_of_a_glide():
    frames = MelAndPitch().extract(voice(120 * np.exp(TIME)))[6:-6]
    np.testing.assert_allclose(frames[:, 41], 0.01, atol=0.002)


@pytest.mark.parametrize("waveform", [np.zeros(400, np.float32), np.full(4000, 0.5, np.float32), noise(8000)])
def test_silence_and_noise_are_unvoiced_and_finite(waveform):
    frames = MelAndPitch().extract(waveform)
    assert np.isfinite(frames).all() and frames[:, 42].max() < 0.5
    np.testing.assert_array_equal(frames[:, :40], LogMel(40).extract(waveform))


def test_pitch_agrees_with_opensmiles_on_real_speech(recordings):
    opensmile = pytest.importorskip("opensmile")
    smile = opensmile.Smile(opensmile.FeatureSet.ComParE_2016, opensmile.FeatureLevel.LowLevelDescriptors)
    errors, agreed = [], []
    for path in sorted((recordings / "emodb/wav").iterdir())[7::40]:
        waveform = read_audio(path, 16_000)
        theirs = smile.process_signal(waveform, 16_000)["F0final_sma"].to_numpy()
        # openSMILE's window is 60 ms, so its frame i is centred on our frame i + 2.
        ours = MelAndPitch().extract(waveform)[2 : len(theirs) + 2]
        theirs, voiced = theirs[: len(ours)], ours[:, 42] >= 0.7
        both = voiced & (theirs > 0)
        errors += np.abs(ours[both, 40] - np.log(theirs[both])).tolist()
        agreed += (voiced == (theirs > 0)).tolist()
    assert np.median(errors) < 0.01 and np.mean(np.array(errors) > 0.2) < 0.04 and np.mean(agreed) > 0.85

import numpy as np
import pytest

from affectbench.features.audio.waveforms import read_audio
from affectbench.features.extractors.mel import LogMel


@pytest.mark.parametrize("bands", [40, 64, 80])
def test_energies_equal_those_of_transformers(recordings, bands):
    reference = pytest.importorskip("transformers.audio_utils")
    waveform = read_audio(recordings / "emodb/wav/03a01Fa.wav", 16_000)
    filters = reference.mel_filter_bank(257, bands, 0, 8000, 16_000, mel_scale="htk")
    window = reference.window_function(400, "hann")
    power = reference.spectrogram(waveform, window, 400, 160, 512, power=2, center=False, mel_filters=filters)
    assert filters.any(axis=0).all()
    np.testing.assert_allclose(LogMel(bands).extract(waveform), np.log(power.T + 1e-8), atol=2e-3)

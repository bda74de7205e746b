"""Mel energies with pitch, by the YIN method of de Cheveigné and Kawahara (2002)."""

import numpy as np
import soxr
from numpy.lib.stride_tricks import sliding_window_view

from affectbench.base.arrays import Array, Floats32
from affectbench.features.extractor import Extractor
from affectbench.features.extractors.mel import HOP, RATE, WINDOW, log_mel

_RATE = RATE // 2
_WINDOW, _HOP = WINDOW // 2, HOP // 2
_SHORTEST, _LONGEST = _RATE // 1000, _RATE // 60
"""Periods, in samples: from 60 Hz up to a scream's 1000 Hz."""
_FFT = 384
_MARGIN = 0.12
"""A dip this near to the deepest one wins if its period is shorter, which keeps pitch from halving."""
VOICED = 0.7
_RESTING_HZ = 150.0


class MelAndPitch(Extractor):
    """Per frame: 40 log mel energies, the logarithm of pitch in hertz, its delta, and voicing from 0 to 1."""

    min_seconds = WINDOW / RATE
    licence = "MIT"
    thread_safe = True

    def prepare(self) -> str:
        return "2"

    def extract(self, waveform: Floats32) -> Array:
        energies = log_mel(waveform, 40)
        hertz, voicing = track_pitch(waveform, len(energies))
        pitch = _bridged(np.log(hertz), voicing >= VOICED)
        around = np.pad(pitch, 2, mode="edge")
        delta = (around[3:-1] - around[1:-3] + 2 * (around[4:] - around[:-4])) / 10
        return np.column_stack((energies, pitch, delta, voicing))


def track_pitch(waveform: Floats32, frames: int) -> tuple[Array, Array]:
    """Each mel frame's likeliest pitch in hertz, and how periodic the frame is."""
    differences = _differences(waveform, frames)
    running = np.cumsum(differences, axis=1) / np.arange(1, differences.shape[1] + 1, dtype=np.float32)
    # Digital silence and a constant offset differ from themselves at no lag, and are not periodic.
    curve = np.divide(differences, running, out=np.ones_like(differences), where=running > 1e-9)
    before, here, after = (curve[:, _SHORTEST - 2 + shift : _LONGEST - 1 + shift] for shift in range(3))
    # The vertex of the parabola through each dip: a short period falls well between two samples.
    bend = before + after - 2 * here
    dips = (here <= before) & (here < after) & (bend > 0)
    offset = np.divide(before - after, 2 * bend, out=np.zeros_like(here), where=dips)
    # Beside an onset the curve is a wall, not a parabola, and the vertex would be far too deep.
    depth = np.where(dips, here - np.minimum((before - after) * offset / 4, _MARGIN), np.float32(2))
    chosen = (depth <= depth.min(axis=1, keepdims=True) + _MARGIN).argmax(axis=1)
    rows = np.arange(frames)
    return _RATE / (_SHORTEST + chosen + offset[rows, chosen]), np.clip(1 - depth[rows, chosen], 0, 1)


def _differences(waveform: Floats32, frames: int) -> Floats32:
    """`(frames, lags)`: the squared difference between a window and itself 1, 2, ... samples later."""
    from scipy.fft import irfft, rfft

    span = _WINDOW + _LONGEST + 1
    signal = np.pad(soxr.resample(waveform, RATE, _RATE), (_LONGEST // 2, span))
    spans = sliding_window_view(signal, span)[::_HOP][:frames]
    spans = spans - spans.mean(axis=1, keepdims=True)
    products = irfft(rfft(spans, _FFT) * rfft(spans[:, :_WINDOW], _FFT).conj(), _FFT)[:, 1 : _LONGEST + 2]
    energy = np.cumsum(spans**2, axis=1)
    later = energy[:, _WINDOW:] - energy[:, :-_WINDOW]
    total = energy[:, _WINDOW - 1, None] + later
    # Below this floor lies only rounding, whose ripples would pass for a period.
    return np.asarray(np.maximum(total - 2 * products, 1e-5 * energy[:, -1:]))


def _bridged(pitch: Array, voiced: Array) -> Array:
    """Pitch without lone jumps, and carried straight across unvoiced frames."""
    if not voiced.any():
        return np.full(len(pitch), np.log(_RESTING_HZ))
    steady = np.sort(sliding_window_view(np.pad(pitch[voiced], 2, mode="reflect"), 5), axis=1)[:, 2]
    return np.asarray(np.interp(np.arange(len(pitch)), np.flatnonzero(voiced), steady))

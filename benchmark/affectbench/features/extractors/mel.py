"""Log mel energies: 25 ms windows every 10 ms."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from affectbench.base.arrays import Array, Floats32
from affectbench.base.errors import Refused
from affectbench.features.extractor import Extractor

RATE, WINDOW, HOP = 16_000, 400, 160
_FFT = 512
_FLOOR = 1e-8
_MAX_BANDS = 80
"""With more, the lowest filters would fall between two of the transform's bins."""


@dataclass
class LogMel(Extractor):
    bands: int = 64

    min_seconds = WINDOW / RATE
    licence = "MIT"
    thread_safe = True

    def __post_init__(self) -> None:
        if not 1 <= self.bands <= _MAX_BANDS:
            raise Refused(f"logmel: bands must be from 1 to {_MAX_BANDS}")

    def prepare(self) -> str:
        return "1"

    def extract(self, waveform: Floats32) -> Array:
        return log_mel(waveform, self.bands)


def log_mel(waveform: Floats32, bands: int) -> Floats32:
    """`(frames, bands)`: the natural logarithm of each band's power. Frame i starts at sample i · HOP."""
    from scipy.fft import rfft

    frames = sliding_window_view(waveform, WINDOW)[::HOP]
    tapered = np.zeros((len(frames), _FFT), np.float32)
    np.multiply(frames, _hann(), out=tapered[:, :WINDOW])
    spectrum = rfft(tapered)
    power = spectrum.real**2 + spectrum.imag**2
    return np.asarray(np.log(power @ _filters(bands) + np.float32(_FLOOR)))


@cache
def _hann() -> Floats32:
    return np.hanning(WINDOW + 1)[:-1].astype(np.float32)


@cache
def _filters(bands: int) -> Floats32:
    """`(bins, bands)` triangles of height 1, evenly spaced on the HTK mel scale up to half the rate."""
    edges = 700 * np.expm1(np.linspace(0, np.log1p(RATE / 2 / 700), bands + 2))
    bins = np.fft.rfftfreq(_FFT, 1 / RATE)
    triangles = [np.interp(bins, edges[band : band + 3], (0, 1, 0)) for band in range(bands)]
    return np.column_stack(triangles).astype(np.float32)

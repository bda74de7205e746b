"""A clip's pitch and energy, as two figures that a reader can interpret."""

import numpy as np

from affectbench.base.arrays import Array, Floats32
from affectbench.features.extractor import Extractor
from affectbench.features.extractors.mel import HOP, RATE, WINDOW
from affectbench.features.extractors.pitch import VOICED, track_pitch

_QUIETEST = 1e-10


class Prosody(Extractor):
    """The median pitch of the voiced frames in hertz (0 without any), and the mean power in dB of full scale."""

    min_seconds = WINDOW / RATE
    licence = "MIT"
    names = ("pitch", "energy")
    thread_safe = True

    def prepare(self) -> str:
        return "1"

    def extract(self, waveform: Floats32) -> Array:
        hertz, voicing = track_pitch(waveform, (len(waveform) - WINDOW) // HOP + 1)
        voiced = hertz[voicing >= VOICED]
        power = np.var(waveform, dtype=np.float64)
        return np.array([np.median(voiced) if len(voiced) else 0, 10 * np.log10(power + _QUIETEST)])

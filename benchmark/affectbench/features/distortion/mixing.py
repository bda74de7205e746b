"""Putting a clip in a room and under a noise."""

import numpy as np

from affectbench.base.arrays import Floats, Floats32

PEAK = 32767 / 32768
"""The loudest sample that survives a conversion to 16 bits, where +1.0 would wrap to −1."""
_STEPS = 2**23


def add_noise(sound: Floats, noise: Floats, snr: float) -> Floats:
    """`sound` plus `noise`, scaled so that 10 log10(power of sound / power of noise) = `snr`.

    >>> add_noise(np.array([1.0, 1.0]), np.array([5.0, -5.0]), snr=20)
    array([1.1, 0.9])
    """
    return sound + noise * _gain(noise, like=sound) * 10 ** (-snr / 20)


def reverberate(sound: Floats, response: Floats) -> Floats:
    """`sound` in a room, with its own timing, length and power."""
    direct = int(np.abs(response).argmax())
    response = response[: direct + len(sound)]
    size = _quick_size(len(sound) + len(response))
    wet = np.fft.irfft(np.fft.rfft(sound, size) * np.fft.rfft(response, size), size)[direct:][: len(sound)]
    return wet * _gain(wet, like=sound)


def finish(sound: Floats) -> Floats32:
    """Turned down as a whole if it would clip, and rounded to exactly what a 24-bit WAV file holds."""
    gain = PEAK / max(PEAK, float(np.abs(sound).max()))
    return (np.rint(sound * (gain * _STEPS)) / _STEPS).astype(np.float32)


def _quick_size(samples: int) -> int:
    """The next length with small factors alone. SciPy has one too, but takes longer to import than it saves."""
    step = 1 << max(0, samples.bit_length() - 4)
    return next(size for n in (8, 9, 10, 12, 15, 16) if (size := n * step) >= samples)


def _gain(sound: Floats, like: Floats) -> float:
    power = np.square(sound).mean()
    return float(np.sqrt(np.square(like).mean() / power)) if power else 0.0

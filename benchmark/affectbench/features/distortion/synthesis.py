"""Generated noises and room responses, each fixed by a seed.

They draw from `RandomState`, whose stream NumPy promises never to change.
"""

from functools import cache

import numpy as np
from numpy.random import RandomState

from affectbench.base.arrays import Floats

RATE = 16_000
_NOISE_SAMPLES = 2**17
_TIME = np.arange(_NOISE_SAMPLES) / RATE


@cache
def noise(seed: int) -> Floats:
    """Eight seconds that loop. Seeds go round five kinds: hiss, machine, traffic, murmur and clatter."""
    kinds = (_hiss, _machine, _traffic, _murmur, _clatter)
    return _unit(kinds[seed % len(kinds)](RandomState([1, seed])))


@cache
def room(seed: int) -> Floats:
    """A direct sound, then an exponential tail whose high band dies sooner.

    The reverberation time is 0.3 to 0.9 s, and the direct sound is -6 to +3 dB over the tail.
    """
    random = RandomState([2, seed])
    seconds = random.uniform(0.3, 0.9)
    time = np.arange(int(seconds * RATE)) / RATE
    full = random.standard_normal(len(time))
    low = np.convolve(full, np.ones(4) / 4, "same")
    tail = low * 1000 ** (-time / seconds) + (full - low) * 1000 ** (-time / (0.7 * seconds))
    tail[time < random.uniform(0.003, 0.015)] = 0
    response: Floats = tail / np.sqrt(np.square(tail).sum())
    response[0] = 10 ** (random.uniform(-6, 3) / 20)
    return response


def _unit(sound: Floats) -> Floats:
    return np.asarray(sound / np.sqrt(np.square(sound).mean()))


def _coloured(random: RandomState, slope: float, corner: float = 100) -> Floats:
    """Power is flat up to `corner` hertz and falls as 1 / f^slope above, with three random resonances."""
    hertz = np.fft.rfftfreq(_NOISE_SAMPLES, 1 / RATE)
    shape = np.where(hertz > 50, np.maximum(hertz, corner) ** (-slope / 2), 0.0)
    for centre in np.exp(random.uniform(np.log(200), np.log(5000), 3)):
        shape *= 1 + random.uniform(0, 2) / (1 + ((hertz - centre) / (0.15 * centre)) ** 2)
    return _unit(np.fft.irfft(shape * np.exp(2j * np.pi * random.rand(len(hertz)))))


def _swell(random: RandomState, per_second: float, depth: float) -> Floats:
    period = _NOISE_SAMPLES / RATE
    knots = np.linspace(0, period, round(per_second * period), endpoint=False)
    return np.exp(depth * np.interp(_TIME, knots, random.standard_normal(len(knots)), period=period))


def _hiss(random: RandomState) -> Floats:
    return _coloured(random, random.uniform(0, 1.5))


def _machine(random: RandomState) -> Floats:
    spectrum = np.zeros(_NOISE_SAMPLES // 2 + 1, complex)
    harmonics = np.arange(1, 31)
    step = round(random.uniform(50, 200) * _NOISE_SAMPLES / RATE)
    spectrum[harmonics * step] = random.rand(30) / np.sqrt(harmonics) * np.exp(2j * np.pi * random.rand(30))
    return _unit(np.fft.irfft(spectrum)) + _coloured(random, 1)


def _traffic(random: RandomState) -> Floats:
    return _coloured(random, random.uniform(1.2, 2), corner=200) * _swell(random, 1, 0.5)


def _murmur(random: RandomState) -> Floats:
    return np.asarray(sum(_coloured(random, 2.5, corner=600) * _swell(random, 8, 0.8) for _ in range(4)))


def _clatter(random: RandomState) -> Floats:
    envelope = np.full(_NOISE_SAMPLES, 0.15)
    knock = np.exp(-_TIME / random.uniform(0.01, 0.06))
    for start in random.randint(_NOISE_SAMPLES, size=32, dtype=np.int64):
        envelope += random.uniform(0.3, 1) * np.roll(knock, start)
    return np.asarray(_coloured(random, random.uniform(0, 1), corner=1000) * envelope)

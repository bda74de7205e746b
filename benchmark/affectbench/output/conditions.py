"""Audio conditions as a reader meets them."""

from affectbench.base.condition_keys import CLEAN, condition_name, own_sounds
from affectbench.features.distortion.conditions import CONDITIONS, DISTORTIONS

DECIBELS = (
    "A level such as 10 dB means added noise, and says how much louder the speech is than that noise. "
    "Fewer decibels are harder: at 0 dB the noise is as loud as the speech. A room adds its echo."
)


def condition_choices() -> list[str]:
    """What a form offers, clean audio first."""
    return list(CONDITIONS)


def condition_label(key: str) -> str:
    """The condition in words. A user's own noises and rooms are told apart by their hash."""
    if (distortion := DISTORTIONS.get(condition_name(key))) is None:
        return key.capitalize()
    parts = ["Room"] if distortion.reverb else []
    if distortion.snr is not None:
        parts.append(f"{distortion.snr:g} dB")
    label, own = " + ".join(parts), own_sounds(key)
    return f"{label} ({own[:6]})" if own else label


def condition_in_words(key: str) -> str:
    """The condition as part of a sentence.

    >>> condition_in_words("clean"), condition_in_words("reverb-snr10")
    ('clean audio', 'the echo of a room and noise at 10 dB')
    """
    if (distortion := DISTORTIONS.get(condition_name(key))) is None:
        return "clean audio" if key == CLEAN else key
    parts = ["the echo of a room"] if distortion.reverb else []
    if distortion.snr is not None:
        parts.append(f"noise at {distortion.snr:g} dB")
    return " and ".join(parts)


def in_a_room(key: str) -> bool:
    return (distortion := DISTORTIONS.get(condition_name(key))) is not None and distortion.reverb

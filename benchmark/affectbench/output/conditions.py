"""Audio conditions as a reader meets them."""

from affectbench.base.condition_keys import condition_name
from affectbench.features.distortion.conditions import CONDITIONS, DISTORTIONS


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
    label, own = " + ".join(parts), key.partition("/")[2].partition("-")[2]
    return f"{label} ({own[:6]})" if own else label


def in_a_room(key: str) -> bool:
    return (distortion := DISTORTIONS.get(condition_name(key))) is not None and distortion.reverb

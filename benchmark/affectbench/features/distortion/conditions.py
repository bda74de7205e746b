"""Named audio conditions: what a clip sounds like under noise, reverberation or both."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from affectbench.base.arrays import Floats32
from affectbench.base.condition_keys import CLEAN
from affectbench.base.errors import Refused, unknown
from affectbench.features.distortion.mixing import add_noise, finish, reverberate
from affectbench.features.distortion.sound_banks import RATE, Bank, Use, bank

VERSION = 1
MAX_TRAINING_COPIES = 20


@dataclass(frozen=True)
class Distortion:
    snr: float | None
    """Decibels of the clip, after any room, over the noise."""
    reverb: bool


DISTORTIONS = {
    "snr20": Distortion(20, reverb=False),
    "snr10": Distortion(10, reverb=False),
    "snr0": Distortion(0, reverb=False),
    "reverb": Distortion(None, reverb=True),
    "reverb-snr10": Distortion(10, reverb=True),
}
CONDITIONS = (CLEAN, *DISTORTIONS)


@dataclass(frozen=True)
class Condition:
    """`key` covers everything that shapes the audio, so it can name cached features and boards."""

    name: str
    key: str
    distortions: tuple[Distortion, ...] = ()
    """Each clip gets one of these."""
    noises: Bank | None = field(default=None, repr=False)
    rooms: Bank | None = field(default=None, repr=False)
    salt: str = ""
    """Empty for every evaluated condition, so that a clip meets one noise and one room in all of them."""

    def source_rate(self, sample_rate: int) -> int:
        """The rate at which to read a clip for an extractor that wants `sample_rate`."""
        return RATE if self.distortions else sample_rate

    def apply(self, waveform: Floats32, sample_rate: int, clip_digest: str) -> Floats32:
        """The clip under this condition, at the same length. Its digest fixes every choice."""
        if not self.distortions or not waveform.any():
            return waveform
        if sample_rate != RATE:
            raise ValueError(f"{self.name} is defined at {RATE} Hz: read the clip at source_rate()")
        draws = hashlib.sha256(f"{self.salt}/{clip_digest}".encode()).digest()
        kind, room, noise, offset = np.frombuffer(draws, "<u8").tolist()
        distortion = self.distortions[kind % len(self.distortions)]
        sound = waveform.astype(np.float64)
        if distortion.reverb and self.rooms:
            sound = reverberate(sound, self.rooms.response(room))
        if distortion.snr is not None and self.noises:
            sound = add_noise(sound, self.noises.stretch(noise, offset, len(sound)), distortion.snr)
        return finish(sound)


def conditions(
    names: str | Sequence[str], noises: Path | None = None, rooms: Path | None = None
) -> tuple[Condition, ...]:
    """The evaluated conditions: `all`, or names in a list or between commas.

    >>> [condition.key for condition in conditions("snr10, clean")]
    ['clean', 'snr10/v1']
    """
    asked = [name.strip().lower() for name in (names.split(",") if isinstance(names, str) else names)]
    for name in asked:
        if name not in (*CONDITIONS, "all"):
            raise unknown("condition", name, (*CONDITIONS, "all"))
    banks = bank("noise", noises, "evaluation"), bank("room", rooms, "evaluation")
    return tuple(
        Condition(CLEAN, CLEAN) if name == CLEAN else _condition(name, (DISTORTIONS[name],), *banks)
        for name in CONDITIONS
        if name in asked or "all" in asked
    )


def training_conditions(
    copies: int, noises: Path | None = None, rooms: Path | None = None
) -> tuple[Condition, ...]:
    """One condition for each distorted copy of the training clips. None shares a sound with evaluation."""
    if not 0 <= copies <= MAX_TRAINING_COPIES:
        raise Refused(f"noise-aware training takes 0 to {MAX_TRAINING_COPIES} copies, not {copies}")
    use: Use = "training"
    banks = bank("noise", noises, use), bank("room", rooms, use)
    names = [f"{use}-{copy}" for copy in range(1, copies + 1)]
    return tuple(_condition(name, tuple(DISTORTIONS.values()), *banks, salt=name) for name in names)


def _condition(
    name: str, distortions: tuple[Distortion, ...], noises: Bank, rooms: Bank, salt: str = ""
) -> Condition:
    used = (
        noises if any(distortion.snr is not None for distortion in distortions) else None,
        rooms if any(distortion.reverb for distortion in distortions) else None,
    )
    key = f"{name}/v{VERSION}"
    if content := "".join(f"{part.kind}:{part.content}" for part in used if part and part.content):
        key += "-" + hashlib.sha256(content.encode()).hexdigest()[:12]
    return Condition(name, key, distortions, *used, salt)

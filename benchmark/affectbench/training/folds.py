"""Which clips a model learns from, makes its choices on, and is scored on."""

import zlib
from dataclasses import dataclass, replace

import numpy as np

from affectbench.arrays import Array, Ints
from affectbench.corpora.manifest import Manifest
from affectbench.errors import Refused, count, some
from affectbench.scoring.reference import Reference, reference_of, splits_of
from affectbench.training.system import System


@dataclass(frozen=True, eq=False)
class Clips:
    """Some clips of one split."""

    split: Reference
    positions: Ints

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def labels(self) -> Array:
        return self.split.truth[self.positions]

    def groups(self) -> Ints:
        return self.split.part(self.positions).groups

    def where(self, chosen: Array) -> "Clips":
        return replace(self, positions=self.positions[chosen])


@dataclass(frozen=True, eq=False)
class Fold:
    """One model's clips."""

    name: str
    """The speaker left out, or `train` where there is one fold."""
    train: Clips
    scored: Clips
    val: Clips | None = None
    """The `val` split, when a test split is scored."""


def folds_of(reference: Reference, manifest: Manifest) -> list[Fold]:
    """The folds whose scored clips together are the reference. They are the same for every head."""
    task, scored = reference.task, _whole(reference)
    if task.leaves_speakers_out:
        return _speakers_left_out(scored)
    splits = splits_of(task, manifest)
    if reference.split == "train":
        raise Refused("a model is never scored on the clips that it learned from. Choose another --split.")
    if "train" not in splits or (train := reference_of(task, manifest, "train")).labels is None:
        raise Refused(f"{task.name} has no labelled train split to learn from")
    val = reference_of(task, manifest, "val") if reference.split != "val" and "val" in splits else None
    return [Fold("train", _whole(train), scored, None if val is None or val.labels is None else _whole(val))]


def _whole(split: Reference) -> Clips:
    return Clips(split, np.arange(len(split)))


def _speakers_left_out(clips: Clips) -> list[Fold]:
    task, speakers = clips.split.task, clips.split.speakers
    if clips.split.labels is None:
        raise Refused(f"{task.name} leaves one speaker out, so every clip needs a label")
    if len(nameless := clips.split.ids[speakers.isna().to_numpy()]):
        raise Refused(
            f"{task.name} leaves one speaker out, but {count(len(nameless), 'clip')} lack one: "
            f"{some(list(nameless))}. Import the corpus again with --speakers."
        )
    if speakers.nunique() < 2:
        raise Refused(f"{task.name} leaves one speaker out, so it needs two or more")
    own = {name: (speakers == name).to_numpy(bool) for name in sorted(speakers.unique())}
    return [Fold(name, clips.where(~theirs), clips.where(theirs)) for name, theirs in own.items()]


def train_and_validation(fold: Fold, system: System, manifest: Manifest) -> tuple[Clips, Clips]:
    """The clips that a head which makes a choice learns from, and those that it chooses on."""
    train = fold.train
    if fold.val is not None:
        return train, fold.val
    if system.validation == "scored" and fold.scored.split.split == "val":
        if fold.scored.split.labels is None:
            raise Refused("the val split has no labels to validate on")
        return train, fold.scored
    if system.validation == "official" and (column := f"fold_{fold.name}") in manifest.clips:
        roles = manifest.clips[column].iloc[train.split.rows[train.positions]]
        learned, held = roles.isin(["train"]).to_numpy(), roles.isin(["val"]).to_numpy()
    else:
        rng, groups = np.random.default_rng(zlib.crc32(fold.name.encode())), train.groups()
        if system.validation in ("speakers", "scored") and 1 < groups.max() + 1 < len(groups):
            held = _held_out_speakers(groups, system.validation_share, rng)
        else:
            strata = train.labels if train.split.task.classes else np.zeros(len(train))
            held = _held_out_clips(strata, system.validation_share, rng)
        learned = ~held
    if not (learned.any() and held.any()):
        raise Refused(f"fold {fold.name} has too few clips to both train and validate")
    return train.where(learned), train.where(held)


def _held_out_speakers(groups: Ints, share: float, rng: np.random.Generator) -> Array:
    """Speakers in random order, each taken if that brings the number of clips nearer to the share."""
    sizes = np.bincount(groups)
    missing, taken = share * len(groups), []
    for group in rng.permutation(len(sizes)):
        if sizes[group] < 2 * missing:
            taken.append(group)
            missing -= sizes[group]
    return np.isin(groups, taken or [sizes.argmin()])


def _held_out_clips(strata: Array, share: float, rng: np.random.Generator) -> Array:
    """Evenly spaced picks from the clips, shuffled within each stratum."""
    order = np.lexsort((rng.random(len(strata)), strata))
    number = max(1, round(share * len(strata)))
    held = np.zeros(len(strata), dtype=bool)
    held[order[((np.arange(number) + 0.5) * len(strata) / number).astype(int)]] = True
    return held

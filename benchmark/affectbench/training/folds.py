"""Which clips a model learns from, makes its choices on, and is scored on."""

import zlib
from dataclasses import dataclass, replace

import numpy as np

from affectbench.base.arrays import Array, Floats, Ints
from affectbench.base.errors import Refused
from affectbench.corpora.manifest import Manifest
from affectbench.corpora.spans import overlapping
from affectbench.scoring.cross_corpus import Pool
from affectbench.scoring.reference import Reference, reference_of, splits_of
from affectbench.scoring.task import protocol_of
from affectbench.training.system import System

_MOSTLY = 0.5
"""A test is one of familiar speakers when more than this share of its clips have one. A few strays do not count."""


@dataclass(frozen=True, eq=False)
class Clips:
    """Some clips of one split."""

    split: Reference
    positions: Ints

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def rows(self) -> Ints:
        """Positions in the manifest."""
        return self.split.rows[self.positions]

    @property
    def labels(self) -> Array:
        if not len(self):  # A head that learns nothing needs no labelled split.
            return np.empty(0)
        return self.split.truth[self.positions]

    def where(self, chosen: Array) -> "Clips":
        return replace(self, positions=self.positions[chosen])


@dataclass(frozen=True, eq=False)
class Fold:
    """One model's clips.

    There can be thousands of folds. They share their large arrays, and each works out its own `train` when asked.
    """

    name: str
    """As the protocol names it, such as the speaker left out, or `train` where there is one fold."""
    scored: Clips
    train_pool: Clips
    """The clips that training draws on. They may include the scored ones."""
    val_pool: Clips | None
    """The `val` split, when a test split is scored."""
    recordings: Ints
    """A number for each row of the manifest, and of a pool of other corpora. Copies of one recording have the same number."""
    times: Floats | None = None
    """Each row's start and end within its recording. None until the clips have been compared."""

    @property
    def train(self) -> Clips:
        return self._without_scored(self.train_pool)

    @property
    def val(self) -> Clips | None:
        if self.val_pool is None:
            return None
        val = self._without_scored(self.val_pool)
        return val if len(val) else None

    def groups(self, clips: Clips) -> Ints:
        """What is held out together when a choice is made: speakers, unless the test has familiar ones too."""
        if self.scored.split.familiar_share > _MOSTLY:
            return np.arange(len(clips))
        return clips.split.part(clips.positions).groups

    def _without_scored(self, clips: Clips) -> Clips:
        if self.times is None:
            return clips.where(~np.isin(clips.rows, self.scored.rows))
        return clips.where(~overlapping(self.recordings, self.times, clips.rows, self.scored.rows))


def folds_of(reference: Reference, manifest: Manifest, pool: Pool | None = None) -> list[Fold]:
    """The folds whose scored clips together are the reference. They are the same for every head."""
    task, scored = reference.task, _whole(reference)
    if pool is not None:
        return [Fold("train", scored, _whole(pool), None, np.arange(len(manifest.clips) + len(pool)))]
    recordings = np.arange(len(manifest.clips))
    if protocol_of(task).cross_validates:
        return [Fold(name, own, scored, None, recordings) for name, own in _by_fold(scored).items()]
    splits = splits_of(task, manifest)
    if reference.split == "train":
        raise Refused("a model is never scored on the clips that it learned from. Choose another --split.")
    if "train" not in splits or (train := reference_of(task, manifest, "train")).labels is None:
        raise Refused(f"{task.name} has no labelled train split to learn from")
    val = reference_of(task, manifest, "val") if reference.split != "val" and "val" in splits else None
    val_pool = None if val is None or val.labels is None else _whole(val)
    return [Fold("train", scored, _whole(train), val_pool, recordings)]


def fold_without_training(reference: Reference, manifest: Manifest) -> Fold:
    """For a ready-made model, whatever the protocol: it predicts every clip, and learns from none."""
    nothing = Clips(reference, np.arange(0))
    return Fold("train", _whole(reference), nothing, None, np.arange(len(manifest.clips)))


def _whole(split: Reference) -> Clips:
    return Clips(split, np.arange(len(split)))


def _by_fold(clips: Clips) -> dict[str, Clips]:
    """In the order of the names as text, on which the identities of stored runs depend."""
    reference, task = clips.split, clips.split.task
    if reference.labels is None:
        raise Refused(f"{task.name} is cross-validated, so every clip needs a label")
    reference.require_folds()
    if len(reference.fold_names) < 2:
        raise Refused(
            f"{task.name} is cross-validated by {protocol_of(task).fold_source}, which must give two or more folds"
        )
    order = np.argsort(reference.fold_numbers, kind="stable")
    positions = np.split(order, np.bincount(reference.fold_numbers).cumsum()[:-1])
    folds = dict(zip(reference.fold_names, positions, strict=True))
    return {name: clips.where(folds[name]) for name in sorted(folds)}


def train_and_validation(fold: Fold, system: System, manifest: Manifest) -> tuple[Clips, Clips]:
    """The clips that a head which makes a choice learns from, and those that it chooses on."""
    train, val = fold.train, fold.val
    if val is not None:
        return train, val
    if system.validation == "scored" and fold.scored.split.split == "val":
        if fold.scored.split.labels is None:
            raise Refused("the val split has no labels to validate on")
        return train, fold.scored
    if system.validation == "official" and (column := f"fold_{fold.name}") in manifest.clips:
        roles = manifest.clips[column].iloc[train.rows]
        learned, held = roles.isin(["train"]).to_numpy(), roles.isin(["val"]).to_numpy()
    else:
        rng, groups = np.random.default_rng(zlib.crc32(fold.name.encode())), fold.groups(train)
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

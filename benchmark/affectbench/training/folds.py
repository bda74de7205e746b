"""Which clips a model learns from, makes its choices on, and is scored on."""

import zlib
from dataclasses import dataclass, replace

import numpy as np

from affectbench.base.arrays import Array, Ints
from affectbench.base.errors import Refused
from affectbench.base.wording import count, some
from affectbench.corpora.manifest import Manifest
from affectbench.scoring.reference import Reference, reference_of, splits_of
from affectbench.scoring.task import protocol_of
from affectbench.training.system import System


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
        return self.split.truth[self.positions]

    def groups(self) -> Ints:
        return self.split.part(self.positions).groups

    def where(self, chosen: Array) -> "Clips":
        return replace(self, positions=self.positions[chosen])


@dataclass(frozen=True, eq=False)
class Fold:
    """One model's clips.

    There can be thousands of folds. They share their large arrays, and each works out its own `train` when asked.
    """

    name: str
    """The speaker left out, or `train` where there is one fold."""
    scored: Clips
    train_pool: Clips
    """The clips that training draws on. They may include the scored ones."""
    val_pool: Clips | None
    """The `val` split, when a test split is scored."""
    recordings: Ints
    """A number for each clip of the manifest. Copies of one recording have the same number."""

    @property
    def train(self) -> Clips:
        return self._without_scored(self.train_pool)

    @property
    def val(self) -> Clips | None:
        if self.val_pool is None:
            return None
        val = self._without_scored(self.val_pool)
        return val if len(val) else None

    def _without_scored(self, clips: Clips) -> Clips:
        return clips.where(~np.isin(self.recordings[clips.rows], self.recordings[self.scored.rows]))


def folds_of(reference: Reference, manifest: Manifest) -> list[Fold]:
    """The folds whose scored clips together are the reference. They are the same for every head."""
    task, scored = reference.task, _whole(reference)
    recordings = np.arange(len(manifest.clips))
    if protocol_of(task).cross_validates:
        return [Fold(name, own, scored, None, recordings) for name, own in _by_speaker(scored).items()]
    splits = splits_of(task, manifest)
    if reference.split == "train":
        raise Refused("a model is never scored on the clips that it learned from. Choose another --split.")
    if "train" not in splits or (train := reference_of(task, manifest, "train")).labels is None:
        raise Refused(f"{task.name} has no labelled train split to learn from")
    val = reference_of(task, manifest, "val") if reference.split != "val" and "val" in splits else None
    val_pool = None if val is None or val.labels is None else _whole(val)
    return [Fold("train", scored, _whole(train), val_pool, recordings)]


def _whole(split: Reference) -> Clips:
    return Clips(split, np.arange(len(split)))


def _by_speaker(clips: Clips) -> dict[str, Clips]:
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
    positions = speakers.groupby(speakers).indices
    return {name: clips.where(np.asarray(positions[name])) for name in sorted(speakers.unique())}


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

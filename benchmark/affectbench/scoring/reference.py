"""What predictions are scored against: the labels, speakers and folds of one split."""

import hashlib
import re
from dataclasses import dataclass, field, replace
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from affectbench.base.arrays import Array, Ints
from affectbench.base.errors import Refused, unknown
from affectbench.base.wording import count, some
from affectbench.corpora.manifest import WHOLE_CORPUS, Manifest, split_name
from affectbench.corpora.registry import optional_labels
from affectbench.scoring.task import Task, protocol_of
from affectbench.tables import name_key
from affectbench.tables.clip_ids import match_ids


@dataclass(frozen=True, eq=False)
class Reference:
    """The clips of a task's split, or of a part of one, in the manifest's order."""

    task: Task
    split: str
    rows: Ints
    """Positions in the manifest."""
    ids: pd.Index
    labels: Array | None
    """`(clips, targets)` float64, `(clips,)` positions in `task.classes`, or None for an unlabelled split."""
    speakers: pd.Series
    synthetic: bool = False
    folds: pd.Series | None = None
    """The name of each clip's fold, where the task is cross-validated. It is missing for a clip that has none."""
    left_out_ids: pd.Index = field(default_factory=lambda: pd.Index([], dtype="str"))
    """The split's other clips, which the task leaves out because their labels are none of its classes."""
    familiar_share: float = 0
    """The share of the split's clips whose speaker is also in the training data of the model that scores them."""
    other_ids: pd.Index | None = None
    """A second name for each clip, such as its file's, where the corpus has one."""
    left_out_other_ids: pd.Index | None = None

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def truth(self) -> Array:
        """The labels, for work that cannot be done without them."""
        if self.labels is None:
            raise Refused(
                f"split {self.split} of {self.task.name} has no labels, so it cannot be scored. "
                '"check" tells whether a file for it is valid.'
            )
        return self.labels

    @cached_property
    def groups(self) -> Ints:
        """Each clip's speaker as a number. A clip whose speaker is unknown is a group of its own."""
        codes = np.array(pd.factorize(self.speakers)[0], dtype=np.intp)
        alone = codes < 0
        codes[alone] = codes.max() + 1 + np.arange(alone.sum())
        return codes

    @cached_property
    def known_speakers(self) -> int:
        return self.speakers.nunique()

    @property
    def shares_speakers(self) -> bool:
        """Whether a scored speaker is also trained on."""
        return self.familiar_share > 0

    @cached_property
    def fold_names(self) -> tuple[str, ...]:
        """In order, with fold 2 before fold 10."""
        names = [] if self.folds is None else self.folds.dropna().unique().tolist()
        return tuple(sorted(names, key=lambda name: (re.sub("[0-9]+", lambda n: n[0].zfill(20), name), name)))

    @cached_property
    def fold_numbers(self) -> Ints:
        """Each clip's position in `fold_names`, or -1."""
        if self.folds is None:
            return np.full(len(self), -1, np.intp)
        return pd.Index(self.fold_names, dtype="str").get_indexer(pd.Index(self.folds))

    def positions_of(self, ids: pd.Series) -> Ints:
        """The position of the clip that each id names, or -1."""
        positions = match_ids(ids, self.ids)
        if self.other_ids is not None and (unmatched := positions < 0).any():
            positions[unmatched] = match_ids(ids[unmatched], self.other_ids)
        return positions

    def leaves_out(self, ids: pd.Series) -> Array:
        """For each id, whether it names one of the clips that the task leaves out."""
        positions = match_ids(ids, self.ids.append(self.left_out_ids))
        if self.other_ids is not None and self.left_out_other_ids is not None:
            unmatched = positions < 0
            positions[unmatched] = match_ids(ids[unmatched], self.other_ids.append(self.left_out_other_ids))
        return positions >= len(self)

    def require_folds(self) -> None:
        """Refuses clips that are in no fold."""
        if len(stray := self.ids[self.fold_numbers < 0]):
            source = protocol_of(self.task).fold_source
            how = " with --speakers" if source == "speaker" else f", with a {source} for every clip"
            raise Refused(
                f"{self.task.name} is cross-validated by {source}, but there is no {source} for "
                f"{count(len(stray), 'clip')}: {some(stray.tolist())}. Import the corpus again{how}."
            )

    @cached_property
    def fingerprint(self) -> str:
        """Identifies the clips, their labels, which of them share a speaker or a fold, and the protocol."""
        digest = hashlib.sha256("\0".join([*self.task.outputs, *self.ids.tolist()]).encode())
        digest.update(self.groups.astype("<i8").tobytes())
        if self.labels is not None:
            digest.update(self.labels.astype("<f8").tobytes())
        if protocol := protocol_of(self.task).signature:
            digest.update(protocol.encode())
            digest.update(pd.factorize(self.fold_numbers)[0].astype("<i8").tobytes())
        if self.task.over_folds == "mean":
            digest.update(b"mean over folds")
        return digest.hexdigest()[:16]

    def part(self, positions: Ints) -> "Reference":
        """The reference of some of these clips."""
        return replace(
            self,
            rows=self.rows[positions],
            ids=self.ids[positions],
            labels=None if self.labels is None else self.labels[positions],
            speakers=self.speakers.iloc[positions].reset_index(drop=True),
            other_ids=None if self.other_ids is None else self.other_ids[positions],
            folds=None if self.folds is None else self.folds.iloc[positions].reset_index(drop=True),
        )


_references: WeakKeyDictionary[Manifest, dict[tuple[str, str], Reference]] = WeakKeyDictionary()
"""A server works each out once: an unchanged manifest is the same object."""


def splits_of(task: Task, manifest: Manifest) -> tuple[str, ...]:
    return manifest.splits if protocol_of(task).uses_splits else (WHOLE_CORPUS,)


def resolve_split(task: Task, manifest: Manifest, split: str | None) -> str:
    """`split` as the manifest spells it, or the task's default."""
    splits = splits_of(task, manifest)
    if split is None:
        default = split_name(task.default_split) if task.default_split else None
        if default and default not in (*splits, "val"):  # An import of A-VB may have its test split alone.
            raise unknown(f"default_split of {task.name}:", default, splits)
        tests = [name for name in splits if name.startswith("test")]
        return next(name for name in (default, *tests, "val", splits[-1]) if name and name in splits)
    if split_name(split) not in splits:
        raise unknown(f"{task.name} split", split, splits)
    return split_name(split)


def unlabelled_reference(task: Task, manifest: Manifest, split: str | None = None) -> Reference:
    """The clips of `split`, or of the task's default split, without their labels, which may be faulty."""
    split, clips, protocol = resolve_split(task, manifest, split), manifest.clips, protocol_of(task)
    rows, left_out = _rows(task, clips, split)
    ids = pd.Index(clips["id"].array[rows])
    speakers = pd.Series(clips["speaker"].array[rows])
    folds = protocol.folds(manifest)
    if folds is not None:
        folds = pd.Series(folds.array[rows])
    left_out_ids = pd.Index(clips["id"].array[left_out])
    bare = Reference(task, split, rows, ids, None, speakers, manifest.synthetic, folds, left_out_ids)
    if "other_id" in clips:
        others = pd.Index(clips["other_id"])
        bare = replace(bare, other_ids=others[rows], left_out_other_ids=others[left_out])
    return replace(bare, familiar_share=_familiar_share(bare, manifest))


def reference_of(task: Task, manifest: Manifest, split: str | None = None) -> Reference:
    """The reference of `split`, or of the task's default split. It is shared between callers."""
    known = _references.setdefault(manifest, {})
    if (key := (task.model_dump_json(), resolve_split(task, manifest, split))) not in known:
        bare = unlabelled_reference(task, manifest, split)
        where = f"split {bare.split} of {manifest.corpus}"
        if not len(bare) and len(bare.left_out_ids):
            raise Refused(f"no label in {where} is a class of {task.name}: {some(list(task.classes))}")
        if (labels := _labels(task, manifest.clips, bare.rows, bare.ids, where)) is not None:
            labels.flags.writeable = False
            if task.over_folds == "mean":
                bare.require_folds()
        known[key] = replace(bare, labels=labels)
    return known[key]


def _rows(task: Task, clips: pd.DataFrame, split: str) -> tuple[Ints, Ints]:
    """The rows of a split that the task keeps, and those that it leaves out."""
    rows = np.arange(len(clips))
    if protocol_of(task).uses_splits:
        rows = rows[(clips["split"] == split).to_numpy(bool)]
    column = _spellings(clips).get(name_key(task.targets[0]))
    if task.other_labels == "refuse" or column is None:
        return rows, rows[:0]
    cells = clips[column].iloc[rows]
    kept = class_positions(task, cells) >= 0
    if not kept.any():  # A split without labels is still predicted whole.
        kept = cells.isna().to_numpy()
    return rows[kept], rows[~kept]


def _familiar_share(reference: Reference, manifest: Manifest) -> float:
    task, protocol = reference.task, protocol_of(reference.task)
    if not reference.known_speakers or protocol.folds_are_speakers:
        return 0
    if protocol.cross_validates:
        fold_counts = pd.Series(reference.fold_numbers).groupby(reference.groups).transform("nunique")
        return float((fold_counts > 1).mean())
    if not protocol.uses_splits or reference.split == "train":
        return 0
    seen = [_rows(task, manifest.clips, split)[0] for split in ("train", "val") if split != reference.split]
    trained_on = manifest.clips["speaker"].iloc[np.concatenate(seen)].dropna().unique()
    return float((pd.Index(trained_on).get_indexer(pd.Index(reference.speakers)) >= 0).mean())


def _spellings(clips: pd.DataFrame) -> dict[str, str]:
    return {name_key(str(column)): str(column) for column in clips.columns}


def class_positions(task: Task, names: pd.Series) -> Ints:
    """The position in the task's classes of each class or synonym, or -1."""
    positions = {name_key(name): position for position, name in enumerate(task.classes)}
    positions |= {name_key(synonym): positions[name_key(meant)] for synonym, meant in task.synonyms.items()}
    codes, seen = pd.factorize(names)
    # A class named "3" is the same class when a table holds it as the number 3.0.
    keys = [name_key(str(name)) for name in seen]
    found = [positions.get(key, positions.get(key.removesuffix(".0"), -1)) for key in keys]
    return np.array([*found, -1], dtype=np.intp)[codes]


def _labels(task: Task, clips: pd.DataFrame, rows: Ints, ids: pd.Index, where: str) -> Array | None:
    spellings = _spellings(clips)
    absent = [target for target in task.targets if name_key(target) not in spellings]
    if absent:
        optional = set(map(name_key, optional_labels(task.corpus)))
        if len(absent) == len(task.targets) and optional.issuperset(map(name_key, absent)):
            return None
        raise unknown(f"label column of {task.corpus}:", absent[0], spellings.values())
    cells = clips[[spellings[name_key(target)] for target in task.targets]].iloc[rows]
    empty = cells.isna().to_numpy()
    if empty.all():
        return None
    if empty.any():
        bare = ids[np.flatnonzero(empty.any(axis=1))].tolist()
        raise Refused(
            f"{where} is only partly labelled: no label for {count(len(bare), 'clip')}: {some(bare)}"
        )
    if task.classes:
        positions = class_positions(task, cells.iloc[:, 0])
        if (positions < 0).any():
            strange = cells.iloc[:, 0][positions < 0].unique().tolist()
            raise Refused(
                f"{where} has labels that are not classes of {task.name}: {some(strange)}. "
                "Correct the labels, or add them to the classes in the task's file. There, synonyms can "
                'also merge them into a class, and other_labels = "leave-out" leaves their clips out.'
            )
        return positions
    values = cells.apply(pd.to_numeric, errors="coerce") if any(cells.dtypes != np.float64) else cells
    numbers = np.ascontiguousarray(values.to_numpy(np.float64))
    if not (valid := np.isfinite(numbers).all(axis=1)).all():
        raise Refused(f"{where} has labels that are not numbers, for the clips {some(ids[~valid].tolist())}")
    # A code for "not rated", such as -1, would be scored as a rating, while a slight overshoot is only rounding.
    if task.range and (outside := np.abs(numbers - np.mean(task.range)) > 0.6 * np.ptp(task.range)).any():
        spans = [
            (task.targets[i], numbers[:, i].min(), numbers[:, i].max())
            for i in np.flatnonzero(outside.any(0))
        ]
        raise Refused(
            f"{where} has {count(outside.sum(), 'label')} outside the range of {task.name}, "
            f"{task.range[0]:g} to {task.range[1]:g}. Correct the labels or the task's range.",
            (f"{target} runs from {least} to {most}" for target, least, most in spans),
        )
    return numbers

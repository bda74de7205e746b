"""Which clips groups such as women and men are compared on.

Some classes are harder than others, so a group that lacks one would look better or worse for that alone.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from affectbench.base.arrays import Ints
from affectbench.base.wording import some
from affectbench.scoring.metrics import METRICS
from affectbench.scoring.reference import Reference

UNKNOWN = "(unknown)"
"""The group of the clips for which a fact is not known."""
_CLASSES_NAMED = 30


@dataclass(frozen=True, eq=False)
class Basis:
    """The clips and the metric on which groups are scored."""

    rows: Ints
    """Positions in the reference."""
    metric: str
    classes_left_out: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


def on_all_classes(basis: Basis, reference: Reference, facts: pd.Series, by: str) -> Basis:
    """`basis` as it is, with a note if some group lacks a class."""
    labels, groups = reference.truth[basis.rows], facts.iloc[basis.rows]
    if len(_shared(labels, groups)) == len(np.unique(labels)):
        return basis
    label = METRICS[basis.metric].label
    return replace(basis, notes=(f"{label} is on all clips, although not every {by} has every class.",))


def on_shared_classes(
    basis: Basis, reference: Reference, facts: pd.Series, by: str, *, hide_labels: bool
) -> Basis:
    """`basis` without the classes that some group lacks or, if too few would remain, under plain accuracy.

    `facts` is each clip's group, and `by` says what the groups are.
    """
    labels, groups = reference.truth[basis.rows], facts.iloc[basis.rows]
    unknown = (groups == UNKNOWN).to_numpy()
    # A few clips of unknown gender must not decide what women and men are compared on.
    deciding = unknown if unknown.all() else ~unknown
    occurring, shared = np.unique(labels), _shared(labels[deciding], groups[deciding])

    by_speaker = by == "speaker"
    if by_speaker and METRICS[basis.metric].weighted_by_clips:
        # Papers give a speaker's accuracy on all of their clips.
        return on_all_classes(basis, reference, facts, by)

    # One class alone would be the label of every clip that is counted.
    fewest = 2 if hide_labels else 1
    if by_speaker:
        # Among many speakers, the few classes that all happen to have would say little about any of them.
        fewest = max(fewest, (len(occurring) + 1) // 2)
    if len(shared) < min(fewest, len(occurring)):
        note = (
            "Too few classes occur in every group, so this is the accuracy (WA) on all of a group's clips. "
            "A gap between two groups may come from their different classes."
        )
        return Basis(basis.rows, "wa", notes=(note,))

    kept, notes = np.isin(labels, shared), []
    left_out = tuple(reference.task.classes[position] for position in np.setdiff1d(occurring, shared))
    if left_out:
        notes.append(
            "Groups are compared on the classes that all of them have. "
            f"Left out: {some(left_out, _CLASSES_NAMED)}."
        )
    if unknown.any() and not np.isin(shared, labels[unknown]).all():
        kept &= ~unknown
        notes.append(f"Clips of unknown {by} are not shown, because they lack some of the classes compared.")
    return Basis(basis.rows[kept], basis.metric, left_out, tuple(notes))


def _shared(labels: Ints, groups: pd.Series) -> Ints:
    """The classes that occur in every group."""
    groups_of_class = groups.groupby(labels).nunique()
    return np.asarray(groups_of_class.index[groups_of_class == groups.nunique()], np.intp)

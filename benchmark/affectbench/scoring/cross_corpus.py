"""What a cross-corpus task learns from: other tasks' clips, labelled with its own classes or targets."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from affectbench.base.errors import Refused
from affectbench.base.wording import some
from affectbench.corpora.manifest import WHOLE_CORPUS, Manifest
from affectbench.scoring.catalogue import Catalogue
from affectbench.scoring.reference import Reference, class_positions, reference_of, splits_of
from affectbench.scoring.task import Task, protocol_of
from affectbench.tables import name_key


@dataclass(frozen=True, eq=False)
class Pool(Reference):
    """Several corpora's clips, one corpus after another. Each id and speaker starts with its corpus's name.

    Its `rows` go on from the last row of the scored corpus, so that a row names one clip of an experiment.
    """

    members: tuple[Reference, ...] = ()


def members_of(reference: Reference) -> tuple[Reference, ...]:
    """A pool's reference in each corpus, or any other reference alone."""
    return reference.members if isinstance(reference, Pool) else (reference,)


def training_tasks(task: Task, catalogue: Catalogue) -> list[Task]:
    """The tasks that `train_on` names. Most tasks have none."""
    try:
        others = [catalogue.task(name) for name in protocol_of(task).training_tasks]
    except Refused as refusal:
        raise Refused(f"train_on of {task.name}: {refusal.message}", refusal.problems) from None
    seen: dict[str, Task] = {}
    for other in others:
        if other.corpus == task.corpus:
            raise Refused(
                f"{task.name} scores every clip of {task.corpus}, so it cannot learn from {other.name}, "
                "which is on the same corpus. Remove it from train_on."
            )
        if (twin := seen.setdefault(other.corpus, other)) is not other:
            raise Refused(
                f"train_on of {task.name} names two tasks of {other.corpus}: {twin.name} and {other.name}. Keep one."
            )
    return others


def training_reference(task: Task, other: Task, manifest: Manifest) -> Reference:
    """The clips that `other` lends to `task`: its train split, or all of them if it is not divided into splits."""
    splits = splits_of(other, manifest)
    split = "train" if "train" in splits else WHOLE_CORPUS
    if split not in splits or (lent := reference_of(other, manifest, split)).labels is None:
        raise Refused(f"{task.name} learns from {other.name}, which has no labelled training clips")
    if bool(task.classes) != bool(other.classes):
        raise Refused(f"{task.name} cannot learn from {other.name}: only one of them has classes")
    relabelled = _in_classes(task, lent) if task.classes else _in_targets(task, lent)
    return replace(relabelled, task=task.model_copy(update={"corpus": other.corpus}))


def pooled(task: Task, members: Sequence[Reference], first_row: int) -> Pool:
    ids = pd.Index(pd.concat([f"{m.task.corpus}/" + m.ids.to_series() for m in members]))
    speakers = pd.concat([f"{m.task.corpus}/" + m.speakers.astype("str") for m in members], ignore_index=True)
    labels = np.concatenate([member.truth for member in members])
    return Pool(task, "train", first_row + np.arange(len(ids)), ids, labels, speakers, members=tuple(members))


def _in_classes(task: Task, lent: Reference) -> Reference:
    other = lent.task
    ours = class_positions(task, pd.Series(other.classes))
    if lacking := [name for position, name in enumerate(task.classes) if position not in ours]:
        raise Refused(
            f"{task.name} cannot learn from {other.name}, which has no class {some(lacking)}. If that is one of "
            f"{some(list(other.classes), 12)}, say so in the synonyms of {task.name}."
        )
    extra = [name for name, position in zip(other.classes, ours, strict=True) if position < 0]
    if extra and task.other_labels == "refuse":
        raise Refused(
            f"{other.name} has classes that {task.name} does not: {some(extra)}. Merge them into its classes "
            f'with synonyms, or write other_labels = "leave-out", in the file of {task.name}.'
        )
    labels = ours[lent.truth]
    return replace(lent, labels=labels).part(np.flatnonzero(labels >= 0))


def _in_targets(task: Task, lent: Reference) -> Reference:
    """Corpora are rated on different scales, so the other task's range is stretched to this one's."""
    other = lent.task
    meanings = {name_key(alias): target for alias, target in task.aliases.items()}
    meanings |= {name_key(target): target for target in task.targets}
    columns = {meanings.get(name_key(target)): column for column, target in enumerate(other.targets)}
    if lacking := [target for target in task.targets if target not in columns]:
        raise Refused(
            f"{task.name} cannot learn from {other.name}, which has no target {some(lacking)}. If that is one of "
            f"{some(list(other.targets), 12)}, say so in the aliases of {task.name}."
        )
    labels = lent.truth[:, [columns[target] for target in task.targets]]
    if task.range and other.range and task.range != other.range:
        labels = task.range[0] + (labels - other.range[0]) * np.ptp(task.range) / np.ptp(other.range)
    return replace(lent, labels=labels)

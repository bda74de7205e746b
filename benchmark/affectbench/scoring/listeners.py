"""The answers of the people who listened to a corpus, from its columns `listener_1`, `listener_2` and so on."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from affectbench.base.arrays import Array, Floats, Ints
from affectbench.corpora.manifest import Manifest
from affectbench.scoring.metrics import Tally
from affectbench.scoring.reference import Reference, class_positions
from affectbench.scoring.scores import Measurement, measure
from affectbench.scoring.sums import ratio
from affectbench.tables import name_key
from affectbench.tables.column_roles import LISTENER_COLUMN


@dataclass(frozen=True, eq=False)
class Listener:
    """One listener's answers. An empty cell is no answer."""

    reference: Reference
    rows: Ints
    """The clips that have an answer, as positions in the reference."""
    answers: Array
    """Shaped like the labels of those clips. An answer that is no class, such as "unknown", is -1 and so wrong."""

    def measurement(self, metric: str) -> Measurement:
        answered = self.reference if len(self.rows) == len(self.reference) else self.reference.part(self.rows)
        return measure(answered, [self.answers], [metric], by_speaker=False)[metric]


def listeners_of(reference: Reference, manifest: Manifest) -> list[Listener]:
    """Those who answered any of the reference's clips.

    `listener_1_valence` is the first listener's answer for the target `valence`. If the task has one target, a
    plain `listener_1` stands for that.
    """
    task = reference.task
    columns: dict[str, dict[str, str]] = {}
    for column in manifest.clips.columns:
        if named := LISTENER_COLUMN.fullmatch(name_key(column)):
            columns.setdefault(named["number"], {})[named["target"]] = column
    if reference.labels is None:
        return []
    listeners = []
    for own in columns.values():
        plain = own.get("") if len(task.targets) == 1 else None
        names = [own.get(name_key(target), plain) for target in task.targets]
        if None in names:
            continue
        cells = manifest.clips[names].iloc[reference.rows]
        if not task.classes:
            cells = cells.apply(pd.to_numeric, errors="coerce")
        if len(rows := np.flatnonzero(cells.notna().all(axis=1))):
            cells = cells.iloc[rows]
            answers = class_positions(task, cells.iloc[:, 0]) if task.classes else cells.to_numpy(np.float64)
            listeners.append(Listener(reference, rows, answers))
    if task.classes and all((listener.answers < 0).all() for listener in listeners):
        return []  # They were asked about another label.
    return listeners


def listeners_by_output(listeners: list[Listener], metric: str) -> Floats:
    """Their mean score on each class or target."""
    outputs = np.array([listener.measurement(metric).outputs for listener in listeners])
    answered = np.array([[len(listener.rows)] for listener in listeners])
    return ratio(np.nansum(outputs * answered, axis=0), np.where(np.isnan(outputs), 0, answered).sum(axis=0))


def listeners_by_group(listeners: list[Listener], rows: Ints, groups: Ints, metric: str) -> Floats:
    """Their mean score in each group, or NaN where nobody answered. `groups` has the group of each of `rows`."""
    reference = listeners[0].reference
    group_of_clip = np.full(len(reference), -1)
    group_of_clip[rows] = groups
    totals, answers = np.zeros((2, groups.max(initial=-1) + 1))
    for listener in listeners:
        kept = group_of_clip[listener.rows] >= 0
        clips = listener.rows[kept]
        if len(clips):
            present, numbers, sizes = np.unique(group_of_clip[clips], return_inverse=True, return_counts=True)
            scores = Tally(reference.truth[clips], listener.answers[kept], numbers).of_groups(metric)
            totals[present] += sizes * scores
            answers[present] += sizes
    return ratio(totals, answers)

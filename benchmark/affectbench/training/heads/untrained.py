"""The `none` head: the features that are named like a task's classes or targets are the predictions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from affectbench.base.arrays import Array, Floats
from affectbench.base.errors import Refused
from affectbench.base.progress import log
from affectbench.base.wording import count, some
from affectbench.features.interface import Features
from affectbench.features.streams import Stream
from affectbench.scoring.reference import class_positions
from affectbench.scoring.task import Task
from affectbench.tables import name_key
from affectbench.training.heads.interface import DEFAULT_CONTEXT, Examples, FitContext, Head, Model, joined

_ROUNDING = 1e-2
"""Probabilities in half precision can add up to this much more than 1."""


@dataclass(frozen=True, eq=False)
class NamedOutputs(Model):
    task: Task
    outputs: tuple[int, ...]
    """For each feature, its position among the task's classes or targets, or -1."""
    scale: tuple[float, float] | None

    def predict(self, streams: Sequence[Stream], device: str = "auto") -> Array:
        features, outputs = joined(streams).astype(np.float64), np.array(self.outputs)
        if features.shape[1] != len(outputs):
            raise Refused(
                f"{'+'.join(stream.name for stream in streams)} gives {count(features.shape[1], 'feature')}, "
                f"but has {count(len(outputs), 'name')}"
            )
        features, outputs = features[:, outputs >= 0], outputs[outputs >= 0]
        if self.task.classes:
            return self._classes(features, outputs)[None]
        return self._values(features[:, outputs.argsort()])[None]

    def _classes(self, scores: Floats, outputs: Array) -> Array:
        """Probabilities of synonyms add up. Of other scores, such as logits, only the winner is kept."""
        totals = scores.sum(axis=1, keepdims=True)
        if scores.min() < 0 or totals.min() == 0 or totals.max() > 1 + _ROUNDING:
            return np.asarray(outputs[scores.argmax(axis=1)])
        return np.asarray(scores @ np.eye(len(self.task.classes))[outputs] / totals)

    def _values(self, values: Floats) -> Floats:
        assert self.task.range is not None
        low, high = self.task.range
        if self.scale:
            return low + (values - self.scale[0]) * (high - low) / (self.scale[1] - self.scale[0])
        if ((values < low) | (values > high)).mean() > 0.5:
            raise Refused(
                f"most predictions lie outside the range of {self.task.name}, {low:g} to {high:g}. They run from "
                f"{values.min():.3g} to {values.max():.3g}. Give the model's own scale, as in --head none,range=0/1"
            )
        return values


@dataclass(frozen=True)
class Untrained(Head):
    range: tuple[float, float] | None = None
    """The scale of the model's values, which is stretched to the task's range."""
    partial: bool = False
    """Whether the model may lack some of the task's classes, which it then never predicts."""

    extra = None
    deterministic = True
    thread_safe = True
    trains = False

    def check(self, task: Task, streams: int) -> None:
        if self.range and (task.classes or self.range[0] == self.range[1]):
            raise Refused("none: range gives the two ends of a scale, for a task that has no classes")

    def for_features(self, task: Task, features: Sequence[Features]) -> Head:
        for part in features:
            if not part.names:
                raise Refused(
                    f"--head none needs features that have names, and those of {part.spec} have none",
                    [
                        "Use classifier,model=ID_OR_FOLDER, or give your extractor the attribute names.",
                        'A file of predictions is stored by "submit".',
                    ],
                )
        names = [name for part in features for name in part.names]
        outputs = self._class_outputs(task, names) if task.classes else _target_outputs(task, names)
        return _Matched(self.range, self.partial, tuple(outputs))

    def _class_outputs(self, task: Task, names: Sequence[str]) -> list[int]:
        outputs: list[int] = class_positions(task, pd.Series(names)).tolist()
        lacking = [name for position, name in enumerate(task.classes) if position not in outputs]
        spare = [name for name, output in zip(names, outputs, strict=True) if output < 0]
        if lacking and (not self.partial or len(task.classes) - len(lacking) < 2):
            raise Refused(
                f"no feature is named like these classes of {task.name}: {some(lacking, 12)}",
                [
                    f"The features are: {some(list(names), 12)}",
                    "If they mean the same, add synonyms to the task, or rename a classifier's with names=a/b/c.",
                    "If the model knows only some of the classes, write --head none,partial=true",
                ],
            )
        if lacking:
            log.warning("%s: the model never predicts %s", task.name, some(lacking, 12))
        if spare:
            log.warning(
                "%s: these labels are ignored, because the task has no such classes: %s",
                task.name,
                some(spare, 12),
            )
        return outputs

    def fit(
        self,
        train: Examples,
        validation: Examples | None,
        seeds: Sequence[int],
        context: FitContext = DEFAULT_CONTEXT,
    ) -> Model:
        assert isinstance(self, _Matched)
        return NamedOutputs(train.task, self.outputs, self.range)


@dataclass(frozen=True)
class _Matched(Untrained):
    """Its further fields are no settings, but they shape the predictions."""

    outputs: tuple[int, ...] = ()


def _target_outputs(task: Task, names: Sequence[str]) -> list[int]:
    positions = {name_key(alias): task.targets.index(target) for alias, target in task.aliases.items()}
    positions |= {name_key(target): position for position, target in enumerate(task.targets)}
    outputs = [positions.get(name_key(name), -1) for name in names]
    if faulty := [target for position, target in enumerate(task.targets) if outputs.count(position) != 1]:
        raise Refused(
            f"each target of {task.name} needs exactly one feature with its name. Check {some(faulty, 12)}",
            [f"The features are: {some(list(names), 12)}"],
        )
    return outputs

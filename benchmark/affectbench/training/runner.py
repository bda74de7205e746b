"""From experiments to predictions: extract, choose layers, cut into units, run them, put them together."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np

from affectbench.base.arrays import Array
from affectbench.base.progress import log
from affectbench.features.distortion.conditions import Condition
from affectbench.features.registry import Features
from affectbench.parallel.workers import Workers
from affectbench.training.experiment import Experiment, Fit, Learner
from affectbench.training.heads.interface import Examples
from affectbench.training.identities import fit_identity, predictions_identity, unit_identity
from affectbench.training.inputs import Inputs
from affectbench.training.leaks import refuse_leaks
from affectbench.training.scheduling import duration, estimate_seconds, run_units
from affectbench.training.units import Unit

Place = tuple[Fit, tuple[int, ...]]
"""Which unit of an experiment: its fold and its seeds."""


@dataclass(frozen=True, eq=False)
class Work:
    """An experiment whose features are in the cache."""

    experiment: Experiment
    inputs: Inputs
    models: Path
    layers: dict[str, dict[str, int]]
    """For each extractor with `layer=best`, each fold's choice."""

    def units(self, fit: Fit) -> list[Unit]:
        """One for each stack of seeds. They list their training clips, so few folds' units are kept at once."""
        return self._units(fit, self.experiment.learner, self.experiment.conditions)

    def unfinished(self) -> list[Place]:
        fits = self.experiment.fits
        return [(fit, unit.seeds) for fit in fits for unit in self.units(fit) if unit.missing()]

    def units_at(self, places: Sequence[Place]) -> Iterator[Unit]:
        for fit, own in groupby(places, key=lambda place: place[0]):
            wanted = {seeds for _, seeds in own}
            yield from (unit for unit in self.units(fit) if unit.seeds in wanted)

    def outputs(self) -> dict[str, Array]:
        """For each condition's key, `(seeds, clips, outputs)` over the whole reference, within the task's range."""
        experiment = self.experiment
        by_fold: dict[str, list[Array]] = {condition.key: [] for condition in experiment.conditions}
        for fit in experiment.fits:
            units = self.units(fit)
            for condition in experiment.conditions:
                key = predictions_identity(experiment.learner, fit.fold.scored, condition, self.inputs)
                by_fold[condition.key].append(np.concatenate([unit.predictions(key) for unit in units]))
        order = np.concatenate([fit.fold.scored.positions for fit in experiment.fits]).argsort()
        outputs = {key: np.concatenate(folds, axis=1)[:, order] for key, folds in by_fold.items()}
        if experiment.task.range is None:
            return outputs
        low, high = experiment.task.range
        return {key: values.clip(low, high) for key, values in outputs.items()}

    def _units(self, fit: Fit, learner: Learner, conditions: Sequence[Condition]) -> list[Unit]:
        experiment, inputs, head = self.experiment, self.inputs, learner.head
        task, (learned, held) = experiment.task, fit.train_and_validation()
        parts: list[Features] = [
            part.at_layer(self.layers[str(part.spec)][fit.fold.name]) if part.chooses_layer else part
            for part in learner.features
        ]
        streams = tuple(inputs.with_copies(part, learned, head.form, experiment.copies) for part in parts)
        train = Examples(task, streams, np.concatenate([learned.labels] * (1 + len(experiment.copies))))
        validation = None
        if held is not None and head.validates(task):
            streams = tuple(inputs.stream(part, held, head.form) for part in parts)
            validation = Examples(task, streams, held.labels)
        scored = {
            predictions_identity(learner, fit.fold.scored, condition, inputs): tuple(
                inputs.stream(part, fit.fold.scored, head.form, condition) for part in parts
            )
            for condition in conditions
        }
        teachers = {u.seeds: u for u in self._units(fit, learner.teacher, ())} if learner.teacher else {}
        identity, device = fit_identity(experiment, learner, fit, inputs), inputs.workers.device
        return [
            Unit(
                self.models / unit_identity(identity, seeds),
                head,
                train,
                validation,
                seeds,
                scored,
                teachers.get(seeds),
                device,
            )
            for seeds in head.stacks(experiment.seeds)
        ]


def prepare(experiment: Experiment, inputs: Inputs, models: Path) -> Work:
    """Extract what the cache lacks, and choose the layers."""
    learner, folds = experiment.learner, [fit.fold for fit in experiment.fits]
    for part in learner.features:
        inputs.open(part, experiment.splits, "layers" if part.chooses_layer else learner.head.form)
    for part in learner.all_features():
        if part.extractor is None:
            train = experiment.fits[0].train
            refuse_leaks(experiment.task, inputs.stream(part, train, "pooled"), train.labels)
    layers = {
        str(part.spec): {f.name: n for f, n in zip(folds, inputs.best_layers(part, folds), strict=True)}
        for part in learner.all_features()
        if part.chooses_layer
    }
    return Work(experiment, inputs, models, layers)


def train(works: Sequence[Work], workers: Workers) -> Iterator[Work]:
    """Each work as soon as its units are done. Those of all the works are run together."""
    waiting = {work: places for work in works if (places := work.unfinished())}
    yield from (work for work in works if work not in waiting)
    if not waiting:
        return
    _announce_times(waiting, workers)
    left = {work: len(places) for work, places in waiting.items()}
    owners: dict[Unit, Work] = {}

    def units() -> Iterator[Unit]:
        for work, places in waiting.items():
            for unit in work.units_at(places):
                owners[unit] = work
                yield unit

    for unit in run_units(units(), sum(map(_models, waiting.values())), workers):
        work = owners.pop(unit)
        left[work] -= 1
        if not left[work]:
            yield work


def _models(places: Sequence[Place]) -> int:
    return sum(len(seeds) for _, seeds in places)


def _announce_times(waiting: dict[Work, list[Place]], workers: Workers) -> None:
    times, where = [], "one worker" if workers.cluster else "this device"
    for work, places in waiting.items():
        if (seconds := estimate_seconds(next(work.units_at(places)), _models(places), workers)) is not None:
            times.append(seconds)
            experiment = work.experiment
            time = duration(seconds) + (f" on {where}" if workers.cluster else "")
            log.info("%s on %s will take about %s", experiment.name, experiment.task.name, time)
    if len(times) > 1:
        log.info("Together, about %s on %s", duration(sum(times)), where)

"""From experiments to predictions: extract, choose layers, cut into units, run them, put them together."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from affectbench.arrays import Array
from affectbench.features.registry import Features
from affectbench.progress import log
from affectbench.training.experiment import Experiment, Learner
from affectbench.training.head import Examples
from affectbench.training.identities import fit_identity, predictions_identity, unit_identity
from affectbench.training.inputs import Inputs, at_layer
from affectbench.training.leaks import refuse_leaks
from affectbench.training.scheduling import duration, estimate_seconds, run_units
from affectbench.training.units import Unit
from affectbench.workers import Workers


@dataclass(frozen=True, eq=False)
class Work:
    """An experiment whose features are in the cache."""

    experiment: Experiment
    units: list[list[Unit]]
    """By fold, then by stack of seeds."""
    layers: dict[str, dict[str, int]]
    """For each extractor with `layer=best`, each fold's choice."""

    def unfinished(self) -> list[Unit]:
        return [unit for fold in self.units for unit in fold if unit.missing()]

    def outputs(self) -> dict[str, Array]:
        """For each condition's key, `(seeds, clips, outputs)` over the whole reference."""
        experiment = self.experiment
        order = np.concatenate([fit.fold.scored.positions for fit in experiment.fits]).argsort()

        def under(condition: int) -> Array:
            stacks = [[unit.predictions([*unit.scored][condition]) for unit in fold] for fold in self.units]
            return np.concatenate([np.concatenate(fold) for fold in stacks], axis=1)[:, order]

        return {condition.key: under(index) for index, condition in enumerate(experiment.conditions)}


def prepare(experiment: Experiment, inputs: Inputs, models: Path) -> Work:
    """Extract what the cache lacks, and cut the experiment into units."""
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

    def units(learner: Learner, index: int, predicts: bool) -> list[Unit]:
        fit, head, task = experiment.fits[index], learner.head, experiment.task
        parts: list[Features] = [
            at_layer(part, layers[str(part.spec)][fit.fold.name]) if part.chooses_layer else part
            for part in learner.features
        ]
        streams = tuple(inputs.with_copies(part, fit.train, head.form, experiment.copies) for part in parts)
        train = Examples(task, streams, np.concatenate([fit.train.labels] * (1 + len(experiment.copies))))
        validation = None
        if fit.validation is not None and head.validates(task):
            streams = tuple(inputs.stream(part, fit.validation, head.form) for part in parts)
            validation = Examples(task, streams, fit.validation.labels)
        scored = {
            predictions_identity(learner, fit.fold.scored, condition, inputs): tuple(
                inputs.stream(part, fit.fold.scored, head.form, condition) for part in parts
            )
            for condition in (experiment.conditions if predicts else ())
        }
        teachers = {u.seeds: u for u in units(learner.teacher, index, False)} if learner.teacher else {}
        identity, device = fit_identity(experiment, learner, fit, inputs), inputs.workers.device
        return [
            Unit(
                models / unit_identity(identity, s),
                head,
                train,
                validation,
                s,
                scored,
                teachers.get(s),
                device,
            )
            for s in head.stacks(experiment.seeds)
        ]

    return Work(experiment, [units(learner, index, True) for index in range(len(folds))], layers)


def train(works: Sequence[Work], workers: Workers) -> Iterator[Work]:
    """Each work as soon as its units are done. Those of all the works are run together."""
    waiting = {work: units for work in works if (units := work.unfinished())}
    yield from (work for work in works if work not in waiting)
    if not waiting:
        return
    _announce_times(waiting, workers)
    for folder in run_units([unit for units in waiting.values() for unit in units], workers):
        for work, units in list(waiting.items()):
            units[:] = [unit for unit in units if unit.folder != folder or unit.missing()]
            if not units:
                del waiting[work]
                yield work


def _announce_times(waiting: dict[Work, list[Unit]], workers: Workers) -> None:
    times, where = [], "one worker" if workers.cluster else "this device"
    for work, units in waiting.items():
        if (seconds := estimate_seconds(units, workers)) is not None:
            times.append(seconds)
            experiment = work.experiment
            time = duration(seconds) + (f" on {where}" if workers.cluster else "")
            log.info("%s on %s will take about %s", experiment.name, experiment.task.name, time)
    if len(times) > 1:
        log.info("Together, about %s on %s", duration(sum(times)), where)

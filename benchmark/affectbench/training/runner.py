"""From experiments to predictions: extract, choose layers, cut into units, run them, put them together."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

from affectbench.base.arrays import Array
from affectbench.base.progress import log, one_bar
from affectbench.base.wording import duration
from affectbench.features.interface import Features
from affectbench.scoring.cross_corpus import members_of
from affectbench.training.experiment import Experiment
from affectbench.training.folds import Fold
from affectbench.training.heads.interface import Examples
from affectbench.training.identities import model_identity, predictions_identity, unit_identity
from affectbench.training.inputs import Inputs
from affectbench.training.leaks import refuse_leaks
from affectbench.training.randomness import trial
from affectbench.training.scheduling import SECONDS_WORTH_PROCESSES, estimate_seconds, run_units
from affectbench.training.units import Unit

_Waiting = list[tuple[Fold, set[tuple[int, ...]]]]
"""Folds, each with the seeds of its unfinished units. Units list their training clips, so few are kept at once."""


def prepare(experiment: Experiment, inputs: Inputs) -> Experiment:
    """Extract what the cache lacks. Returns the experiment with its layers chosen."""
    folds = experiment.folds
    for part in experiment.features:
        inputs.open(part, experiment.splits, "layers" if part.chooses_layer else experiment.head.form)
    for part in experiment.all_features:
        if not part.from_audio:
            train, _ = experiment.train_and_validation(folds[0])
            refuse_leaks(experiment.task, inputs.stream(part, train, "pooled"), train.labels)
    layers = {
        str(part.spec): {f.name: n for f, n in zip(folds, inputs.best_layers(part, folds), strict=True)}
        for part in experiment.all_features
        if part.chooses_layer
    }
    return replace(experiment, layers=layers)


class Runner:
    """Trains prepared experiments. Their models and predictions are kept in the folder `models`."""

    def __init__(self, inputs: Inputs, models: Path) -> None:
        self.inputs, self.models, self.workers = inputs, models, inputs.workers

    def prepare(self, experiments: Sequence[Experiment]) -> list[Experiment]:
        """`prepare` for each, and the distorted clips too, under one progress bar."""
        sizes, prepared = _new_clips(experiments), []
        with one_bar() as job:
            for number, experiment in enumerate(experiments):
                job.to_come = sum(sizes[number + 1 :])
                prepared.append(prepare(experiment, self.inputs))
                self._units(prepared[-1], experiment.folds[0])
        return [self._tried(each) if each.head.deterministic is None else each for each in prepared]

    def _tried(self, experiment: Experiment) -> Experiment:
        """The experiment with one seed, if two seeds give its first fold the same model."""
        found = trial(self._units(replace(experiment, seeds=(0, 1)), experiment.folds[0]), self.workers)
        seeds = experiment.seeds[:1] if found.deterministic else experiment.seeds
        models = len(seeds) * len(experiment.folds)
        quick = found.seconds is not None and found.seconds * models < SECONDS_WORTH_PROCESSES
        return replace(experiment, seeds=seeds, deterministic=found.deterministic, quick=quick)

    def train(self, experiments: Sequence[Experiment]) -> Iterator[Experiment]:
        """Each experiment as soon as its units are done. Those of all the experiments are run together."""
        waiting = {each: folds for each in experiments if (folds := self._waiting(each))}
        yield from (each for each in experiments if each not in waiting)
        if not waiting:
            return
        self._announce_times(waiting)
        left = {each: sum(len(stacks) for _, stacks in folds) for each, folds in waiting.items()}
        owners: dict[Unit, Experiment] = {}

        def units() -> Iterator[Unit]:
            for experiment, folds in waiting.items():
                for unit in self._waiting_units(experiment, folds):
                    owners[unit] = experiment
                    yield unit

        for unit in run_units(units(), sum(map(_count_models, waiting.values())), self.workers):
            experiment = owners.pop(unit)
            left[experiment] -= 1
            if not left[experiment]:
                yield experiment

    def outputs(self, experiment: Experiment) -> dict[str, Array]:
        """For each condition's key, `(seeds, clips, outputs)` over the whole reference, within the task's range.

        If any model has no probabilities, it is `(seeds, clips)`: positions in the task's classes.
        """
        by_fold: dict[str, list[Array]] = {condition.key: [] for condition in experiment.conditions}
        for fold in experiment.folds:
            units = self._units(experiment, fold)
            for condition in experiment.conditions:
                key = predictions_identity(experiment, fold.scored, condition, self.inputs)
                by_fold[condition.key].append(_joined([unit.predictions(key) for unit in units], axis=0))
        order = np.concatenate([fold.scored.positions for fold in experiment.folds]).argsort()
        outputs = {key: _joined(folds, axis=1)[:, order] for key, folds in by_fold.items()}
        if experiment.task.range is None:
            return outputs
        low, high = experiment.task.range
        return {key: values.clip(low, high) for key, values in outputs.items()}

    def _units(self, experiment: Experiment, fold: Fold) -> list[Unit]:
        """One for each stack of seeds."""
        task, head, copies, inputs = experiment.task, experiment.head, experiment.noisy_copies, self.inputs
        learned, held = experiment.train_and_validation(fold)
        parts: list[Features] = [
            part.at_layer(experiment.layers[str(part.spec)][fold.name]) if part.chooses_layer else part
            for part in experiment.features
        ]
        streams = tuple(inputs.with_copies(part, learned, head.form, copies) for part in parts)
        train = Examples(task, streams, np.concatenate([learned.labels] * (1 + len(copies))))
        if head.uses_speakers:
            groups = fold.groups(learned)
            if not groups.any():  # A lone speaker's clips are held out instead.
                groups = np.arange(len(groups))
            train = replace(train, groups=np.tile(groups, 1 + len(copies)))
        validation = None
        if held is not None and head.validates(task):
            streams = tuple(inputs.stream(part, held, head.form) for part in parts)
            validation = Examples(task, streams, held.labels, from_training=held.split is learned.split)
        scored = {
            predictions_identity(experiment, fold.scored, condition, inputs): tuple(
                inputs.stream(part, fold.scored, head.form, condition) for part in parts
            )
            for condition in experiment.conditions
        }
        teachers = {}
        if teacher := experiment.teacher:
            teachers = {unit.seeds: unit for unit in self._units(teacher, fold)}
        identity, device = model_identity(experiment, fold, inputs), self.workers.device
        units = []
        for seeds in head.stacks(experiment.seeds):
            folder = self.models / unit_identity(identity, seeds)
            unit = Unit(
                folder, head, train, validation, seeds, scored, teachers.get(seeds), device, experiment.quick
            )
            units.append(unit)
        return units

    def _waiting(self, experiment: Experiment) -> _Waiting:
        waiting = []
        for fold in experiment.folds:
            if stacks := {unit.seeds for unit in self._units(experiment, fold) if unit.missing()}:
                waiting.append((fold, stacks))
        return waiting

    def _waiting_units(self, experiment: Experiment, folds: _Waiting) -> Iterator[Unit]:
        for fold, stacks in folds:
            yield from (unit for unit in self._units(experiment, fold) if unit.seeds in stacks)

    def _announce_times(self, waiting: dict[Experiment, _Waiting]) -> None:
        workers = self.workers
        times, where = [], "one worker" if workers.cluster else "this device"
        for experiment, folds in waiting.items():
            first = next(self._waiting_units(experiment, folds))
            if (seconds := estimate_seconds(first, _count_models(folds), workers)) is not None:
                times.append(seconds)
                time = duration(seconds) + (f" on {where}" if workers.cluster else "")
                log.info("%s on %s will take about %s", experiment.name, experiment.task.name, time)
        if len(times) > 1:
            log.info("Together, about %s on %s", duration(sum(times)), where)


def _new_clips(experiments: Sequence[Experiment]) -> list[int]:
    """How many extractions of a clip each experiment needs, beyond those of the ones before it."""
    needed: dict[tuple[str, str, str], int] = {}
    sizes = []
    for experiment in experiments:
        before = sum(needed.values())
        splits = [member for split in experiment.splits for member in members_of(split)]
        for part, split in product(experiment.all_features, splits):
            needed.setdefault((str(part.spec), split.task.corpus, split.split), len(split.rows))
        sizes.append(sum(needed.values()) - before)
    return sizes


def _joined(outputs: Sequence[Array], axis: int) -> Array:
    if len({each.ndim for each in outputs}) > 1:
        outputs = [each.argmax(axis=2) if each.ndim == 3 else each for each in outputs]
    return np.concatenate(outputs, axis=axis)


def _count_models(folds: _Waiting) -> int:
    return sum(len(seeds) for _, stacks in folds for seeds in stacks)

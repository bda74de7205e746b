"""Hashes of all that shapes a model or a set of predictions. Only a plugin's sample clips are extracted."""

import dataclasses

from affectbench.features.cache.digests import array_digest, digest_of
from affectbench.features.distortion.conditions import Condition
from affectbench.training.experiment import Experiment, Fit, Learner
from affectbench.training.folds import Clips
from affectbench.training.inputs import Inputs
from affectbench.training.layers import PROBE_REVISION


def experiment_identity(experiment: Experiment, inputs: Inputs) -> str:
    """The same for two experiments that give the same predictions under any one condition."""
    learner = experiment.learner
    return digest_of(
        experiment.seeds,
        [fit_identity(experiment, learner, fit, inputs) for fit in experiment.fits],
        [_audio(learner, fit.fold.scored, inputs) for fit in experiment.fits],
    )


def fit_identity(experiment: Experiment, learner: Learner, fit: Fit, inputs: Inputs) -> str:
    """It leaves out the scored clips, so that one model serves every split that it can."""
    task, head = experiment.task, learner.head
    seen = [*fit.train_and_validation()]
    probe = None
    if any(part.chooses_layer for part in learner.features):
        seen += [fit.fold.train, fit.fold.val]
        probe = (PROBE_REVISION, array_digest(fit.fold.train.groups()))
    return digest_of(
        (task.outputs, task.range, task.metrics[0]),
        (type(head).__name__, head.revision, dataclasses.asdict(head)),
        [None if c is None else (_audio(learner, c, inputs), array_digest(c.labels)) for c in seen],
        [copy.key for copy in experiment.copies],
        probe,
        learner.teacher and fit_identity(experiment, learner.teacher, fit, inputs),
    )


def unit_identity(fit: str, seeds: tuple[int, ...]) -> str:
    return digest_of(fit, seeds)


def predictions_identity(learner: Learner, clips: Clips, condition: Condition, inputs: Inputs) -> str:
    return digest_of(_audio(learner, clips, inputs), condition.key)


def _audio(learner: Learner, clips: Clips, inputs: Inputs) -> object:
    extracted = [(inputs.identity(part, clips.split), part.chooses_layer) for part in learner.features]
    return extracted, array_digest(clips.positions)

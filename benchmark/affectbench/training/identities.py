"""Hashes of all that shapes a model or a set of predictions. Only a plugin's sample clips are extracted."""

from affectbench.features.cache.digests import array_digest, digest_of
from affectbench.features.distortion.conditions import Condition
from affectbench.training.experiment import Experiment
from affectbench.training.folds import Clips, Fold
from affectbench.training.inputs import Inputs
from affectbench.training.layers import PROBE_REVISION


def experiment_identity(experiment: Experiment, inputs: Inputs) -> str:
    """The same for two experiments that give the same predictions under any one condition."""
    return digest_of(
        experiment.seeds,
        [model_identity(experiment, fold, inputs) for fold in experiment.folds],
        [_audio(experiment, fold.scored, inputs) for fold in experiment.folds],
    )


def model_identity(experiment: Experiment, fold: Fold, inputs: Inputs) -> str:
    """It leaves out the scored clips, so that one model serves every split that it can."""
    task, head, teacher = experiment.task, experiment.head, experiment.teacher
    seen = [*experiment.train_and_validation(fold)]
    probe = None
    if any(part.chooses_layer for part in experiment.features):
        seen += [fold.train, fold.val]
        probe = (PROBE_REVISION, array_digest(fold.groups(fold.train)))
    return digest_of(
        (task.outputs, task.range, task.metrics[0]),
        (head.identity(), array_digest(fold.groups(fold.train))) if head.uses_speakers else head.identity(),
        [None if c is None else (_audio(experiment, c, inputs), array_digest(c.labels)) for c in seen],
        [copy.key for copy in experiment.noisy_copies],
        probe,
        None if teacher is None else model_identity(teacher, fold, inputs),
    )


def unit_identity(model: str, seeds: tuple[int, ...]) -> str:
    return digest_of(model, seeds)


def predictions_identity(experiment: Experiment, clips: Clips, condition: Condition, inputs: Inputs) -> str:
    return digest_of(_audio(experiment, clips, inputs), condition.key)


def _audio(experiment: Experiment, clips: Clips, inputs: Inputs) -> object:
    extracted = [(inputs.identity(part, clips.split), part.chooses_layer) for part in experiment.features]
    return extracted, array_digest(clips.positions)

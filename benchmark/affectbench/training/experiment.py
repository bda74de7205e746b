"""An experiment: one system on one split of one task, with everything checked and nothing yet computed."""

from collections.abc import Sequence
from dataclasses import dataclass

from affectbench.base.errors import Refused
from affectbench.corpora.manifest import Manifest
from affectbench.features.distortion.conditions import Condition
from affectbench.features.registry import Features, load_features
from affectbench.scoring.reference import Reference
from affectbench.scoring.task import Task
from affectbench.training.folds import Clips, Fold, folds_of, train_and_validation
from affectbench.training.heads.interface import Head
from affectbench.training.heads.registry import load_head
from affectbench.training.system import System


@dataclass(frozen=True, eq=False)
class Learner:
    """A system's features and head, loaded."""

    features: tuple[Features, ...]
    head: Head
    teacher: "Learner | None" = None

    def all_features(self) -> tuple[Features, ...]:
        """Its own and its teacher's."""
        return self.features + (self.teacher.features if self.teacher else ())

    def validates(self, task: Task) -> bool:
        return self.head.validates(task) or (self.teacher is not None and self.teacher.validates(task))


def load_learner(system: System, task: Task) -> Learner:
    """Refuses unknown names and settings, and parts that do not go together."""
    features, head = load_features(system.features), load_head(system.head_spec(task))
    head.check(task, len(features))
    for part in features:
        if part.chooses_layer and head.form == "audio":
            raise Refused(f"{system.head_spec(task)} trains the encoder itself, so it cannot take layer=best")
        if part.extractor is None and head.form != "pooled":
            raise Refused(f"{system.head_spec(task)} needs {head.form}, but {part.spec} has one row per clip")
    if (teaching := system.teaching_system()) is None:
        return Learner(features, head)
    teacher = load_learner(teaching, task)
    if not (head.distils and teacher.head.distils):
        raise Refused("in distillation, the student's and the teacher's heads are each tc-gru or fusion")
    head.check_teacher(teacher.head)
    return Learner(features, head, teacher)


@dataclass(frozen=True, eq=False)
class Fit:
    """What one fold's models learn from. Like a fold, it keeps no list of its training clips."""

    fold: Fold
    system: System
    manifest: Manifest
    validates: bool

    def train_and_validation(self) -> tuple[Clips, Clips | None]:
        if self.validates:
            return train_and_validation(self.fold, self.system, self.manifest)
        return self.fold.train, None

    @property
    def train(self) -> Clips:
        return self.train_and_validation()[0]

    @property
    def validation(self) -> Clips | None:
        return self.train_and_validation()[1]


@dataclass(frozen=True, eq=False)
class Experiment:
    system: System
    learner: Learner
    manifest: Manifest
    reference: Reference
    fits: tuple[Fit, ...]
    seeds: tuple[int, ...]
    conditions: tuple[Condition, ...]
    """Those under which it is scored."""
    copies: tuple[Condition, ...]
    """The distortions of the added training clips."""
    left_out: int = 0
    """How many clips are left out of a fold because they repeat a recording that it scores."""

    @property
    def task(self) -> Task:
        return self.reference.task

    @property
    def name(self) -> str:
        return self.system.entry_name(self.task)

    @property
    def splits(self) -> list[Reference]:
        """Those whose features it reads."""
        fit = self.fits[0]
        chooses = any(part.chooses_layer for part in self.learner.all_features())
        read = (*fit.train_and_validation(), fit.fold.val if chooses else None, fit.fold.scored)
        return list({clips.split.split: clips.split for clips in read if clips}.values())

    @property
    def selects_on_scored_split(self) -> bool:
        return any(fit.validation is fit.fold.scored for fit in self.fits)


def plan_experiment(
    system: System,
    learner: Learner,
    reference: Reference,
    manifest: Manifest,
    conditions: Sequence[Condition],
    copies: Sequence[Condition],
) -> Experiment:
    task = reference.task
    for part in learner.all_features():
        if part.extractor is None and (copies or len(conditions) > 1):
            raise Refused(f"{part.spec} has no audio to distort, so it runs under the clean condition only")
    validates = learner.validates(task)
    fits = tuple(Fit(fold, system, manifest, validates) for fold in folds_of(reference, manifest))
    for fit in fits:
        fit.train_and_validation()  # Refuses a fold with too few clips, before any work.
    seeds = tuple(range(1 if learner.head.deterministic else system.seeds or task.seeds))
    return Experiment(system, learner, manifest, reference, fits, seeds, tuple(conditions), tuple(copies))

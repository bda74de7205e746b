"""An experiment: one system on one split of one task, with everything checked and nothing yet computed."""

import itertools
import platform
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import affectbench
from affectbench.base.errors import Refused
from affectbench.base.specs import parse_spec
from affectbench.base.wording import some
from affectbench.corpora.manifest import Manifest
from affectbench.features.dependencies import Dependencies
from affectbench.features.distortion.conditions import Condition
from affectbench.features.interface import Features
from affectbench.features.registry import load_features
from affectbench.scoring.cross_corpus import Pool, members_of, pooled, training_reference
from affectbench.scoring.reference import Reference, reference_of
from affectbench.scoring.task import Task
from affectbench.tables.clip_ids import match_ids
from affectbench.training.folds import Clips, Fold, fold_without_training, folds_of, train_and_validation
from affectbench.training.heads.interface import Head
from affectbench.training.heads.registry import load_head, names_code
from affectbench.training.system import System


@dataclass(frozen=True, eq=False)
class Experiment:
    system: System
    features: tuple[Features, ...]
    head: Head
    teacher_features: tuple[Features, ...]
    teacher_head: Head | None
    manifest: Manifest
    reference: Reference
    folds: tuple[Fold, ...]
    validates: bool
    """Whether the head or its teacher makes a choice, for which clips are held out of both."""
    seeds: tuple[int, ...]
    conditions: tuple[Condition, ...]
    """Those under which it is scored."""
    noisy_copies: tuple[Condition, ...]
    """The distortions of the added training clips."""
    left_out: int = 0
    """How many clips are left out of a fold because they repeat a recording that it scores."""
    layers: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    """For each extractor with `layer=best`, each fold's choice, once that is made."""
    deterministic: bool = False
    """Whether the head is known to have no randomness, so that its one run is its method."""
    quick: bool = False
    """Whether a trial showed that training takes less time than starting processes would."""

    @property
    def task(self) -> Task:
        return self.reference.task

    @property
    def name(self) -> str:
        return self.system.entry_name(self.task)

    @property
    def all_features(self) -> tuple[Features, ...]:
        return self.features + self.teacher_features

    @property
    def teacher(self) -> "Experiment | None":
        """The experiment that trains the teacher, on the same clips. It is scored under no condition."""
        if self.teacher_head is None:
            return None
        return replace(
            self,
            features=self.teacher_features,
            head=self.teacher_head,
            teacher_features=(),
            teacher_head=None,
            conditions=(),
        )

    @property
    def splits(self) -> list[Reference]:
        """Those whose features it reads."""
        fold = self.folds[0]
        chooses = any(part.chooses_layer for part in self.all_features)
        read = (*self.train_and_validation(fold), fold.val if chooses else None, fold.scored)
        return list({clips.split.split: clips.split for clips in read if clips}.values())

    @property
    def tasks_read(self) -> list[Task]:
        """A task for each corpus whose features it reads."""
        return [member.task for split in self.splits for member in members_of(split)]

    @property
    def selects_on_scored_split(self) -> bool:
        return any(self.train_and_validation(fold)[1] is fold.scored for fold in self.folds)

    def dependencies(self) -> Dependencies:
        found = Dependencies({"affectbench": affectbench.__version__, "python": platform.python_version()})
        found |= Dependencies.on(["numpy", "scipy"])
        for part in (*self.all_features, self.head, self.teacher_head):
            if part is not None:
                found |= part.dependencies()
        return found

    def train_and_validation(self, fold: Fold) -> tuple[Clips, Clips | None]:
        """The clips that a fold's models learn from, and those that they make their choices on."""
        if self.validates:
            return train_and_validation(fold, self.system, self.manifest)
        return fold.train, None


def plan_experiment(
    system: System,
    task: Task,
    manifest_of: Callable[[Task], Manifest],
    split: str | None = None,
    conditions: Sequence[Condition] = (),
    noisy_copies: Sequence[Condition] = (),
    train_on: Sequence[Task] = (),
) -> Experiment:
    """Refuses unknown names and settings, parts that do not go together, and folds that cannot be trained."""
    features, head = _features_and_head(system, task)
    teacher_features, teacher_head = _teacher(system, task, head)
    manifest = manifest_of(task)
    reference = reference_of(task, manifest, split)
    pool: Pool | None = None
    if train_on and head.trains:
        lent = [training_reference(task, other, manifest_of(other)) for other in train_on]
        pool = pooled(task, lent, len(manifest.clips))
    for part in features + teacher_features:
        if pool is not None and not part.from_audio:
            _refuse_shared_ids(part, [reference, *pool.members])
        if not part.from_audio and (noisy_copies or len(conditions) > 1):
            raise Refused(f"{part.spec} has no audio to distort, so it runs under the clean condition only")
    if head.trains:
        folds = folds_of(reference, manifest, pool)
    elif noisy_copies or any(part.chooses_layer for part in features):
        raise Refused(
            f"--head {system.head_spec(task)} trains nothing, so it takes no --noisy-copies or layer=best"
        )
    else:
        folds = [fold_without_training(reference, manifest)]
    experiment = Experiment(
        system,
        features,
        head,
        teacher_features,
        teacher_head,
        manifest,
        reference,
        folds=tuple(folds),
        validates=head.validates(task) or (teacher_head is not None and teacher_head.validates(task)),
        seeds=tuple(range(1 if head.deterministic else system.seeds or task.seeds)),
        conditions=tuple(conditions),
        noisy_copies=tuple(noisy_copies),
        deterministic=bool(head.deterministic),
    )
    for fold in experiment.folds:
        experiment.train_and_validation(fold)  # Refuses a fold with too few clips, before any work.
    return experiment


def _refuse_shared_ids(features: Features, corpora: Sequence[Reference]) -> None:
    """Features that were made elsewhere are found by id, so two corpora's clips would get the same row."""
    for first, second in itertools.combinations(corpora, 2):
        if len(shared := first.ids[match_ids(first.ids, second.ids) >= 0]):
            raise Refused(
                f"{first.task.corpus} and {second.task.corpus} have the same clip ids, so {features.spec} cannot "
                f"tell their clips apart: {some(shared.tolist())}. Give each corpus ids of its own, or extract "
                "the features from the audio."
            )


def _features_and_head(system: System, task: Task) -> tuple[tuple[Features, ...], Head]:
    if system.head is None and names_code(parse_spec(task.head)):
        raise Refused(f"a task file never runs code, so its head cannot be {task.head}. Pass that as --head.")
    features, head = load_features(system.features), load_head(system.head_spec(task))
    head.check(task, len(features))
    for part in features:
        if part.chooses_layer and head.form == "audio":
            raise Refused(f"{system.head_spec(task)} trains the encoder itself, so it cannot take layer=best")
        if not part.from_audio and head.form != "pooled":
            raise Refused(f"{system.head_spec(task)} needs {head.form}, but {part.spec} has one row per clip")
    return features, head


def _teacher(system: System, task: Task, student: Head) -> tuple[tuple[Features, ...], Head | None]:
    teaching = system.teaching_system()
    if teaching is None:
        return (), None
    features, head = _features_and_head(teaching, task)
    if not (student.distils and head.distils):
        raise Refused("with --teacher, both --head and --teacher-head must be tc-gru or fusion")
    student.check_teacher(head)
    return features, head

"""One split as a viewer may see it. Every board, comparison, breakdown and download starts from a `Scope`.

Of a phase, a visitor sees each team's final entry and their own entries, scored on one part.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np
import pandas as pd

from affectbench.access.challenges import Challenge, installed
from affectbench.access.parts import part_of, published
from affectbench.access.rounding import rounded
from affectbench.access.rules import Phase
from affectbench.access.viewers import WorkspaceView
from affectbench.access.visibility import CURRENT, PRIVATE, PUBLIC, WHOLE, allowed_part, allowed_split
from affectbench.base.arrays import Array
from affectbench.base.condition_keys import CLEAN, condition_name
from affectbench.base.errors import Forbidden, Refused, Unavailable, Unknown, unknown
from affectbench.corpora.manifest import Manifest
from affectbench.scoring.predictions import predictions_table, probabilities_table
from affectbench.scoring.reference import Reference, reference_of
from affectbench.scoring.scores import Measurement, Score, metric_named, metrics_of, summarise
from affectbench.scoring.task import Task
from affectbench.store.challenges import team_tries
from affectbench.store.entries import entries_of, with_name
from affectbench.store.origin import name_for_visitors
from affectbench.store.standings import NoProbabilities, Selection, Standing, read_values, standings
from affectbench.store.training_data import OUTDATED, TrainingData

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Scope:
    """One split of one task, as far as the workspace's viewer may see it."""

    workspace: WorkspaceView
    manifest: Manifest
    reference: Reference
    """What entries are scored on: the `whole` split, or a `part` of it."""
    whole: Reference
    challenge: Challenge | None = None
    phase: Phase | None = None
    part: str = WHOLE

    @property
    def hidden(self) -> bool:
        """Whether the labels are kept from this viewer, who then gets rounded scores and verdicts alone."""
        return self.workspace.visitor and self.phase is not None

    @property
    def shows_labels(self) -> bool:
        """Whether labels of single clips may be shown."""
        return not self.workspace.visitor or (self.manifest.open and not self.hidden)

    @property
    def shows_seeds(self) -> bool:
        """A public score for each seed would make one try as many probes of the labels as it has files."""
        return not (self.hidden and self.part == PUBLIC)

    @property
    def decisive(self) -> bool:
        """Whether these scores decide a phase that has closed."""
        if self.phase is None or self.phase.state() != "closed":
            return False
        return self.part == (PRIVATE if self.phase.private_share else PUBLIC)

    def shown(self, result: T) -> T:
        """A result as it may leave the library."""
        shown: T = rounded(result) if self.hidden else result
        return shown

    def shown_runs(self, scores: list[float]) -> list[float]:
        """An entry's scores seed by seed, or none of them."""
        return scores if self.shows_seeds or len(scores) == 1 else []

    def metric(self, typed: str | None) -> str:
        """Each further metric would be another probe of hidden labels, so the task's file decides which exist."""
        task = self.reference.task
        metric = metric_named(task, typed)
        if self.hidden and metric not in metrics_of(task):
            shown = ", ".join(metrics_of(task))
            raise Forbidden(f"the labels of {task.name} are hidden, so it is scored only by {shown}")
        return metric

    def score(self, measured: Mapping[str, Measurement], name: str, condition: str = CLEAN) -> Score:
        censored = {metric: self._without_details(each) for metric, each in measured.items()}
        score = summarise(self.reference, censored, name, condition)
        return self.shown(replace(score, runs=self.shown_runs(score.runs)))

    def standings(self, condition: str, metric: str) -> list[Standing]:
        """The entries on view: in a phase, one for each team. A visitor gets names without local folders."""
        found = self._standings(condition, metric, Selection(finals_only=self.part != WHOLE))
        if self.workspace.may_see_machine:
            return found
        return [replace(each, name=name_for_visitors(each.name, each.origin)) for each in found]

    def own_standings(self, condition: str, metric: str) -> list[Standing]:
        """The entries of the viewer's team."""
        return self._standings(condition, metric, Selection(tries_of=self.workspace.team or ""))

    def standing(self, name: str, condition: str, metric: str) -> Standing:
        """One entry that can be ranked, by its name or as `team/name`. A team's name is its final entry."""
        found = with_name(self._standings(condition, metric, Selection(name=name)), name)
        if self.phase and all(standing.label != name for standing in found):
            found = self._standings(condition, metric, Selection(owner=name, finals_only=True)) or found
        if not (found or self.workspace.may_see_machine):  # The name may be one that only visitors see.
            found = with_name(self.standings(condition, metric), name)
        if not found:
            raise self._missing(name, condition, metric)
        if len(found) > 1:
            raise Refused(f'several entries are named "{name}": {", ".join(s.label for s in found)}')
        if found[0].problem:
            raise Refused(f'"{name}" {found[0].problem}')
        return found[0]

    def _missing(self, name: str, condition: str, metric: str) -> Unknown:
        """Why an entry is not on view. Where labels are hidden, a team learns that only of its own entries."""
        task, split = self.reference.task.name, self.reference.split
        with self.workspace.database.read() as transaction:
            stored = [entry for entry in entries_of(transaction, [task]) if entry.split == split]
            tries = team_tries(transaction, task, split, self.workspace.team or "")
        if self.hidden:
            stored = [entry for entry in stored if entry.owner == self.workspace.team]
        if not (named := with_name(stored, name)):
            labels = [standing.label for standing in self.standings(condition, metric)]
            return unknown(f"{task} ({split}, {condition}) entry", name, labels)
        if any(each.disqualified and each.entry_id == named[0].id for each in tries):
            return Unknown(f'"{name}" was disqualified by the organiser')
        if all(entry.withdrawn for entry in named):
            return Unknown(f'"{name}" was withdrawn from {task}, split {split}')
        return Unknown(
            f'"{name}" has no score on {task}, split {split} under the condition {condition_name(condition)}'
        )

    def require_details(self) -> None:
        if self.hidden:
            raise Forbidden(
                f"the labels of {self.whole.task.name}, split {self.whole.split} are hidden, "
                "so there is no view by clip, speaker or class"
            )

    def require_labels(self) -> None:
        if not self.shows_labels:
            raise Forbidden(f"the labels of {self.manifest.corpus} may not be shown to visitors")

    def require_seeds(self) -> None:
        if not self.shows_seeds:
            raise Forbidden("public scores are not shown seed by seed, so seeds cannot be paired")

    def predictions(self, standing: Standing, condition: str) -> Iterator[Array]:
        """Each seed's predictions, in the order of the reference and its labels, read one at a time."""
        self.require_details()
        return (values for _, values in self._values(self.reference, standing, condition))

    def prediction_tables(
        self, standing: Standing, condition: str, probabilities: bool = False
    ) -> dict[int, pd.DataFrame]:
        """Each seed's predictions as a submission, or as the ids and a column of `probabilities` for each class."""
        if self.hidden and standing.owner != self.workspace.team:
            raise Forbidden("a team's predictions are shown to that team alone")
        clips, order = self.whole, np.arange(len(self.whole))
        if self.hidden and self.challenge:
            clips, order = published(self.challenge, self.whole)
        try:
            runs = dict(self._values(self.whole, standing, condition, probabilities))
        except NoProbabilities:
            raise
        except Refused:
            if self.hidden:
                raise _unavailable(self.whole.task, self.whole.split) from None
            raise
        table_of = probabilities_table if probabilities else predictions_table
        return {seed: table_of(clips, values[order]) for seed, values in runs.items()}

    def _values(
        self, clips: Reference, standing: Standing, condition: str, probabilities: bool = False
    ) -> Iterator[tuple[int, Array]]:
        return read_values(
            self.workspace.database,
            clips,
            standing.id,
            condition,
            standing.seeds,
            probabilities=probabilities,
        )

    def _standings(self, condition: str, metric: str, selection: Selection) -> list[Standing]:
        """Each `problem` says why the entry cannot be ranked, in words that follow its name."""
        if self.hidden:
            selection = replace(selection, finals_and_tries_of=self.workspace.team or "")
        found = standings(self.workspace.database, self.reference, condition, metric, selection)
        if self.hidden:
            found = [replace(each, measurement=self._without_details(each.measurement)) for each in found]
        return [replace(each, problem=why) if (why := self._problem(each)) else each for each in found]

    @cached_property
    def _training_data(self) -> TrainingData:
        return TrainingData(self.workspace, self.whole.task, self.manifest)

    def _problem(self, standing: Standing) -> str | None:
        task = self.whole.task
        if self._training_data.outdates(standing.origin):
            command = None if self.workspace.visitor else standing.origin.get("command")
            way_out = f"Run it again: {command}" if command else "It returns when it is run again."
            return f"is set aside on {task.name}, because {OUTDATED}. {way_out}"
        if not standing.problem:
            return None
        if standing.damaged:
            why = "its stored predictions are damaged" if self.hidden else standing.problem
            return f"cannot be scored on split {self.whole.split} of {task.name}: {why}"
        # The stored reason names clips, by their own ids, and only those of this part.
        why = "the task or its clips have changed since it was submitted" if self.hidden else standing.problem
        return f"no longer covers split {self.whole.split} of {task.name}: {why}"

    def _without_details(self, measurement: Measurement) -> Measurement:
        """Hidden labels give no figures by class or over folds."""
        if not self.hidden:
            return measurement
        if self.whole.task.classes:
            measurement = replace(measurement, outputs=np.full_like(measurement.outputs, np.nan))
        return replace(measurement, folds=np.empty(0))


def scope_of(workspace: WorkspaceView, task: Task, split: str | None, part: str | None = None) -> Scope:
    """In a phase, a visitor gets the `CURRENT` part unless they name one, and the local user the whole split."""
    manifest, challenge = workspace.manifest(task.corpus), installed(workspace)
    split = allowed_split(workspace, challenge, task, manifest, split)
    phase = challenge.phase(task, split) if challenge else None
    try:
        whole = reference_of(task, manifest, split)
    except Refused:
        if workspace.visitor:  # The reason quotes clips and labels.
            raise _unavailable(task, split) from None
        raise
    if not (challenge and phase):
        if part not in (None, WHOLE, CURRENT):
            raise Refused(f"split {split} of {task.name} is in no phase of a challenge, so it has no parts")
        return Scope(workspace, manifest, whole, whole)
    part = allowed_part(workspace, phase, part or (CURRENT if workspace.visitor else WHOLE))
    reference = whole if part == WHOLE else part_of(challenge, whole, part)[0]
    if not len(reference) or (workspace.visitor and reference.labels is None):
        raise _unavailable(task, split)
    return Scope(workspace, manifest, reference, whole, challenge, phase, part)


def hides_conditions(workspace: WorkspaceView, tasks: Sequence[str], split: str) -> bool:
    """Of a split whose labels are held back, a visitor hears only of clean audio. Teams submit no other."""
    if not workspace.visitor or (challenge := installed(workspace)) is None:
        return False
    return any((workspace.catalogue.task(task).corpus, split) in challenge.held for task in tasks)


def _unavailable(task: Task, split: str) -> Unavailable:
    return Unavailable(
        f"split {split} of {task.name} cannot be scored until the organiser corrects its labels"
    )

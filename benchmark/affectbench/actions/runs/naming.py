"""The name under which a run is stored, and whether it takes the place of an earlier run."""

import itertools
from dataclasses import dataclass, field

from affectbench.access.viewers import WorkspaceView
from affectbench.actions.runs.stored_results import entry_origin, needs_repeating
from affectbench.base.condition_keys import condition_name
from affectbench.base.errors import Refused
from affectbench.base.names import valid_name
from affectbench.scoring.task import Suite
from affectbench.store.origin import Origin
from affectbench.store.training_data import TrainingData
from affectbench.training.experiment import Experiment


@dataclass(frozen=True, eq=False)
class PlannedEntry:
    """An experiment, and the entry that it makes."""

    experiment: Experiment
    identity: str
    name: str
    supersedes: bool = False
    """Whether the name is held by an earlier run of the same system that no longer stands."""


@dataclass
class Naming:
    workspace: WorkspaceView
    replace: bool
    with_duplicates: dict[Experiment, str] = field(default_factory=dict)
    """For each experiment that leaves out copies of scored clips, the identity of a run that trained on them."""

    def entries(self, identities: dict[Experiment, str], exact_names: bool) -> list[PlannedEntry]:
        """An entry for each experiment, given with its identity. With `exact_names`, a taken name is refused."""
        entries: list[PlannedEntry] = []
        for _, group in itertools.groupby(identities, key=lambda experiment: experiment.system):
            own = list(group)
            suffixes: dict[Experiment, str] = {}
            for together in self._named_together(own):
                suffix = self._suffix({e: identities[e] for e in together}, exact_names)
                suffixes |= dict.fromkeys(together, suffix)
            entries += [self._entry(e, identities[e], valid_name(e.name + suffixes[e])) for e in own]
        return entries

    def _named_together(self, experiments: list[Experiment]) -> list[list[Experiment]]:
        """Those of one corpus or, where a suite joins two of their corpora, all of them."""
        corpus_of = {e.task.name: e.task.corpus for e in experiments}
        corpora = dict.fromkeys(corpus_of.values())
        if len(corpora) > 1:
            for suite in self.workspace.catalogue.everything.values():
                if (
                    isinstance(suite, Suite)
                    and len({corpus_of[t] for t in suite.tasks if t in corpus_of}) > 1
                ):
                    return [experiments]
        return [[e for e in experiments if e.task.corpus == corpus] for corpus in corpora]

    def taken(self, experiment: Experiment, name: str, identity: str) -> bool:
        """Whether the name is held by an entry that this run must leave alone."""
        origin = self._origin(experiment, name)
        return origin is not None and origin.identity != identity and not self._has_lapsed(origin, experiment)

    def _entry(self, experiment: Experiment, identity: str, name: str) -> PlannedEntry:
        if (origin := self._origin(experiment, name)) is None:
            return PlannedEntry(experiment, identity, name)
        if self._has_lapsed(origin, experiment):
            return PlannedEntry(experiment, identity, name, supersedes=True)
        if origin.identity != identity:
            return PlannedEntry(experiment, identity, name)
        keys = [condition.key for condition in experiment.conditions]
        submitted = [condition_name(key) for key in keys if key in origin.submitted_conditions]
        if submitted and not self.replace:
            raise Refused(
                f'the predictions of "{name}" on {experiment.task.name} for {", ".join(submitted)} were '
                "submitted as files. Leave that out of --conditions, or pass --replace."
            )
        supersedes = bool(submitted) or needs_repeating(self.workspace, experiment.reference, name, keys)
        return PlannedEntry(experiment, identity, name, supersedes)

    def _has_lapsed(self, origin: Origin, experiment: Experiment) -> bool:
        """Whether an entry is an earlier run of this system, trained on what it may no longer be."""
        system, task = experiment.system, experiment.task
        if origin.identity == self.with_duplicates.get(experiment):
            return True
        if (origin.features, origin.head) != (system.features_spec(), system.head_spec(task)):
            return False
        return TrainingData(self.workspace, task, experiment.manifest).outdates(origin.details())

    def _origin(self, experiment: Experiment, name: str) -> Origin | None:
        if experiment.reference.labels is None:
            return None
        return entry_origin(self.workspace, experiment.reference, valid_name(name))

    def _suffix(self, identities: dict[Experiment, str], exact: bool) -> str:
        """What makes a system's name free on all these tasks: a suite needs one name on every board."""
        for number in itertools.count(1):
            suffix = f"#{number}" if number > 1 else ""
            taken = [e for e, identity in identities.items() if self.taken(e, e.name + suffix, identity)]
            if not taken or self.replace:
                break
            if exact:
                raise Refused(
                    f'{taken[0].task.name} already has an entry "{taken[0].name}" that was made another way. '
                    "Choose another name, or pass --replace."
                )
        return suffix

"""What a viewer may see. Every board, comparison, breakdown and download starts from a `Scope`."""

from dataclasses import dataclass
from functools import lru_cache

from affectbench.corpora.manifest import Manifest
from affectbench.errors import Refused, unknown
from affectbench.scoring.reference import Reference, reference_of
from affectbench.scoring.scores import metric_named
from affectbench.scoring.task import Metric, Task
from affectbench.store.models import EntryRow
from affectbench.store.standings import Standing, standings
from affectbench.store.workspace import Workspace


class Forbidden(Refused):
    """The request is sound, but not for this viewer."""


def require_local(workspace: Workspace, action: str) -> None:
    if workspace.visitor:
        raise Forbidden(f"visitors cannot {action}")


@dataclass(frozen=True, eq=False)
class Scope:
    """One split of one task, as far as the workspace's viewer may see it."""

    workspace: Workspace
    manifest: Manifest
    reference: Reference

    @property
    def shows_labels(self) -> bool:
        """Whether labels of single clips may be shown."""
        return self.manifest.open or not self.workspace.visitor

    def metric(self, typed: str | None) -> Metric:
        return metric_named(self.reference.task, typed)

    def standings(self, condition: str, metric: Metric) -> list[Standing]:
        """The entries on view."""
        return standings(self.workspace.database, self.reference, condition, metric)

    def standing(self, name: str, condition: str, metric: Metric) -> Standing:
        """One entry that covers the reference, by its name or as `team/name`."""
        named = (EntryRow.name == name) | (EntryRow.owner + "/" + EntryRow.name == name)
        found = standings(self.workspace.database, self.reference, condition, metric, named)
        found = [standing for standing in found if standing.label == name] or found
        task, split = self.reference.task.name, self.reference.split
        if not found:
            labels = [standing.label for standing in self.standings(condition, metric)]
            raise unknown(f"{task} ({split}, {condition}) entry", name, labels)
        if len(found) > 1:
            raise Refused(f'several entries are named "{name}": {", ".join(s.label for s in found)}')
        if found[0].problem:
            raise Refused(f'"{name}" no longer covers split {split} of {task}: {found[0].problem}')
        return found[0]


def scope_of(workspace: Workspace, task: Task, split: str | None) -> Scope:
    manifest = workspace.manifest(task.corpus)
    return Scope(workspace, manifest, _reference(task.model_dump_json(), manifest, split))


@lru_cache(maxsize=32)
def _reference(task: str, manifest: Manifest, split: str | None) -> Reference:
    """A server builds and fingerprints each reference once. An unchanged manifest is the same object."""
    return reference_of(Task.model_validate_json(task), manifest, split)

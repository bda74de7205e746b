"""What tasks there are, and what each asks for."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from affectbench.access.scope import scope_of
from affectbench.access.viewers import WorkspaceLike, WorkspaceView, open_workspace
from affectbench.access.visibility import checkable, shared_splits
from affectbench.base.errors import Refused
from affectbench.base.progress import log
from affectbench.base.wording import count
from affectbench.scoring.reference import Reference, unlabelled_reference
from affectbench.scoring.task import Suite, Task


@dataclass(frozen=True)
class Split:
    name: str
    clips: int
    speakers: int
    labelled: bool


@dataclass(frozen=True)
class Description:
    subject: Task | Suite
    corpus: str
    imported: bool
    synthetic: bool
    splits: tuple[Split, ...]
    """Those that the viewer may see. Empty until the corpus is imported."""
    default_split: str | None

    @property
    def header(self) -> tuple[str, ...]:
        """A submission's columns. A suite has none."""
        return (self.subject.id_column, *self.subject.targets) if isinstance(self.subject, Task) else ()

    def facts(self) -> dict[str, str]:
        """What the task file says, in words."""
        subject = self.subject
        corpus = self.corpus
        if self.synthetic:
            corpus += " (synthetic)"
        if not self.imported:
            corpus += " (not imported)"
        if isinstance(subject, Suite):
            return {"corpus": corpus, "mean of": ", ".join(subject.tasks)}
        facts = {
            "version": str(subject.version),
            "corpus": corpus,
            "protocol": subject.protocol,
            "default split": self.default_split,
            "metrics": ", ".join(subject.metrics).upper(),
            "classes": ", ".join(subject.classes),
            "values": "from {:g} to {:g}".format(*subject.range)
            if subject.range
            else "a class name, or instead one probability column for each class",
            "standard head": f"{subject.head}, {count(subject.seeds, 'seed')}",
        }
        return {key: value for key, value in facts.items() if value}

    def as_json(self) -> dict[str, Any]:
        facts = {key: value for key, value in vars(self).items() if key != "subject"}
        splits = [vars(split) for split in self.splits]
        return {**self.subject.model_dump(mode="json"), **facts, "splits": splits, "header": self.header}


def list_tasks(*, workspace: WorkspaceLike = None) -> pd.DataFrame:
    """Every task and suite, and whether its corpus is imported."""
    workspace = open_workspace(workspace)
    corpora, rows = workspace.corpora(), []
    for name, subject in workspace.catalogue.everything.items():
        task = workspace.catalogue.members(subject)[0]
        metric = "mean" if isinstance(subject, Suite) else task.metrics[0]
        rows.append((name, subject.title, task.corpus, metric, task.protocol, task.corpus in corpora))
    return pd.DataFrame(rows, columns=["name", "title", "corpus", "metric", "protocol", "imported"])


def describe_task(task: str, *, workspace: WorkspaceLike = None) -> Description:
    workspace = open_workspace(workspace)
    subject = workspace.catalogue.find(task)
    first = workspace.catalogue.members(subject)[0]
    if first.corpus not in workspace.corpora():
        return Description(subject, first.corpus, False, False, (), first.default_split)
    manifest = workspace.manifest(first.corpus)
    shown, default = shared_splits(workspace, workspace.catalogue.members(subject))
    splits = tuple(_described(workspace, first, split, needed=split == default) for split in shown)
    return Description(subject, first.corpus, True, manifest.synthetic, splits, default)


def _described(workspace: WorkspaceView, task: Task, split: str, *, needed: bool) -> Split:
    """Faulty labels in a split that is not `needed` must not close the boards of the others."""
    try:
        clips = scope_of(workspace, task, split).whole
    except Refused as refusal:
        if needed:
            raise
        log.warning("%s", refusal)
        clips = unlabelled_reference(task, workspace.manifest(task.corpus), split)
    return Split(split, len(clips), clips.known_speakers, clips.labels is not None)


def template(task: str, *, split: str | None = None, workspace: WorkspaceLike = None) -> pd.DataFrame:
    """A submission with every clip's id, and its values left to fill in."""
    workspace = open_workspace(workspace)
    found, manifest = checkable(workspace, workspace.catalogue.task(task), split)
    return blank_submission(unlabelled_reference(found, manifest, split))


def blank_submission(clips: Reference) -> pd.DataFrame:
    return pd.DataFrame({clips.task.id_column: clips.ids, **dict.fromkeys(clips.task.targets, np.nan)})

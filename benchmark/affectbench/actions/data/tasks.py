"""What tasks there are, and what each asks for."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pydantic import computed_field

from affectbench.access.scope import scope_of
from affectbench.access.viewers import WorkspaceLike, WorkspaceView, open_workspace
from affectbench.access.visibility import checkable, default_split, shared_splits
from affectbench.base.display import displayed
from affectbench.base.errors import Refused
from affectbench.base.json_values import Flattened
from affectbench.base.progress import log
from affectbench.base.wording import count
from affectbench.scoring.catalogue import OWN_SPLITS, have_same_splits
from affectbench.scoring.metrics import METRICS
from affectbench.scoring.reference import Reference, unlabelled_reference
from affectbench.scoring.sample import Sample
from affectbench.scoring.task import Suite, Task, protocol_of

OVER_FOLDS = {"pooled": "the pooled score of all folds' predictions", "mean": "the mean of the folds' scores"}


@dataclass(frozen=True)
class Split:
    """The size of one split of a task."""

    name: str
    clips: int
    speakers: int
    labelled: bool
    shares_speakers: bool = False
    """Whether some of its speakers are also trained on."""


@dataclass(frozen=True)
class Member:
    """One of a suite's tasks."""

    name: str
    corpus: str
    protocol: str
    metric: str
    imported: bool
    split: str | None
    """What the suite scores it on by default. None until its corpus is imported, or if no split may be seen."""


@displayed("subject")
@dataclass(frozen=True)
class Description(Flattened):
    """A task or a suite, with what the workspace knows of its corpus."""

    subject: Task | Suite
    corpus: str
    """A suite may have several, with commas between them. It is `imported` when they all are."""
    imported: bool
    synthetic: bool
    splits: tuple[Split, ...]
    """Those that the viewer may see. Empty until the corpus is imported."""
    default_split: str | None
    members: tuple[Member, ...] = ()
    """A suite's tasks."""

    @property
    def missing(self) -> list[str]:
        """The corpora that are not imported."""
        if not self.members:
            return [] if self.imported else [self.corpus]
        return list(dict.fromkeys(member.corpus for member in self.members if not member.imported))

    @computed_field  # type: ignore[prop-decorator]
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
        if ", ".join(self.missing) == self.corpus:
            corpus += " (not imported)"
        elif self.missing:
            corpus += f" (not imported: {', '.join(self.missing)})"
        if isinstance(subject, Suite):
            return {"corpus": corpus, "mean of": ", ".join(subject.tasks)}
        facts = {
            "version": str(subject.version),
            "corpus": corpus,
            "protocol": protocol_in_words(subject),
            "ranked on": OVER_FOLDS[subject.over_folds] if protocol_of(subject).cross_validates else None,
            "default split": self.default_split,
            "metrics": ", ".join(METRICS[metric].label for metric in subject.metrics),
            "classes": ", ".join(subject.classes),
            "synonyms": ", ".join(f"{synonym} for {meant}" for synonym, meant in subject.synonyms.items()),
            "other labels": "their clips are left out" if subject.other_labels == "leave-out" else None,
            "values": "from {:g} to {:g}".format(*subject.range)
            if subject.range
            else "a class name, or instead one probability column for each class",
            "standard head": f"{subject.head}, {count(subject.seeds, 'seed')}",
        }
        return {key: value for key, value in facts.items() if value}


def protocol_in_words(task: Task) -> str:
    """The protocol's name, with the keys that the task file gives it."""
    settings = [
        f"{key} {', '.join(value) if isinstance(value, tuple) else value}"
        for key, value in vars(protocol_of(task)).items()
    ]
    return f"{task.protocol} ({'; '.join(settings)})" if settings else task.protocol


def list_tasks(*, workspace: WorkspaceLike = None) -> pd.DataFrame:
    """Return a row for each task and suite, which also says whether all its corpora are imported."""
    workspace = open_workspace(workspace)
    corpora, rows = workspace.corpora(), []
    for name, subject in workspace.catalogue.everything.items():
        tasks = workspace.catalogue.members(subject)
        metric = "mean" if isinstance(subject, Suite) else subject.metrics[0]
        corpus, protocol = _listed(task.corpus for task in tasks), _listed(task.protocol for task in tasks)
        imported = all(task.corpus in corpora for task in tasks)
        rows.append((name, subject.title, corpus, metric, protocol, imported))
    return pd.DataFrame(rows, columns=["name", "title", "corpus", "metric", "protocol", "imported"])


def _listed(names: Iterable[str]) -> str:
    return ", ".join(dict.fromkeys(names))


def describe_task(task: str, *, workspace: WorkspaceLike = None) -> Description:
    """Describe a task or a suite: its settings, its splits and the columns of a submission."""
    workspace = open_workspace(workspace)
    subject, corpora = workspace.catalogue.find(task), workspace.corpora()
    tasks = workspace.catalogue.members(subject)
    present = [each for each in tasks if each.corpus in corpora]
    imported = len(present) == len(tasks)
    splits: tuple[Split, ...] = ()
    if not have_same_splits(tasks):
        defaults, default = {each.name: default_split(workspace, each) for each in present}, None
        if imported and None not in defaults.values():
            references = [scope_of(workspace, each, None).whole for each in tasks]
            default = references[0].split if len(set(defaults.values())) == 1 else OWN_SPLITS
            splits = (_described(default, references),)
    elif imported:
        shown, default = shared_splits(workspace, tasks)
        defaults = dict.fromkeys((each.name for each in tasks), default)
        splits = tuple(
            _described(split, [_clips(workspace, each, split, needed=split == default) for each in tasks])
            for split in shown
        )
    else:
        defaults, default = {}, tasks[0].default_split
    members = tuple(
        Member(
            each.name, each.corpus, each.protocol, each.metrics[0], each in present, defaults.get(each.name)
        )
        for each in tasks
    )
    return Description(
        subject,
        _listed(each.corpus for each in tasks),
        imported,
        any(workspace.manifest(each.corpus).synthetic for each in present),
        splits,
        default,
        members if isinstance(subject, Suite) else (),
    )


def _clips(workspace: WorkspaceView, task: Task, split: str, *, needed: bool) -> Reference:
    """Faulty labels in a split that is not `needed` must not close the boards of the others."""
    try:
        return scope_of(workspace, task, split).whole
    except Refused as refusal:
        if needed:
            raise
        log.warning("%s", refusal)
        return unlabelled_reference(task, workspace.manifest(task.corpus), split)


def _described(split: str, references: Sequence[Reference]) -> Split:
    sample, labelled = Sample.of(references), all(each.labels is not None for each in references)
    return Split(split, sample.clips, sample.speakers, labelled, sample.shares_speakers)


def template(task: str, *, split: str | None = None, workspace: WorkspaceLike = None) -> pd.DataFrame:
    """Return a table to fill in with predictions. It has the id of every clip of the split."""
    workspace = open_workspace(workspace)
    found, manifest = checkable(workspace, workspace.catalogue.task(task), split)
    return blank_submission(unlabelled_reference(found, manifest, split))


def blank_submission(clips: Reference) -> pd.DataFrame:
    return pd.DataFrame({clips.task.id_column: clips.ids, **dict.fromkeys(clips.task.targets, np.nan)})

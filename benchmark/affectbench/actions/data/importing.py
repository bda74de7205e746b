"""Importing and listing corpora."""

import dataclasses
from pathlib import Path

import pandas as pd
from pydantic import TypeAdapter, ValidationError

from affectbench.access.viewers import WorkspaceLike, WorkspaceView, open_local, open_workspace
from affectbench.actions.data.manifests import store_manifest
from affectbench.actions.data.starter_task import likely_labels, offer_task
from affectbench.base.errors import Refused
from affectbench.base.progress import log
from affectbench.base.wording import count
from affectbench.corpora.manifest import Manifest
from affectbench.corpora.readers import read_corpus, read_own_table
from affectbench.corpora.registry import CORPORA, RESERVED, builtin_corpus, is_own
from affectbench.corpora.report import ImportReport, report_on, shared_speakers
from affectbench.scoring.task import Name
from affectbench.tables import TableSource, name_key, source_name

_SPEAKERS_SHOWN = 10


def import_corpus(
    corpus: str,
    path: Path | str,
    *,
    speakers: TableSource | None = None,
    replace: bool = False,
    workspace: WorkspaceLike = None,
) -> ImportReport:
    """Import a known corpus from its folder, with whichever parts that has. The audio stays where it is.

    `speakers` is a table of clip and speaker. `replace` allows an import that changes the clips or
    splits, or that loses labels or audio paths.
    """
    workspace = _local(workspace)
    manifest = read_corpus(corpus.strip().lower(), path, speakers)
    if not manifest.synthetic:
        known = builtin_corpus(manifest.corpus)
        log.info("Licence of %s: %s.", known.title, known.licence)
    return store_and_report(manifest, replace, workspace)


def import_table(
    file: TableSource,
    name: str,
    *,
    speakers: TableSource | None = None,
    audio: Path | str | None = None,
    open: bool = False,
    replace: bool = False,
    workspace: WorkspaceLike = None,
) -> ImportReport:
    """Import a table of clips, audio paths, speakers, splits and labels as the corpus `name`.

    Relative paths start from `audio`, or else the table's folder. `open` lets visitors see per-clip labels.
    """
    workspace, name = _local(workspace), name.strip().lower()
    if name in RESERVED:
        raise Refused(
            f'"{name}" is the name of a built-in corpus. Choose another, or use "data import {name}".'
        )
    try:
        TypeAdapter(Name).validate_python(name)
    except ValidationError:
        raise Refused(f'"{name}" cannot name a corpus. Use up to 64 of a-z, 0-9, ".", "_" and "-".') from None
    manifest = read_own_table(name, file, speakers, audio=None if audio is None else Path(audio), open=open)
    if shared := shared_speakers(manifest.clips):
        raise Refused(
            f"{source_name(file)} has {count(len(shared), 'speaker')} on both sides of a split, which would "
            "inflate every score. Give each speaker one split, or drop that column to leave each out in turn.",
            [f"speaker {who}: {', '.join(splits)}" for who, splits in shared.items()][:_SPEAKERS_SHOWN],
        )
    report = store_and_report(manifest, replace, workspace)
    return dataclasses.replace(report, next_step=offer_task(manifest, workspace))


def list_corpora(*, workspace: WorkspaceLike = None) -> pd.DataFrame:
    """The built-in corpora and the imported ones, a row each. One that is not imported has no clips."""
    workspace = open_workspace(workspace)
    imported, tasks = workspace.corpora(), workspace.catalogue.tasks.values()
    rows = []
    for name in dict.fromkeys([*CORPORA, *imported]):
        manifest = workspace.manifest(name) if name in imported else None
        known = None if manifest and is_own(manifest) else builtin_corpus(name)
        rows.append(
            {
                "corpus": name,
                "clips": len(manifest.clips) if manifest else 0,
                "audio": manifest.clips["audio"].count() if manifest else 0,
                "speakers": manifest.clips["speaker"].nunique() if manifest else 0,
                "open": manifest.open if manifest else builtin_corpus(name).open,
                "synthetic": bool(manifest and manifest.synthetic),
                "fetchable": bool(known and known.url),
                "licence": known.licence if known else "",
                "tasks": [task.name for task in tasks if task.corpus == name],
            }
        )
    return pd.DataFrame(rows)


def _local(where: WorkspaceLike) -> WorkspaceView:
    return open_local(where, "import a corpus")


def store_and_report(manifest: Manifest, replace: bool, workspace: WorkspaceView) -> ImportReport:
    """The last step of every import."""
    tasks = workspace.catalogue.tasks_on(manifest).values()
    targets = {name_key(target) for task in tasks for target in task.targets}
    labels = (
        [name for name in manifest.clips if name_key(str(name)) in targets]
        if tasks
        else likely_labels(manifest.clips)
    )
    report = report_on(manifest, list(map(str, labels)))
    store_manifest(manifest, replace=replace, workspace=workspace)
    return report

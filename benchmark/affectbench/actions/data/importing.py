"""Importing a built-in corpus, and listing corpora."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from affectbench.access.viewers import WorkspaceLike, WorkspaceView, open_local, open_workspace
from affectbench.actions.data.manifests import store_manifest
from affectbench.actions.data.starter_task import labels_among
from affectbench.base.progress import log
from affectbench.corpora.manifest import Manifest
from affectbench.corpora.readers import read_corpus
from affectbench.corpora.registry import CORPORA, builtin_corpus, is_own
from affectbench.corpora.report import ImportReport, report_on
from affectbench.tables import TableSource, name_key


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


def list_corpora(*, workspace: WorkspaceLike = None) -> pd.DataFrame:
    """Return a row for each built-in or imported corpus. A corpus that is not imported has no clips."""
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
                "tasks": ", ".join(task.name for task in tasks if task.corpus == name),
            }
        )
    return pd.DataFrame(rows)


def _local(where: WorkspaceLike) -> WorkspaceView:
    return open_local(where, "import a corpus")


def store_and_report(
    manifest: Manifest, replace: bool, workspace: WorkspaceView, labels: Sequence[str] | None = None
) -> ImportReport:
    """The last step of every import. It reports on the tasks' targets or, without a task, on `labels`."""
    tasks = workspace.catalogue.tasks_on(manifest).values()
    targets = {name_key(target) for task in tasks for target in task.targets}
    if tasks:
        labels = [name for name in manifest.clips.columns if name_key(name) in targets]
    report = report_on(manifest, labels_among(manifest.clips) if labels is None else list(labels))
    store_manifest(manifest, replace=replace, workspace=workspace)
    return report

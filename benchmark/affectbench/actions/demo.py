"""A workspace to look at: real results in six languages, and synthetic miniatures of the three papers' corpora."""

import os
from pathlib import Path

from affectbench.access.viewers import WorkspaceView, open_workspace
from affectbench.actions.data.baselines import baselines_folder
from affectbench.actions.data.importing import import_corpus
from affectbench.actions.entries.syncing import bundled_entries, sync_entries
from affectbench.actions.runs.running import run
from affectbench.base.errors import Refused
from affectbench.base.progress import log
from affectbench.corpora.synthetic import write_miniature

REAL_SUITE = "multilingual"
SYNTHETIC_TASKS = {
    "hume-vb": ("avb-high", "avb-two", "avb-culture", "avb-type"),
    "msp-podcast": ("msp-dimensional",),
    "hi-kia": ("hikia-loso",),
}
_FEATURES = ("logmel", "mfbf0")
_MINIATURES = "synthetic-corpora"


def build_demo(folder: Path | str = "demo-workspace") -> WorkspaceView:
    """Fill a new folder, or bring an earlier demo up to date. It needs no extra and no network."""
    workspace = open_workspace(folder)
    miniatures = workspace.path / _MINIATURES
    if os.environ.get("AFFECTBENCH_DATABASE_URL"):
        raise Refused("the demo keeps a database of its own. Unset AFFECTBENCH_DATABASE_URL to run it.")
    if workspace.has_database and not miniatures.is_dir():
        raise Refused(f"{workspace.path} is a workspace in use, and the demo needs one of its own")
    miniatures.mkdir(parents=True, exist_ok=True)
    imported = workspace.corpora()
    members = workspace.catalogue.members(workspace.catalogue.find(REAL_SUITE))
    for task in members:
        if task.corpus not in imported:
            # A clip's name says its speaker and its label, so any file of predictions is enough to score.
            names = min((baselines_folder() / task.name).glob("*/*.csv"))
            import_corpus(task.corpus, names, workspace=workspace)
    for result in sync_entries(bundled_entries(), workspace=workspace):
        if result.outcome == "refused":
            log.warning("%s", result.reason)
    tasks: list[str] = []
    for corpus, its_tasks in SYNTHETIC_TASKS.items():
        # A real corpus that the user has since imported here is left alone.
        if corpus not in imported or workspace.manifest(corpus).synthetic:
            import_corpus(
                corpus, write_miniature(corpus, miniatures / corpus), replace=True, workspace=workspace
            )
            tasks += its_tasks
    if tasks:
        for features in _FEATURES:
            run(tasks, features, "linear", replace=True, workspace=workspace)
    return workspace

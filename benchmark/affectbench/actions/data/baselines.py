"""The entries of the recipe `baselines`, which come with the package, so that a first run has rivals."""

from pathlib import Path

from affectbench.access.viewers import WorkspaceView
from affectbench.actions.entries.syncing import bundled_entries, sync_entries
from affectbench.base.progress import log
from affectbench.base.wording import count
from affectbench.corpora.registry import is_own


def baselines_folder() -> Path:
    """It has a folder for each task, and in that a folder for each entry."""
    return bundled_entries() / "baselines"


def add_baselines(workspace: WorkspaceView, corpus: str) -> None:
    """Put them on the boards of an imported corpus, unless it is the user's own under a built-in name."""
    if is_own(workspace.manifest(corpus)):
        return
    for task in workspace.catalogue.tasks.values():
        folder = baselines_folder() / task.name
        if task.corpus != corpus or not folder.is_dir():
            continue
        results = sync_entries(folder, workspace=workspace)
        if stored := [result for result in results if result.outcome == "stored"]:
            log.info("Added %s to the board of %s.", count(len(stored), "baseline"), task.name)
        if refused := [result for result in results if result.outcome == "refused"]:
            reason = refused[0].reason.splitlines()[0]
            log.warning("%s lacks %s: %s", task.name, count(len(refused), "baseline"), reason)

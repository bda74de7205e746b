"""Which boards a workspace has."""

from contextlib import suppress

from affectbench.access.viewers import WorkspaceLike, open_workspace
from affectbench.actions.boards.ranking import Board, board
from affectbench.actions.data.tasks import describe_task
from affectbench.actions.entries.stored_conditions import stored_conditions
from affectbench.base.errors import Refused
from affectbench.scoring.catalogue import OWN_SPLITS


def boards_with_entries(task: str, *, workspace: WorkspaceLike = None) -> dict[str, list[str]]:
    """The conditions that have entries, for each labelled split that has any. The default split is first."""
    workspace = open_workspace(workspace)
    about = describe_task(task, workspace=workspace)
    tasks = [task.name for task in workspace.catalogue.members(about.subject)]
    splits = sorted((s.name for s in about.splits if s.labelled), key=lambda s: s != about.default_split)
    # A ranked entry has runs on every task, so the first task's split stands for a suite's own splits.
    stored = {OWN_SPLITS: about.members[0].split or OWN_SPLITS} if about.members else {}
    boards = {split: stored_conditions(workspace, tasks, stored.get(split, split)) for split in splits}
    return {split: conditions for split, conditions in boards.items() if conditions}


def overview(*, workspace: WorkspaceLike = None) -> dict[str, list[Board]]:
    """Return every task and suite, with a board on clean audio for each split that has a ranked entry."""
    workspace = open_workspace(workspace)
    boards: dict[str, list[Board]] = {name: [] for name in workspace.catalogue.everything}
    for name, found in boards.items():
        with suppress(Refused):  # A task whose labels were not imported must not hide the others.
            for split in boards_with_entries(name, workspace=workspace):
                with suppress(Refused):
                    if (ranking := board(name, split=split, workspace=workspace)).rows:
                        found.append(ranking)
    return boards

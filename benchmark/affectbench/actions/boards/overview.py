"""Which boards a workspace has."""

from contextlib import suppress

from affectbench.access.viewers import WorkspaceLike, open_workspace
from affectbench.actions.boards.ranking import Board, board
from affectbench.actions.data.tasks import describe_task
from affectbench.actions.entries.stored_conditions import stored_conditions
from affectbench.base.errors import Refused
from affectbench.scoring.catalogue import OWN_SPLITS


def boards_with_entries(task: str, *, workspace: WorkspaceLike = None) -> dict[str, list[str]]:
    """The conditions that have entries, for each labelled split that has any. The default split is first.

    A suite has only the conditions that all its tasks have, because no entry can be ranked under another.
    """
    workspace = open_workspace(workspace)
    about = describe_task(task, workspace=workspace)
    splits = sorted((s.name for s in about.splits if s.labelled), key=lambda s: s != about.default_split)
    own_splits = {member.name: member.split for member in about.members if member.split}

    def shared_conditions(split: str) -> list[str]:
        instead = own_splits if split == OWN_SPLITS else {}
        first, *others = (
            stored_conditions(workspace, [task.name], instead.get(task.name, split))
            for task in workspace.catalogue.members(about.subject)
        )
        return [key for key in first if all(key in keys for keys in others)]

    boards = {split: shared_conditions(split) for split in splits}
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

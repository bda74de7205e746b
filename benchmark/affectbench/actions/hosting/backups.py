"""A consistent copy of a workspace that is in use."""

import shutil
import stat
from pathlib import Path

from affectbench.access.audit import record_alone
from affectbench.access.viewers import WorkspaceLike, open_local
from affectbench.base.atomic_files import new_folder
from affectbench.base.errors import Refused
from affectbench.store.snapshots import copy_database
from affectbench.store.workspace import DATABASE_FILE

_OWN_FILES = ("tasks", "recipes")


def backup(folder: Path | str, *, workspace: WorkspaceLike = None) -> Path:
    """Write a new workspace with the database as of one moment, and the user's tasks and recipes.

    The copy is on SQLite, whatever the original is on. Features and models can be made again, and are left out.
    """
    workspace = open_local(workspace, "make a backup")
    if not workspace.has_database:
        raise Refused(f"the workspace {workspace.path} holds nothing to back up")
    own = [workspace.path / name for name in _OWN_FILES if (workspace.path / name).is_dir()]
    if any(Path(folder).expanduser().resolve().is_relative_to(path) for path in own):
        raise Refused(f"{folder} is inside a folder that would be copied into it")
    with new_folder(folder, 0o700) as copy:  # It holds the hidden labels.
        for path in own:
            _copy_folder(path, copy / path.name)
        copy_database(workspace.database, copy / DATABASE_FILE)
    record_alone(workspace, "backup", str(folder))
    return Path(folder)


def _copy_folder(source: Path, target: Path) -> None:
    """The copy can be changed, even if the original is read-only."""
    shutil.copytree(source, target)
    for path in (target, *target.rglob("*")):
        path.chmod(path.stat().st_mode | stat.S_IWUSR)

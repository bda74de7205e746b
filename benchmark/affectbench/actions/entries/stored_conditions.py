"""From the condition that a user names to the one that runs are stored under."""

from collections.abc import Sequence

from affectbench.access.scope import hides_conditions
from affectbench.access.viewers import WorkspaceView
from affectbench.base.condition_keys import CLEAN, condition_name
from affectbench.base.errors import Refused
from affectbench.features.distortion.conditions import CONDITIONS, conditions
from affectbench.store.entries import boards_in_use


def stored_conditions(workspace: WorkspaceView, tasks: Sequence[str], split: str) -> list[str]:
    """The keys under which these tasks have runs, `clean` first."""
    if hides_conditions(workspace, tasks, split):
        return [CLEAN]
    with workspace.database.read() as transaction:
        keys = {key for _, its_split, key in boards_in_use(transaction, tasks) if its_split == split}
    return sorted(keys, key=lambda key: ((*CONDITIONS, condition_name(key)).index(condition_name(key)), key))


def condition_key(
    workspace: WorkspaceView, tasks: Sequence[str], split: str, typed: str, *, read: bool = False
) -> str:
    """A bare name means the generated noises and rooms. A full key, as `data distort` prints, means itself.

    To `read`, a name also finds runs made with the user's own noises, where there are no others.
    """
    typed = typed.strip().lower()
    if typed == CLEAN:
        return CLEAN
    name = condition_name(typed)
    default, *others = (condition.key for condition in conditions(name))
    if others or not (typed == name or default.startswith(typed) or typed.startswith(f"{default}-")):
        raise Refused(f'"{typed}" is not one condition. Choose from: {", ".join(CONDITIONS)}.')
    if typed != name:
        return typed if typed.startswith(default) else default
    if not read:
        return default
    stored = [key for key in stored_conditions(workspace, tasks, split) if condition_name(key) == name]
    if not stored or default in stored:
        return default
    if len(stored) > 1:
        raise Refused(f"{name} was run with several sets of noises. Name one: {', '.join(stored)}")
    return stored[0]

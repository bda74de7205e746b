"""What each column of a user's table is taken for: its usual name says, unless the user does."""

from collections.abc import Mapping, Sequence

from affectbench.base.errors import Refused, unknown
from affectbench.corpora.manifest import CORE_COLUMNS, OPTIONAL_COLUMNS
from affectbench.tables import Table, name_key
from affectbench.tables.clip_ids import AUDIO_ENDING
from affectbench.tables.column_roles import END_COLUMNS, FILE_COLUMNS, ROLES, SPEAKER_FACTS, START_COLUMNS

Declared = Mapping[str, str | Sequence[str]]
"""The column or columns that the user names for a role. An empty name says that no column has it."""
Roles = dict[str, list[str]]
"""The columns of every role. Only `id` and `label` can have several."""

_RESERVED_KEYS = set(map(name_key, (*OPTIONAL_COLUMNS, *START_COLUMNS, *END_COLUMNS)))


def declared_roles(declared: Declared | None) -> Roles:
    roles: Roles = {}
    for role, names in (declared or {}).items():
        if role not in ROLES:
            raise unknown("role", role, ROLES)
        roles[role] = [name for name in ([names] if isinstance(names, str) else names) if name.strip()]
        if len(roles[role]) > 1 and role not in ("id", "label"):
            raise Refused(f"only one column can be the {role}. Choose from: {', '.join(roles[role])}.")
    return roles


def roles_of(table: Table, declared: Roles) -> Roles:
    """Labels are listed only if they were declared. A column has one role, though it may give the ids too."""
    roles = {role: list(dict.fromkeys(map(table.require, names))) for role, names in declared.items()}
    taken = [name for role, names in roles.items() if role != "id" for name in names]
    if twice := [name for name in taken if taken.count(name) > 1]:
        raise Refused(f'the column "{twice[0]}" was given two roles. Give it one.')
    for role, usual in ROLES.items():
        if role not in roles and role not in ("id", "label"):
            column = _first_free(table, usual, taken)
            roles[role] = [column] if column else []
            taken += roles[role]
    if not roles["audio"] and "audio" not in declared:
        column = _first_free(table, FILE_COLUMNS, taken)
        if column and table.text(column).str.contains(AUDIO_ENDING).any():
            roles["audio"] = [column]
    if not roles.get("id"):
        others = [name for name in taken if name not in roles["audio"]]
        column = None if "id" in declared else _first_free(table, ROLES["id"], others)
        roles["id"] = [column] if column else roles["audio"]
    if not roles["id"]:
        raise Refused(
            f"{table.name} has no column with a usual name for the clips. Name it with --column id=NAME.",
            [f"it has: {', '.join(table.columns[:12])}"],
        )
    roles.setdefault("label", [])
    if reserved := [name for name in roles["label"] if manifest_name(name) is None]:
        raise Refused(f'a label cannot be called "{reserved[0]}", which is a role. Rename that column.')
    return roles


def manifest_name(column: str) -> str | None:
    """What a manifest calls a label or fact. None if it would pass for a role's column there, or has no name."""
    key = name_key(column)
    if column in CORE_COLUMNS or key in _RESERVED_KEYS or column.startswith("Unnamed: "):
        return None
    return key if key in SPEAKER_FACTS else column


def _first_free(table: Table, usual: Sequence[str], taken: Sequence[str]) -> str | None:
    keys = set(map(name_key, taken))
    return table.first(*(name for name in usual if name_key(name) not in keys))

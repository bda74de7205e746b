"""Importing a user's own corpus: from tables, from a folder of recordings, or from an audformat database."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from affectbench.access.viewers import WorkspaceLike, WorkspaceView, open_local
from affectbench.actions.data.importing import store_and_report
from affectbench.actions.data.starter_task import offer_task, plain_labels
from affectbench.base.errors import Refused
from affectbench.base.extras import require_extra
from affectbench.base.wording import count
from affectbench.corpora.manifest import Manifest
from affectbench.corpora.own.folder import folder_table
from affectbench.corpora.own.roles import Declared, declared_roles
from affectbench.corpora.own.split_files import read_tables
from affectbench.corpora.own.table import ColumnRoles, read_clips
from affectbench.corpora.readers import own_corpus
from affectbench.corpora.registry import RESERVED
from affectbench.corpora.report import ImportReport, shared_speakers
from affectbench.scoring.task import Name
from affectbench.tables import TableSource

_SPEAKERS_SHOWN = 10


def import_table(
    file: TableSource | Sequence[TableSource],
    name: str,
    *,
    columns: Declared | None = None,
    speakers: TableSource | None = None,
    audio: Path | str | None = None,
    shared_speakers: bool = False,
    open: bool = False,
    replace: bool = False,
    workspace: WorkspaceLike = None,
) -> ImportReport:
    """Import a table with a row for each clip as the corpus `name`. Several, or a folder, are one for each split.

    `columns` names the column of a role, as in `{"label": "mood"}`. Recordings are found by name in the
    folder `audio`. Without it, relative paths start from the table's folder. `shared_speakers` allows a
    speaker in two splits, and `open` lets visitors see per-clip labels.
    """
    workspace, name = _destination(workspace, name)
    manifest, roles = own_corpus(
        name, read_tables(file, declared_roles(columns), _path(audio)), speakers, open=open
    )
    return _store(manifest, roles, shared_speakers, replace, workspace)


def import_folder(
    folder: Path | str,
    name: str,
    *,
    pattern: str,
    columns: Declared | None = None,
    speakers: TableSource | None = None,
    shared_speakers: bool = False,
    open: bool = False,
    replace: bool = False,
    workspace: WorkspaceLike = None,
) -> ImportReport:
    """Import the recordings whose paths end like `pattern`, such as `{emotion}/{speaker}_*.wav`.

    Each field in braces is a column. The other arguments are those of `import_table`.
    """
    workspace, name = _destination(workspace, name)
    folder = Path(folder).expanduser()
    table = folder_table(folder, pattern)
    manifest, roles = own_corpus(
        name, read_clips(table, declared_roles(columns), [folder]), speakers, open=open
    )
    return _store(manifest, roles, shared_speakers, replace, workspace)


def import_audformat(
    folder: Path | str,
    name: str,
    *,
    tables: Sequence[str] = (),
    columns: Declared | None = None,
    speakers: TableSource | None = None,
    audio: Path | str | None = None,
    shared_speakers: bool = False,
    open: bool = False,
    replace: bool = False,
    workspace: WorkspaceLike = None,
) -> ImportReport:
    """Import the audformat database in a folder. `tables` names those that give the clips, labels and splits.

    The other arguments are those of `import_table`.
    """
    workspace, name = _destination(workspace, name)
    require_extra("audformat", "importing an audformat database")
    from affectbench.corpora.own.audformat_database import database_table

    folder, declared = Path(folder).expanduser(), declared_roles(columns)
    table = database_table(folder, [tables] if isinstance(tables, str) else tables, declared)
    manifest, roles = own_corpus(
        name, read_clips(table, declared, [folder], _path(audio)), speakers, open=open
    )
    return _store(manifest, roles, shared_speakers, replace, workspace)


def _path(given: Path | str | None) -> Path | None:
    return None if given is None else Path(given)


def _destination(where: WorkspaceLike, name: str) -> tuple[WorkspaceView, str]:
    workspace, name = open_local(where, "import a corpus"), name.strip().lower()
    if name in RESERVED:
        raise Refused(
            f'"{name}" is the name of a built-in corpus. Choose another, or use "data import {name}".'
        )
    try:
        TypeAdapter(Name).validate_python(name)
    except ValidationError:
        raise Refused(f'"{name}" cannot name a corpus. Use up to 64 of a-z, 0-9, ".", "_" and "-".') from None
    return workspace, name


def _store(
    manifest: Manifest, roles: ColumnRoles, may_share_speakers: bool, replace: bool, workspace: WorkspaceView
) -> ImportReport:
    if not may_share_speakers:
        _refuse_shared_speakers(manifest)
    report = store_and_report(
        manifest, replace, workspace, plain_labels(manifest.clips, roles.declared_labels)
    )
    next_step = offer_task(manifest, roles.declared_labels, workspace)
    return dataclasses.replace(report, columns=roles.described(report.labels), next_step=next_step)


def _refuse_shared_speakers(manifest: Manifest) -> None:
    if not (shared := shared_speakers(manifest.clips)):
        return
    sides = [split for split in manifest.splits if any(split in splits for splits in shared.values())]
    where = f"both {sides[0]} and {sides[1]}" if len(sides) == 2 else f"more than one of {', '.join(sides)}"
    clips = manifest.clips
    needs_splits = clips["id"].str.replace("^[^/]*/", "", regex=True).duplicated().any()
    if needs_splits or clips["speaker"].isna().any() or "fold" in clips:
        otherwise = "give each speaker one split"
    else:
        otherwise = "pass --column split= to ignore it, and each speaker will be tested in turn"
    raise Refused(
        f"{count(len(shared), 'speaker is', 'speakers are')} in {where}. If this split is official, pass "
        f"--shared-speakers. Otherwise {otherwise}.",
        [f"speaker {who}: {', '.join(splits)}" for who, splits in shared.items()][:_SPEAKERS_SHOWN],
    )

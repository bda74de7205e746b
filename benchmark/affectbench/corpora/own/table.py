"""A user's own corpus as a table with a row for each clip. The other shapes are first made such a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from affectbench.base.progress import log
from affectbench.base.wording import count, some
from affectbench.corpora import columns
from affectbench.corpora.manifest import WHOLE_CORPUS
from affectbench.corpora.own.ids import clip_ids
from affectbench.corpora.own.roles import Roles, manifest_name, roles_of
from affectbench.corpora.own.segments import PARTS_ADVICE, parts
from affectbench.corpora.recordings import existing_files, find_recordings
from affectbench.corpora.speakers import known_speakers
from affectbench.tables import Table, name_key
from affectbench.tables.column_roles import FACT_COLUMNS, LISTENER_COLUMN, ROLES

_WITHHELD = ("?", "??", "???", "-", "na", "n/a", "#n/a", "<na>", "nan", "null")
_WITHHELD_UNLESS_USED = ("none", "unknown", "-1", "-1.0")
"""These can be real labels too."""
_NEVER_LABELS = {
    *map(name_key, FACT_COLUMNS),
    *(name_key(name) for role, names in ROLES.items() if role != "label" for name in names),
}


@dataclass(frozen=True)
class ColumnRoles:
    roles: Roles
    """Under the table's own names for its columns."""
    others: list[str]
    """The manifest's labels and facts."""
    left_out: list[str]
    """Columns that are named like a role, and do not have it."""

    @property
    def declared_labels(self) -> list[str]:
        return [manifest_name(name) or name for name in self.roles["label"]]

    def described(self, labels: Sequence[str]) -> dict[str, list[str]]:
        """What every column was taken for, given those that are reported as labels."""
        labels = list(dict.fromkeys([*labels, *self.declared_labels]))
        facts = [name for name in self.others if name not in labels]
        found = {role: self.roles[role] for role in ROLES}
        found |= {"label": labels, "fact": facts, "left out": self.left_out}
        return {role: names for role, names in found.items() if names}


@dataclass(frozen=True, eq=False)
class OwnClips:
    clips: pd.DataFrame
    """The columns of a manifest, in the table's order of rows."""
    roles: ColumnRoles
    homes: list[Path]
    """The folders that the tables were in."""


def possible_labels(clips: pd.DataFrame) -> list[str]:
    keys = {name: name_key(name) for name in clips.columns}
    return [
        name for name, key in keys.items() if key not in _NEVER_LABELS and not LISTENER_COLUMN.fullmatch(key)
    ]


def read_clips(
    table: Table, declared: Roles, homes: Sequence[Path | None], audio: Path | None = None
) -> OwnClips:
    """`homes` has the folder of each file in the table, where its relative paths start.

    With `audio`, the recordings are looked for in that folder instead.
    """
    roles = roles_of(table, declared)
    clips, by_split = _identified(table, roles)
    if roles["fold"] and not roles["split"]:
        fault, advice = (
            "is empty, and every clip needs a fold",
            "If this column holds no folds, pass --column fold=",
        )
        columns.refuse_cells(table, roles["fold"][0], clips["fold"].isna(), fault, advice)
    if roles["start"] or roles["end"]:
        clips[["start", "end"]] = parts(table, roles)
    if roles["audio"] or audio:
        clips["audio"] = _audio(table, roles, clips, homes, audio, by_split=by_split)
        if "start" not in clips:
            _warn_of_shared_recordings(clips["audio"].dropna())

    taken = {name for role, names in roles.items() if role != "label" for name in names}
    spare = [name for name in table.columns if name in roles["label"] or name not in taken]
    kept = {known: name for name in spare if (known := manifest_name(name))}
    left_out = [name for name in spare if name not in kept.values() and not name.startswith("Unnamed: ")]
    return OwnClips(
        _with_values(clips, table, kept), ColumnRoles(roles, list(kept), left_out), list(filter(None, homes))
    )


def read_labels_alone(table: Table, labels: Sequence[str]) -> pd.DataFrame:
    """No audio, and no other labels."""
    clips, _ = _identified(table, roles_of(table, {}))
    return _with_values(clips, table, {name: table.require(name) for name in labels if name not in clips})


def _identified(table: Table, roles: Roles) -> tuple[pd.DataFrame, bool]:
    nothing = columns.missing(len(table))
    splits = columns.splits(table, roles["split"][0]) if roles["split"] else nothing.fillna(WHOLE_CORPUS)
    ids, by_split = clip_ids(table, roles, splits)
    speakers = known_speakers(table.text(roles["speaker"][0])) if roles["speaker"] else nothing
    clips = pd.DataFrame({"id": ids, "audio": nothing, "speaker": speakers, "split": splits})
    for column in roles["fold"]:
        clips["fold"] = columns.classes(table, column).str.replace(r"^(\d+)\.0$", r"\1", regex=True)
    return clips, by_split


def _audio(
    table: Table,
    roles: Roles,
    clips: pd.DataFrame,
    homes: Sequence[Path | None],
    folder: Path | None,
    *,
    by_split: bool,
) -> pd.Series:
    column = (roles["audio"] or [name for name in roles["id"] if name not in roles["split"]] or roles["id"])[
        0
    ]
    written = table.text(column)
    if folder is None:
        files = zip(pairwise(table.file_bounds), homes, strict=True)
        found: pd.Series = pd.concat(
            [existing_files(written[first:last], home or Path()) for (first, last), home in files]
        )
        if lost := written[found.isna() & (written != "")].unique().tolist():
            advice = "Relative paths start from the table's folder. Pass --audio FOLDER to find them by name."
            log.warning("%s not found: %s. %s", count(len(lost), "audio file"), some(lost, 2), advice)
    else:
        if not roles["audio"] and len(roles["id"]) > 1:
            written = clips["id"]
        elif by_split:
            bare = (written != "") & ~written.str.contains(r"[/\\]")
            written = written.mask(bare, clips["split"] + "/" + written)
        found = find_recordings(written, folder)
    if by_split:
        heard = clips.filter(["start", "end"]).assign(audio=found)
        advice = "List each clip once. If each split has its own folder, pass --audio with the folder above."
        again = heard.duplicated() & found.notna()
        columns.refuse_cells(table, column, again, "is the recording of an earlier line too", advice)
    return found


def _warn_of_shared_recordings(paths: pd.Series) -> None:
    if sharing := int(paths.duplicated(keep=False).sum()):
        log.warning(
            "%s share recordings, and each uses the whole recording. %s", count(sharing, "clip"), PARTS_ADVICE
        )


def _with_values(clips: pd.DataFrame, table: Table, kept: dict[str, str]) -> pd.DataFrame:
    """`kept` gives the table's column for each name in the manifest."""
    codes, _ = clips["split"].factorize()
    first_rows = np.unique(codes, return_index=True)[1]
    for column in kept.values():
        # A fact such as a country can be NA for a whole split.
        marks = ("?",) if name_key(column) in _NEVER_LABELS else (*_WITHHELD, *_WITHHELD_UNLESS_USED)
        for split, cell in enumerate(table.text(column, first_rows).str.lower()):
            if cell in marks:
                _clear_if_withheld(table, column, codes == split, cell)
    values = columns.any_kind(table, list(kept.values()))
    return pd.concat([clips, pd.DataFrame({name: values[kept[name]] for name in kept}, copy=False)], axis=1)


def _clear_if_withheld(table: Table, column: str, split: np.typing.NDArray[np.bool_], mark: str) -> None:
    """A mark such as `?` that fills a whole split stands for labels that were not published."""
    cells = table.text(column).str.lower()
    if not cells[split].isin([mark, "", *_WITHHELD]).all():
        return
    if mark in _WITHHELD_UNLESS_USED and (cells[~split] == mark).any():
        return
    table.clear(column, split)

"""From the files of any corpus, built in or the user's own, to its manifest."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from affectbench.base.errors import Refused
from affectbench.base.progress import log
from affectbench.base.wording import count, some
from affectbench.corpora import columns
from affectbench.corpora.manifest import CORE_COLUMNS, Manifest
from affectbench.corpora.own.split_files import each_table, one_table
from affectbench.corpora.own.table import ColumnRoles, OwnClips, read_labels_alone
from affectbench.corpora.registry import CORPORA, builtin_corpus, marked
from affectbench.corpora.source import Source, marked_synthetic
from affectbench.corpora.speakers import known_speakers, one_spelling, speaker_key
from affectbench.tables import TableSource, read_table
from affectbench.tables.clip_ids import match_ids
from affectbench.tables.column_roles import CLIP_COLUMNS, SPEAKER_COLUMNS


def read_corpus(corpus: str, path: TableSource, speakers: TableSource | None = None) -> Manifest:
    """Whichever parts of a known corpus are in its folder, or one of its label files."""
    return _builtin(corpus, path, None, speakers)


def own_corpus(
    corpus: str, own: OwnClips, speakers: TableSource | None, *, open: bool
) -> tuple[Manifest, ColumnRoles]:
    clips = finished(own.clips, speakers)
    return Manifest(corpus, clips, open, marked_synthetic([*own.homes, *_folders(clips["audio"])])), own.roles


def read_labels(
    corpus: str,
    source: TableSource,
    columns: Sequence[str],
    speakers: TableSource | None = None,
    *,
    own: bool = False,
) -> Manifest:
    """Ids, splits, speakers and the labels in `columns`: enough to score, and quick.

    With `own`, a file is the user's own table, even if the corpus has a built-in one's name.
    """
    if corpus in CORPORA and (not own or Source(source).folder):
        return _builtin(corpus, source, columns, speakers)
    clips = finished(read_labels_alone(one_table(each_table(source), {}), columns), speakers)
    return Manifest(corpus, clips, synthetic=Source(source).synthetic)


def _builtin(
    name: str, path: TableSource, labels: Sequence[str] | None, speakers: TableSource | None
) -> Manifest:
    corpus, source = builtin_corpus(name), Source(path, labels)
    clips = finished(marked(name, corpus.read(source)), speakers)
    return Manifest(name, clips, corpus.open, source.synthetic)


def _folders(audio: pd.Series) -> list[Path]:
    return list(map(Path, audio.dropna().str.replace(r"[^/\\]*$", "", regex=True).unique()))


def finished(clips: pd.DataFrame, speakers: TableSource | None) -> pd.DataFrame:
    """The clips as a manifest holds them, with the speakers that a table gives."""
    if not columns.ascending(clips["id"]):
        clips = clips.sort_values("id", ignore_index=True)
        if not columns.ascending(clips["id"]):
            repeated = clips["id"][clips["id"].duplicated()]
            raise Refused(f"more than one file is named for a clip: {some(repeated.tolist())}. Keep one.")
    if speakers is not None:
        clips = clips.assign(speaker=_with_speakers(clips, speakers))
    # Only now are the speakers of all the files together, and two files may spell one differently.
    clips = clips.assign(speaker=one_spelling(clips["speaker"]))
    return clips[[*CORE_COLUMNS, *clips.columns.difference(list(CORE_COLUMNS), sort=False)]]


def _with_speakers(clips: pd.DataFrame, file: TableSource) -> pd.Series:
    """The table's speaker for each clip that it lists, and the corpus's own for the rest."""
    table = read_table(file, CLIP_COLUMNS, headless=["id", "speaker"])
    column = table.require(*CLIP_COLUMNS)
    given = known_speakers(table.text(table.require(*SPEAKER_COLUMNS)))
    pairs = pd.DataFrame({"clip": match_ids(table.text(column), pd.Index(clips["id"])), "speaker": given})
    known = pairs["clip"] >= 0
    if not known.any():
        raise Refused(f"{table.name} names none of the corpus's clips, whose ids look like {clips['id'][0]}")
    repeated = pairs[known & pairs["clip"].duplicated(keep=False)]
    repeated = repeated.assign(speaker=repeated["speaker"].map(speaker_key, na_action="ignore"))
    clash = (repeated["clip"].duplicated() & ~repeated.duplicated()).reindex(pairs.index, fill_value=False)
    columns.refuse_cells(table, column, clash, "has another speaker on an earlier line")
    if len(strays := table.text(column)[~known]):
        log.warning("%s has %s: %s", table.name, count(len(strays), "unknown clip"), some(strays.tolist()))
    listed = pairs[known].drop_duplicates("clip").set_index("clip")["speaker"]
    return listed.reindex(clips.index).fillna(clips["speaker"])

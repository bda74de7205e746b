"""From a copy of EmoBox's repository to the manifest of one of its corpora."""

import re
from pathlib import Path, PurePosixPath

from affectbench.base.errors import Refused, unknown
from affectbench.corpora import columns
from affectbench.corpora.audio_files import find_audio
from affectbench.corpora.emobox import EMOBOX_PREFIX
from affectbench.corpora.emobox.label_map import classes_of
from affectbench.corpora.emobox.lists import read_lists
from affectbench.corpora.emobox.speakers import speakers_of
from affectbench.corpora.manifest import Manifest
from affectbench.corpora.readers import finished
from affectbench.corpora.recordings import find_recordings
from affectbench.corpora.source import marked_synthetic
from affectbench.tables import TableSource

LABEL_COLUMN = "emotion"


def read_emobox(
    checkout: Path, corpus: str, audio: Path | None = None, speakers: TableSource | None = None
) -> tuple[Manifest, dict[str, str]]:
    """The manifest, and the class of each label that the lists use.

    A clip's `id` is its key, and its `other_id` is the name of its file.
    """
    folder = _folder_of(checkout, corpus)
    listed = read_lists(folder, folder.name)
    classes = classes_of(listed["emo"].unique(), folder)

    clips = listed.drop(columns=["wav", "emo"])
    clips[LABEL_COLUMN] = listed["emo"].map(classes)
    clips["speaker"] = speakers_of(folder.name, listed["wav"])
    if "start" not in clips:
        clips["other_id"] = listed["wav"].map(lambda path: PurePosixPath(path).stem)
    downloads = checkout / "downloads" / folder.name
    if audio is None and find_audio(downloads):
        audio = downloads
    if audio is None:
        clips["audio"] = columns.missing(len(clips))
    else:
        clips["audio"] = find_recordings(listed["wav"].str.removeprefix(f"downloads/{folder.name}/"), audio)
    synthetic = marked_synthetic([folder, audio or folder])
    return Manifest(EMOBOX_PREFIX + folder.name, finished(clips, speakers), synthetic=synthetic), classes


def _folder_of(checkout: Path, corpus: str) -> Path:
    """The folder of a corpus's lists. `CREMA-D`, as the paper writes it, finds `data/cremad`."""
    folders = {path.parent.name: path.parent for path in sorted(checkout.glob("data/*/fold_*"))}
    if not folders:
        raise Refused(
            f"{checkout} is not a copy of EmoBox's repository: it has no folder such as data/emodb/fold_1. "
            "Get one with: git clone https://github.com/emo-box/EmoBox"
        )
    name = re.sub("[^a-z0-9]", "", corpus.lower().removeprefix(EMOBOX_PREFIX))
    if name not in folders:
        raise unknown("EmoBox corpus", corpus, folders)
    return folders[name]

"""Importing one of EmoBox's corpora, with the task that scores it as EmoBox does."""

import dataclasses
from collections import defaultdict
from pathlib import Path

import tomli_w

from affectbench.access.viewers import WorkspaceLike, WorkspaceView, open_local
from affectbench.actions.data.importing import store_and_report
from affectbench.base.atomic_files import replacing
from affectbench.corpora.emobox import EMOBOX_PREFIX
from affectbench.corpora.emobox.checkout import LABEL_COLUMN, read_emobox
from affectbench.corpora.manifest import Manifest
from affectbench.corpora.report import ImportReport
from affectbench.scoring.metrics import names_of
from affectbench.tables import TableSource, name_key


def import_emobox(
    checkout: Path | str,
    corpus: str,
    *,
    audio: Path | str | None = None,
    speakers: TableSource | None = None,
    replace: bool = False,
    workspace: WorkspaceLike = None,
) -> ImportReport:
    """Import a corpus's folds and labels from a copy of EmoBox's repository, as corpus and task `emobox-NAME`.

    The recordings are looked for in `audio`, or else in the copy's `downloads/NAME`. Scoring needs none.
    `speakers` is a table of clip and speaker, for a corpus whose file names hold no speakers.
    """
    workspace = open_local(workspace, "import a corpus")
    audio = None if audio is None else Path(audio).expanduser()
    manifest, classes = read_emobox(Path(checkout).expanduser(), corpus, audio, speakers)
    report = store_and_report(manifest, replace, workspace, [LABEL_COLUMN])
    return dataclasses.replace(report, next_step=_offer_task(manifest, classes, workspace))


def _offer_task(manifest: Manifest, classes: dict[str, str], workspace: WorkspaceView) -> tuple[str, ...]:
    """Write the task, unless its file is there, which the user may have edited. Returns what to do next."""
    path = workspace.path / "tasks" / f"{manifest.corpus}.toml"
    if path.exists():
        return (f"Kept the task {path}. To get a new one, delete it and import again.",)
    with replacing(path) as file:
        tomli_w.dump(_task_keys(manifest, classes), file)
    workspace.forget_catalogue()
    if manifest.clips["audio"].notna().all():
        return (f"Wrote the task {path}. Next:", f"  affectbench run {manifest.corpus} --features logmel")
    return (f"Wrote the task {path}. Next:", f"  affectbench score {manifest.corpus} PREDICTIONS.csv")


def _task_keys(manifest: Manifest, classes: dict[str, str]) -> dict[str, object]:
    keys: dict[str, object] = {
        "version": 1,
        "title": f"EmoBox: {manifest.corpus.removeprefix(EMOBOX_PREFIX)}",
        "description": "The clips, folds and classes are those of EmoBox (Ma and others, Interspeech 2024).",
        "corpus": manifest.corpus,
        "id_column": "key",
        "targets": [LABEL_COLUMN],
        "classes": sorted(set(classes.values())),
        "metrics": names_of("classes"),
    }
    if "fold" in manifest.clips:
        keys |= {"protocol": "folds", "over_folds": "mean"}
    if synonyms := _synonyms(classes):
        keys["synonyms"] = synonyms
    return keys


def _synonyms(classes: dict[str, str]) -> dict[str, str]:
    """The lists' own labels, so that predictions may use them, unless one could be taken for two classes."""
    meanings = defaultdict(set)
    for label, name in classes.items():
        meanings[name_key(label)].add(name)
        meanings[name_key(name)].add(name)
    return {
        label: name
        for label, name in sorted(classes.items())
        if name_key(label) != name_key(name) and len(meanings[name_key(label)]) == 1
    }

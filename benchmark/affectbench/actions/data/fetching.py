"""Downloading open corpora into the workspace."""

from contextlib import suppress
from pathlib import Path

import pandas as pd

from affectbench.access.viewers import WorkspaceLike, WorkspaceView, open_local, open_workspace
from affectbench.actions.data.baselines import add_baselines
from affectbench.actions.data.importing import list_corpora, store_and_report
from affectbench.base.atomic_files import filling
from affectbench.base.errors import Refused, Unknown, unknown
from affectbench.base.progress import log
from affectbench.base.wording import count
from affectbench.corpora.readers import read_corpus
from affectbench.corpora.registry import CORPORA, builtin_corpus, is_own
from affectbench.corpora.report import ImportReport
from affectbench.scoring.task import Suite


def fetch_corpus(
    corpus: str, *, url: str | None = None, replace: bool = False, workspace: WorkspaceLike = None
) -> ImportReport:
    """Download an open corpus into the workspace, once, import it, and put the baselines on its boards.

    `url` is a mirror of its archive.
    """
    workspace, corpus = open_local(workspace, "import a corpus"), corpus.strip().lower()
    known = builtin_corpus(corpus)
    if not (url := url or known.url):
        raise Refused(
            f"{known.title} has no known download address (licence: {known.licence}). "
            f"Get it from its owners, then run: affectbench data import {corpus} FOLDER"
        )
    if not replace and (stored := workspace.imported(corpus)) and is_own(stored):
        raise Refused(
            f"the workspace has your own corpus named {corpus}. "
            f"Fetch {known.title} into another workspace, or pass --replace to put it in place of yours."
        )
    log.info("Licence of %s: %s.", known.title, known.licence)
    folder = workspace.path / "corpora" / corpus
    if folder.exists():
        log.info("Using the earlier download. To download again, delete %s", folder)
    else:
        _download(corpus, url, folder)
    report = store_and_report(read_corpus(corpus, folder), replace, workspace)
    add_baselines(workspace, corpus)
    return report


def fetch_suite(suite: str, *, replace: bool = False, workspace: WorkspaceLike = None) -> pd.DataFrame:
    """Fetch each corpus of a suite that the workspace lacks. Returns their rows of `list_corpora`.

    After a corpus fails it goes on with the others, and is refused at the end. `replace` also fetches
    those that the workspace has.
    """
    workspace = open_local(workspace, "import a corpus")
    tasks = workspace.catalogue.members(workspace.catalogue.find(suite))
    corpora, failures = list(dict.fromkeys(task.corpus for task in tasks)), []
    for corpus in corpora:
        if _is_there(workspace, corpus) and not (replace and corpus in CORPORA):
            log.info("The workspace already has %s.", corpus)
            add_baselines(workspace, corpus)
            continue
        try:
            fetch_corpus(corpus, replace=replace, workspace=workspace)
        except Refused as refusal:
            log.warning("%s: %s", corpus, refusal)
            failures.append(f"{corpus}: {refusal.message}")
    if failures:
        raise Refused(
            f"{suite} lacks {count(len(failures), 'corpus', 'corpora')}. The same command fetches only "
            "what is missing.",
            failures,
        )
    listed = list_corpora(workspace=workspace)
    return listed[listed["corpus"].isin(corpora)].reset_index(drop=True)


def _is_there(workspace: WorkspaceView, corpus: str) -> bool:
    """An open corpus that was imported from its clips' names alone, as the demo's are, still lacks its audio."""
    if (stored := workspace.imported(corpus)) is None:
        return False
    return is_own(stored) or not builtin_corpus(corpus).url or bool(stored.clips["audio"].count())


def names_suite(name: str, workspace: WorkspaceLike = None) -> bool:
    """Whether this is the name of a suite, and not of a built-in corpus. Any other name is refused."""
    name, catalogue = name.strip().lower(), open_workspace(workspace).catalogue
    if name in CORPORA:
        return False
    with suppress(Unknown):
        if isinstance(catalogue.find(name), Suite):
            return True
    suites = [each.name for each in catalogue.everything.values() if isinstance(each, Suite)]
    raise unknown("corpus or suite", name, [*CORPORA, *suites])


def _download(corpus: str, url: str, folder: Path) -> None:
    """`folder` comes to exist only if it holds the corpus."""
    from affectbench.corpora.download import check_recordings, download, unpack

    known = builtin_corpus(corpus)
    with filling(folder.parent) as scratch:
        (unpacked := scratch / corpus).mkdir()
        unpack(download(url, scratch, known.archive_md5), unpacked, url)
        try:
            clips = read_corpus(corpus, unpacked).clips
        except Refused as refusal:
            raise Refused(
                f"{url} is not {known.title}", [str(refusal).replace(str(unpacked), "it")]
            ) from None
        if known.recordings_sha256:
            check_recordings(clips, known.recordings_sha256, url)
        unpacked.rename(folder)

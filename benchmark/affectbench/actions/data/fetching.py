"""Downloading an open corpus into the workspace."""

from affectbench.access.viewers import WorkspaceLike, open_local
from affectbench.actions.data.importing import import_corpus
from affectbench.base.atomic_files import filling
from affectbench.base.errors import Refused
from affectbench.base.progress import log
from affectbench.corpora.readers import read_corpus
from affectbench.corpora.registry import builtin_corpus
from affectbench.corpora.report import ImportReport


def fetch_corpus(
    corpus: str, *, url: str | None = None, replace: bool = False, workspace: WorkspaceLike = None
) -> ImportReport:
    """Download an open corpus into the workspace, once, and import it. `url` is a mirror of its .tar.gz."""
    from affectbench.corpora.download import download, unpack

    workspace, corpus = open_local(workspace, "import a corpus"), corpus.strip().lower()
    known = builtin_corpus(corpus)
    if not (url := url or known.url):
        raise Refused(
            f"{known.title} has no known download address (licence: {known.licence}). "
            f"Get it from its owners, then run: affectbench data import {corpus} FOLDER"
        )
    folder = workspace.path / "corpora" / corpus
    if folder.exists():
        log.info("Using the earlier download. To download again, delete %s", folder)
    else:
        with filling(folder.parent) as scratch:
            (unpacked := scratch / corpus).mkdir()
            unpack(download(url, scratch), unpacked, url)
            try:
                read_corpus(corpus, unpacked)
            except Refused as refusal:
                raise Refused(
                    f"{url} is not {known.title}", [str(refusal).replace(str(unpacked), "it")]
                ) from None
            unpacked.rename(folder)
    return import_corpus(corpus, folder, replace=replace, workspace=workspace)

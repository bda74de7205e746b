"""Which corpora a task or a suite still needs, and how to get each."""

from collections.abc import Iterable

from affectbench.access.viewers import WorkspaceView
from affectbench.base.errors import Unknown
from affectbench.base.wording import count
from affectbench.corpora.registry import CORPORA, builtin_corpus
from affectbench.store.workspace import NotImported


def command_to_get(corpus: str) -> str:
    """
    >>> command_to_get("emodb")
    'affectbench data fetch emodb'
    """
    if corpus not in CORPORA:
        return f"affectbench data import table FILE --name {corpus}"
    if builtin_corpus(corpus).url:
        return f"affectbench data fetch {corpus}"
    return f"affectbench data import {corpus} FOLDER"


def require_corpora(workspace: WorkspaceView, name: str, corpora: Iterable[str]) -> None:
    """Refuse the task or suite of this `name` unless all these corpora are imported."""
    imported = workspace.corpora()
    missing = [corpus for corpus in dict.fromkeys(corpora) if corpus not in imported]
    if not missing:
        return
    needs = f"{name} needs {count(len(missing), 'corpus', 'corpora')} that the workspace"
    if not workspace.may_see_machine:
        raise Unknown(f"{needs} does not have: {', '.join(missing)}")
    raise NotImported(
        f"{needs} {workspace.path} does not have",
        (f'{corpus}: get it with "{command_to_get(corpus)}"' for corpus in missing),
    )

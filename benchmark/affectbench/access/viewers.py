"""Who is looking at a workspace, and what that allows. `scope.py` decides what they see of one split."""

import os
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from affectbench.base.errors import Forbidden, Refused, Unavailable, Unknown
from affectbench.base.progress import log
from affectbench.corpora.manifest import Manifest
from affectbench.scoring.catalogue import Catalogue
from affectbench.scoring.task import Suite, Task
from affectbench.store.workspace import NotImported, Workspace


@dataclass(frozen=True)
class WorkspaceView(Workspace):
    """A workspace as one viewer sees it: its local user, a team, or any other visitor."""

    visitor: bool = False
    """Only this package reads it. Other code asks one of the questions below."""
    team: str | None = None
    """The team whose token the visitor has shown."""

    def as_visitor(self, team: str | None = None) -> "WorkspaceView":
        return replace(self, visitor=True, team=team)

    @property
    def may_see_machine(self) -> bool:
        """Whether the viewer may name this machine's files, and be shown its paths, commands and faults."""
        return not self.visitor

    @property
    def may_see_all_labels(self) -> bool:
        """Whether answers may depend on every label, the hidden ones too."""
        return not self.visitor

    @property
    def may_change(self) -> bool:
        """Whether the viewer may store what they like. Anybody else can only enter a challenge as a team."""
        return not self.visitor

    @cached_property
    def catalogue(self) -> Catalogue:
        kind = _VisitorsCatalogue if self.visitor else Catalogue
        return kind(self.path / "tasks", self.imported)

    def manifest(self, corpus: str) -> Manifest:
        try:
            return super().manifest(corpus)
        except NotImported:
            if self.visitor:  # The refusal names the workspace's folder.
                raise Unknown(f"the corpus {corpus} has not been imported") from None
            raise


class _VisitorsCatalogue(Catalogue):
    """A visitor is not told where a broken task file is, or what it holds."""

    def _parsed(self, name: str) -> Task | Suite:
        try:
            return super()._parsed(name)
        except Refused as refusal:
            log.warning("%s", refusal)
            raise Unavailable(f"{name} cannot be used until the organiser corrects its task file") from None


WorkspaceLike = WorkspaceView | Path | str | None


def open_workspace(where: WorkspaceLike = None) -> WorkspaceView:
    """`where`, or else `$AFFECTBENCH_WORKSPACE`, or else `./workspace`. A folder is opened for its local user."""
    if isinstance(where, WorkspaceView):
        return where
    folder = Path(where or os.environ.get("AFFECTBENCH_WORKSPACE") or "workspace")
    return WorkspaceView(folder.expanduser().resolve())


def open_local(where: WorkspaceLike, action: str) -> WorkspaceView:
    """The workspace, for an `action` that only its local user may take."""
    workspace = open_workspace(where)
    require_local(workspace, action)
    return workspace


def require_local(workspace: WorkspaceView, action: str) -> None:
    if workspace.visitor:
        raise Forbidden(f"visitors cannot {action}")

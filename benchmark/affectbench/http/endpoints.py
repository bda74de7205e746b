"""What each address answers. All are plain functions of a visitor's workspace, run in a thread.

Their docstrings and annotations are published in the OpenAPI document.
"""

from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends, Query, Response

from affectbench.access import challenges
from affectbench.access.rules import Rules
from affectbench.access.viewers import WorkspaceView
from affectbench.actions.boards import comparing, ranking
from affectbench.actions.data import tasks as describing
from affectbench.actions.entries import browsing
from affectbench.actions.entries.checking import Checked
from affectbench.actions.hosting import entering, status
from affectbench.actions.hosting.receipts import Receipt, TaskStatus
from affectbench.base.errors import Unknown
from affectbench.base.json_values import Flattened, IsoTime
from affectbench.http.forms import Form
from affectbench.http.parameters import (
    BoardParameters,
    CompareParameters,
    EntryParameters,
    SeedParameters,
    SplitParameters,
    no_parameters,
)
from affectbench.http.routing import Router, Team, Visitor
from affectbench.scoring.scores import Score
from affectbench.scoring.verdicts import Comparison
from affectbench.tables.writing import csv_bytes

router = Router()
_NO_PARAMETERS = [Depends(no_parameters)]
_CSV: dict[str, Any] = {"response_class": Response, "responses": {200: {"content": {"text/csv": {}}}}}


@dataclass(frozen=True)
class ListedTask:
    name: str
    title: str
    corpus: str
    metric: str
    protocol: str
    imported: bool


@dataclass(frozen=True)
class PublicEntry(Flattened):
    """An entry's score, and those of its details that a visitor may see."""

    score: Score
    owner: str
    created: IsoTime
    seeds: tuple[int, ...]
    marks: tuple[str, ...]
    description: str


@dataclass(frozen=True)
class TeamStatus:
    team: str
    tasks: list[TaskStatus]


@router.read("/challenge", dependencies=_NO_PARAMETERS)
def challenge(workspace: Visitor) -> Rules:
    """The rules, and the state of each phase."""
    if (rules := challenges.challenge(workspace)) is None:
        raise Unknown("this server hosts no challenge")
    return rules


@router.read("/tasks", dependencies=_NO_PARAMETERS)
def tasks(workspace: Visitor) -> list[ListedTask]:
    """Every task and suite."""
    return [ListedTask(*row) for row in describing.list_tasks(workspace=workspace).itertuples(index=False)]


@router.read("/tasks/{task}", dependencies=_NO_PARAMETERS)
def task(workspace: Visitor, task: str) -> describing.Description:
    """The keys of the task's file, its splits, and a submission's header."""
    return describing.describe_task(task, workspace=workspace)


@router.read("/tasks/{task}/template", **_CSV)
def template(workspace: Visitor, task: str, query: Annotated[SplitParameters, Query()]) -> Response:
    """Every clip's id, with values to fill in."""
    table = describing.template(task, workspace=workspace, **dict(query))
    return Response(csv_bytes(table), media_type="text/csv")


@router.read("/tasks/{task}/board")
def board(workspace: Visitor, task: str, query: Annotated[BoardParameters, Query()]) -> ranking.Board:
    """The ranked entries, with verdicts."""
    return ranking.board(task, workspace=workspace, **dict(query))


@router.read("/tasks/{task}/compare")
def compare(workspace: Visitor, task: str, query: Annotated[CompareParameters, Query()]) -> Comparison:
    """Whether one entry's lead over another is real."""
    return comparing.compare(task, workspace=workspace, **dict(query))


@router.read("/tasks/{task}/entry")
def entry(workspace: Visitor, task: str, query: Annotated[EntryParameters, Query()]) -> PublicEntry:
    """One entry's scores."""
    found = browsing.entry(task, workspace=workspace, **dict(query))
    return PublicEntry(
        found.score, found.owner, found.created, found.seeds, found.marks, found.origin.description
    )


@router.read("/tasks/{task}/predictions", **_CSV)
def predictions(workspace: Visitor, task: str, query: Annotated[SeedParameters, Query()]) -> Response:
    """One seed's predictions. In a phase, only the entry's own team gets them."""
    content = csv_bytes(browsing.seed_predictions(task, workspace=workspace, **dict(query)))
    # The server's gzip would take several times as long as making the file, and only halve its digits.
    return Response(content, headers={"Content-Encoding": "identity"}, media_type="text/csv")


@router.get("/team", dependencies=_NO_PARAMETERS)
def team(workspace: Team) -> TeamStatus:
    """The team's entries and tries on each task of each phase."""
    return TeamStatus(str(workspace.team), status.team_status(workspace=workspace))


@router.write("/tasks/{task}/check", "check", ("files",), ("split", "name"))
def check(workspace: WorkspaceView, task: str, form: Form) -> Checked:
    """Whether files are valid. It uses no try."""
    return entering.check_files(task, form.files(), split=form.text("split") or None, workspace=workspace)


@router.write(
    "/tasks/{task}/entries", "entry", ("files", "name"), ("split", "description", "trained_on"), status=201
)
def submit(workspace: WorkspaceView, task: str, form: Form) -> Receipt:
    """Store an entry. The same name and predictions count once, however often they are sent.

    To correct `description` or `trained_on` before the close, send the entry again with the new value. This uses
    no try. A field that you leave out stays as it is, and an empty one is cleared.
    """
    return entering.enter(
        task,
        form.files(),
        form.name(),
        split=form.text("split") or None,
        description=form.text("description") if "description" in form.data else None,
        trained_on=form.texts("trained_on") or None,
        received=form.received,
        workspace=workspace,
    )


@router.write("/tasks/{task}/final", "pick", ("name",), ("split",))
def pick_final(workspace: WorkspaceView, task: str, form: Form) -> TeamStatus:
    """Make an entry the one that ranks the team."""
    status.pick_final(task, form.name(), split=form.text("split"), workspace=workspace)
    return team(workspace)


@router.write("/tasks/{task}/withdraw", "withdrawal", ("name",), ("split",))
def withdraw(workspace: WorkspaceView, task: str, form: Form) -> TeamStatus:
    """Withdraw an entry. This does not give the try back."""
    status.withdraw_own(task, form.name(), split=form.text("split"), workspace=workspace)
    return team(workspace)


@router.write("/tasks/{task}/restore", "restoring", ("name",), ("split",))
def restore(workspace: WorkspaceView, task: str, form: Form) -> TeamStatus:
    """Undo a withdrawal, while the phase is open."""
    status.restore_own(task, form.name(), split=form.text("split"), workspace=workspace)
    return team(workspace)

"""What each address answers. All are plain functions of a visitor's workspace, run in a thread."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from starlette.responses import JSONResponse, Response

from affectbench.access.challenges import challenge
from affectbench.access.viewers import WorkspaceView
from affectbench.actions.boards import comparing
from affectbench.actions.boards import ranking as boards
from affectbench.actions.data import tasks as describing
from affectbench.actions.entries import browsing as entries
from affectbench.actions.hosting import entering, status
from affectbench.base.errors import Unknown
from affectbench.base.json_values import to_json
from affectbench.http.errors import Malformed
from affectbench.http.forms import Form
from affectbench.tables.writing import csv_bytes


@dataclass(frozen=True)
class Read:
    """A GET. `answer` takes the workspace, then the path's and the query's parameters by name."""

    path: str
    answer: Callable[..., Response]
    required: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()
    needs_token: bool = False


@dataclass(frozen=True)
class Write:
    """A POST, which always needs a token. `answer` takes the workspace, the task and the form."""

    path: str
    answer: Callable[[WorkspaceView, str, Form], Response]
    fields: tuple[str, ...]


def _challenge(workspace: WorkspaceView) -> Response:
    if (rules := challenge(workspace)) is None:
        raise Unknown("this server hosts no challenge")
    return JSONResponse(to_json(rules))


def _tasks(workspace: WorkspaceView) -> Response:
    return JSONResponse(describing.list_tasks(workspace=workspace).to_dict("records"))


def _task(workspace: WorkspaceView, task: str) -> Response:
    return JSONResponse(to_json(describing.describe_task(task, workspace=workspace)))


def _template(workspace: WorkspaceView, **query: Any) -> Response:
    return Response(csv_bytes(describing.template(workspace=workspace, **query)), media_type="text/csv")


def _board(workspace: WorkspaceView, **query: Any) -> Response:
    return JSONResponse(to_json(boards.board(workspace=workspace, **query)))


def _compare(workspace: WorkspaceView, **query: Any) -> Response:
    return JSONResponse(to_json(comparing.compare(workspace=workspace, **query)))


def _entry(workspace: WorkspaceView, **query: Any) -> Response:
    found = entries.entry(workspace=workspace, **query)
    facts = {"owner": found.owner, "created": found.created.isoformat(), "seeds": found.seeds}
    told = {"marks": found.marks, "description": found.origin.description}
    return JSONResponse({**to_json(found.score), **facts, **told})


def _predictions(workspace: WorkspaceView, **query: Any) -> Response:
    # The server's gzip would take several times as long as making the file, and only halve its digits.
    content = csv_bytes(entries.seed_predictions(workspace=workspace, **query))
    return Response(content, headers={"Content-Encoding": "identity"}, media_type="text/csv")


def _team(workspace: WorkspaceView) -> Response:
    tasks = [to_json(task) for task in status.team_status(workspace=workspace)]
    return JSONResponse({"team": workspace.team, "tasks": tasks})


def _check(workspace: WorkspaceView, task: str, form: Form) -> Response:
    checked = entering.check_files(task, form.files(), split=form.text("split") or None, workspace=workspace)
    return JSONResponse({**vars(checked), "valid": True})


def _enter(workspace: WorkspaceView, task: str, form: Form) -> Response:
    receipt = entering.enter(
        task,
        form.files(),
        form.name(),
        split=form.text("split") or None,
        description=form.text("description") if "description" in form.data else None,
        trained_on=form.texts("trained_on") or None,
        received=form.received,
        workspace=workspace,
    )
    return JSONResponse(to_json(receipt), 201)


def _pick(workspace: WorkspaceView, task: str, form: Form) -> Response:
    status.pick_final(task, form.name(), split=form.text("split"), workspace=workspace)
    return _team(workspace)


def _withdraw(workspace: WorkspaceView, task: str, form: Form) -> Response:
    status.withdraw_own(task, form.name(), split=form.text("split"), workspace=workspace)
    return _team(workspace)


def parameters(endpoint: Read, query: Mapping[str, str]) -> dict[str, str]:
    """A mistyped parameter is refused, because ignoring it would answer another question."""
    known = (*endpoint.required, *endpoint.optional)
    if any(key not in known for key in query):
        raise Malformed(
            f"this address takes {'the parameters ' + ', '.join(known) if known else 'no parameters'}"
        )
    if missing := [key for key in endpoint.required if not query.get(key)]:
        raise Malformed(f'the parameter "{missing[0]}" is missing')
    return {key: value for key, value in query.items() if value}


_VIEW = ("split", "metric", "condition", "part")
ENDPOINTS: tuple[Read | Write, ...] = (
    Read("/challenge", _challenge),
    Read("/tasks", _tasks),
    Read("/tasks/{task}", _task),
    Read("/tasks/{task}/template", _template, optional=("split",)),
    Read("/tasks/{task}/board", _board, optional=_VIEW),
    Read("/tasks/{task}/compare", _compare, ("a", "b"), (*_VIEW, "method")),
    Read("/tasks/{task}/entry", _entry, ("name",), ("split", "condition")),
    Read("/tasks/{task}/predictions", _predictions, ("name",), ("split", "condition", "seed")),
    Read("/team", _team, needs_token=True),
    Write("/tasks/{task}/check", _check, ("files", "split", "name")),
    Write("/tasks/{task}/entries", _enter, ("files", "name", "split", "description", "trained_on")),
    Write("/tasks/{task}/final", _pick, ("name", "split")),
    Write("/tasks/{task}/withdraw", _withdraw, ("name", "split")),
)

"""The API as an application to mount. Every client is a visitor, whatever its address."""

from functools import partial

from anyio import CapacityLimiter, to_thread
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Match, Mount, Route
from starlette.types import Scope

from affectbench.competition.api.endpoints import ENDPOINTS, Read, Write, parameters
from affectbench.competition.api.errors import Malformed, Stalled, Unauthorised, failure
from affectbench.competition.api.forms import receive
from affectbench.competition.api.rates import Crowd, Rate
from affectbench.competition.hosting import limits
from affectbench.competition.hosting.audit import record_alone
from affectbench.competition.hosting.challenges import is_hosted
from affectbench.competition.hosting.limits import TooLarge
from affectbench.competition.hosting.teams import team_for_token
from affectbench.errors import Refused
from affectbench.store.workspace import Workspace, WorkspaceLike, open_workspace

_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
_READERS = 4


def api_mount(workspace: WorkspaceLike = None) -> Mount:
    """The API under `/api`."""
    api = _Api(open_workspace(workspace))
    routes = [
        Route(each.path, partial(api.answer, each), methods=["GET" if isinstance(each, Read) else "POST"])
        for each in ENDPOINTS
    ]
    app = Starlette(routes=routes, exception_handlers={HTTPException: lambda _, error: failure(error)})
    app.router.redirect_slashes = False  # Behind a proxy, the redirect could lead from https to http.
    return _Mount("/api", app)


class _Mount(Mount):
    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        """Without its slash, the address would fall to the pages, which answer anything with 200."""
        return super().matches({**scope, "path": f"{self.path}/"} if scope["path"] == self.path else scope)


class _Api:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._reads = Rate(limits.READS_PER_MINUTE, "requests")
        self._writes = Rate(limits.TEAM_WRITES_PER_MINUTE, "writes")
        self._bad_tokens = Rate(limits.BAD_TOKENS_PER_MINUTE, "requests without a valid token")
        self._uploads = Crowd(limits.UPLOADS_AT_ONCE, "uploads")
        # Each kind of work has threads of its own, so that a queue of uploads never holds up a board.
        # Some uploads are being written while others are scored.
        self._readers, self._scorers = CapacityLimiter(_READERS), CapacityLimiter(2 * limits.SCORED_AT_ONCE)

    async def answer(self, endpoint: Read | Write, request: Request) -> Response:
        try:
            if isinstance(endpoint, Read):
                response = await self._read(endpoint, request)
            else:
                response = await self._write(endpoint, request)
        except Exception as error:
            response = failure(error)
        response.headers.update(_HEADERS)
        return response

    async def _read(self, endpoint: Read, request: Request) -> Response:
        self._reads.spend(_address(request))
        viewer = await self._viewer(request, endpoint.needs_token)
        work = partial(
            endpoint.answer, viewer, **request.path_params, **parameters(endpoint, request.query_params)
        )
        return await to_thread.run_sync(work, limiter=self._readers)

    async def _write(self, endpoint: Write, request: Request) -> Response:
        viewer = await self._viewer(request, True)
        team, task = viewer.team or "", request.path_params["task"]
        self._writes.spend(team)
        with self._uploads.joined(team):
            try:
                if request.query_params:
                    raise Malformed("this address takes form fields, and no parameters")
                async with receive(request, endpoint.fields) as form:
                    threads = self._scorers if "files" in endpoint.fields else None
                    return await to_thread.run_sync(endpoint.answer, viewer, task, form, limiter=threads)
            except (Malformed, Stalled, TooLarge) as refusal:
                await to_thread.run_sync(self._record, viewer, request, refusal)
                raise

    async def _viewer(self, request: Request, needs_token: bool) -> Workspace:
        """Other schemes than Bearer may be meant for a proxy, so a read passes over them."""
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        token, team = token if scheme.lower() == "bearer" else "", None
        if token:
            team = await to_thread.run_sync(team_for_token, self._workspace, token)
        if team or not (token or needs_token):
            return self._workspace.as_visitor(team)
        self._bad_tokens.spend(_address(request))
        refusal = Unauthorised(
            "the token is wrong or has been revoked"
            if token
            else 'this needs a team\'s token, in the header "Authorization: Bearer TOKEN"'
        )
        await to_thread.run_sync(self._record, self._workspace.as_visitor(), request, refusal)
        raise refusal

    def _record(self, viewer: Workspace, request: Request, refusal: Refused) -> None:
        """A refusal that came before the library was asked, which records its own."""
        if is_hosted(viewer):
            sent = f"{request.method} {request.scope['path']} from {_address(request)}"
            record_alone(viewer, "refused", f"{sent}: {refusal.message}")


def _address(request: Request) -> str:
    return request.client.host if request.client else ""

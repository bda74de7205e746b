"""The API as an application to mount. Every client is a visitor, whatever its address."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from anyio import CapacityLimiter, to_thread
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Match, Mount, Route
from starlette.types import Scope

from affectbench.access import client_limits as limits
from affectbench.access.admission import Admission, record_refusal
from affectbench.access.client_limits import TooLarge
from affectbench.access.viewers import WorkspaceView
from affectbench.http.endpoints import ENDPOINTS, Read, Write, parameters
from affectbench.http.errors import Malformed, Stalled, failure
from affectbench.http.forms import receive

_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
_READERS = 4


def api_mount(admission: Admission) -> Mount:
    """The API under `/api`."""
    api = _Api(admission)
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
    def __init__(self, admission: Admission) -> None:
        self._admission = admission
        # Each kind of work has threads of its own, so that a queue of uploads never holds up a board.
        self._readers = CapacityLimiter(_READERS)
        # One upload is written while others are scored. The same few threads keep using the same memory.
        self._scorers = ThreadPoolExecutor(limits.SCORED_AT_ONCE + 1, "scorer")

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
        self._admission.count_read(_address(request))
        viewer = await self._viewer(request, endpoint.needs_token)
        work = partial(
            endpoint.answer, viewer, **request.path_params, **parameters(endpoint, request.query_params)
        )
        return await to_thread.run_sync(work, limiter=self._readers)

    async def _write(self, endpoint: Write, request: Request) -> Response:
        viewer = await self._viewer(request, True)
        task = request.path_params["task"]
        with self._admission.writing(viewer):
            try:
                if request.query_params:
                    raise Malformed("this address takes form fields, and no parameters")
                async with receive(request, endpoint.fields) as form:
                    work = partial(endpoint.answer, viewer, task, form)
                    if "files" in endpoint.fields:
                        return await asyncio.wrap_future(self._scorers.submit(work))
                    return await to_thread.run_sync(work)
            except (Malformed, Stalled, TooLarge) as refusal:
                await to_thread.run_sync(record_refusal, viewer, _address(request), _line(request), refusal)
                raise

    async def _viewer(self, request: Request, needs_token: bool) -> WorkspaceView:
        """Other schemes than Bearer may be meant for a proxy, so a read passes over them."""
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        token = token if scheme.lower() == "bearer" else ""
        if not (token or needs_token):
            return self._admission.anonymous
        return await to_thread.run_sync(self._admission.sign_in, token, _address(request), _line(request))


def _line(request: Request) -> str:
    return f"{request.method} {request.scope['path']}"


def _address(request: Request) -> str:
    return request.client.host if request.client else ""

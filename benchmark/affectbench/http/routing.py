"""What stands before every address: the token, the rate, a write's form, and errors as JSON."""

from collections.abc import AsyncIterator, Callable, Coroutine
from typing import Annotated, Any, TypeVar, get_type_hints

from anyio import to_thread
from fastapi import APIRouter, Depends, Request, Response
from fastapi.routing import APIRoute
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from affectbench.access.admission import Admission
from affectbench.access.viewers import WorkspaceView
from affectbench.http.errors import Failure, Malformed, failure
from affectbench.http.forms import Form, form_schema
from affectbench.http.writes import Writes, client_address

Read = TypeVar("Read", bound=Callable[..., object])
Write = TypeVar("Write", bound=Callable[[WorkspaceView, str, Form], object])

_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
_bearer = HTTPBearer(scheme_name="token", description="A team's token.", auto_error=False)


async def _token(given: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]) -> str:
    """Other schemes than Bearer may be meant for a proxy, so they count as no token."""
    return given.credentials if given else ""


Token = Annotated[str, Depends(_token)]


def _reader(needs_token: bool) -> Any:
    async def admitted(request: Request, token: Token) -> AsyncIterator[WorkspaceView]:
        admission: Admission = request.app.state.admission
        address, viewer = client_address(request), admission.anonymous
        admission.count_read(address)
        if token or needs_token:
            line = f"{request.method} {request.scope['path']}"
            viewer = await to_thread.run_sync(admission.sign_in, token, address, line)
        async with request.app.state.readers:
            yield viewer

    return Depends(admitted, scope="function")  # The turn ends before a slow client is sent its answer.


Visitor = Annotated[WorkspaceView, _reader(needs_token=False)]
Team = Annotated[WorkspaceView, _reader(needs_token=True)]


class _Route(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def answer(request: Request) -> Response:
            try:
                response = await handle(request)
            except Exception as error:
                response = failure(error)
            response.headers.update(_HEADERS)
            return response

        return answer


class Router(APIRouter):
    def __init__(self) -> None:
        super().__init__(
            route_class=_Route,
            responses={"4XX": {"model": Failure}, "5XX": {"model": Failure}},
            generate_unique_id_function=lambda route: route.name,
        )

    def read(self, path: str, **options: Any) -> Callable[[Read], Read]:
        """A GET whose token is optional."""
        return self.get(path, openapi_extra={"security": [{}]}, **options)

    def write(
        self, path: str, kind: str, required: tuple[str, ...], optional: tuple[str, ...], status: int = 200
    ) -> Callable[[Write], Write]:
        """A POST with these fields, which the audit log calls `kind`.

        FastAPI would read the whole form before it looked at the token, so `Writes` receives it.
        """

        def register(write: Write) -> Write:
            async def endpoint(request: Request, task: str, token: Token) -> object:
                def work(viewer: WorkspaceView, form: Form) -> object:
                    if request.query_params:
                        raise Malformed("this address takes form fields, and no parameters")
                    return write(viewer, task, form)

                writes = Writes(request.app.state.admission)
                return await writes.run(request, token, kind, task, (*required, *optional), work)

            self.post(
                path,
                name=write.__name__,
                description=write.__doc__,
                response_model=get_type_hints(write)["return"],
                status_code=status,
                openapi_extra={"requestBody": form_schema(required, optional)},
            )(endpoint)
            return write

        return register

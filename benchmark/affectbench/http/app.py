"""The API as an application to mount. Every client is a visitor, whatever its address."""

from typing import Any

from anyio import Semaphore
from fastapi import FastAPI, Request, Response
from pydantic import ConfigDict, TypeAdapter
from starlette.exceptions import HTTPException
from starlette.routing import Match, Mount
from starlette.types import Scope

from affectbench import __version__
from affectbench.access.admission import Admission
from affectbench.http.endpoints import router
from affectbench.http.errors import failure

_READERS = 4
"""Reads that are worked on at once. Uploads have threads of their own, so they never hold up a board."""


def api_mount(admission: Admission) -> Mount:
    """The API under `/api`."""
    app = _Api(
        title="affectbench",
        version=__version__,
        routes=router.routes,  # With include_router, the first request would build each of them again.
        docs_url=None,  # FastAPI's two pages load their scripts from another host.
        redoc_url=None,
        redirect_slashes=False,  # Behind a proxy, the redirect could lead from https to http.
        exception_handlers={HTTPException: _unrouted},
    )
    app.state.admission, app.state.readers = admission, Semaphore(_READERS)
    return _Mount("/api", app)


async def _unrouted(_: Request, error: HTTPException) -> Response:
    return failure(error)


class _Api(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """With the docstrings of the results' fields. Reading them parses source files, so it waits until now."""
        if self.openapi_schema is None:
            results = tuple(getattr(route, "response_model", None) for route in router.routes)
            config = ConfigDict(
                use_attribute_docstrings=True, json_schema_serialization_defaults_required=True
            )
            described = TypeAdapter(tuple[results], config=config).json_schema(  # type: ignore[valid-type]
                mode="serialization", ref_template="#/components/schemas/{model}"
            )
            super().openapi()["components"]["schemas"].update(described["$defs"])
        return super().openapi()


class _Mount(Mount):
    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        """Without its slash, or with a line break, an address would fall to the pages, which answer with 200."""
        path = f"{self.path}/" if scope["path"] == self.path else scope["path"].replace("\n", " ")
        return super().matches({**scope, "path": path})

"""The one way in for a team's writes, so that the API and the Submit page give the same answer and log line."""

import asyncio
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from anyio import to_thread
from starlette.requests import Request

from affectbench.access import client_limits as limits
from affectbench.access.admission import Admission, record_refusal
from affectbench.access.client_limits import TooLarge
from affectbench.access.viewers import WorkspaceView
from affectbench.http.errors import Malformed, Stalled
from affectbench.http.forms import Form, receive

T = TypeVar("T")

# One upload is written while others are scored. The same few threads keep using the same memory.
_scorers = ThreadPoolExecutor(limits.SCORED_AT_ONCE + 1, "scorer")


class Writes:
    def __init__(self, admission: Admission) -> None:
        self._admission = admission

    async def run(
        self,
        request: Request,
        token: str,
        kind: str,
        task: str,
        fields: Collection[str],
        work: Callable[[WorkspaceView, Form], T],
    ) -> T:
        """Check the token and the team's rate, receive a form with these `fields`, and do the `work` in a thread.

        `kind` names the request in the audit log, as in "entry" or "pick".
        """
        address, what = client_address(request), f"{kind} for {task}"
        viewer = await to_thread.run_sync(self._admission.sign_in, token, address, what)
        with self._admission.writing(viewer):
            try:
                async with receive(request, fields) as form:
                    if "files" in fields:
                        return await asyncio.wrap_future(_scorers.submit(work, viewer, form))
                    return await to_thread.run_sync(work, viewer, form)
            except (Malformed, Stalled, TooLarge) as refusal:
                await to_thread.run_sync(record_refusal, viewer, address, what, refusal)
                raise


def client_address(request: Request) -> str:
    return request.client.host if request.client else ""

"""Every failure as JSON, with its status."""

import math
from dataclasses import asdict, dataclass
from datetime import UTC, datetime

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import JSONResponse

from affectbench.access.admission import Unauthorised
from affectbench.access.client_limits import TooFast, TooLarge
from affectbench.access.quotas import OverQuota
from affectbench.actions.hosting.entering import NameTaken
from affectbench.base.errors import Forbidden, Refused, Unavailable, Unknown
from affectbench.base.progress import log


class Malformed(Refused):
    """The request is not shaped as the API asks."""


class Stalled(Refused):
    """An upload stopped arriving."""


@dataclass(frozen=True)
class Failure:
    """Why a request failed. No failure uses a try. `problems` lists each fault, and `code` is one of these:

    - `malformed` (400, 405): a field or parameter is missing or unknown, or the method is wrong.
    - `unauthorised` (401): the token is missing, wrong or revoked.
    - `forbidden` (403): the phase is not open, or you may not see this.
    - `unknown` (404): there is no such address, task, split or entry.
    - `stalled` (408): the upload stopped arriving.
    - `name-taken` (409): your team has other predictions, or a withdrawn entry, under this name.
    - `too-large` (413): the upload is too large, or has too many files.
    - `invalid` (422): the files or the request cannot be used.
    - `quota` (429): no try is left. `Retry-After` is sent if tomorrow brings one.
    - `rate` (429): there were too many requests. Wait for `Retry-After` seconds.
    - `fault` (500, 503): the server failed, and its log has the reason.
    - `unavailable` (503): the organiser must correct the labels or the task's file.

    A request for an unknown host (400) or from another site's page (403) is answered with `error` alone.
    """

    error: str
    code: str
    problems: tuple[str, ...]


_KINDS: dict[type[Exception], tuple[int, str]] = {
    Malformed: (400, "malformed"),
    Unauthorised: (401, "unauthorised"),
    Forbidden: (403, "forbidden"),
    Unknown: (404, "unknown"),
    Stalled: (408, "stalled"),
    NameTaken: (409, "name-taken"),
    TooLarge: (413, "too-large"),
    OverQuota: (429, "quota"),
    TooFast: (429, "rate"),
    Unavailable: (503, "unavailable"),
    Refused: (422, "invalid"),
}


def failure(error: Exception) -> JSONResponse:
    """A fault's own words go to the server's log alone: they may quote paths, or labels."""
    if isinstance(error, ClientDisconnect):
        error = Malformed("the upload was cut short")
    if isinstance(error, RequestValidationError):  # Every parameter is text, so no other fault can occur.
        error = Malformed(f'the parameter "{error.errors()[0]["loc"][-1]}" is missing')
    if isinstance(error, HTTPException):
        code = "unknown" if error.status_code == 404 else "malformed"
        return _response(error.status_code, code, Refused(error.detail.lower()), dict(error.headers or {}))
    if not isinstance(error, Refused):
        log.error("a request failed", exc_info=error)
        refusal = Refused("the server failed. Send the request again: an entry never counts twice.")
        return _response(503 if isinstance(error, OSError) else 500, "fault", refusal, {})
    headers = {}
    if isinstance(error, Unauthorised):
        headers["WWW-Authenticate"] = "Bearer"
        error = Unauthorised(error.message, ['it goes in the header "Authorization: Bearer TOKEN"'])
    if isinstance(error, TooFast):
        headers["Retry-After"] = str(math.ceil(error.seconds))
    if isinstance(error, OverQuota) and error.renews:
        headers["Retry-After"] = str(max(0, math.ceil((error.renews - datetime.now(UTC)).total_seconds())))
    status, code = next(kind for refusal, kind in _KINDS.items() if isinstance(error, refusal))
    return _response(status, code, error, headers)


def _response(status: int, code: str, refusal: Refused, headers: dict[str, str]) -> JSONResponse:
    return JSONResponse(asdict(Failure(refusal.message, code, refusal.problems)), status, headers)

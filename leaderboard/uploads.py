"""Who may upload from a page, and how much.

Streamlit would keep in memory whatever any browser sends, whether or not its page has an uploader. It has no
public way to name a session or to free its files, so pyproject.toml bounds its version.
"""

import re
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

import streamlit as st
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from streamlit.runtime.scriptrunner import get_script_run_ctx

from affectbench.access.client_limits import MAX_FILES, MAX_UPLOAD_BYTES, TooLarge

_PATH = re.compile(r"/_stcore/upload_file/([^/]+)/([^/]+)")
_READING = ("GET", "HEAD", "OPTIONS")
_TABS_PER_TEAM = 2
"""The files of a tab that was closed are kept for a while, in case it reconnects."""


@dataclass(eq=False)
class _Permit:
    team: str | None
    """None for the local user, who has no limit."""
    sizes: dict[str, int] = field(default_factory=dict)

    def has_room_for(self, size: int) -> bool:
        if self.team is None:
            return True
        in_all = sum(
            sum(permit.sizes.values()) for permit in list(_permits.values()) if permit.team == self.team
        )
        fits = len(self.sizes) < MAX_FILES and sum(self.sizes.values()) + size <= MAX_UPLOAD_BYTES
        return fits and in_all + size <= _TABS_PER_TEAM * MAX_UPLOAD_BYTES


_permits: WeakValueDictionary[str, _Permit] = WeakValueDictionary()
"""By browser session. Only the session's state holds a permit, so both end together."""


def allow_uploads(team: str | None) -> None:
    if "permit" not in st.session_state and (context := get_script_run_ctx()):
        st.session_state["permit"] = _permits[context.session_id] = _Permit(team)


def discard_uploads() -> None:
    """Free this session's files, and take no more."""
    if st.session_state.pop("permit", None) and (context := get_script_run_ctx()):
        _permits.pop(context.session_id, None)
        context.uploaded_file_mgr.remove_session_files(context.session_id)


@dataclass(frozen=True)
class UploadGate:
    """Refuses an upload before its body is read.

    Only reading is free. So if Streamlit takes its uploads in another way one day, they all fail.
    """

    app: ASGIApp
    api_path: str
    """What is sent there is for the HTTP API, which has limits of its own."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] in _READING or self._is_for_api(scope["path"]):
            return await self.app(scope, receive, send)
        found = _PATH.fullmatch(scope["path"])
        if found is None or scope["method"] not in ("PUT", "DELETE"):
            unknown = PlainTextResponse("this address takes no uploads", 405, {"Allow": ", ".join(_READING)})
            return await unknown(scope, receive, send)
        permit, file = _permits.get(found[1]), found[2]
        if scope["method"] == "DELETE":
            return await self._settle(permit, file, scope, receive, send)
        length = Headers(scope=scope).get("content-length", "")
        if permit is None:
            refusal = PlainTextResponse("this page takes no uploads", 403)
        elif not length.isdecimal() or "transfer-encoding" in Headers(scope=scope):
            refusal = PlainTextResponse("an upload needs a Content-Length", 411)
        elif file in permit.sizes or not permit.has_room_for(int(length)):
            refusal = PlainTextResponse(TooLarge.upload().message, 413)
        else:
            permit.sizes[file] = int(length)
            return await self._settle(permit, file, scope, receive, send)
        return await refusal(scope, receive, send)

    def _is_for_api(self, path: str) -> bool:
        return path == self.api_path or path.startswith(f"{self.api_path}/")

    async def _settle(
        self, permit: _Permit | None, file: str, scope: Scope, receive: Receive, send: Send
    ) -> None:
        """Give back the room of a file that did not arrive, or that was removed."""
        done = False

        async def watch(message: Message) -> None:
            nonlocal done
            if message.get("status") == 204:
                done = True
            await send(message)

        try:
            await self.app(scope, receive, watch)
        finally:
            if permit and scope["method"] == ("DELETE" if done else "PUT"):
                permit.sizes.pop(file, None)

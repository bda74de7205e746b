"""Serves the Submit page as plain HTML, and the downloads of every page, in front of Streamlit.

Each is one request that names all it needs, so it does not depend on a session or on what a tab saw last.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from anyio import to_thread
from markupsafe import Markup
from starlette.requests import Request as HttpRequest
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from affectbench import Forbidden, Refused
from affectbench.access.admission import Admission
from affectbench.access.client_limits import TooFast
from affectbench.access.viewers import WorkspaceView
from affectbench.base.errors import Unknown, unknown
from affectbench.http.errors import Malformed, failure
from affectbench.http.forms import Form, receive, receive_any
from affectbench.http.writes import Writes, client_address

from .address import Address
from .blocks import Downloads, Request
from .markup import asset_text, document, note, tag
from .posting import POSTS, refusal_answer
from .views.pages import VIEWS, page, page_name, page_title
from .views.submit import submit_page
from .visits import TOKEN_COOKIE, address_of, viewer_for

_READING = ("GET", "HEAD", "OPTIONS")
_STYLE = asset_text("pages.css", "site.css", "submit.css")
_SCRIPT = asset_text("submit.js")
_HEAD = Markup(f'<style>{_STYLE}</style>\n<script type="module">{_SCRIPT}</script>')


@dataclass(frozen=True)
class PlainServer:
    """Answers `?page=submit` and `?download=`. No upload reaches Streamlit, which would keep it in memory."""

    app: ASGIApp
    folder: Path
    address: Address
    admission: Admission
    api_path: str

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self.app
        if scope["type"] == "http" and not f"{scope['path']}/".startswith(f"{self.api_path}/"):
            http = HttpRequest(scope, receive)
            is_download = http.method in _READING and http.query_params.get("download")
            if scope["path"] == "/" and (is_download or http.query_params.get("page") == "submit"):
                app = await self._answer(http)
                app.headers["Cache-Control"] = "no-store"
            elif http.method not in _READING:
                app = PlainTextResponse("this address takes no uploads", 405, {"Allow": ", ".join(_READING)})
        await app(scope, receive, send)

    async def _answer(self, http: HttpRequest) -> Response:
        token = http.cookies.get(TOKEN_COOKIE, "")
        try:
            try:
                if http.method == "POST":
                    return await self._post(http, token)
                return await to_thread.run_sync(self._get, http, token)
            except Refused as refusal:
                return await self._show(http, token, refusal_answer(refusal), failure(refusal).status_code)
        except Exception as error:
            return failure(error)

    def _get(self, http: HttpRequest, token: str) -> Response:
        request = self._request(http, token)
        if not request.workspace.may_change:  # The local user has no limit.
            try:
                self.admission.count_read(client_address(http))
            except TooFast as refusal:  # Drawing the page around it would be the work that is limited.
                return failure(refusal)
        if (name := request.get("download")) is None:
            return _document(request, Markup())
        if response := _download(request, name):
            return response
        if token and not request.workspace.may_change:  # A spoilt token is the likelier cause.
            self.admission.sign_in(token, client_address(http), f"download for {request.get('task')}")
        raise Unknown(
            "this file is not on offer now. Either its page has changed, or you must sign in as its team."
        )

    async def _post(self, http: HttpRequest, token: str) -> Response:
        if "origin" not in http.headers:  # The guard has refused any origin but this server's own.
            raise Forbidden("this address takes forms from its own page alone. Programs use the API.")
        kind = http.query_params.get("do", "")
        if kind == "sign-in":
            return await self._sign_in(http)
        if kind == "sign-out":
            response = await self._show(http, "", Markup())
            response.delete_cookie(TOKEN_COOKIE)
            return response
        if kind not in POSTS:
            raise unknown("form", kind, POSTS)
        request, post = await to_thread.run_sync(self._request, http, token), POSTS[kind]

        def work(viewer: WorkspaceView, form: Form) -> Markup:
            if viewer.team != request.get("team"):  # Tabs share the cookie.
                raise Malformed("this page was opened under another sign-in, so nothing was done")
            return post.answer(Request(viewer, request.query, address_of), form)

        if request.workspace.may_change:
            async with receive_any(http) as form:
                answer = await to_thread.run_sync(work, request.workspace, form)
        else:
            task = request.get("task") or ""
            answer = await Writes(self.admission).run(http, token, kind, task, post.fields, work)
        return await self._show(http, token, answer)

    async def _sign_in(self, http: HttpRequest) -> Response:
        async with receive(http, ["token"]) as form:
            token = form.text("token").strip()
        await to_thread.run_sync(self.admission.sign_in, token, client_address(http), "sign-in")
        response = await self._show(http, token, Markup())
        secure = http.headers["origin"].startswith("https:")
        response.set_cookie(TOKEN_COOKIE, token, secure=secure, httponly=True, samesite="lax")
        return response

    async def _show(self, http: HttpRequest, token: str, answer: Markup, status: int = 200) -> Response:
        return await to_thread.run_sync(lambda: _document(self._request(http, token), answer, status))

    def _request(self, http: HttpRequest, token: str) -> Request:
        query = {key: http.query_params.getlist(key) for key in http.query_params}
        return Request(viewer_for(self.folder, self.address, token), query, address_of)


def _download(request: Request, name: str) -> Response | None:
    """The page is drawn again for whoever asks, so they get no file that it would not offer them."""
    groups = (block.downloads for block in page(request, VIEWS) if isinstance(block, Downloads))
    download = next((each for group in groups for each in group if each.file_name == name), None)
    if download is None:
        return None
    saving = {"Content-Disposition": f'attachment; filename="{download.file_name}"'}
    return Response(download.content(), headers=saving, media_type="application/octet-stream")


def _refused_download(request: Request, answer: Markup) -> Iterator[Markup]:
    query = {key: values for key, values in request.query.items() if key != "download"}
    yield answer + note(tag("a", "Back to the page", href=address_of(query)))


def _document(request: Request, answer: Markup, status: int = 200) -> Response:
    view = _refused_download if request.get("download") else submit_page
    blocks = page(request, {page_name(request): partial(view, answer=answer)})
    return HTMLResponse(document(page_title(request), _HEAD, (tag("div", block) for block in blocks)), status)

"""What every request passes before it reaches the pages or the API."""

from dataclasses import dataclass

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from .address import Address

_HEADERS = {
    # Streamlit and Vega need inline code. What this rules out is any request to another server.
    "Content-Security-Policy": "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; "
    "form-action 'self'; frame-ancestors 'self'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


@dataclass(frozen=True)
class Guard:
    app: ASGIApp
    address: Address

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        app = self.app
        if scope["type"] != "lifespan" and (refusal := self._refusal(scope)):
            app = WebSocketClose(1008) if scope["type"] == "websocket" else refusal
        await app(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> JSONResponse | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        if not self.address.answers_to(host):
            advice = "Behind a proxy, start it with --public-url."
            return JSONResponse({"error": f"This server does not answer to that name. {advice}"}, 400)
        if "origin" in headers and not self.address.is_own_page(headers["origin"], host):
            return JSONResponse({"error": "This server takes no requests from another site's pages."}, 403)
        return None

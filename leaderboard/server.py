"""The pages and the HTTP API, on one port."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

import streamlit as st
import uvicorn
from starlette.middleware import Middleware
from streamlit.web.bootstrap import load_config_options
from threadpoolctl import threadpool_limits

from affectbench.access.admission import Admission
from affectbench.access.viewers import WorkspaceLike, open_workspace
from affectbench.base.progress import log
from affectbench.http.app import api_mount

from .address import Address
from .app import show_page
from .guard import Guard
from .plain_server import PlainServer

_OPTIONS = {
    "browser.gatherUsageStats": False,
    "client.showErrorDetails": "none",
    "client.showErrorLinks": False,
    "client.toolbarMode": "minimal",
    "global.developmentMode": False,
    "logger.level": "warning",
    "runner.postScriptGC": False,
    "server.baseUrlPath": "",
    "server.enableAgentApi": False,
    "server.fileWatcherType": "none",
    "server.headless": True,
    "server.showEmailPrompt": False,
    "theme.light.primaryColor": "#0072b2",
    "theme.dark.primaryColor": "#2487c4",
}
_LARGEST_MESSAGE = 2**20
"""A browser sends only the state of its widgets. Files come by HTTP."""


def serve(
    host: str = "127.0.0.1",
    port: int = 8501,
    *,
    public_url: str | None = None,
    workspace: WorkspaceLike = None,
) -> None:
    """Serve the leaderboard's pages and the HTTP API until interrupted. Port 0 stands for any free port."""
    address, folder = Address(host, port, public_url), open_workspace(workspace).path
    admission = Admission(open_workspace(folder))
    # Requests already run side by side, and idle BLAS threads would spin on their cores after each board.
    with address.listen() as listener, threadpool_limits(1, "blas"):
        address = replace(address, port=listener.getsockname()[1])
        # Streamlit looks up the machine's public address when it meets an origin that is not listed.
        origins = [public_url or address.url]
        _configure({**_OPTIONS, "server.port": address.port, "server.corsAllowedOrigins": origins})
        api = api_mount(admission)
        app = st.App(
            partial(show_page, folder, address, admission),
            routes=[api],
            middleware=[
                Middleware(Guard, address),
                Middleware(PlainServer, folder, address, admission, api.path),
            ],
        )
        config = uvicorn.Config(
            app,
            log_level="warning",
            server_header=False,
            timeout_graceful_shutdown=5,
            ws_max_size=_LARGEST_MESSAGE,
        )
        behind = f", for {public_url}" if public_url else ""
        log.info("Serving %s at %s%s. Press Ctrl+C to stop.", folder, address.url, behind)
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def _configure(options: dict[str, object]) -> None:
    """Streamlit has no public call that sets a server's options, and this one passes over an unknown name."""
    load_config_options(options)
    if ignored := [name for name, value in options.items() if st.get_option(name) != value]:
        raise RuntimeError(f"Streamlit {st.__version__} ignored the options {', '.join(ignored)}")

"""The gate lets no body through to Streamlit at an address that it does not know."""

import asyncio

import pytest
from starlette.responses import Response

from affectbench.leaderboard.uploads import UploadGate


def status_of(method, path):
    """Behind the gate is an app that would accept anything."""
    sent = []

    async def send(message):
        sent.append(message)

    scope = {"type": "http", "method": method, "path": path, "headers": [(b"content-length", b"1")]}
    asyncio.run(UploadGate(Response(status_code=204), "/api")(scope, None, send))
    return sent[0]["status"]


@pytest.mark.parametrize(
    ("method", "path"),
    [
        ("PUT", "/_stcore/uploads/session/file"),
        ("PUT", "/_stcore/upload_file/session"),
        ("PUT", "/_stcore/upload_file/session/file/part"),
        ("POST", "/_stcore/upload_file/session/file"),
        ("POST", "/apiary"),
    ],
)
def test_uploads_fail_if_streamlit_takes_them_in_another_way(method, path):
    assert status_of(method, path) == 405


def test_a_session_without_a_permit_cannot_upload():
    assert status_of("PUT", "/_stcore/upload_file/session/file") == 403


@pytest.mark.parametrize(("method", "path"), [("GET", "/"), ("POST", "/api"), ("POST", "/api/entries")])
def test_reading_and_the_api_pass(method, path):
    assert status_of(method, path) == 204

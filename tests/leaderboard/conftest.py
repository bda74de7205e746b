import re

import pytest

from benchmark.fixtures.serving import chromium, new_page, serving
from tests.support.filled_workspace import fill


@pytest.fixture(scope="session")
def filled(tmp_path_factory):
    """Shared by the tests that only read."""
    return fill(tmp_path_factory.mktemp("filled"))


@pytest.fixture(scope="session")
def server(filled):
    """Of `filled`, so a test that changes anything needs its own."""
    with serving(filled.path) as server:
        yield server
        assert "Traceback" not in server.log.read_text()


@pytest.fixture(scope="module")
def browser(program):
    """Not the session's: while Playwright runs, no other test of the process can start it or an event loop."""
    with chromium(program("chromium")) as browser:
        yield browser


@pytest.fixture
def page(browser):
    """A tab that must fetch nothing that a name points to, nothing from elsewhere, and raise no error."""
    page, asked, errors = new_page(browser), [], []
    page.on("request", lambda request: asked.append(request.url))
    page.on("websocket", lambda socket: asked.append(socket.url.replace("ws:", "http:")))
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda line: "Content Security Policy" in line.text and errors.append(line.text))
    yield page
    page.close()
    home = re.match(r"file://|http://[^/]+/", asked[0])[0]
    assert [
        url for url in asked if not url.startswith((home, "blob:", "data:")) or url.endswith("canary.png")
    ] == []
    assert errors == []

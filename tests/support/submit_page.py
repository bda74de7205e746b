"""The Submit page in this process, with the API behind it, as the server joins them."""

from xml.etree import ElementTree

from starlette.applications import Starlette
from starlette.testclient import TestClient

from affectbench.access.admission import Admission
from affectbench.http.app import api_mount
from affectbench.leaderboard.address import Address
from affectbench.leaderboard.plain_server import PlainServer

ORIGIN = "http://127.0.0.1"


def site(workspace):
    """Use it in a `with` block, which keeps one event loop for all its requests."""
    admission = Admission(workspace)
    api = api_mount(admission)
    app = PlainServer(Starlette(routes=[api]), workspace.path, Address(), admission, api.path)
    return TestClient(app, base_url=ORIGIN, headers={"Origin": ORIGIN})


def press(client, kind, task, team=None, **request):
    """Sends one of the page's forms, as a page that was drawn for `team` would."""
    query = {"page": "submit", "task": task, "team": team or "", "do": kind}
    return client.post("/", params=query, **request)


def main_of(response):
    return ElementTree.fromstring(
        response.text[response.text.index("<main") : response.text.index("</html>")]
    )


def answer_of(response):
    """The text of what the form ended on."""
    return " ".join(main_of(response).find(".//*[@id='answer']").itertext())

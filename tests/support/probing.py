"""Everything that a team can ask of a hosted study, and each answer as text.

Calls, pages, charts, metrics, forms and addresses are listed from their registries, so new ones are asked too.
A new required parameter fails here until it has a value in `REQUIRED`.
"""

import dataclasses
import inspect
import io
import itertools
import json
import pkgutil
import re
import zipfile
from contextlib import contextmanager
from functools import cache
from importlib import import_module

import numpy as np
import pandas as pd
import pytest

import affectbench
from affectbench.access import challenges, scope, visibility
from affectbench.actions import boards
from affectbench.leaderboard.blocks import Charts, Downloads, Request
from affectbench.leaderboard.markup import file_name
from affectbench.leaderboard.posting import POSTS
from affectbench.leaderboard.views.pages import VIEWS, page
from affectbench.output.charts.kinds import KINDS
from affectbench.scoring import catalogue
from affectbench.scoring.metrics import METRICS
from affectbench.store.workspace import Workspace
from tests.support.challenges import TEST, bearer, form
from tests.support.openapi import operations
from tests.support.studies import guesses
from tests.support.submit_page import press, site

HOSTED = ("heat", "mood")
NAMES = ("red/probes", "red/old", "blue", "baseline")
"""The asking team's final entry and an earlier one, a rival's, and the organiser's."""
REQUIRED = {
    **dict.fromkeys(("name", "entry", "a"), NAMES[0]),
    "b": "blue",
    "clip": TEST["id"].iloc[0],
    "predictions": guesses(TEST, "heat"),
    "features": "logmel",
    "description": "changed",
}
OPTIONAL = {
    "split": ("test", "test2", "val", "all"),
    "part": ("public", "private", "all"),
    "metric": tuple(METRICS),
    "condition": ("snr10",),
    "method": ("seeds",),
    "seed": ("1",),
    "by": ("clip", "speaker", "target", "gender"),
}
_ONLY_IN_PYTHON = {"metrics": [[metric] for metric in METRICS], "against": ["blue"], "probabilities": [True]}
_TIMES = re.compile(r'<span class="from-now">.*?</span>|\d{4}-\d\d-\d\d[ T][\d:.]+')


def all_answers(study, tokens, side_doors, files):
    """What the team "red" is told, by question. `side_doors` are tasks in no phase, and `files` are to send."""
    tasks = (*HOSTED, "both", *side_doors)
    with _setting_read_once(), site(study) as client:
        with pytest.MonkeyPatch.context() as patch:  # Until something is sent, the entries stay the same too.
            patch.setattr(scope, "standings", cache(scope.standings))
            answers = [
                *_in_python(study.as_visitor("red"), tasks),
                *_in_the_report(study),
                *_in_pages(study.as_visitor("red"), tasks),
                *_reading_over_http(client, tokens["red"], tasks),
            ]
        answers += _sending_over_http(client, files)
    return {question: _TIMES.sub("", answer) for question, answer in answers}


@contextmanager
def _setting_read_once():
    """No question changes a corpus, a task or the rules, and looking for changes would take half of the time."""
    rules = cache(challenges.installed)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Workspace, "imported", cache(Workspace.imported))
        patch.setattr(Workspace, "database", property(cache(Workspace.database.fget)))
        patch.setattr(Workspace, "has_database", True)
        for module in (challenges, scope, visibility):
            patch.setattr(module, "installed", rules)
        patch.setattr(catalogue, "read_task_file", cache(catalogue.read_task_file))
        patch.setattr("affectbench.leaderboard.site._vega_script", lambda: "")  # It is a library's code.
        yield


def _one_at_a_time(task, keys, values=OPTIONAL):
    """No option, and then each value of each. A task in no phase is asked for its hidden split alone."""
    if task not in (*HOSTED, "both"):
        values = {"split": ["all" if task == "loso" else "test"]}
    return [{}] + [{key: value} for key in keys for value in values.get(key, ())]


def _calls():
    """The public calls and those that the pages use for boards, as far as they take a task and a viewer."""
    found = [getattr(affectbench, name) for name in affectbench.__all__]
    for module in pkgutil.iter_modules(boards.__path__, f"{boards.__name__}."):
        found += [each for name, each in vars(import_module(module.name)).items() if name[0] != "_"]
    for call in dict.fromkeys(filter(inspect.isfunction, found)):
        parameters = inspect.signature(call).parameters
        first, viewer = next(iter(parameters), None), parameters.get("workspace")
        if first in ("task", "tasks") and viewer and viewer.kind == viewer.KEYWORD_ONLY:
            yield call, list(parameters.values())[1:]


def _in_python(viewer, tasks):
    def asked(call, *given, **options):
        try:
            answer = _as_text(call(*given, **options, workspace=viewer))
        except affectbench.Refused as refusal:
            answer = str(refusal)
        shown = {key: value for key, value in options.items() if key not in REQUIRED}
        return f"call {call.__name__} {given} {shown}", answer

    for (call, parameters), task in itertools.product(_calls(), tasks):
        entries = NAMES[::2] if any(each.kind == each.VAR_POSITIONAL for each in parameters) else ()
        named = [each for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
        needed = {each.name: REQUIRED[each.name] for each in named if each.default is each.empty}
        for options in _one_at_a_time(task, [each.name for each in named], OPTIONAL | _ONLY_IN_PYTHON):
            yield asked(call, task, *entries, **needed, **options)
    for (name, kind), task in itertools.product(KINDS.items(), tasks):
        entries = (NAMES[0], "blue/best")[: kind.fewest_entries]
        for options in _one_at_a_time(task, set(kind.options) - {"metric"}):
            yield asked(affectbench.plot, name, task, *entries, **options)


def _in_the_report(study):
    """As the organiser writes it."""
    folder = affectbench.write_report(study.path / "report", workspace=study).parent
    for file in folder.rglob("*"):
        if file.is_file() and file.suffix != ".js":
            yield f"report {file.relative_to(folder)}", _as_text(file.read_bytes())


def _in_pages(viewer, tasks):
    """Each page of each task, the pages that those link to, and all their charts and downloads."""
    about = {"entry": NAMES[0], "a": NAMES[0], "b": "blue/best"}
    first = [{"page": name, "task": task, **about} for name in VIEWS if name != "overview" for task in tasks]
    first.append({"page": "overview"})
    for task in HOSTED:
        first += [{"task": task, **options} for options in _one_at_a_time(task, ["metric", "part"])]
    queries = {_address(query := {key: [value] for key, value in each.items()}): query for each in first}

    def note_link(query):
        if query.get("page") != [
            "compare"
        ]:  # Every link carries the pair along, and only this page reads it.
            query = {key: values for key, values in query.items() if key not in ("a", "b")}
        if query.get("split") not in (["train"], ["val"]) and "do" not in query:  # Forms are sent below.
            linked.setdefault(_address(query), query)
        return _address(query)

    linked, fetched = {}, {}
    for group, address_of in ((queries, note_link), (linked, _address)):
        for address, query in group.items():
            blocks = page(Request(viewer, query, address_of, fetched=fetched), VIEWS)
            yield f"page {address}", "".join(map(_as_text, blocks))


def _address(query):
    return json.dumps(query, sort_keys=True)


def _reads(task, values):
    for endpoint in operations("get"):
        assert set(endpoint.optional) <= set(OPTIONAL)
        needed = {key: REQUIRED[key] for key in endpoint.required}
        queries = [needed | options for options in _one_at_a_time(task, endpoint.optional, values)]
        queries += [needed | {key: name} for key in endpoint.required[:1] for name in NAMES[1:]]
        yield from ((endpoint.path.format(task=task), query) for query in queries)


def _plain_pages(task):
    """What the server answers without Streamlit: the Submit page, and downloads."""
    yield "/", {"page": "submit", "task": task}
    for name in NAMES:
        yield (
            "/",
            {
                "page": "entry",
                "task": task,
                "entry": name,
                "download": f"{file_name(task, 'test', name)}.zip",
            },
        )


def _told(response):
    assert response.status_code < 429, response.text
    return f"{response.status_code} {_as_text(response.content)}"


def _reading_over_http(client, token, tasks):
    """It leaves the client signed in. The team sees all that a stranger does, so it alone tries every option."""
    yield "openapi", _told(client.get("/api/openapi.json"))
    for task in tasks:
        for path, query in _reads(task, {} if task in HOSTED else OPTIONAL):
            yield f"nobody {path} {query}", _told(client.get(path, params=query))
    press(client, "sign-in", "heat", data={"token": token}).raise_for_status()
    client.headers.update(bearer(token))
    for task in HOSTED:
        for path, query in itertools.chain(_reads(task, OPTIONAL), _plain_pages(task)):
            yield f"red {path} {query}", _told(client.get(path, params=query))


def _sending_over_http(client, files):
    def forms(takes_files):
        if takes_files:
            return {kind: form(sent, name=kind) for kind, sent in files.items()}
        return {"old": {"data": {"name": "old", "split": "test"}}}

    for task in (*HOSTED, "glow"):
        for endpoint in operations("post"):
            for kind, request in forms("files" in endpoint.required).items():
                response = client.post(endpoint.path.format(task=task), **request)
                yield f"{endpoint.path} {task} {kind}", _told(response)
    for button, post in POSTS.items():
        for kind, request in forms("files" in post.fields).items():
            yield f"form {button} {kind}", _told(press(client, button, "heat", "red", **request))


def _as_text(value):
    """With every digit, and also with what a `repr` would leave out."""
    if isinstance(value, bytes) and value.startswith(b"PK"):  # Without the time at which it was made.
        archive = zipfile.ZipFile(io.BytesIO(value))
        return "".join(name + archive.read(name).decode() for name in archive.namelist())
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, Downloads):
        return "".join(_as_text(download.content()) for download in value.downloads)
    if isinstance(value, Charts):
        return "".join(map(_as_text, value.charts))
    if isinstance(value, pd.DataFrame | pd.Series):
        return value.to_csv()
    if isinstance(value, np.ndarray):
        return str(value.tolist())
    if dataclasses.is_dataclass(value):
        return _as_text(vars(value))
    if isinstance(value, dict):
        return _as_text(list(value.items()))
    if isinstance(value, list | tuple):
        return ", ".join(map(_as_text, value))
    return str(value)

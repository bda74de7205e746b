"""The OpenAPI document, against what the API answers."""

import subprocess
import sys

import pytest
from jsonschema import Draft202012Validator

import affectbench
from tests.support.challenges import CLIPS, api, bearer, form, install, uploads
from tests.support.manual import ROOT
from tests.support.openapi import document, operations
from tests.support.studies import open_study


@pytest.fixture(scope="module")
def red(tmp_path_factory):
    """A team with the entries "a" and "b" on each task."""
    study = open_study(tmp_path_factory.mktemp("openapi") / "workspace", CLIPS)
    install(study, max_entries=9)
    with api(study) as client:
        client.headers.update(bearer(affectbench.add_team("red", workspace=study)))
        for task in ("heat", "mood"):
            for seed, name in enumerate("ab"):
                files = uploads(study, task, seed=seed, runs=seed + 1)
                client.post(f"/api/tasks/{task}/entries", **form(files, name=name)).raise_for_status()
        client.files = uploads(study, seed=7)
        yield client


def closed(schema):
    """The schema, but failing on an object that has a key which it does not list."""
    if isinstance(schema, list):
        return [closed(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    schema = {key: each if key == "allOf" else closed(each) for key, each in schema.items()}
    return schema | {"unevaluatedProperties": False} if "$ref" in schema else schema


def test_every_answer_has_the_keys_and_types_that_the_document_gives(red):
    served = red.get("/api/openapi.json").json()
    strict, answers = closed(served), []
    for read in operations("get"):
        query = {key: {"name": "a"}.get(key, key) for key in read.required}
        for task in ("heat", "mood", "both", "no-such-task"):
            answers.append((read, "get", red.get(read.path.format(task=task), params=query)))
    for write in operations("post"):
        sent = form(red.files, name="new") if "files" in write.required else {"data": {"name": "new"}}
        answers.append((write, "post", red.post(write.path.format(task="heat"), **sent)))

    for operation, method, response in answers:
        responses = strict["paths"][operation.path.removeprefix("/api")][method]["responses"]
        status = str(response.status_code) if response.is_success else "4XX"
        promised = responses[status]["content"][response.headers["Content-Type"].partition(";")[0]]
        if promised:
            validator = Draft202012Validator(promised["schema"] | {"components": strict["components"]})
            validator.validate(response.json())
    answered = {operation for operation, _, response in answers if response.is_success}
    assert answered == {*operations("get"), *operations("post")}
    assert served["servers"] == [{"url": "/api"}]
    assert (
        "ahead" in served["components"]["schemas"]["RowWithVerdicts"]["properties"]["verdicts"]["description"]
    )


def test_there_is_no_page_that_would_load_scripts_from_another_host(red):
    assert {red.get(f"/api/{page}").status_code for page in ("docs", "redoc")} == {404}


def test_every_read_refuses_an_unknown_parameter(red):
    for read in operations("get"):
        query = dict.fromkeys((*read.required, "splt"), "a")
        response = red.get(read.path.format(task="heat"), params=query)
        assert (response.status_code, response.json()["code"]) == (400, "malformed"), read.path


def test_an_empty_parameter_counts_as_left_out(red):
    assert (
        red.get("/api/tasks/heat/board?split=&condition=").json() == red.get("/api/tasks/heat/board").json()
    )
    assert red.get("/api/tasks/heat/compare?a=&b=b").json()["error"] == 'the parameter "a" is missing'
    parameters = document()["paths"]["/tasks/{task}/compare"]["get"]["parameters"]
    assert {each["name"] for each in parameters if each["schema"].get("minLength")} == {"a", "b"}


def test_the_manual_has_every_address():
    page = (ROOT / "docs" / "api.md").read_text()
    lines = [f"`{method.upper()} {each.path}`" for method in ("get", "post") for each in operations(method)]
    assert [line for line in lines if line not in page] == []


def test_a_team_s_commands_do_not_import_the_server():
    code = "import sys, affectbench.http.client, affectbench.cli.hosting; assert 'fastapi' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)

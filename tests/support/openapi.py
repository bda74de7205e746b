"""Every address of the API, as its OpenAPI document lists them, so that a test covers new ones too."""

from dataclasses import dataclass
from functools import cache

from affectbench.http.app import api_mount


@dataclass(frozen=True)
class Operation:
    path: str
    """With `/api` before it, and `{task}` to fill in."""
    required: tuple[str, ...]
    """The query's parameters, or the form's fields."""
    optional: tuple[str, ...]


@cache
def document():
    return api_mount(None).app.openapi()


def operations(method):
    """Those of "get" or "post"."""
    found = []
    for path, methods in document()["paths"].items():
        if method in methods:
            names = _inputs(methods[method])
            required = tuple(name for name, needed in names.items() if needed)
            optional = tuple(name for name, needed in names.items() if not needed)
            found.append(Operation(f"/api{path}", required, optional))
    return found


def _inputs(operation):
    if "requestBody" in operation:
        form = operation["requestBody"]["content"]["multipart/form-data"]["schema"]
        return {name: name in form["required"] for name in form["properties"]}
    return {
        each["name"]: each["required"] for each in operation.get("parameters", ()) if each["in"] == "query"
    }

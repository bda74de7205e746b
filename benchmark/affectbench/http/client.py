"""A team's side of the API."""

import os
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote, urlsplit

import pandas as pd
import requests
from pydantic import TypeAdapter, ValidationError

from affectbench.access.client_limits import MAX_FILES, MAX_UPLOAD_BYTES, TooLarge
from affectbench.access.tokens import TOKEN
from affectbench.actions.entries.checking import Checked
from affectbench.actions.entries.prediction_files import Predictions, sources_of
from affectbench.actions.entries.seeds import named_seed
from affectbench.actions.hosting.receipts import Receipt, TaskStatus
from affectbench.base.display import Results
from affectbench.base.errors import Refused
from affectbench.base.progress import log
from affectbench.base.wording import printable
from affectbench.tables import Upload
from affectbench.tables.writing import csv_bytes

T = TypeVar("T")

PAUSES = (0.5, 1, 2, 4, 8)
"""Seconds before each retry. Any request may be sent again, because the server counts an entry once."""
_TIMEOUTS = (60, 900)
"""For each block to be sent, and for the answer, which in a rush waits its turn."""
_PASSING_FAULTS = (408, 500, 502, 503, 504)


class Unanswered(Refused):
    """The server may or may not have done what was asked."""


class Client:
    """A team's connection to a challenge's server. The token is `$AFFECTBENCH_TOKEN` unless it is given."""

    def __init__(self, server: str, token: str | None = None) -> None:
        self._address = _address(server)
        self._token = (token or os.environ.get("AFFECTBENCH_TOKEN", "")).strip()
        if not TOKEN.fullmatch(self._token):
            fault = "does not hold a whole token" if self._token else "is not set"
            raise Refused(
                f"AFFECTBENCH_TOKEN {fault}. The organiser gives each team one, starting with afb_."
            )

    def check(self, task: str, predictions: Predictions, *, split: str | None = None) -> Checked:
        """Whether predictions are valid. It uses no try."""
        return _parsed(Checked, self._post(task, "check", {"split": split}, _uploads(predictions)))

    def submit(
        self,
        task: str,
        predictions: Predictions,
        name: str,
        *,
        split: str | None = None,
        description: str | None = None,
        trained_on: Sequence[str] | None = None,
    ) -> Receipt:
        """Submit one entry, each table being one seed or one fold of a seed.

        Sending an entry again changes its `description` and `trained_on` if they are given. Empty ones clear.
        """
        if trained_on is not None and not trained_on:
            trained_on = [""]  # A form cannot hold an empty list.
        fields = {"name": name, "split": split, "description": description, "trained_on": trained_on}
        answer = self._post(task, "entries", fields, _uploads(predictions))
        return _parsed(Receipt, {**answer, "score": answer})

    def status(self) -> list[TaskStatus]:
        """The team's entries and tries on each task of each phase."""
        return Results(_parsed(list[TaskStatus], self._ask("GET", "team").get("tasks")))

    def pick_final(self, task: str, name: str, *, split: str | None = None) -> None:
        """Make an entry the one that ranks the team."""
        self._post(task, "final", {"name": name, "split": split})

    def withdraw(self, task: str, name: str, *, split: str | None = None) -> None:
        """Withdraw an entry. The try is not returned."""
        self._post(task, "withdraw", {"name": name, "split": split})

    def restore(self, task: str, name: str, *, split: str | None = None) -> None:
        """Undo a withdrawal, while the phase is open."""
        self._post(task, "restore", {"name": name, "split": split})

    def _post(
        self, task: str, action: str, fields: dict[str, Any], files: Sequence[Upload] = ()
    ) -> dict[str, Any]:
        parts = [("files", (file.name, file.content)) for file in files]
        answer = self._ask("POST", f"tasks/{quote(task, safe='')}/{action}", data=fields, files=parts)
        for warning in answer.get("warnings", ()):
            log.warning("%s", printable(str(warning)))
        return answer

    def _authorised(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        """As a header alone, the token would give way to a line in ~/.netrc."""
        request.headers["Authorization"] = f"Bearer {self._token}"
        return request

    def _ask(self, method: str, path: str, **body: Any) -> dict[str, Any]:
        url = f"{self._address}/api/{path}"
        for pause in PAUSES:
            try:
                return self._ask_once(method, url, body)
            except Unanswered as fault:
                log.warning("%s. Trying again.", printable(fault.message.rstrip(".")))
                time.sleep(pause)
        try:
            return self._ask_once(method, url, body)
        except Unanswered as fault:
            fault.add_note("It is safe to send the same request again: an entry counts once.")
            raise

    def _ask_once(self, method: str, url: str, body: dict[str, Any]) -> dict[str, Any]:
        try:
            response = requests.request(
                method, url, auth=self._authorised, allow_redirects=False, timeout=_TIMEOUTS, **body
            )
        except requests.exceptions.SSLError:
            raise Refused(f"{self._address} gave no secure connection with a valid certificate") from None
        except requests.RequestException as error:
            raise Unanswered(f"no answer from {self._address} ({type(error).__name__})") from None
        if response.is_redirect:
            raise Refused(
                f"{self._address} redirects to {response.headers['location']}, and a token never follows a "
                "redirect. If that is the challenge's server, give its address to --server."
            )
        try:
            answer = dict(response.json())
        except (ValueError, TypeError):
            answer = {}
        if response.ok and answer:
            return answer
        passing = response.status_code in _PASSING_FAULTS or answer.get("code") == "rate"
        foreign = f"{url} answered {response.status_code} {response.reason}, and not as affectbench does"
        kind = Unanswered if passing else Refused
        raise kind(str(answer.get("error", foreign)), answer.get("problems", ()))


def _address(server: str) -> str:
    try:
        url = urlsplit(server.strip())
        plain = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        plain = False
    if not plain or "@" in url.netloc or url.query or url.fragment:
        raise Refused("the server's address must look like https://challenge.example.org")
    if url.scheme == "http" and url.hostname not in ("localhost", "127.0.0.1", "::1"):
        log.warning("%s is not https, so the token travels unencrypted", url.netloc)
    return url.geturl().rstrip("/").removesuffix("/api")


def _uploads(predictions: Predictions) -> list[Upload]:
    sources, uploads = sources_of(predictions), []
    paths = [source for source in sources if isinstance(source, Path)]
    if len(sources) > MAX_FILES or sum(path.stat().st_size for path in paths) > MAX_UPLOAD_BYTES:
        raise TooLarge.upload()
    for number, source in enumerate(sources, 1):
        if isinstance(source, pd.DataFrame | pd.Series):
            has_index = not isinstance(source.index, pd.RangeIndex) or bool(source.index.name)
            content = csv_bytes(pd.DataFrame(source), index=has_index)
            uploads.append(Upload(f"table {number}", content))
        elif isinstance(source, Path | str):
            uploads.append(Upload(_upload_name(Path(source)), Path(source).read_bytes()))
        else:
            uploads.append(source() if callable(source) else source)
    return uploads


def _upload_name(path: Path) -> str:
    """A folder's name stays private, except for the seed that it gives."""
    if named_seed(path.name) is None and (seed := named_seed(str(path))) is not None:
        return f"seed{seed}/{path.name}"
    return path.name


def _parsed(kind: type[T], answer: object) -> T:
    try:
        return TypeAdapter(kind).validate_python(answer)
    except ValidationError:
        raise Unanswered("the server's answer is not one that this version of affectbench reads") from None

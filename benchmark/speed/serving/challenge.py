"""A challenge on the A-VB tasks, served on loopback, and requests to it."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import requests
from urllib3 import encode_multipart_formdata

import affectbench
from affectbench.corpora.builtin.hume_vb import LABEL_FILES
from benchmark.fixtures.label_files import predictions_for, write_hume
from benchmark.fixtures.serving import PATIENCE, serving

TARGETS = {f"avb-{name.removesuffix('_info')}": list(targets) for name, targets in LABEL_FILES.items()}
RULES = """[[phases]]
tasks = ["avb"]
split = "test"
opens = 2001-01-01T00:00:00Z
closes = 2999-01-01T00:00:00Z
max_entries = 10
max_per_day = 10
private_share = 0.5
"""

Body = tuple[bytes, str]


@dataclass(frozen=True)
class Host:
    url: str
    pid: int
    tokens: list[str]

    def get(self, path: str, team: int | None = None) -> requests.Response:
        return self._ask("GET", path, team, {}, None)

    def post(self, path: str, team: int, sent: Body) -> None:
        self._ask("POST", path, team, {"Content-Type": sent[1]}, sent[0])

    def _ask(
        self, method: str, path: str, team: int | None, headers: dict[str, str], data: bytes | None
    ) -> requests.Response:
        """Any request that fails ends the measurement."""
        if team is not None:
            headers["Authorization"] = f"Bearer {self.tokens[team]}"
        answer = requests.request(
            method, f"{self.url}/api/{path}", headers=headers, data=data, timeout=PATIENCE
        )
        answer.raise_for_status()
        return answer


def submission(labels: pd.DataFrame, task: str, error: float = 0.5, seed: int = 0) -> bytes:
    return predictions_for(labels, "Test", TARGETS[task], error, seed).to_csv(index=False).encode()


def body(name: str, *files: bytes) -> Body:
    parts = [("files", (f"seed-{seed}.csv", content)) for seed, content in enumerate(files)]
    return encode_multipart_formdata([("name", name), *parts])


@contextmanager
def hosting(labels: pd.DataFrame, teams: int) -> Iterator[Host]:
    with tempfile.TemporaryDirectory() as name:
        folder, workspace = Path(name), Path(name, "workspace")
        affectbench.import_corpus(
            "hume-vb", write_hume(folder, labels, test_labels=True), workspace=workspace
        )
        (folder / "rules.toml").write_text(RULES)
        affectbench.host(folder / "rules.toml", workspace=workspace)
        tokens = [affectbench.add_team(f"team {number}", workspace=workspace) for number in range(teams)]
        with serving(workspace) as server:
            yield Host(server.url, server.process.pid, tokens)

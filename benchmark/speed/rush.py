"""A deadline rush: 50 teams upload full-size files for the four A-VB tasks at once, while a board is read.

The baseline is the server that an organiser would write: Starlette, pandas, scikit-learn and SQLite. It checks
less, has no quotas, and its board has no verdicts. Both servers listen on loopback, beside their clients.
"""

import socket
import sqlite3
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
import requests
from timing import Ratio, best_of, report
from urllib3 import encode_multipart_formdata

sys.path.insert(0, str(Path(__file__).parents[2]))

import affectbench
from affectbench.corpora.hume_vb import LABEL_FILES
from tests.generated import hume_labels, predictions_for, write_hume
from tests.serving import serving

TEAMS, PATIENCE = 50, 140
TARGETS = {f"avb-{name.removesuffix('_info')}": list(targets) for name, targets in LABEL_FILES.items()}
RULES = """[[phases]]
tasks = ["avb"]
split = "test"
opens = 2001-01-01T00:00:00Z
closes = 2999-01-01T00:00:00Z
max_entries = 5
private_share = 0.5
"""

Body = tuple[bytes, str]


@dataclass(frozen=True)
class Rush:
    seconds: float
    board_seconds: list[float]


def body(name: str, *files: bytes) -> Body:
    parts = [("files", (f"seed-{seed}.csv", content)) for seed, content in enumerate(files)]
    return encode_multipart_formdata([("name", name), *parts])


def post(url: str, token: str, sent: Body) -> None:
    headers = {"Authorization": f"Bearer {token}", "Content-Type": sent[1]}
    requests.post(url, sent[0], headers=headers, timeout=PATIENCE).raise_for_status()


def get(url: str, token: str = "") -> requests.Response:
    response = requests.get(
        url, headers={"Authorization": f"Bearer {token}"} if token else {}, timeout=PATIENCE
    )
    response.raise_for_status()
    return response


def rush(url: str, tokens: list[str], bodies: dict[str, Body]) -> Rush:
    """Any request that fails ends the measurement."""
    done = threading.Event()

    def team(token: str) -> None:
        for task, sent in bodies.items():
            post(f"{url}/api/tasks/{task}/entries", token, sent)

    def reader() -> list[float]:
        times = []
        while not done.wait(0.2):
            times.append(best_of(1, lambda: get(f"{url}/api/tasks/avb-high/board")))
        return times

    get(f"{url}/api/tasks/avb-high/board")
    with ThreadPoolExecutor(len(tokens) + 1) as threads:
        reading = threads.submit(reader)
        try:
            seconds = best_of(1, lambda: list(threads.map(team, tokens)))
        finally:
            done.set()
    for task in bodies:
        assert len(get(f"{url}/api/tasks/{task}/board").json()["rows"]) == len(tokens)
    return Rush(seconds, reading.result())


def plain_server(folder: Path, descriptor: int) -> None:
    import signal

    import uvicorn
    from sklearn.metrics import recall_score
    from starlette.applications import Starlette
    from starlette.concurrency import run_in_threadpool
    from starlette.requests import Request
    from starlette.responses import JSONResponse
    from starlette.routing import Route

    labels = pd.read_parquet(folder / "test.parquet")

    def execute(statement: str, *values: object) -> list[object]:
        with closing(sqlite3.connect(folder / "plain.db", PATIENCE)) as database, database:
            return database.execute(statement, values).fetchall()

    def store(task: str, team: str, content: bytes) -> float:
        truth = labels[TARGETS[task]]
        guess = pd.read_csv(BytesIO(content), index_col="File_ID").loc[truth.index, truth.columns]
        assert guess.notna().all(axis=None)
        if task == "avb-type":
            score = recall_score(truth.iloc[:, 0], guess.iloc[:, 0], average="macro")
        else:
            x, y = truth.to_numpy(), guess.to_numpy()
            covariance = ((x - x.mean(0)) * (y - y.mean(0))).mean(0)
            score = np.mean(2 * covariance / (x.var(0) + y.var(0) + (x.mean(0) - y.mean(0)) ** 2))
        execute("INSERT INTO entries VALUES (?, ?, ?, ?)", task, team, float(score), content)
        return float(score)

    async def enter(request: Request) -> JSONResponse:
        async with request.form() as form:
            given = request.path_params["task"], request.headers["authorization"], await form["files"].read()
        return JSONResponse({"score": await run_in_threadpool(store, *given)}, 201)

    def board(request: Request) -> JSONResponse:
        query = "SELECT team, score FROM entries WHERE task = ? ORDER BY score DESC"
        return JSONResponse({"rows": execute(query, request.path_params["task"])})

    execute("PRAGMA journal_mode = WAL")
    execute("CREATE TABLE entries (task, team, score, file)")
    routes = [
        Route("/api/tasks/{task}/entries", enter, methods=["POST"]),
        Route("/api/tasks/{task}/board", board),
    ]
    signal.alarm(2 * PATIENCE)
    uvicorn.Server(uvicorn.Config(Starlette(routes=routes), log_level="warning")).run(
        [socket.socket(fileno=descriptor)]
    )


@contextmanager
def plain_serving(folder: Path) -> Iterator[tuple[str, int]]:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = [sys.executable, __file__, str(folder), str(listener.fileno())]
        with subprocess.Popen(command, pass_fds=[listener.fileno()]) as process:
            try:
                yield f"http://127.0.0.1:{listener.getsockname()[1]}", process.pid
            finally:
                process.kill()


def describe(who: str, result: Rush, bodies: dict[str, Body], pid: int) -> None:
    uploads, size = TEAMS * len(bodies), TEAMS * sum(len(sent[0]) for sent in bodies.values()) / 1e6
    rates = f"{uploads / result.seconds:.1f} uploads and {size / result.seconds:.0f} MB a second"
    board = (
        f"median {median(result.board_seconds) * 1e3:.0f} ms, worst {max(result.board_seconds) * 1e3:.0f} ms"
    )
    print(f"{who}: {uploads} uploads, {size:.0f} MB, {rates}; board {board}; {peak(pid)}", file=sys.stderr)


def peak(pid: int) -> str:
    status = Path(f"/proc/{pid}/status")
    kib = status.read_text().partition("VmHWM:")[2].split()[0] if status.exists() else None
    return f"peak memory {int(kib) // 1024} MiB" if kib else "peak memory unknown"


def time_endpoints(url: str, tokens: list[str], files: dict[str, bytes], pid: int) -> None:
    """With 50 teams on each board."""
    high, token = "tasks/avb-high", tokens[0]
    reads = ["challenge", "tasks", high, f"{high}/template", f"{high}/board", "tasks/avb/board", "team"]
    reads += [
        f"{high}/compare?a=team 0&b=team 1",
        f"{high}/entry?name=team 0",
        f"{high}/predictions?name=team 0",
    ]
    times = {f"GET {path}": best_of(5, lambda path=path: get(f"{url}/api/{path}", token)) for path in reads}
    writes = {f"{high}/check": [body("", files["avb-high"])] * 3, f"{high}/final": [body("rush")] * 3}
    writes |= {f"tasks/{task}/entries": [body(name, file) for name in "abc"] for task, file in files.items()}
    writes[f"{high}/withdraw"] = [body(name) for name in "abc"]
    for path, bodies in writes.items():
        each = (
            best_of(1, lambda path=path, sent=sent: post(f"{url}/api/{path}", token, sent)) for sent in bodies
        )
        times[f"POST {path}"] = min(each)
    # Each seed differs from the others in one digit, or they would count as one.
    seeds = body("seeds", *(files["avb-culture"].replace(b",0.", b",0.%02d" % seed, 1) for seed in range(20)))
    address = f"{url}/api/tasks/avb-culture/entries"
    times[f"POST 20 seeds of avb-culture, {len(seeds[0]) >> 20} MiB"] = best_of(
        1, lambda: post(address, token, seeds)
    )
    for what, seconds in times.items():
        print(f"{seconds * 1e3:8.0f} ms  {what}", file=sys.stderr)
    print(f"after these, {peak(pid)}", file=sys.stderr)


def measure() -> Iterator[Ratio]:
    labels = hume_labels()
    files = {
        task: predictions_for(labels, "Test", targets).to_csv(index=False).encode()
        for task, targets in TARGETS.items()
    }
    bodies = {task: body("rush", content) for task, content in files.items()}
    with tempfile.TemporaryDirectory() as name:
        folder, workspace = Path(name), Path(name, "workspace")
        affectbench.import_corpus(
            "hume-vb", write_hume(folder, labels, test_labels=True), workspace=workspace
        )
        (folder / "rules.toml").write_text(RULES)
        affectbench.host(folder / "rules.toml", workspace=workspace)
        tokens = [affectbench.add_team(f"team {number}", workspace=workspace) for number in range(TEAMS)]
        with serving(workspace) as server:
            ours = rush(server.url, tokens, bodies)
            describe("affectbench", ours, bodies, server.process.pid)
            time_endpoints(server.url, tokens, files, server.process.pid)
        labels.query("Split == 'Test'").set_index("File_ID").to_parquet(folder / "test.parquet")
        with plain_serving(folder) as (url, pid):
            plain = rush(url, tokens, bodies)
            describe("plain server", plain, bodies, pid)
    baseline = "a plain Starlette, pandas and SQLite server"
    yield Ratio("50 teams upload the four A-VB tasks at once", baseline, plain.seconds, ours.seconds)
    yield Ratio(
        "the slowest board during that rush", baseline, max(plain.board_seconds), max(ours.board_seconds)
    )


if __name__ == "__main__":
    if sys.argv[1:]:
        plain_server(Path(sys.argv[1]), int(sys.argv[2]))
    else:
        report(measure())

"""The server that an organiser would write: Starlette, pandas, scikit-learn and SQLite.

It checks less than affectbench, has no quotas or private part, takes any token, and gives no verdicts.
"""

import signal
import socket
import sqlite3
import sys
from contextlib import closing
from io import BytesIO
from pathlib import Path

import numpy as np
import pandas as pd
import uvicorn
from sklearn.metrics import recall_score
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

LONGEST_LIFE = 300
FOLDER, DESCRIPTOR = Path(sys.argv[1]), int(sys.argv[2])
LABELS = {file.stem: pd.read_parquet(file) for file in FOLDER.glob("*.parquet")}


def execute(statement: str, *values: object) -> list[tuple]:
    with closing(sqlite3.connect(FOLDER / "plain.db", LONGEST_LIFE)) as database, database:
        return database.execute(statement, values).fetchall()


def read(task: str, content: bytes) -> pd.DataFrame:
    truth = LABELS[task]
    guess = pd.read_csv(BytesIO(content), index_col="File_ID").loc[truth.index, truth.columns]
    assert guess.notna().all(axis=None)
    return guess


def score(task: str, guess: pd.DataFrame) -> float:
    if task == "avb-type":
        return float(recall_score(LABELS[task].iloc[:, 0], guess.iloc[:, 0], average="macro"))
    x, y = LABELS[task].to_numpy(), guess.to_numpy()
    covariance = ((x - x.mean(0)) * (y - y.mean(0))).mean(0)
    return float(np.mean(2 * covariance / (x.var(0) + y.var(0) + (x.mean(0) - y.mean(0)) ** 2)))


def change(action: str, task: str, team: str, name: str, content: bytes) -> object:
    if action == "check":
        return {"clips": len(read(task, content))}
    if action == "entries":
        found = score(task, read(task, content))
        execute("INSERT INTO entries VALUES (?, ?, ?, ?, ?)", task, team, name, found, content)
        return {"score": found}
    execute("INSERT INTO choices VALUES (?, ?, ?, ?)", task, team, name, action)
    return status(team)


def status(team: str) -> list[tuple]:
    joined = "entries LEFT JOIN choices USING (task, team, name)"
    return execute(f"SELECT task, name, score, action FROM {joined} WHERE team = ?", team)


async def write(request: Request) -> Response:
    async with request.form() as form:
        content = await form["files"].read() if "files" in form else b""
    task, action = request.path_params["task"], request.path_params["action"]
    given = task, request.headers["authorization"], form["name"], content
    return JSONResponse(await run_in_threadpool(change, action, *given))


def view(request: Request) -> Response:
    task, asked = request.path_params["task"], request.query_params

    def of_entry(column: str, key: str) -> object:
        return execute(f"SELECT {column} FROM entries WHERE task = ? AND name = ?", task, asked[key])[0][0]

    match request.path_params["action"]:
        case "template":
            blank = pd.DataFrame(index=LABELS[task].index, columns=LABELS[task].columns)
            return Response(blank.to_csv(), media_type="text/csv")
        case "board":
            query = "SELECT name, score FROM entries WHERE task = ? ORDER BY score DESC"
            return JSONResponse({"rows": execute(query, task)})
        case "compare":
            return JSONResponse({"difference": of_entry("score", "a") - of_entry("score", "b")})
        case "entry":
            return JSONResponse({"score": of_entry("score", "name")})
    return Response(of_entry("file", "name"), media_type="text/csv")


execute("PRAGMA journal_mode = WAL")
execute("CREATE TABLE entries (task, team, name, score, file)")
execute("CREATE TABLE choices (task, team, name, action)")
routes = [
    Route("/api/challenge", lambda _: JSONResponse({"name": "Challenge"})),
    Route("/api/tasks", lambda _: JSONResponse(list(LABELS))),
    Route("/api/tasks/{task}", lambda request: JSONResponse(list(LABELS[request.path_params["task"]]))),
    Route("/api/tasks/{task}/{action}", view),
    Route("/api/tasks/{task}/{action}", write, methods=["POST"]),
    Route("/api/team", lambda request: JSONResponse(status(request.headers["authorization"]))),
]
signal.alarm(LONGEST_LIFE)
uvicorn.Server(uvicorn.Config(Starlette(routes=routes), log_level="warning")).run(
    [socket.socket(fileno=DESCRIPTOR)]
)

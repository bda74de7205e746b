"""A real PostgreSQL server, and the `database` fixture that runs a test on it and on SQLite."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote
from uuid import uuid4

import pytest

USER, PASSWORD = "organiser", "s3cret:p@ss/w%rd"
_SECONDS_TO_START = 120


@dataclass(frozen=True)
class Postgres:
    """It listens on a Unix socket in `folder`, and on no port."""

    folder: Path

    def url(self, name, password=PASSWORD):
        return f"postgresql://{USER}:{quote(password, safe='')}@/{name}?host={self.folder}"

    def execute(self, statement, name="postgres"):
        import psycopg

        settings = {"host": str(self.folder), "user": USER, "password": PASSWORD, "autocommit": True}
        with closing(psycopg.connect(dbname=name, **settings)) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None


@pytest.fixture(scope="session")
def postgres():
    psycopg = pytest.importorskip("psycopg")
    places = [*map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)), os.environ["PATH"]]
    if not (initdb := shutil.which("initdb", path=os.pathsep.join(places))):
        pytest.skip("PostgreSQL is not installed")
    # pytest's own folders are closed to other users, and too long a path for a socket.
    with tempfile.TemporaryDirectory(prefix="postgres-", dir="/tmp") as name:
        folder, how = Path(name), {"cwd": name, "stdout": subprocess.DEVNULL}
        (folder / "password").write_text(PASSWORD)
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            how["user"] = "nobody"
            for path in (folder, folder / "password"):
                shutil.chown(path, "nobody")
        account = ["--username", USER, "--pwfile", "password", "--auth", "scram-sha-256"]
        subprocess.run(
            [initdb, "data", *account, "-E", "UTF8", "--no-locale", "--no-sync"], check=True, **how
        )
        command = [Path(initdb).with_name("postgres"), "-D", "data", "-k", name, "-h", "", "-F", "-N", "300"]
        with (folder / "log").open("w") as log, subprocess.Popen(command, stderr=log, **how) as process:
            server, deadline = Postgres(folder), time.monotonic() + _SECONDS_TO_START
            try:
                while not _answers(server, psycopg):
                    assert process.poll() is None and time.monotonic() < deadline, Path(log.name).read_text()
                    time.sleep(0.05)
                yield server
            finally:
                process.send_signal(signal.SIGINT)  # The shutdown that does not wait for clients.


def _answers(server, psycopg):
    try:
        return server.execute("SELECT 1")
    except psycopg.OperationalError:
        return False


@pytest.fixture
def postgres_database(postgres, _own_workspace, monkeypatch):
    """The name of an empty database, which `AFFECTBENCH_DATABASE_URL` points at."""
    name = f"test_{uuid4().hex}"
    postgres.execute(f"CREATE DATABASE {name}")
    monkeypatch.setenv("AFFECTBENCH_DATABASE_URL", postgres.url(name))
    yield name
    postgres.execute(f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request):
    """Runs the test once on each database, and gives its kind."""
    if request.param == "postgresql":
        request.getfixturevalue("postgres_database")
    return request.param

"""A real Dask scheduler with two worker processes, all on loopback."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

_SECONDS_TO_START = 120
_AS_A_NANNY_SETS = {"OMP_NUM_THREADS": "1", "MALLOC_TRIM_THRESHOLD_": "65536"}
_LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


class Dask:
    """Its processes work in `folder`, and can import the tests."""

    def __init__(self, folder):
        self.folder, self.processes = folder, []

    def start(self, *words):
        environment = {**os.environ, **_AS_A_NANNY_SETS, "PYTHONPATH": str(Path(__file__).parents[2])}
        with (self.folder / "log").open("a") as log:
            command = [sys.executable, "-m", "dask", *words, *_LOOPBACK]
            self.processes.append(subprocess.Popen(command, cwd=self.folder, env=environment, stderr=log))
        return self.processes[-1]

    def add_worker(self, threads=1):
        options = ("--nthreads", str(threads), "--no-nanny", "--memory-limit", "0", "--local-directory", ".")
        return self.start("worker", self.address, *options)

    def alive(self):
        """The workers' processes."""
        return [process for process in self.processes[1:] if process.poll() is None]

    def client(self):
        from distributed import Client

        return Client(self.address, set_as_default=False)

    def staff(self, workers):
        """Replace the dead, and wait until just the living have joined."""
        for _ in range(workers - len(self.alive())):
            self.add_worker()
        with self.client() as client:
            until(lambda: len(client.nthreads()) == workers)

    def on_one(self, function, *arguments):
        """Run `function` in the first worker, and give that worker's address."""
        with self.client() as client:
            address = min(client.nthreads())
            client.run(function, *arguments, workers=[address])
        return address


def until(condition):
    deadline = time.monotonic() + _SECONDS_TO_START
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@contextmanager
def scheduler_in(folder):
    """A scheduler without workers."""
    pytest.importorskip("distributed")
    dask, file = Dask(folder), folder / "scheduler.json"
    try:
        dask.start("scheduler", "--port", "0", "--scheduler-file", file.name)
        until(lambda: file.exists() and file.read_text().rstrip().endswith("\n}"))
        dask.address = json.loads(file.read_text())["address"]
        yield dask
    finally:
        for process in dask.processes:
            process.kill()
            process.wait()


@pytest.fixture(scope="session")
def _dask(tmp_path_factory):
    with scheduler_in(tmp_path_factory.mktemp("dask")) as dask:
        yield dask


@pytest.fixture
def dask(_dask):
    """The session's cluster, with two workers whatever became of the last test's."""
    _dask.staff(2)
    return _dask

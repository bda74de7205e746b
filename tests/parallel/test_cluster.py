import logging
import os
import signal
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise

import pytest

from affectbench.base.errors import Refused
from affectbench.parallel.workers import Workers
from tests.support.clusters import scheduler_in, until


def meet(folder, number):
    """Returns only once two processes have come."""
    (folder / str(os.getpid())).touch()
    until(lambda: len(list(folder.iterdir())) == 2)
    return number, os.getpid()


def note(file, number):
    with file.open("a") as lines:
        lines.write(f"{number}\n")


def fit_only_in(pids):
    if os.getpid() not in pids:
        raise Refused("it came late")


def test_both_workers_take_units_and_each_unit_is_done_once(dask, tmp_path):
    numbers, pids = zip(*Workers(scheduler=dask.address).map(partial(meet, tmp_path), range(9)), strict=True)
    assert sorted(numbers) == list(range(9))
    assert set(pids) == {process.pid for process in dask.alive()}


def test_even_one_small_unit_leaves_the_client(dask):
    workers = Workers(scheduler=dask.address.removeprefix("tcp://"))
    (pid,) = workers.map(lambda _: os.getpid(), [0], inline=True)
    assert pid in [process.pid for process in dask.alive()]
    assert list(workers.map(print, [])) == []


def test_a_refusal_reaches_the_caller_whole_and_cancels_the_rest(dask, tmp_path):
    def refuse(number):
        note(tmp_path / "begun", number)
        time.sleep(0.1)
        raise Refused("no", ["because"])

    workers = Workers(scheduler=dask.address)
    with pytest.raises(Refused) as refusal:
        list(workers.map(refuse, range(200)))
    assert (refusal.value.message, refusal.value.problems) == ("no", ("because",))
    assert sorted(workers.map(abs, range(20))) == list(range(20))
    assert len((tmp_path / "begun").read_text().split()) < 100


@pytest.mark.parametrize(
    "address", ["", "127.0.0.1", "127.0.0.1:port", "127.0.0.1:99999", "http://127.0.0.1:1"]
)
def test_what_is_no_address_is_refused_and_never_runs_here(address):
    pytest.importorskip("distributed")
    with pytest.raises(Refused, match="not the address of a scheduler"):
        Workers(scheduler=address)


def test_an_address_where_nothing_answers_is_refused(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr("affectbench.parallel.cluster.SECONDS_TO_CONNECT", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(Refused, match="no Dask scheduler"):
        list(Workers(scheduler=f"127.0.0.1:{silent.getsockname()[1]}").map(abs, [1]))


def test_the_extra_is_named_where_dask_is_missing(monkeypatch):
    monkeypatch.setattr("affectbench.base.extras.find_spec", lambda name: None)
    with pytest.raises(Refused, match=r'--scheduler needs the "cluster" extra'):
        Workers(scheduler="127.0.0.1:1")


def test_a_cluster_whose_workers_come_and_go(tmp_path, caplog, monkeypatch):
    """One story, because each process takes a second to start."""
    monkeypatch.setenv("DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES", "0")
    monkeypatch.setattr(logging.getLogger("affectbench"), "propagate", True)
    caplog.set_level(logging.INFO, "affectbench")
    with ThreadPoolExecutor(1) as pool, scheduler_in(tmp_path) as dask:
        workers = Workers(scheduler=dask.address)
        waiting = pool.submit(workers.cluster.require, [])
        until(lambda: "Waiting for a worker" in caplog.text)
        first = dask.add_worker(threads=2)
        waiting.result()
        assert "--nthreads 1" in caplog.text

        def span(_):
            start = time.monotonic()
            time.sleep(0.1)
            return start, time.monotonic(), threading.get_ident()

        spans = sorted(workers.map(span, range(4)))
        assert len({thread for *_, thread in spans}) == 2
        assert all(earlier[1] <= later[0] for earlier, later in pairwise(spans))

        workers.cluster.require([partial(fit_only_in, [first.pid])])
        with pytest.raises(Refused, match="1 worker died on one unit"):
            list(workers.map(lambda _: os.kill(os.getpid(), signal.SIGKILL), [0]))
        dask.add_worker()
        with pytest.raises(
            Refused, match=r"1 worker cannot do this work\n  tcp://127.0.0.1:\d+: it came late"
        ):
            list(workers.map(partial(note, tmp_path / "begun"), [0]))
        assert not (tmp_path / "begun").exists()

        def end_scheduler(pid):
            os.kill(pid, signal.SIGKILL)

        with pytest.raises(Refused, match="was lost"):
            list(Workers(scheduler=dask.address).map(end_scheduler, [dask.processes[0].pid]))

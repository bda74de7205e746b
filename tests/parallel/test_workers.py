import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress

import pytest

from affectbench.base.errors import Refused
from affectbench.parallel.workers import Workers


def place(unit):
    return unit, os.getpid(), threading.get_ident()


@pytest.mark.parametrize("how", [{}, {"threads": True}, {"inline": True}])
def test_every_unit_is_done_once(how):
    assert sorted(Workers().map(lambda unit: unit * unit, range(7), **how)) == [n * n for n in range(7)]


def test_one_unit_starts_no_process():
    assert list(Workers().map(lambda unit: place(unit), [5])) == [place(5)]


def test_a_refusal_in_a_worker_reaches_the_caller_whole():
    def refuse(unit):
        raise Refused("no", ["because"])

    with pytest.raises(Refused) as refusal:
        list(Workers().map(refuse, [1, 2]))
    assert (refusal.value.message, refusal.value.problems) == ("no", ("because",))


def test_a_worker_that_dies_is_a_refusal(monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: 2)
    with pytest.raises(Refused, match="worker process died"):
        list(Workers().map(os._exit, [1, 1]))


def test_models_take_turns_on_an_accelerator_and_other_work_does_not(monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: 2)
    monkeypatch.setattr("affectbench.parallel.workers.is_accelerator", lambda device: True)
    assert set(Workers().map(lambda _: os.getpid(), [1, 2], uses_torch=True)) == {os.getpid()}
    assert os.getpid() not in Workers().map(lambda _: os.getpid(), [1, 2])


def test_what_does_not_fit_in_memory_is_a_refusal_but_a_bug_is_not():
    def fail(text):
        raise RuntimeError(text)

    with pytest.raises(Refused, match=r"does not fit.*\n  CUDA out of memory. Tried to allocate 2 GiB$"):
        list(Workers().map(fail, ["CUDA out of memory. Tried to allocate 2 GiB. GPU 0 has a total capacity"]))
    with pytest.raises(RuntimeError):
        list(Workers().map(fail, ["shapes differ"]))


BUSY = """
import os, sys, time
import joblib
from affectbench.parallel.workers import Workers

def work(seconds):
    os.write(1, b"begun\\n")
    time.sleep(seconds)
    os.write(1, b"ended\\n")

joblib.cpu_count = lambda: 2
threads = sys.argv[1] == "threads"
try:
    list(Workers().map(work, [3 if threads else 600] * 6, threads=threads))
except KeyboardInterrupt:
    sys.exit(130)
"""


@pytest.fixture
def busy():
    """Starts a command in a process group of its own, and waits for two lines of its output."""
    started = []

    def start(kind, **variables):
        process = subprocess.Popen(
            [sys.executable, "-c", BUSY, kind],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            bufsize=0,
            env={**os.environ, **variables},
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # A background job ignores it.
        )
        started.append(process)
        assert [process.stdout.readline() for _ in range(2)] == [b"begun\n"] * 2
        return process

    yield start
    for process in started:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


def test_workers_end_when_the_command_is_killed(busy):
    process = busy("processes")
    process.kill()
    printed, errors = process.communicate(timeout=60)  # The pipes close with the last process that has them.
    assert not printed and b"Traceback" not in errors


def test_an_interrupt_is_quiet_even_while_workers_start(busy, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import os, sys, time\n"
        "if '--process-name' in sys.orig_argv:\n"
        "    time.sleep(1); os.write(1, b'begun\\n'); time.sleep(600)\n"
    )
    process = busy("processes", PYTHONPATH=str(tmp_path))
    os.killpg(process.pid, signal.SIGINT)
    assert (process.communicate(timeout=60), process.returncode) == ((b"", b""), 130)


def test_interrupted_threads_finish_their_units_and_take_no_more(busy):
    process = busy("threads")
    os.killpg(process.pid, signal.SIGINT)
    assert (process.communicate(timeout=60), process.returncode) == ((b"ended\n" * 2, b""), 130)

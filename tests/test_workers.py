import os
import threading

import pytest

from affectbench.errors import Refused
from affectbench.workers import Workers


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
    monkeypatch.setattr("affectbench.workers.is_accelerator", lambda device: True)
    assert set(Workers().map(lambda _: os.getpid(), [1, 2], uses_torch=True)) == {os.getpid()}
    assert os.getpid() not in Workers().map(lambda _: os.getpid(), [1, 2])


def test_what_does_not_fit_in_memory_is_a_refusal_but_a_bug_is_not():
    def fail(text):
        raise RuntimeError(text)

    with pytest.raises(Refused, match=r"does not fit.*\n  CUDA out of memory. Tried to allocate 2 GiB$"):
        list(Workers().map(fail, ["CUDA out of memory. Tried to allocate 2 GiB. GPU 0 has a total capacity"]))
    with pytest.raises(RuntimeError):
        list(Workers().map(fail, ["shapes differ"]))

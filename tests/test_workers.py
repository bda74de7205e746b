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

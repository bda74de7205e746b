"""Sending calls to a Dask scheduler, and what its workers do with them."""

import asyncio
import pickle
import threading
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import TypeVar
from uuid import uuid4

import cloudpickle
from distributed import Client, KilledWorker, Security, as_completed, get_worker
from distributed.comm.addressing import get_address_host_port
from distributed.comm.core import CommClosedError, connect

from affectbench.base.errors import Refused
from affectbench.base.progress import log
from affectbench.base.wording import count, some
from affectbench.parallel.devices import reuse_freed_memory

Result = TypeVar("Result")
Check = Callable[[], object]
"""Run on a worker, it raises if that worker is unfit."""

SECONDS_TO_CONNECT = 10
_passed: set[str] = set()
_whole_process = threading.Lock()


@dataclass(frozen=True)
class _Checks:
    """Each is pickled on its own, so that one which cannot even be read is a fault like any other."""

    pickled: tuple[bytes, ...] = ()
    token: str = field(default_factory=lambda: uuid4().hex)

    @classmethod
    def of(cls, checks: Sequence[Check]) -> "_Checks":
        return cls(tuple(map(cloudpickle.dumps, checks)))

    def faults(self) -> list[str]:
        """What is wrong with this process. Once it has passed, it is not checked again."""
        if self.token in _passed:
            return []
        found = []
        for check in self.pickled:
            try:
                pickle.loads(check)()
            except Exception as error:
                found.append(_line(error))
        if not found:
            _passed.add(self.token)
        return found


class Cluster:
    """Each batch of calls has a connection of its own, since closing one cancels what is left of it."""

    def __init__(self, address: str) -> None:
        try:
            host, port = get_address_host_port(address)
        except (ValueError, NotImplementedError, ImportError):
            host, port = "", 0
        if not host or not 0 < port < 1 << 16:
            raise Refused(f'"{address}" is not the address of a scheduler, such as tcp://HOST:8786')
        self.address, self._checks = address, _Checks()

    def require(self, checks: Sequence[Check], at_present: Sequence[Check] = ()) -> None:
        """Refuse unless every worker passes. One that joins later meets `checks` before its first call."""
        self._checks = _Checks.of(checks)
        with self._client() as client:
            if not client.nthreads():
                log.info("Waiting for a worker to join %s", self.address)
                client.wait_for_workers(1)
            answers = client.run(_faults, _Checks.of(at_present), self._checks, on_error="return")
            threads = client.nthreads()
        unfit: dict[str, list[str]] = defaultdict(list)
        for worker, answer in sorted(answers.items()):
            if worker in threads:  # One that left meanwhile will be given nothing.
                for fault in dict.fromkeys(answer if isinstance(answer, list) else [_line(answer)]):
                    unfit[fault].append(worker)
        if unfit:
            raise _refusal(unfit)
        log.info("%s at %s", count(len(threads), "worker"), self.address)
        if max(threads.values(), default=1) > 1:
            log.warning("A worker runs one model at a time. To use every core: --nworkers CORES --nthreads 1")

    def results(self, calls: Sequence[Callable[[], Result]], threads: bool) -> Iterator[Result]:
        """In the order in which they finish. Dask gives a dead worker's calls to another."""
        if not calls:
            return
        batch = uuid4().hex
        with self._client() as client:
            # Bytes and a lambda, which pickles by value, spare the scheduler from importing affectbench.
            futures = client.map(
                lambda run, call: pickle.loads(run)(call),
                [pickle.dumps(_Runner(self._checks, threads))] * len(calls),
                list(map(cloudpickle.dumps, calls)),
                key=[("affectbench-" + batch, number) for number in range(len(calls))],
            )
            for future in as_completed(futures, loop=client.loop):
                result = future.result()
                future.release()  # Or else the death of its worker would have it run again.
                yield result

    @contextmanager
    def _client(self) -> Iterator[Client]:
        warnings.filterwarnings("ignore", "Sending large graph")
        try:
            with ThreadPoolExecutor(1) as apart:  # A notebook's thread has an event loop already.
                apart.submit(asyncio.run, _greet(self.address)).result()
            client = Client(self.address, timeout=SECONDS_TO_CONNECT, set_as_default=False)
        except Exception as error:  # Whatever else listens there answers in a way of its own.
            raise Refused(f"no Dask scheduler answers at {self.address}", [_line(error)]) from None
        try:
            yield client
        except KilledWorker as error:
            raise Refused(
                f"{count(error.allowed_failures + 1, 'worker')} died on one unit of work, perhaps for lack of "
                f"memory. See the log of {error.last_worker.address}. Finished work is kept."
            ) from None
        except (CancelledError, CommClosedError):
            raise Refused(f"the scheduler at {self.address} was lost. Finished work is kept.") from None
        finally:
            client.close()


async def _greet(address: str) -> None:
    """`Client` would wait for ever on a port that listens for something else, such as the dashboard's."""
    async with asyncio.timeout(SECONDS_TO_CONNECT):
        connection = await connect(
            address, SECONDS_TO_CONNECT / 2, **Security().get_connection_args("client")
        )
        await connection.close()


@dataclass(frozen=True)
class _Runner:
    checks: _Checks
    threads: bool

    def __call__(self, call: bytes) -> object:
        if faults := self.checks.faults():
            raise _refusal({fault: [get_worker().address] for fault in faults})
        reuse_freed_memory()
        # Models draw from the process's random generators, so a worker's threads take turns with them.
        with nullcontext() if self.threads else _whole_process:
            return pickle.loads(call)()


async def _faults(*checks: _Checks) -> list[str]:
    """In a thread, so that the worker goes on answering while a model is imported."""
    return [fault for some_checks in checks for fault in await asyncio.to_thread(some_checks.faults)]


def _refusal(unfit: dict[str, list[str]]) -> Refused:
    number = len({worker for workers in unfit.values() for worker in workers})
    lines = [f"{some(workers, 3)}: {fault}" for fault, workers in unfit.items()]
    return Refused(f"{count(number, 'worker')} cannot do this work", lines)


def _line(error: BaseException) -> str:
    if isinstance(error, Refused):
        return ": ".join((error.message, *error.problems))
    return f"{type(error).__name__}: {error}".removesuffix(": ")

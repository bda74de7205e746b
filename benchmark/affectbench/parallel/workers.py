"""Where units of work run. Extraction and training hand every unit to `Workers.map`."""

import os
import signal
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor, as_completed
from contextlib import contextmanager, suppress
from functools import cache, partial
from typing import TYPE_CHECKING, TypeVar

from affectbench.base.errors import Refused
from affectbench.base.extras import require_extra
from affectbench.base.progress import log
from affectbench.parallel.devices import check_device, is_accelerator, reuse_freed_memory
from affectbench.parallel.memory import is_out_of_memory

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

    from affectbench.parallel.cluster import Cluster

Unit = TypeVar("Unit")
Result = TypeVar("Result")


class WorkerDied(Refused):
    """One of this machine's worker processes ended in the middle of a unit."""


class Workers:
    """This machine's cores, or the workers of the Dask scheduler at an address. Each takes one unit at a time."""

    def __init__(self, device: str = "auto", scheduler: str | None = None) -> None:
        self.device = device
        self.cluster: Cluster | None = None
        if scheduler is None:
            check_device(device)
            return
        require_extra("cluster", "--scheduler")
        from affectbench.parallel import cluster

        self.cluster = cluster.Cluster(scheduler)

    def map(
        self,
        work: Callable[[Unit], Result],
        units: Sequence[Unit],
        *,
        threads: bool = False,
        inline: bool = False,
        uses_torch: bool = False,
    ) -> Iterator[Result]:
        """Each unit's result, in the order in which they finish. `work` and the units must pickle.

        `threads` says that `work` releases the GIL and is safe to share a process, which saves starting any.
        `inline` says that it is too little to start processes for. A cluster, whose workers are running
        already, is sent every unit.
        """
        calls = [partial(_within_memory, work, unit) for unit in units]
        if self.cluster:
            yield from self.cluster.results(calls, threads)
        # A process for each core would only compete for one accelerator's memory.
        elif inline or len(calls) < 2 or (uses_torch and not threads and is_accelerator(self.device)):
            yield from (call() for call in calls)
        else:
            yield from _in_threads(calls) if threads else _in_processes(calls)


def load_blas() -> None:
    """Call it before threads use SciPy. It brings a BLAS of its own, which must be loaded to be held to its share."""
    import scipy.linalg  # noqa: F401


def _in_threads(calls: Sequence[Callable[[], Result]]) -> Iterator[Result]:
    """Python waits for these threads when it exits. It would crash one of joblib's that is inside openSMILE."""
    import joblib
    from threadpoolctl import threadpool_limits

    cores = joblib.cpu_count()
    jobs = min(cores, len(calls))
    pool = ThreadPoolExecutor(jobs)
    try:
        with threadpool_limits(cores // jobs, "blas"):
            yield from (future.result() for future in as_completed(map(pool.submit, calls)))
    except KeyboardInterrupt:
        log.info("Finishing the work that has already started")
        raise
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _in_processes(calls: Sequence[Callable[[], Result]]) -> Iterator[Result]:
    import joblib

    # joblib replaces a worker that has grown, as loading a model makes it do. No unit is lost by that.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs")
    warnings.filterwarnings("ignore", r"\d+ tasks .*", module="joblib")  # Those that an error cancels.
    pool = joblib.Parallel(
        min(joblib.cpu_count(), len(calls)),
        "loky",
        return_as="generator_unordered",
        batch_size=1,
        max_nbytes=None,
        initializer=_become_worker,
        initargs=(_lifeline()[0],),
    )
    try:
        with _interrupts_ignored():
            results = pool(joblib.delayed(call)() for call in calls)
        yield from results
    except BrokenExecutor as error:
        raise WorkerDied(
            "a worker process died, perhaps for lack of memory. Finished work is kept.",
            [line for line in str(error).splitlines() if line],
        ) from error


def first_fatal(work: Callable[[Unit], object], units: Iterable[Unit]) -> Unit | None:
    """The first unit that ends a new process, which is given them one at a time."""
    from joblib.externals.loky import ProcessPoolExecutor

    pool = ProcessPoolExecutor(1, initializer=_become_worker, initargs=(_lifeline()[0],))
    try:
        for unit in units:
            with _interrupts_ignored():
                result = pool.submit(_within_memory, work, unit)
            try:
                result.result()
            except BrokenExecutor:
                return unit
    finally:
        pool.shutdown(kill_workers=True)
    return None


@contextmanager
def _interrupts_ignored() -> Iterator[None]:
    """Processes that start meanwhile inherit this. Ctrl-C would have each print a traceback as it imports."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)


@cache
def _lifeline() -> "tuple[Connection, Connection]":
    """A pipe to the workers, on which nothing is sent. Every system closes it when this process ends."""
    from multiprocessing import Pipe

    return Pipe(duplex=False)


def _become_worker(lifeline: "Connection") -> None:
    """It leaves Ctrl-C to its parent, and ends with it. An orphan would go on training, and hold locks."""

    def watch() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv_bytes()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
    reuse_freed_memory()


def _within_memory(work: Callable[[Unit], Result], unit: Unit) -> Result:
    """Batches are split where they are made. What still does not fit, such as a model, ends up here."""
    try:
        return work(unit)
    except (RuntimeError, MemoryError) as error:
        if not is_out_of_memory(error):
            raise
        reason = ". ".join(str(error).partition("\n")[0].split(". ")[:2])
    raise Refused(
        "the work does not fit in the device's memory. Finished work is kept.", [reason] if reason else []
    )

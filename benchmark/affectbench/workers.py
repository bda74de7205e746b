"""Where units of work run. Extraction and training hand every unit to `Workers.map`."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import nullcontext
from dataclasses import dataclass
from typing import TypeVar

from affectbench.errors import Refused, require_extra

Unit = TypeVar("Unit")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Workers:
    """This machine's cores, each taking one unit at a time."""

    device: str = "auto"

    def __post_init__(self) -> None:
        if self.device not in ("auto", "cpu"):
            _check_device(self.device)

    def map(
        self,
        work: Callable[[Unit], Result],
        units: Sequence[Unit],
        *,
        threads: bool = False,
        inline: bool = False,
    ) -> Iterator[Result]:
        """Each unit's result, in the order in which they finish.

        `work` and the units must pickle. `threads` says that `work` releases the GIL and is safe to
        share a process, which saves starting any. `inline` runs them one by one in this process.
        """
        if inline or len(units) < 2:
            yield from map(work, units)
            return
        import joblib
        from threadpoolctl import threadpool_limits

        # joblib replaces a worker that has grown, as loading a model makes it do. No unit is lost by that.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs")
        warnings.filterwarnings("ignore", r"\d+ tasks .*", module="joblib")  # Those that an error cancels.
        cores = joblib.cpu_count()
        jobs = min(cores, len(units))
        backend = "threading" if threads else "loky"
        pool = joblib.Parallel(jobs, backend, return_as="generator_unordered", batch_size=1, max_nbytes=None)
        # joblib shares the cores out among processes, but not among threads.
        with threadpool_limits(cores // jobs, "blas") if threads else nullcontext():
            try:
                yield from pool(joblib.delayed(work)(unit) for unit in units)
            except BrokenExecutor as error:
                raise Refused(
                    "a worker process died, perhaps for lack of memory. Finished work is kept.",
                    [line for line in str(error).splitlines() if line],
                ) from error


def torch_device(device: str) -> str:
    """`device`, with `auto` resolved for the process that calls."""
    if device != "auto":
        return device
    import torch

    return "cuda" if torch.cuda.is_available() else "cpu"


def _check_device(device: str) -> None:
    require_extra("models", f"the device {device}")
    import torch

    try:
        torch.zeros(1, device=device).item()
    except (RuntimeError, AssertionError, ImportError) as error:  # Each backend fails in its own way.
        raise Refused(
            f'the device "{device}" cannot be used here. Try auto or cpu.', str(error).splitlines()[:1]
        ) from None

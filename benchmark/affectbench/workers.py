"""Where units of work run. Extraction and training hand every unit to `Workers.map`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import joblib

Unit = TypeVar("Unit")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Workers:
    """This machine's cores, each taking one unit at a time."""

    device: str = "auto"

    def map(
        self, work: Callable[[Unit], Result], units: Sequence[Unit], *, threads: bool = False
    ) -> Iterator[Result]:
        """Each unit's result, in the order in which they finish.

        `work` and the units must pickle. `threads` says that `work` releases the GIL and is safe to
        share a process, which saves starting any.
        """
        jobs = max(1, min(joblib.cpu_count(), len(units)))
        backend = "threading" if threads else "loky"
        pool = joblib.Parallel(jobs, backend, return_as="generator_unordered", batch_size=1, max_nbytes=None)
        yield from pool(joblib.delayed(work)(unit) for unit in units)


def torch_device(device: str) -> str:
    """`device`, with `auto` resolved for the process that calls."""
    if device != "auto":
        return device
    import torch

    return "cuda" if torch.cuda.is_available() else "cpu"

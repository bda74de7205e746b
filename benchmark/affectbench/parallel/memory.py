"""Running out of memory: recognising it, and trying again with half as much."""

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

Result = TypeVar("Result")

_SIGNS_OF_NO_MEMORY = ("outofmemory", "out of memory", "allocate memory", "resourceexhausted", "alloc_failed")


def is_out_of_memory(error: BaseException) -> bool:
    """Frameworks, and the libraries beneath one, each have an error of their own for it."""
    text = f"{type(error).__name__} {error}".casefold()
    return isinstance(error, MemoryError) or any(sign in text for sign in _SIGNS_OF_NO_MEMORY)


@dataclass
class BatchLimit:
    """How many items to work on at once. It is halved whenever memory runs out, and stays so."""

    size: int = sys.maxsize
    retries: Callable[[BaseException], bool] = is_out_of_memory
    """Whether an error is worth another attempt with fewer items."""

    def run(self, attempt: Callable[[int], Result], wanted: int) -> Result:
        """Call `attempt` with a size of at most `wanted`. If even one item does not fit, that error is raised."""
        while True:
            size = min(wanted, self.size)
            try:
                return attempt(size)
            except Exception as error:
                if size == 1 or not self.retries(error):
                    raise
            # Only past the except block is the traceback gone, and with it the memory that it held.
            self.size = math.ceil(size / 2)

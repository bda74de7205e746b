"""How much a client may ask of a server, and how often. Each server counts for itself."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from affectbench.base.errors import Refused
from affectbench.tables.limits import MIB

MAX_UPLOAD_BYTES = 512 * MIB
"""Twenty seeds of A-VB Culture with every digit of their floats take about 300 MiB."""
MAX_FILES = 50
MAX_FIELD_BYTES = 32 * 1024
UPLOADS_AT_ONCE = 25
"""For each team."""
SCORED_AT_ONCE = 2
"""Other uploads wait on disk. More threads would only take the interpreter from the boards."""
IDLE_SECONDS = 60
"""How long an upload may stall."""
TEAM_WRITES_PER_MINUTE = 240
READS_PER_MINUTE = 3000
"""For each address, like `BAD_TOKENS_PER_MINUTE`."""
BAD_TOKENS_PER_MINUTE = 30
_MOST_CLIENTS = 100_000


class TooLarge(Refused):
    """An upload is past a limit."""

    @classmethod
    def upload(cls) -> "TooLarge":
        return cls(f"an entry may have {MAX_FILES} files and {MAX_UPLOAD_BYTES // MIB} MiB in all")


class TooFast(Refused):
    """The client should wait a moment."""

    seconds: float = 1


class Rate:
    """Each client's allowance refills evenly, and a whole minute's may be spent at once."""

    def __init__(self, per_minute: int, what: str, clock: Callable[[], float] = time.monotonic) -> None:
        self._per_minute, self._what, self._clock = per_minute, what, clock
        self._left: dict[str, tuple[float, float]] = {}
        """Each client's allowance and when that was so, from the longest silent to the latest."""
        self._lock = threading.Lock()

    def spend(self, client: str) -> None:
        with self._lock:
            now = self._clock()
            left, then = self._left.pop(client, (self._per_minute, now))
            left = min(self._per_minute, left + (now - then) * self._per_minute / 60)
            allowed = left >= 1
            if allowed:
                left -= 1
            self._left[client] = left, now
            if len(self._left) > _MOST_CLIENTS:
                del self._left[next(iter(self._left))]
        if not allowed:
            refusal = TooFast(f"the limit is {self._per_minute:,} {self._what} a minute")
            refusal.seconds = (1 - left) * 60 / self._per_minute
            raise refusal


class Crowd:
    """A limit on what each client has under way."""

    def __init__(self, most: int, what: str) -> None:
        self._most, self._what, self._under_way = most, what, Counter[str]()
        self._lock = threading.Lock()

    @contextmanager
    def joined(self, client: str) -> Iterator[None]:
        with self._lock:
            if self._under_way[client] >= self._most:
                raise TooFast(f"the limit is {self._most} {self._what} at once")
            self._under_way[client] += 1
        try:
            yield
        finally:
            with self._lock:
                self._under_way[client] -= 1

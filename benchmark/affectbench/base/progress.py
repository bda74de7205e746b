"""Progress on standard error: a bar at a terminal, an occasional log line elsewhere. Both give the time left."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import cached_property

from affectbench.base.wording import duration

log = logging.getLogger("affectbench")

Advance = Callable[[float], None]
_Show = Callable[[str, float, float], None]
"""Takes what is being done, how much is done, and the total."""
_SECONDS_BETWEEN_LINES = 10


class Job(ExitStack):
    """Pieces of work that share one bar. It appears with the first piece, so a job with nothing to do has none."""

    def __init__(self) -> None:
        super().__init__()
        self.done = 0.0
        self.to_come = 0.0
        """The size of the pieces after the present one. Whoever knows of them keeps it up to date."""

    @cached_property
    def _show(self) -> _Show:
        return self.enter_context(_bar() if sys.stderr.isatty() else _lines())

    def begin(self, description: str, size: float) -> Advance:
        total = self.done + size + self.to_come

        def advance(amount: float) -> None:
            self.done += amount
            self._show(description, self.done, total)

        advance(0)
        return advance


_shared: ContextVar[Job | None] = ContextVar("shared job", default=None)


@contextmanager
def one_bar() -> Iterator[Job]:
    """Every `progress` within it is a piece of this job."""
    with Job() as job:
        job.callback(_shared.reset, _shared.set(job))
        yield job


@contextmanager
def progress(description: str, total: float) -> Iterator[Advance]:
    """Yields a function to call with each amount of work done."""
    with Job() as own:
        yield (_shared.get() or own).begin(description, total)


@contextmanager
def _bar() -> Iterator[_Show]:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    # A corpus's longest clips come first, so the speed of the last few seconds would mislead.
    with Progress(
        console=Console(stderr=True), transient=True, redirect_stdout=False, speed_estimate_period=3600
    ) as bars:
        bar = bars.add_task("", total=None)
        yield lambda what, done, total: bars.update(
            bar, description=escape(what), completed=done, total=total or None
        )


@contextmanager
def _lines() -> Iterator[_Show]:
    start = last_line = time.monotonic()
    announced = ""

    def show(what: str, done: float, total: float) -> None:
        nonlocal announced, last_line
        now = time.monotonic()
        if what != announced:
            announced, last_line = what, now
            log.info("%s", what)
        elif 0 < done <= total and now - last_line > _SECONDS_BETWEEN_LINES:
            last_line = now
            left = duration((now - start) * (total - done) / done)
            log.info("%s: %.0f%%, about %s left", what, 100 * done / total, left)

    yield show

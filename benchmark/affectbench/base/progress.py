"""Progress on standard error: a bar at a terminal, an occasional log line elsewhere."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

log = logging.getLogger("affectbench")

Advance = Callable[[float], None]
_SECONDS_BETWEEN_LINES = 10


@contextmanager
def progress(description: str, total: float) -> Iterator[Advance]:
    """Yields a function to call with each amount of work done."""
    with (_bar if sys.stderr.isatty() else _lines)(description, total) as advance:
        yield advance


@contextmanager
def _bar(description: str, total: float) -> Iterator[Advance]:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bars:
        bar = bars.add_task(escape(description), total=total or None)
        yield lambda amount: bars.advance(bar, amount)


@contextmanager
def _lines(description: str, total: float) -> Iterator[Advance]:
    done, last_line = 0.0, time.monotonic()
    log.info("%s", description)

    def advance(amount: float) -> None:
        nonlocal done, last_line
        done += amount
        if total and time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
            last_line = time.monotonic()
            log.info("%s: %.0f%%", description, 100 * done / total)

    yield advance

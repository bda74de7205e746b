"""Running units: in which order and where, with progress and an estimate of the time."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from affectbench.errors import count
from affectbench.progress import progress
from affectbench.training.head import Head, Setting
from affectbench.training.units import SECONDS_BETWEEN_REPORTS, Unit, complete
from affectbench.workers import Workers, load_blas

CLIPS_WORTH_PROCESSES = 2000
"""With fewer training clips than this in all the units, starting processes costs more than it saves."""


def run_units(units: Sequence[Unit], workers: Workers) -> Iterator[Path]:
    """Each unit's folder, as it is completed. Students go last, so that they find their teachers saved."""
    light = [unit for unit in units if unit.head.thread_safe]
    plain = [unit for unit in units if not (unit.head.thread_safe or unit.teacher)]
    students = [unit for unit in units if unit.teacher]
    with _watched(units) as finished:
        for wave in filter(None, (light, plain, students)):
            if threads := wave is light:
                load_blas()
            for folder in workers.map(
                complete, wave, threads=threads, inline=_small(wave), uses_torch=not threads
            ):
                finished.add(folder)
                yield folder


def _small(units: Sequence[Unit]) -> bool:
    return len(units) < 2 or sum(len(unit.train) for unit in units) < CLIPS_WORTH_PROCESSES


def estimate_seconds(units: Sequence[Unit], workers: Workers) -> float | None:
    """How long one experiment's units would take one worker, if its head can tell."""
    if type(units[0].head).estimate is Head.estimate:
        return None
    (seconds,) = workers.map(_trial, units[:1])
    return None if seconds is None else seconds * sum(len(unit.seeds) for unit in units)


def _trial(unit: Unit) -> float | None:
    return unit.head.estimate(unit.train, unit.validation, Setting(unit.device))


def duration(seconds: float) -> str:
    """
    >>> duration(20), duration(200), duration(9000)
    ('20 s', '3 min', '2.5 h')
    """
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


@contextmanager
def _watched(units: Sequence[Unit]) -> Iterator[set[Path]]:
    """Shows the units' progress. Yields the set to which finished folders are added."""
    finished: set[Path] = set()
    over = threading.Event()
    models = sum(len(unit.seeds) for unit in units)

    with progress(f"Training {count(models, 'model')}", models) as advance:

        def watch() -> None:
            shown = 0.0
            while not over.wait(SECONDS_BETWEEN_REPORTS):
                done = sum(len(u.seeds) * (u.folder in finished or u.share_done()) for u in units)
                advance(max(0.0, done - shown))
                shown = max(shown, done)

        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            yield finished
        finally:
            over.set()
            watcher.join()

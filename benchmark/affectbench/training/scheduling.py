"""Running units: in which order and where, with progress and an estimate of the time."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from affectbench.base.progress import progress
from affectbench.base.wording import count
from affectbench.parallel.workers import Workers, load_blas
from affectbench.training.heads.interface import FitContext, Head
from affectbench.training.units import SECONDS_BETWEEN_REPORTS, Unit, complete

CLIPS_WORTH_PROCESSES = 2000
"""With fewer training clips than this in all the units, starting processes costs more than it saves."""
SECONDS_WORTH_PROCESSES = 5
"""Likewise, for an experiment whose time is known from a trial."""
UNITS_AT_ONCE, CLIPS_AT_ONCE = 64, 2_000_000
"""Each unit holds a list of its training clips. A batch of units is full when it has reached both numbers."""


def run_units(units: Iterable[Unit], models: int, workers: Workers) -> Iterator[Unit]:
    """Each unit, as it is completed. They are taken in batches, and have `models` seeds in all."""
    with progress(f"Training {count(models, 'model')}", models) as advance:
        for batch in _batches(units):
            with _watched(batch, advance) as finished:
                for unit in _run_batch(batch, workers):
                    finished.add(unit)
                    yield unit


def _batches(units: Iterable[Unit]) -> Iterator[list[Unit]]:
    batch, clips = [], 0
    for unit in units:
        batch.append(unit)
        clips += len(unit.train)
        if len(batch) >= UNITS_AT_ONCE and clips >= CLIPS_AT_ONCE:
            yield batch
            batch, clips = [], 0
    if batch:
        yield batch


def _run_batch(units: Sequence[Unit], workers: Workers) -> Iterator[Unit]:
    """Students go last, so that they find their teachers saved."""
    light = [unit for unit in units if unit.head.thread_safe]
    plain = [unit for unit in units if not (unit.head.thread_safe or unit.teacher)]
    students = [unit for unit in units if unit.teacher]
    for wave, threads in ((light, True), (plain, False), (students, False)):
        if not wave:
            continue
        if threads:
            load_blas()
        numbered, uses_torch = list(enumerate(wave)), any(unit.head.extra for unit in wave)
        for number in workers.map(
            _complete_numbered, numbered, threads=threads, inline=_small(wave), uses_torch=uses_torch
        ):
            yield wave[number]


def _complete_numbered(numbered: tuple[int, Unit]) -> int:
    complete(numbered[1])
    return numbered[0]


def _small(units: Sequence[Unit]) -> bool:
    if len(units) < 2 or all(unit.quick for unit in units):
        return True
    return sum(len(unit.train) for unit in units) < CLIPS_WORTH_PROCESSES


def estimate_seconds(unit: Unit, models: int, workers: Workers) -> float | None:
    """How long one worker would take for so many models like those of `unit`, if its head can tell."""
    if type(unit.head).estimate is Head.estimate:
        return None
    (seconds,) = workers.map(_trial, [unit])
    return None if seconds is None else seconds * models


def _trial(unit: Unit) -> float | None:
    return unit.head.estimate(unit.train, unit.validation, FitContext(unit.device))


@contextmanager
def _watched(units: Sequence[Unit], advance: Callable[[float], None]) -> Iterator[set[Unit]]:
    """Shows the units' progress. Yields the set to which finished units are added."""
    finished: set[Unit] = set()
    over = threading.Event()

    def watch() -> None:
        shown, last = 0.0, False
        while not last:
            last = over.wait(SECONDS_BETWEEN_REPORTS)
            done = sum(len(u.seeds) * (1 if u in finished else u.share_done()) for u in units)
            advance(max(0.0, done - shown))
            shown = max(shown, done)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield finished
    finally:
        over.set()
        watcher.join()

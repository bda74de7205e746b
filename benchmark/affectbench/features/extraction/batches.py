"""Running an extractor on clips: in windows, in batches that fit, and with every result checked."""

import inspect
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import numpy as np

from affectbench.base.arrays import Array, Floats32
from affectbench.features.audio.waveforms import windows
from affectbench.features.extractor import Extractor
from affectbench.features.failures import FAILURES, describe
from affectbench.parallel.memory import BatchLimit, is_out_of_memory

BATCH_SECONDS = 240

Key = TypeVar("Key")
Input = TypeVar("Input", Floats32, str)


@dataclass(frozen=True)
class Fault:
    """Why a clip has no features."""

    reason: str
    in_code: bool = False
    """Whether the extractor is to blame whatever the recording holds."""


@dataclass
class Batcher(Generic[Input]):
    """Calls `method` on as many inputs at once as have fitted so far."""

    method: Callable[[Sequence[Input]], Sequence[Any]]
    files: Collection[str]
    limit: BatchLimit = field(default_factory=BatchLimit)

    def __call__(self, inputs: Sequence[Input]) -> list[Any]:
        """Each input's result, or its `Fault`."""
        results: list[Any] = []
        while (done := len(results)) < len(inputs):
            results += self.limit.run(
                lambda size: self._attempt(inputs[done : done + size]), len(inputs) - done
            )
        return results

    def _attempt(self, inputs: Sequence[Input]) -> list[Any]:
        try:
            # A retry must not see what a failed attempt did to its input.
            results = list(self.method([x if isinstance(x, str) else x.copy() for x in inputs]))
            if len(results) != len(inputs):
                raise ValueError(f"extract_batch gave {len(results)} results for {len(inputs)} clips")
            return results
        except FAILURES as error:
            reason = describe(error, self.files)
            if len(inputs) == 1:
                return [Fault(reason, in_code=True)]
            if isinstance(error, Exception) and is_out_of_memory(error):
                raise
        alone = [self._attempt([x])[0] for x in inputs]
        if any(isinstance(result, Fault) for result in alone):
            return alone
        return [Fault(f"fails in a batch but not alone: {reason}", in_code=True)] * len(inputs)


def run_in_windows(
    extractor: Extractor,
    batcher: Batcher[Floats32],
    clips: Iterable[tuple[Key, Floats32]],
    reduce: Callable[[Any], Any] = lambda result: result,
) -> Iterator[tuple[Key, list[Any]]]:
    """Each clip's results, one for each of its windows, with `reduce` applied as soon as they exist."""
    shortest = round(extractor.min_seconds * extractor.sample_rate)
    longest = max(1.0, np.floor(extractor.max_seconds * extractor.sample_rate))
    begun: list[tuple[Key, list[Any]]] = []
    batch: list[tuple[list[Any], Floats32]] = []
    samples = 0

    def run_batch() -> None:
        for (results, _), result in zip(batch, batcher([window for _, window in batch]), strict=True):
            results.append(result if isinstance(result, Fault) else reduce(result))
        batch.clear()

    for key, waveform in clips:
        begun.append((key, []))
        for window in windows(waveform, shortest, longest):
            if (
                len(batch) >= batcher.limit.size
                or samples + len(window) > BATCH_SECONDS * extractor.sample_rate
            ):
                run_batch()
                yield from begun[:-1]
                del begun[:-1]
                samples = 0
            batch.append((begun[-1][1], window))
            samples += len(window)
    run_batch()
    yield from begun


def checked(result: Any, extractor: Extractor) -> Array | Fault:
    """An extractor's result as float32 `(dim,)` or `(frames, dim)`."""
    try:
        array = np.asarray(result)
    except FAILURES as error:
        return Fault(f"{_where(extractor)} gave no array: {describe(error, ())}", in_code=True)
    if array.dtype.kind not in "biuf":
        what = f"an array of {array.dtype}" if isinstance(result, np.ndarray) else type(result).__name__
        return Fault(f"{_where(extractor)} gave {what}, not an array of real numbers", in_code=True)
    if array.ndim not in (1, 2):
        return Fault(f"{_where(extractor)} gave the shape {array.shape}, not (dim,) or (frames, dim)", True)
    if not array.size:
        return Fault(f"{_where(extractor)} gave the empty shape {array.shape}. Is min_seconds enough?", True)
    with np.errstate(over="ignore"):
        array = array.astype(np.float32)
    return array if np.isfinite(array).all() else Fault("its features are not finite")


def takes_batches(extractor: Extractor) -> bool:
    return type(extractor).extract_batch is not Extractor.extract_batch


def _where(extractor: Extractor) -> str:
    cls = type(extractor)
    method = inspect.unwrap(cls.extract_batch if takes_batches(extractor) else cls.extract)
    code = getattr(method, "__code__", None)
    return f"{code.co_qualname} ({code.co_filename}, line {code.co_firstlineno})" if code else cls.__name__

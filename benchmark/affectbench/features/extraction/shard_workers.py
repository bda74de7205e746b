"""Having workers extract clips onto a shelf: dealing out the shards, and naming a clip that ends a worker."""

import math
import re
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import compress, islice
from pathlib import Path
from typing import TYPE_CHECKING

from affectbench.base.errors import Refused
from affectbench.base.progress import log, progress
from affectbench.base.wording import count
from affectbench.corpora.spans import WHOLE
from affectbench.features.cache.shelves import Kind, Shelf
from affectbench.features.extraction.factory import ExtractorFactory
from affectbench.features.extraction.recordings import Recordings
from affectbench.features.extraction.shard_writing import Clip, ShardOrder, Written, write_shard
from affectbench.features.failures import prints_diverted
from affectbench.parallel.workers import WorkerDied, Workers, first_fatal

if TYPE_CHECKING:
    from affectbench.features.distortion.conditions import Condition

_FEWEST_CLIPS, USUAL_CLIPS, _MOST_CLIPS, _SHARDS = 4, 32, 256, 64
_FAILURES_BEFORE_GIVING_UP = 64


@dataclass(frozen=True)
class ShardWorkers:
    factory: ExtractorFactory
    recordings: Recordings
    condition: "Condition | None"
    workers: Workers
    write: Callable[[ShardOrder], Written] = write_shard

    def extract(self, kind: Kind, shelf: Shelf, clips: Sequence[Clip]) -> None:
        """Add these clips to the shelf. The faults of those that fail are added to the recordings'."""
        spec, extractor, faults = self.factory.spec, self.factory.extractor, self.recordings.faults
        if re.search(r"(?i)research|\bnc\b|non-?commercial", str(extractor.licence)):
            log.info("%s is not free for commercial use: %s", spec.name, extractor.licence)
        threads = extractor.thread_safe or kind == "audio"
        orders = [
            ShardOrder(self.factory, kind, self.condition, self.workers.device, shard, shelf.folder)
            for shard in _cut_into_shards(clips, taper=threads)
        ]
        results = self.workers.map(self.write, orders, threads=threads, uses_torch=self.factory.uses_torch)
        what = f"Extracting {shelf.features} from {count(len(clips), 'clip')}"
        if self.condition:
            what += f" under {self.condition.name}"
        has_worked = False
        try:
            with progress(what, len(clips)) as advance, prints_diverted():
                for done, new_faults in results:
                    faults.update(new_faults)
                    if sum(fault.in_code for fault in new_faults.values()) < done:
                        has_worked = True
                    if not has_worked and len(faults) >= _FAILURES_BEFORE_GIVING_UP:
                        raise self.recordings.refusal(f"{spec} failed on every clip that it was given", 3)
                    advance(done)
        except WorkerDied:
            self._refuse_fatal_clip(shelf, orders)
            raise
        finally:
            with warnings.catch_warnings(action="ignore"):  # joblib warns of the work that it cancels.
                del results

    def _refuse_fatal_clip(self, shelf: Shelf, orders: list[ShardOrder]) -> None:
        """A dead worker says nothing, so the clips that were under way are tried again, each alone."""
        from joblib import cpu_count

        log.info("A worker died. Looking for the clip that caused this.")
        digests = self.recordings.digests
        done = {*compress(digests, shelf.find(digests).found), *self.recordings.faults}
        left = ([clip for clip in order.clips if clip.digest not in done] for order in orders)
        under_way = islice((clips for clips in left if clips), cpu_count())
        trials = [(), *((clip,) for clips in under_way for clip in clips)]  # The first only loads the model.
        if fatal := first_fatal(write_shard, (replace(orders[0], clips=clips) for clips in trials)):
            message = f"{self.factory.spec} crashed its process, or ran out of memory,"
            if not fatal.clips:
                raise Refused(f"{message} while loading")
            (clip,) = fatal.clips
            clip_id = self.recordings.ids[digests.index(clip.digest)]
            raise Refused(f"{message} on {clip_id} ({clip.path}). Finished work is kept.")


def _cut_into_shards(clips: Sequence[Clip], taper: bool) -> list[tuple[Clip, ...]]:
    """Largest files first, since clips of like length batch well and the last shards are then the shortest.

    `taper` also makes the last shards ever smaller, so that workers finish together. It suits threads, which
    cost nothing to start.
    """
    left = sorted(clips, key=_last_to_first)
    size = min(max(math.ceil(len(left) / _SHARDS), USUAL_CLIPS), _MOST_CLIPS)
    shards = []
    while left:
        taken = math.ceil(len(left) / math.ceil(len(left) / size))
        if taper:
            taken = min(taken, max(_FEWEST_CLIPS, len(left) // 4))
        shards.append(tuple(reversed(left[-taken:])))
        del left[-taken:]
    return shards


def _last_to_first(clip: Clip) -> tuple[int, str, float, bytes]:
    """The parts of a recording stay together and are read in the order of their times, which takes one pass."""
    recording = "" if clip.span == WHOLE else clip.path
    return Path(clip.path).stat().st_size, recording, -clip.span.start, clip.digest

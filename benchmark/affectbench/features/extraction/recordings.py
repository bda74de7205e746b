"""The recordings of one extraction, and the faults that are found in them as it goes."""

from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

from affectbench.base.errors import Refused
from affectbench.base.specs import Spec
from affectbench.base.wording import count, some
from affectbench.corpora.spans import spans_of
from affectbench.features.cache.recording_keys import clip_keys
from affectbench.features.cache.shards import Stored
from affectbench.features.cache.shelves import DIGESTS
from affectbench.features.extraction.batches import Fault
from affectbench.features.extraction.shard_writing import Clip

_FAULTS_SHOWN = 1000


class Recordings:
    def __init__(self, clips: pd.DataFrame, cache: Path) -> None:
        self.ids: list[str] = clips["id"].tolist()
        self.paths: list[str] = clips["audio"].fillna("").tolist()
        self.spans = spans_of(clips)
        self.faults: dict[bytes, Fault] = {}
        self.digests: list[bytes] = []
        """A file that cannot be opened has a stand-in, so that the other clips' work is still done."""
        for row, digest in enumerate(clip_keys(self.paths, self.spans, cache / DIGESTS)):
            if isinstance(digest, OSError):
                reason = str(digest.strerror) if self.paths[row] else "has no recording"
                digest = b"%d" % row
                self.faults[digest] = Fault(reason)
            self.digests.append(digest)

    def opened(self) -> list[Clip]:
        clips = map(Clip, self.digests, self.paths, self.spans)
        return [clip for clip in clips if clip.digest not in self.faults]

    def refuse_unopened(self) -> None:
        if self.faults:
            shown = 5 if len(self.faults) == len(self.ids) else _FAULTS_SHOWN
            refusal = self.refusal(f"{count(len(self.faults), 'recording')} cannot be opened", shown)
            refusal.add_note("If the corpus has moved, import it again from its new folder.")
            raise refusal

    def refuse_incomplete(self, stored: Stored, spec: Spec) -> None:
        """Refuse unless `stored` has every clip, and all are equally wide."""
        dims = stored.places["dim"].tolist()
        if len(widths := Counter(np.compress(stored.found, dims).tolist())) > 1:
            usual = widths.most_common(1)[0][0]
            example = f"{usual} for {self.ids[dims.index(usual)]}"
            for digest, dim, found in zip(self.digests, dims, stored.found, strict=True):
                if found and dim != usual:
                    self.faults[digest] = Fault(f"dim is {dim}, but {example}", in_code=True)
            raise self.refusal(f"{spec} must give (dim,) or (frames, dim), with the same dim for all", 3)
        for row in np.flatnonzero(~stored.found):
            self.faults.setdefault(self.digests[row], Fault("its features did not reach the cache"))
        if self.faults:
            failed = sum(digest in self.faults for digest in self.digests)
            refusal = self.refusal(f"{spec} has no features for {count(failed, 'clip')}")
            if stored.found.any():
                refusal.add_note("The other clips' features are kept in the cache.")
            raise refusal

    def refusal(self, message: str, shown: int = _FAULTS_SHOWN) -> Refused:
        """A line for each faulty recording, and one for each fault of the extractor, with its clips."""
        groups: dict[tuple[str, str], list[str]] = defaultdict(list)
        for clip, path, digest in zip(self.ids, self.paths, self.digests, strict=True):
            if fault := self.faults.get(digest):
                groups[fault.reason, f" ({path})" if path and not fault.in_code else ""].append(clip)
        lines = [f"{some(clips, shown)}{path}: {reason}" for (reason, path), clips in groups.items()]
        if len(lines) > shown:
            lines[shown:] = [f"and {len(lines) - shown:,} more"]
        return Refused(message, lines)

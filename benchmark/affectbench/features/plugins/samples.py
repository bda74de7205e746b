"""What a plugin makes of a few sample clips, and whether two such measurements agree."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from affectbench.base.arrays import Array
from affectbench.base.errors import Refused
from affectbench.features.extraction.batches import Fault
from affectbench.features.extraction.instances import loaded
from affectbench.features.extraction.shard_writing import (
    Clip,
    ShardOrder,
    Written,
    contents,
    mean_frame,
    write_shard,
)
from affectbench.features.extractor import LayeredExtractor, TextExtractor
from affectbench.features.plugins.checks import TOLERANCE

Sample = dict[str, Array]
"""One clip's features in brief: rows of `pooled`, `frames`, `length` and `layers`. Empty if the plugin failed."""

_FRAMES_KEPT = 8
_TOLERANCE_BETWEEN_WORKERS = 1e-2
"""The machines of a cluster may round differently."""
_confirmed: set[object] = set()


def measure(order: ShardOrder) -> dict[bytes, Sample]:
    """A sample of each of the order's clips whose recording can be read. Nothing is written to the cache."""
    samples = {}
    # Each alone, so that no sample depends on which others were asked for.
    for clip in sorted(order.clips, key=lambda clip: (clip.path, clip.span)):
        if (sample := _sample(replace(order, clips=(clip,), condition=None))) is not None:
            samples[clip.digest] = sample
    return samples


def _sample(order: ShardOrder) -> Sample | None:
    unreadable: dict[bytes, Fault] = {}
    sample: Sample = {}
    factory, (clip,) = order.factory, order.clips
    with loaded(factory, "layers", order.device) as extractor:
        if isinstance(extractor, TextExtractor):
            with loaded(factory, "transcripts", order.device) as recogniser:
                for _, text in contents(replace(order, kind="transcripts"), recogniser, unreadable):
                    order = replace(order, clips=(clip._replace(transcript=str(text)),))
        for _, frames in contents(replace(order, kind="frames"), extractor, unreadable):
            if not isinstance(frames, Fault | str):
                sample.update(sample_of_frames(np.concatenate(frames)))
        if isinstance(extractor, LayeredExtractor):
            for _, layers in contents(replace(order, kind="layers"), extractor, unreadable):
                if not isinstance(layers, Fault | str):
                    sample["layers"] = np.concatenate(layers)
    return None if unreadable else sample


def sample_of_frames(frames: Array) -> Sample:
    spread = np.linspace(0, len(frames) - 1, min(len(frames), _FRAMES_KEPT)).astype(int)
    return {"pooled": mean_frame(frames), "frames": frames[spread], "length": np.array([[len(frames)]])}


def agree(old: Mapping[bytes, Sample], new: Mapping[bytes, Sample], tolerance: float = TOLERANCE) -> bool:
    """Whether they share a clip, and `new` gives all that `old` has of the shared clips, but for rounding."""
    shared = old.keys() & new.keys()
    for digest in shared:
        for kind, before in old[digest].items():
            after = new[digest].get(kind)
            if after is None or after.shape != before.shape:
                return False
            sizes = _sizes([rows for sample in new.values() for rows in _alike(sample, kind, after)])
            if (np.abs(after - before) > tolerance * sizes).any():
                return False
    return bool(shared)


def _alike(sample: Sample, kind: str, rows: Array) -> list[Array]:
    """The sample's rows that show how large such values are. A mean near zero is as exact as its frames."""
    kinds = ("pooled", "frames") if kind == "pooled" else (kind,)
    return [sample[k] for k in kinds if k in sample and sample[k].shape[1] == rows.shape[1]]


def _sizes(arrays: Sequence[Array]) -> Array:
    """Each feature's own size, so that a pitch in hertz hides no change in a jitter of 0.001.

    A feature that happens to be near zero in these few clips is given a tenth of the median size.
    """
    largest = np.abs(np.concatenate(arrays)).max(axis=0)
    return np.asarray(np.maximum(largest, 0.1 * np.quantile(largest, 0.5, method="lower")))


def write_shard_if_alike(expected: Mapping[Clip, Sample], order: ShardOrder) -> Written:
    """`write_shard`, once this process has shown that its copy of the plugin gives the expected samples."""
    if expected and order.kind != "audio" and (key := order.factory.instance_key()) not in _confirmed:
        found = measure(replace(order, clips=tuple(expected)))
        wanted = {clip.digest: sample for clip, sample in expected.items()}
        if found and not agree(wanted, found, _TOLERANCE_BETWEEN_WORKERS):
            raise Refused(
                f"{order.factory.spec} gives different features in one worker than at the start",
                ["A file that it reads has changed or differs between machines, or its weights are random."],
            )
        _confirmed.add(key)
    return write_shard(order)

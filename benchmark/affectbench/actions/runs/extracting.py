"""Extracting a corpus's features."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from affectbench.access.viewers import WorkspaceLike, WorkspaceView, open_local
from affectbench.actions.runs.preflight import check_workers
from affectbench.base.arrays import Floats32
from affectbench.base.atomic_files import replacing
from affectbench.base.condition_keys import CLEAN
from affectbench.base.display import displayed
from affectbench.base.errors import Refused
from affectbench.base.progress import log
from affectbench.features.distortion.conditions import Condition, conditions
from affectbench.features.extraction.extracted_features import ExtractedFeatures
from affectbench.features.interface import Features
from affectbench.features.registry import load_features
from affectbench.features.streams import Form, Stream
from affectbench.parallel.workers import Workers
from affectbench.tables.writing import spreadsheet_csv


@displayed("dim")
@dataclass(frozen=True, eq=False)
class Extracted:
    """A corpus's features. They stay in the cache until they are asked for."""

    ids: pd.Index
    streams: tuple[Stream, ...]
    """One for each part of `a+b`. `streams[0].read(rows)` gives those clips' frames, if they were asked for."""
    parts: tuple[Features, ...] = field(repr=False)

    @property
    def names(self) -> list[str] | None:
        """Each feature's name, if every part of `a+b` names its features."""
        each = [part.names for part in self.parts]
        if not all(each):
            return None
        names = [name for of_part in each for name in of_part]
        if len(names) != self.dim:
            log.warning("The %d names are not used, because there are %d features", len(names), self.dim)
            return None
        return names

    @property
    def dim(self) -> int:
        return sum(stream.read(np.array([0]))[0].shape[-1] for stream in self.streams)

    def matrix(self) -> Floats32:
        """`(clips, dim)`: one pooled row for each clip."""
        if any(stream.form != "pooled" for stream in self.streams):
            raise Refused("frames and layer=best have no single row for a clip")
        matrix = np.empty((len(self.ids), self.dim), np.float32)
        for start in range(0, len(matrix), 1024):
            rows = np.arange(start, min(start + 1024, len(matrix)))
            matrix[rows] = np.hstack([stream.take(rows).matrix() for stream in self.streams])
        return matrix

    def table(self) -> pd.DataFrame:
        """`matrix()`, indexed by clip id. The columns have the features' `names`, or else numbers."""
        return pd.DataFrame(self.matrix(), index=self.ids, columns=self.names, copy=False)


def extract(
    corpus: str,
    features: str,
    *,
    split: str | None = None,
    frames: bool = False,
    condition: str = CLEAN,
    out: Path | str | None = None,
    device: str = "auto",
    scheduler: str | None = None,
    workspace: WorkspaceLike = None,
) -> Extracted:
    """Fill the cache with a corpus's features.

    `out` is an .npz file for the arrays `ids`, `features` and, if the features have names, `feature_names`.
    """
    parts, workers, distortion = load_features(features), Workers(device, scheduler), _condition(condition)
    if out and (frames or any(part.chooses_layer for part in parts)):
        raise Refused("a file of features holds one pooled row for a clip: not frames, nor layer=best")
    target = _target(out, ".npz")
    home, clips = _clips(workspace, corpus, split)
    check_workers(workers, home, [clips], parts, [distortion])
    streams = tuple(part.open(clips, _form(part, frames), home.cache, workers, distortion) for part in parts)
    extracted = Extracted(pd.Index(clips["id"]), streams, parts)
    if target:
        arrays: dict[str, Any] = {
            "ids": np.array(extracted.ids.tolist(), dtype=str),
            "features": extracted.matrix(),
        }
        if names := extracted.names:
            arrays["feature_names"] = np.array(names, dtype=str)
        with replacing(target) as file:
            np.savez(file, **arrays)
    return extracted


def transcribe(
    corpus: str,
    features: str = "words",
    *,
    split: str | None = None,
    condition: str = CLEAN,
    out: Path | str | None = None,
    device: str = "auto",
    scheduler: str | None = None,
    workspace: WorkspaceLike = None,
) -> "pd.Series[str]":
    """Return what the `words` extractor heard in each clip, by clip id. `out` is a .csv file for it."""
    parts = [
        part for part in load_features(features) if isinstance(part, ExtractedFeatures) and part.transcribes
    ]
    if len(parts) != 1:
        raise Refused(f'transcripts come from one words extractor, and "{features}" has {len(parts)}')
    target = _target(out, ".csv")
    home, clips = _clips(workspace, corpus, split)
    workers, distortion = Workers(device, scheduler), _condition(condition)
    check_workers(workers, home, [clips], parts, [distortion])
    texts = parts[0].transcripts(clips, home.cache, workers, distortion)
    if target:
        rows = [("id", "transcript"), *zip(clips["id"], texts, strict=True)]
        with replacing(target) as file:
            file.write(spreadsheet_csv(rows).encode())
    return pd.Series(texts, index=pd.Index(clips["id"]), name="transcript", dtype="str")


def _form(part: Features, frames: bool) -> Form:
    if frames:
        return "frames"
    return "layers" if part.chooses_layer else "pooled"


def _clips(workspace: WorkspaceLike, corpus: str, split: str | None) -> tuple[WorkspaceView, pd.DataFrame]:
    home = open_local(workspace, "extract features")
    return home, home.manifest(corpus.strip().lower()).clips_in(split)


def _condition(name: str) -> Condition:
    first, *others = conditions(name)
    if others:
        raise Refused(f'name one condition, not "{name}"')
    return first


def _target(out: Path | str | None, suffix: str) -> Path | None:
    """Checked first, so that a slip does not show only after hours of extraction."""
    if out is None:
        return None
    path = Path(out).expanduser()
    if path.suffix != suffix or path.is_dir():
        raise Refused(f"{out} must be a file whose name ends in {suffix}")
    if not path.parent.is_dir():
        raise Refused(f"there is no folder {path.parent}")
    return path

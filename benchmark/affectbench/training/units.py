"""A unit of training, one fold's stack of seeds, and the folder in which its results are kept."""

import shutil
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from filelock import FileLock

from affectbench.base.arrays import Array
from affectbench.base.atomic_files import is_intact_archive, replacing
from affectbench.base.errors import Refused
from affectbench.features.streams import Stream
from affectbench.training.heads.interface import Examples, FitContext, Head, Model, Teacher
from affectbench.training.saved_models import save_model, saved_model, signing_key

SECONDS_BETWEEN_REPORTS = 0.5


@dataclass(frozen=True, eq=False)
class Unit:
    folder: Path
    """Named by a hash of all that shapes the model."""
    head: Head
    train: Examples
    validation: Examples | None
    seeds: tuple[int, ...]
    scored: Mapping[str, tuple[Stream, ...]]
    """What to predict, by a hash of the clips and their condition."""
    teacher: "Unit | None" = None
    device: str = "auto"
    quick: bool = False
    """Whether it is known to be too little work to start a process for."""
    model_key: bytes = field(init=False, repr=False)
    """Signs the saved model. It travels with the unit, because a worker may have another home folder."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "model_key", signing_key(self.folder))

    def missing(self) -> list[str]:
        """The predictions that are not on disk, or are damaged."""
        # Asked for by name, a file that another machine has just written can still seem to be absent.
        listed = {path.stem: path for path in self.folder.glob("*.npz")}
        return [key for key in self.scored if not (key in listed and is_intact_archive(listed[key]))]

    def predictions(self, key: str) -> Array:
        """`(seeds, clips, outputs)`."""
        with np.load(self.folder / f"{key}.npz") as saved:
            outputs: Array = saved["outputs"]
        return outputs

    def share_done(self) -> float:
        """As last reported, by whichever process is fitting."""
        with suppress(OSError, ValueError):
            return float((self.folder / "scratch" / "share").read_text())
        return 0.0


def complete(unit: Unit) -> Path:
    """Write the unit's missing predictions, fitting its model unless that is saved. Returns its folder."""
    with _held(unit):
        if keys := unit.missing():
            model = _model(unit)
            for key in keys:
                outputs = model.predict(unit.scored[key], unit.device)
                if not np.isfinite(outputs).all():
                    raise Refused("training diverged: some predictions are not numbers. Try a lower lr.")
                with replacing(unit.folder / f"{key}.npz") as file:
                    np.savez(file, outputs=outputs)
        shutil.rmtree(unit.folder / "scratch", ignore_errors=True)
    return unit.folder


def _held(unit: Unit) -> FileLock:
    """Two runs that need one unit take turns, and the second finds it done."""
    unit.folder.mkdir(parents=True, exist_ok=True)
    return FileLock(unit.folder / "lock")


def _model(unit: Unit) -> Model:
    if saved := saved_model(unit.folder, unit.model_key):
        return saved
    train, scratch = unit.train, unit.folder / "scratch"
    if unit.teacher:
        with _held(unit.teacher):
            train = replace(train, teacher=Teacher(_model(unit.teacher), unit.teacher.train.streams))
    scratch.mkdir(exist_ok=True)
    model = unit.head.fit(
        train, unit.validation, unit.seeds, FitContext(unit.device, scratch, _reporter(scratch))
    )
    if save_model(unit.folder, model, unit.model_key, needed=unit.head.distils):
        shutil.rmtree(scratch)
    return model


def _reporter(scratch: Path) -> Callable[[float], None]:
    """Progress goes through a file, which reaches the client from any process that shares the workspace."""
    last = time.monotonic()

    def report(share: float) -> None:
        nonlocal last
        if time.monotonic() - last > SECONDS_BETWEEN_REPORTS:
            last = time.monotonic()
            (scratch / "share").write_text(f"{share:.4f}")

    return report

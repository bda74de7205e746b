"""Making sure, before any work, that every worker of a cluster would do it as this machine would."""

import os
import tempfile
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import pandas as pd

import affectbench
from affectbench.access.viewers import WorkspaceView
from affectbench.base.errors import Refused
from affectbench.features.distortion.conditions import Condition
from affectbench.features.distortion.noise_files import NoiseFile
from affectbench.features.interface import Features
from affectbench.parallel.devices import check_device
from affectbench.parallel.workers import Workers
from affectbench.training.heads.interface import Head
from affectbench.training.heads.registry import confirm_head

_FILES_TRIED = 32
"""Of each corpus. To open them all, on every worker, would hold up a shared file system for minutes."""


def check_workers(
    workers: Workers,
    workspace: WorkspaceView,
    corpora: Iterable[pd.DataFrame],
    features: Iterable[Features],
    conditions: Iterable[Condition],
    heads: Iterable[tuple[str, Head]] = (),
) -> None:
    """Refuse, naming each worker and its faults. `corpora` are tables of clips, and `heads` come with their specs."""
    if workers.cluster is None:
        return
    extractors = {part.prepare(): part for part in features if part.from_audio}
    files: list[str] = []
    if extractors:
        for clips in corpora:
            files += _spread(clips["audio"].dropna().tolist())
    banks = {bank for condition in conditions for bank in (condition.noises, condition.rooms) if bank}
    for bank in banks:
        files += _spread([str(sound.path) for sound in bank.sounds if isinstance(sound, NoiseFile)])
    checks: list[Callable[[], object]] = [
        partial(_has_version, affectbench.__version__),
        partial(_can_write, workspace.path),
        partial(_can_read, files),
        partial(check_device, workers.device),
        *(part.confirm for part in extractors.values()),
        *(partial(confirm_head, spec, head) for spec, head in dict(heads).items()),
    ]
    workspace.path.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=workspace.path, prefix=".preflight-") as mark:
        workers.cluster.require(checks, at_present=[partial(_shares_folder, Path(mark.name))])


def _spread(files: list[str]) -> list[str]:
    """A few from all over the list. One that is missing here too is reported with the other faulty clips."""
    return [file for file in files[:: len(files) // _FILES_TRIED + 1] if os.access(file, os.R_OK)]


def _has_version(version: str) -> None:
    if affectbench.__version__ != version:
        raise Refused(f"it has affectbench {affectbench.__version__}, and the command has {version}")


def _can_write(workspace: Path) -> None:
    if not os.access(workspace, os.W_OK):
        raise Refused(f"it cannot write in the workspace {workspace}")


def _shares_folder(mark: Path) -> None:
    """Listing the folder makes a network file system look again."""
    if mark.parent.is_dir() and mark not in mark.parent.iterdir():
        raise Refused(
            f"its {mark.parent} is a separate folder from the command's. The workspace must be shared"
        )


def _can_read(files: list[str]) -> None:
    if hidden := [file for file in files if not os.access(file, os.R_OK)]:
        raise Refused(f"it cannot read the recordings, such as {hidden[0]}")

"""What an interrupted fit resumes from."""

import pickle
from pathlib import Path
from typing import Any

import torch

from affectbench.base.atomic_files import is_intact_archive, replacing


def save_checkpoint(path: Path, state: object) -> None:
    with replacing(path) as file:
        try:
            torch.save(state, file)
        except RuntimeError as error:  # torch hides a full disk behind its failure to close the archive.
            raise error.__context__ or error from None


def load_checkpoint(path: Path | None) -> Any:
    """The saved state, on the processor. None if it is missing, damaged or holds code, so that the fit starts over."""
    if path is None or not is_intact_archive(path):
        return None
    try:
        return torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError:
        return None

"""A trained model on disk: a pickle and its signature, inside a zip file.

Loading a pickle can run any code, and workspaces are passed around. So a model is loaded only if its signature was
made with this user's key, which is kept outside every workspace. The signature also tells a damaged model.
"""

import hmac
import os
import pickle
import secrets
import shutil
from contextlib import suppress
from functools import cache
from pathlib import Path
from zipfile import ZipFile

from filelock import FileLock
from platformdirs import user_config_path

from affectbench.base.atomic_files import replacing
from affectbench.base.progress import log
from affectbench.training.heads.interface import Model

LARGEST_SHARE = 0.02
"""Of the disk's free space. Fine-tuning gives hundreds of megabytes for each fold and seed, and would fill it."""
_FILE, _MEMBER, _SIGNATURE = "model.zip", "model.pickle", "signature"
_KEY_BYTES = 32


def signing_key(folder: Path) -> bytes:
    """This user's key for the model in one folder. A worker that is given it can sign for no other."""
    user_key = _user_key(user_config_path("affectbench") / "model-key")
    return hmac.digest(user_key, folder.name.encode(), "sha256")


@cache
def _user_key(file: Path) -> bytes:
    fresh = secrets.token_bytes(_KEY_BYTES)
    try:
        if not _holds_a_key(file):
            file.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(f"{file}.lock"):
                if not _holds_a_key(file):
                    with open(file, "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as opened:
                        opened.write(fresh)
        return file.read_bytes()
    except OSError as error:
        log.warning(
            "%s cannot be used (%s), so later commands will train these models again", file, error.strerror
        )
        return fresh


def _holds_a_key(file: Path) -> bool:
    return file.exists() and file.stat().st_size == _KEY_BYTES


def save_model(folder: Path, model: Model, key: bytes, *, needed: bool) -> bool:
    """Whether the model was kept. One that is not `needed` is left out where room is short."""
    content = pickle.dumps(model, pickle.HIGHEST_PROTOCOL)
    if not needed and len(content) > LARGEST_SHARE * shutil.disk_usage(folder).free:
        log.warning(
            "A model of %.0f MB is not saved, because the disk has too little room. "
            "Ask for all --conditions in one command, or it will be trained again.",
            len(content) / 1e6,
        )
        return False
    with replacing(folder / _FILE) as file, ZipFile(file, "w") as archive:
        archive.writestr(_MEMBER, content)
        archive.writestr(_SIGNATURE, hmac.digest(key, content, "sha256"))
    return True


def saved_model(folder: Path, key: bytes) -> Model | None:
    """None if it is missing, damaged, not signed with `key`, or made of classes that have changed."""
    with suppress(Exception), ZipFile(folder / _FILE) as archive:  # Each fault has errors of its own.
        signature, content = archive.read(_SIGNATURE), archive.read(_MEMBER)
        if hmac.compare_digest(signature, hmac.digest(key, content, "sha256")):
            model: Model = pickle.loads(content)
            return model
    return None

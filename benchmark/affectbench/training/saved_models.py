"""A trained model on disk: a pickle inside a zip file, whose checksum tells a damaged one."""

import pickle
import shutil
from contextlib import suppress
from pathlib import Path
from zipfile import ZipFile

from affectbench.progress import log
from affectbench.training.head import Model
from affectbench.whole_files import replacing

LARGEST_SHARE = 0.02
"""Of the disk's free space. Fine-tuning gives hundreds of megabytes for each fold and seed, and would fill it."""
_FILE, _MEMBER = "model.zip", "model.pickle"


def save_model(folder: Path, model: Model, *, needed: bool) -> bool:
    """Whether the model was kept. One that is not `needed` is left out where room is short."""
    content = pickle.dumps(model, pickle.HIGHEST_PROTOCOL)
    if not needed and len(content) > LARGEST_SHARE * shutil.disk_usage(folder).free:
        log.warning(
            "The disk has too little room to keep a model of %.0f MB. Another condition would train it again.",
            len(content) / 1e6,
        )
        return False
    with replacing(folder / _FILE) as file, ZipFile(file, "w") as archive:
        archive.writestr(_MEMBER, content)
    return True


def saved_model(folder: Path) -> Model | None:
    """None if it is missing, damaged, or made of classes that have changed: each has errors of its own."""
    with suppress(Exception), ZipFile(folder / _FILE) as archive:
        model: Model = pickle.loads(archive.read(_MEMBER))
        return model
    return None

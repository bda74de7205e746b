"""Finding a pretrained model's files and identifying their content, without importing torch."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from affectbench.base.atomic_files import replacing
from affectbench.base.errors import Refused
from affectbench.base.progress import log
from affectbench.features.cache.digests import digest_of, file_digests

_DESCRIPTIONS = ("*.json", "*.txt", "README.md")
_WEIGHTS = (("model.safetensors", "model-*.safetensors"), ("pytorch_model.bin", "pytorch_model-*.bin"))
"""The formats, in the order in which transformers prefers them."""


@dataclass(frozen=True)
class Checkpoint:
    """A model in the layout of `save_pretrained`."""

    source: str
    """A hub id or an absolute path: what `find_checkpoint` takes on any machine."""
    folder: Path
    digest: str
    """Of the weights and of the files that describe the model and its input."""

    @property
    def revisions(self) -> dict[str, str]:
        """A hub id and its commit, or a folder's own name and the hash of its content."""
        if Path(self.source).is_absolute():
            return {self.folder.name: f"content {self.digest}"}
        return {self.source: self.folder.name}

    @property
    def config(self) -> dict[str, Any]:
        return self.read("config.json")

    @property
    def preprocessor(self) -> dict[str, Any]:
        """How the model wants its audio, from either file in which transformers saves that."""
        if nested := self.read("processor_config.json").get("feature_extractor"):
            return dict(nested)
        if settings := self.read("preprocessor_config.json"):
            return settings
        raise Refused(
            f'{self.source} is a "{self.config.get("model_type")}" model that has no preprocessor_config.json, '
            "which says how to prepare its audio. If it takes audio, save its feature extractor beside it."
        )

    def read(self, name: str) -> dict[str, Any]:
        """One of the checkpoint's JSON files; empty if it has none of that name."""
        if not (path := self.folder / name).is_file():
            return {}
        try:
            return dict(json.loads(path.read_bytes()))
        except (ValueError, TypeError, RecursionError) as error:
            raise Refused(f"{path} is not a JSON object: {error}") from None

    def found_again(self) -> "Checkpoint":
        """The same content, wherever this process has it."""
        found = find_checkpoint(self.source)
        if found.digest != self.digest:
            raise Refused(f"the files of {self.source} have changed since this work began")
        return found


def find_checkpoint(model: str) -> Checkpoint:
    """A folder, or else a model of the Hugging Face hub, which is contacted only until it is downloaded."""
    path = Path(model).expanduser()
    if model and path.is_dir():
        folder = path.resolve()
        model = str(folder)
    else:
        folder = _snapshot(model)
    if not _complete(folder):
        raise Refused(
            f"{model} is not a whole transformers model: "
            "it needs config.json, and model.safetensors or pytorch_model.bin or all of their shards"
        )
    files = sorted([*_weights(folder), *folder.glob("*.json"), *folder.glob("vocab.txt")])
    digests = file_digests(list(map(str, files)), user_cache_path("affectbench") / "model-digests")
    named = [(file.name, digest) for file, digest in zip(files, digests, strict=True)]
    if faults := [f"{name}: {digest.strerror}" for name, digest in named if isinstance(digest, OSError)]:
        raise Refused(f"some files of {model} cannot be read", faults)
    return Checkpoint(model, folder, digest_of(named))


def _weights(folder: Path) -> list[Path]:
    for patterns in _WEIGHTS:
        if files := [file for pattern in patterns for file in folder.glob(pattern) if file.is_file()]:
            return files
    return []


def _complete(folder: Path) -> bool:
    if not (weights := _weights(folder)) or not (folder / "config.json").is_file():
        return False
    shards = weights[0].stem.partition("-of-")[2]
    return not shards.isdecimal() or len(weights) >= int(shards)


def _snapshot(model: str) -> Path:
    """The user's own script may have downloaded only some of the files. The rest come from the same revision."""
    from huggingface_hub import try_to_load_from_cache
    from huggingface_hub.errors import HFValidationError

    try:
        config = try_to_load_from_cache(model, "config.json")
    except HFValidationError:
        raise Refused(f'"{model}" is neither a folder nor a model id such as openai/whisper-tiny') from None
    cached = Path(config).parent if isinstance(config, str) else None
    if cached and _is_known_whole(cached):
        return cached
    try:
        return _download(model, cached.name if cached else None)
    except Exception as error:  # The hub's client raises its own errors, the system's and its HTTP library's.
        if cached and _complete(cached):  # Offline, what is there may well be enough.
            return cached
        reasons = [line for line in str(error).splitlines() if line.strip()]
        raise Refused(f'"{model}" is not a folder, and it could not be downloaded', reasons) from None


def _download(model: str, revision: str | None) -> Path:
    from huggingface_hub import list_repo_files, snapshot_download

    # This fails offline, where `snapshot_download` would pass off a part as the whole.
    list_repo_files(model, revision=revision)
    log.info("Downloading %s", model)
    for patterns in (_DESCRIPTIONS, *_WEIGHTS):
        folder = Path(
            snapshot_download(model, revision=revision, allow_patterns=list(patterns), ignore_patterns="*/*")
        )
        if _complete(folder):
            with suppress(Refused), replacing(_listing(folder)) as listing:
                listing.write(json.dumps([file.name for file in folder.iterdir()]).encode())
            break
    return folder


def _is_known_whole(folder: Path) -> bool:
    listing = _listing(folder)
    return listing.is_file() and all((folder / name).exists() for name in json.loads(listing.read_bytes()))


def _listing(folder: Path) -> Path:
    """Where the names of a snapshot's files are noted once it is whole."""
    return user_cache_path("affectbench") / "whole-models" / digest_of(str(folder.resolve()))

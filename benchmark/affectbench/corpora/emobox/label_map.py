"""A corpus's label map, which gives the class of each label in its lists."""

from collections.abc import Iterable
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from affectbench.base.errors import Refused
from affectbench.base.wording import quoted, some
from affectbench.tables import name_key

_FILE_NAMES = ("label_map.json", "label_dict.json")
"""EMOVO's has the second name."""


def classes_of(labels: Iterable[str], folder: Path) -> dict[str, str]:
    """The class of each label, in lower case."""
    path, exact = _read(folder)
    # EmoDB's map has "Neutral" where its lists have "neutral".
    loose = {name_key(label): name for label, name in exact.items()}
    classes = {label: exact.get(label, loose.get(name_key(label), "")).strip().lower() for label in labels}
    if unmapped := [quoted(label) for label, name in classes.items() if not name]:
        raise Refused(f"{path} gives no class for these labels of the lists: {some(unmapped)}. Add them.")
    return classes


def _read(folder: Path) -> tuple[Path, dict[str, str]]:
    path = next((folder / name for name in _FILE_NAMES if (folder / name).is_file()), folder / _FILE_NAMES[0])
    try:
        return path, TypeAdapter(dict[str, str]).validate_json(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise Refused(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise Refused(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except ValidationError as error:
        faults = [": ".join([*map(str, fault["loc"]), fault["msg"]]) for fault in error.errors()[:5]]
        raise Refused(f'{path} is not a label map such as {{"exc": "Happy", "sad": "Sad"}}', faults) from None

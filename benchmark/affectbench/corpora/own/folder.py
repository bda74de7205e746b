"""A folder of recordings whose paths hold their labels, made a table by a pattern."""

import os
import re
from pathlib import Path

import pandas as pd

from affectbench.base.errors import Refused
from affectbench.base.progress import log
from affectbench.base.wording import count, some
from affectbench.corpora.audio_files import walk
from affectbench.tables import Table, read_table
from affectbench.tables.clip_ids import AUDIO_ENDING, AUDIO_SUFFIXES

_TOKEN = re.compile(r"\{(?P<field>[^\W\d]\w*)(?::(?P<width>[1-9]\d?))?\}|.", re.DOTALL)
_EXAMPLE = "'{speaker}_{emotion}_*.wav'"


def folder_table(folder: Path, pattern: str) -> Table:
    """The column `audio`, and one for each field of the pattern."""
    expression = path_expression(pattern)
    if not folder.is_dir():
        raise Refused(f"{folder} is not a folder")
    rows, strays = [], []
    for parent, names in walk(folder):
        for name in names:
            if name.lower().endswith(AUDIO_SUFFIXES):
                path = f"{parent}{os.sep}{name}"
                if fitting := expression.search(path.replace(os.sep, "/")):
                    rows.append({"audio": path, **fitting.groupdict()})
                else:
                    strays.append(os.path.relpath(path, folder))
    if not rows and not strays:
        raise Refused(f"{folder} holds no recordings ({', '.join(AUDIO_SUFFIXES)})")
    if not rows:
        raise Refused(
            f"no recording in {folder} fits the pattern {pattern}. Give it a {{field}} or a * for each part "
            "of these paths' ends:",
            strays[:3],
        )
    if strays:
        log.warning(
            "left out %s not named like %s: %s", count(len(strays), "recording"), pattern, some(strays)
        )
    try:
        table = read_table(pd.DataFrame(rows, dtype="str"), ["audio"])
    except UnicodeEncodeError as error:
        raise Refused(f"the name {error.object!a} is not UTF-8 text. Rename it.") from None
    table.name = f"the list of recordings in {folder}"
    return table


def path_expression(pattern: str) -> re.Pattern[str]:
    """What matches the end of a path. A field never holds a mark that the pattern uses between fields.

    So a name with a part too many does not fit, where it could have given each field its neighbour's text.

    >>> path_expression("{emotion}/{speaker:2}*.wav").search("/data/sad/03a01.WAV").groupdict()
    {'emotion': 'sad', 'speaker': '03'}
    """
    pattern = pattern.replace("\\", "/").removeprefix("./")
    fields: list[str] = []
    levels = [_level_expression(level, fields) for level in pattern.split("/")]
    if not fields:
        raise Refused(f"the pattern {pattern} has no field in braces. Write it like {_EXAMPLE}.")
    if "audio" in fields:
        raise Refused("a pattern cannot have the field {audio}, which is the whole path. Rename the field.")
    ending = "$" if re.search(AUDIO_ENDING, pattern) else r"\.\w+$"
    return re.compile("/" + "/".join(levels) + ending, re.IGNORECASE)


def _level_expression(level: str, fields: list[str]) -> str:
    """The expression for one folder's or file's name. Its fields are added to `fields`."""
    tokens = list(_TOKEN.finditer(re.sub(AUDIO_ENDING, "", level)))
    marks = {token[0] for token in tokens if not token["field"] and not token[0].isalnum()} - {"*"}
    if marks & {"{", "}"}:
        raise Refused(f"{level} has a brace that is no part of a field such as {{speaker}} or {{speaker:2}}")
    letter = f"[^/{re.escape(''.join(sorted(marks)))}]"
    expression, open_ended = "", False
    for token in tokens:
        field, width = token["field"], token["width"]
        stretches = token[0] == "*" or bool(field and not width)
        if stretches and open_ended:
            raise Refused(
                f"{level} does not say where {token[0]} starts. Put a mark such as _ before it, "
                "or give the field before it a width, as in {speaker:2}."
            )
        open_ended = stretches or (open_ended and bool(width))
        if field in fields:
            expression += f"(?P={field})"
        elif field:
            fields.append(field)
            expression += f"(?P<{field}>{letter}{{{width or '1,'}}})"
        else:
            expression += "[^/]*" if token[0] == "*" else re.escape(token[0])
    ending = re.search(AUDIO_ENDING, level)
    return expression + re.escape(ending[0] if ending else "")

"""Tables as JSON Lines: one object on each line, whose keys are the columns."""

import io
import json
import re
from collections.abc import Iterator

from affectbench.base.errors import Refused
from affectbench.tables.delimited import count_line_ends, utf8_head
from affectbench.tables.limits import Limits
from affectbench.tables.rows import table_of_rows
from affectbench.tables.table import Table

JSON_START = re.compile(rb'(\xef\xbb\xbf)?(?:(?://|#|```)[^\r\n]*+)?\s*+(\[\s*+)?\{\s*+"')
"""It fits a list too, and JSON below a comment, so that those are refused for what they are."""
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)
"""Numbers stay as they were written, as in a CSV file."""


def read_json_lines(name: str, content: bytes, limits: Limits) -> Table:
    """Lists and objects inside a record are left out. A key that a record lacks is an empty cell."""
    utf8_head(name, content)
    limits.check_shape(name, count_line_ends(content), 1)
    keys: dict[str, str] = {}
    for _, record in _records(name, content):
        keys |= record
        limits.check_shape(name, 1, len(keys))
    if not any(map(str.strip, keys)):
        raise _not_json_lines(name, "it holds no text or numbers outside lists and objects")
    rows = ((line, [record.get(key, "") for key in keys]) for line, record in _records(name, content))
    try:
        return table_of_rows(name, (0, list(keys)), rows, limits)
    except UnicodeEncodeError as error:
        raise Refused(f"{name} holds {error.object[:80]!a}, which is not valid text. Correct it.") from None


def _records(name: str, content: bytes) -> Iterator[tuple[int, dict[str, str]]]:
    for line, text in enumerate(io.TextIOWrapper(io.BytesIO(content), "utf-8-sig"), 1):
        if text.isspace():
            continue
        try:
            record = _DECODER.decode(text)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise _not_json_lines(name, f"line {line} is not one whole JSON object")
        flat = {key: value for key, value in record.items() if not isinstance(value, list | dict)}
        yield line, {key: "" if value is None else str(value) for key, value in flat.items()}


def _not_json_lines(name: str, reason: str) -> Refused:
    return Refused(
        f"{name} is not valid JSON Lines: {reason}. "
        'Write each clip on a line of its own, like {"id": "a1", "emotion": "calm"}.'
    )

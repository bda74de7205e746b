"""Strict reading of what users declare: TOML files and the settings of a spec."""

import re
import reprlib
import tomllib
import unicodedata
from collections.abc import Callable, Mapping
from importlib.resources.abc import Traversable
from typing import Any, Self, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, field_validator, model_validator

from affectbench.base.errors import Refused
from affectbench.base.wording import suggestion

MAX_TOML_BYTES = 1 << 20

_WANTED = {
    "bool_parsing": "true or false",
    "bool_type": "true or false",
    "dict_type": "a table",
    "float_parsing": "a number",
    "float_type": "a number",
    "int_from_float": "a whole number",
    "int_parsing": "a whole number",
    "int_type": "a whole number",
    "model_type": "a table",
    "string_type": "text in quotes",
    "tuple_type": "a list in brackets",
}
"""What pydantic's kinds of fault ask for, in TOML's words."""

_SLIPS = {
    r"\r": "Its lines end in CR alone. Save it with LF or CRLF line ends.",
    r"^\s*```": "Remove the lines of ```, which belong to Markdown.",
    r'"[^"]*\\': "A backslash starts an escape in double quotes. Put a Windows path in 'single quotes'.",
    r"^\s*[\w-]+\s*:": "Write key = value.",
    r"=\s*(True|False|TRUE|FALSE)\b": "Write true or false in lower case.",
    r"=\s*\d+,\d": "Write a decimal point, or put a list in brackets.",
    r"=\s*\d{4}-\d\d-\d\d": "Write a time in full, as 2027-03-15T23:59:59Z.",
    r"=\s*\[?\s*(?!true\b|false\b)[^\W\d][^\"']*$": "Put text in quotes.",
}
"""Patterns of a line that is not TOML, each with its fix. The first that fits is given."""


class Declaration(BaseModel):
    """A frozen model that refuses unknown keys and names the nearest valid one."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if isinstance(given, Mapping):
            valid = cls.model_fields
            faults = [f'unknown key "{key}". {suggestion(key, valid)}' for key in given if key not in valid]
            if faults:
                raise ValueError(" ".join(faults))
        return given

    @field_validator("*", mode="wrap")
    @classmethod
    def _no_truth_as_number(cls, given: Any, validate: Callable[[Any], Any]) -> Any:
        value = validate(given)
        if isinstance(given, bool) and not isinstance(value, bool):
            raise ValueError(f"should be a number, not {_shown(given)}")
        return value

    @classmethod
    def of(cls, values: Mapping[str, Any], source: str) -> Self:
        """Validate `values`, naming their `source` in a refusal."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise Refused(f"{source} is not valid", problems_of(error)) from None


D = TypeVar("D", bound=Declaration)


def problems_of(error: ValidationError) -> list[str]:
    """One plain line for each fault that pydantic found. It also calls a list too short whose items are faulty."""
    parents = {fault["loc"][:depth] for fault in error.errors() for depth in range(len(fault["loc"]))}
    problems = []
    for fault in error.errors():
        if fault["type"] == "too_short" and fault["loc"] in parents:
            continue
        place = _place(fault["loc"])
        problems.append(f"{place}: {_complaint(fault)}" if place else _complaint(fault))
    return problems


def _place(path: tuple[int | str, ...]) -> str:
    """
    >>> _place(("phases", 0, "opens"))
    'phases #1, opens'
    """
    return "".join(f" #{step + 1}" if isinstance(step, int) else f", {step}" for step in path).lstrip(", ")


def _complaint(fault: Mapping[str, Any]) -> str:
    kind, given = fault["type"], fault["input"]
    if kind == "missing":
        return "is missing"
    if kind == "tuple_type" and isinstance(given, dict):
        return f"is one table, where a list of them is wanted. Write [[{fault['loc'][-1]}]] above each."
    if kind in _WANTED:
        return f"should be {_WANTED[kind]}, not {_shown(given)}"
    said = re.sub(r"^(Value error, |(Input|String|Tuple) (?=should))| after validation", "", fault["msg"])
    return (
        f"{said}, not {_shown(given)}" if fault["msg"].startswith(("Input", "String should match")) else said
    )


def _shown(value: object) -> str:
    """Briefly, and much as a TOML file writes it."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str | list | dict):
        return ("the text " if isinstance(value, str) else "") + reprlib.repr(value)
    return str(value)


def read_toml(path: Traversable) -> dict[str, Any]:
    """The keys and values of a TOML file."""
    with path.open("rb") as file:
        content = file.read(MAX_TOML_BYTES + 1)
    if len(content) > MAX_TOML_BYTES:
        raise Refused(f"{path} is larger than 1 MiB, the limit for a TOML file")
    try:
        text = content.decode("utf-8-sig")
        values = tomllib.loads(text)
    except UnicodeDecodeError:
        raise Refused(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:  # Also an integer with too many digits to read.
        raise Refused(f"{path} is not valid TOML: {error}", _explained(text, str(error))) from None
    if not values:
        raise Refused(f"{path} is empty")
    return values


def _explained(text: str, error: str) -> list[str]:
    """The line at which the parser stopped, and the likely cause. Only `error`'s words give the place."""
    lines = text.replace("\r\n", "\n").rstrip("\n").split("\n")
    if place := re.search(r"\(at line (\d+), column (\d+)\)$", error):
        number, column = min(int(place[1]), len(lines)), int(place[2])
    elif error.endswith("(at end of document)") and not re.match('Unclosed|Unterminated|Expected "', error):
        number, column = len(lines), len(lines[-1]) + 1
    else:
        return []
    line = lines[number - 1][:1000]
    if error.startswith(("Cannot overwrite", "Cannot declare", "Duplicate")):
        fixes = ["It is given twice. Keep one, or write [[name]] above each table of a list."]
    elif not (character := line[column - 1 : column]).isascii():
        name = unicodedata.name(character, f"U+{ord(character):04X}").lower()
        fixes = [
            f'Column {column} holds a {name}. Type plain spaces and quotes, and put other text in "quotes".'
        ]
    else:
        fixes = [fix for pattern, fix in _SLIPS.items() if re.search(pattern, line)]
    shown = "".join(c if c.isprintable() else repr(c)[1:-1] for c in line[:100])
    return [f"line {number}: {shown}", *fixes[:1]]


def read_declaration(model: type[D], path: Traversable) -> D:
    """A TOML file as a validated `model`."""
    return model.of(read_toml(path), str(path))

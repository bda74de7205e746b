"""Strict reading of what users declare: TOML files and the settings of a spec."""

import tomllib
from collections.abc import Mapping
from importlib.resources.abc import Traversable
from typing import Any, Self, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from affectbench.errors import Refused, suggestion

MAX_TOML_BYTES = 1 << 20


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
    return [
        ": ".join(
            filter(None, (".".join(map(str, fault["loc"])), fault["msg"].removeprefix("Value error, ")))
        )
        for fault in error.errors()
        if not (fault["type"] == "too_short" and fault["loc"] in parents)
    ]


def read_toml(path: Traversable) -> dict[str, Any]:
    """The keys and values of a TOML file."""
    with path.open("rb") as file:
        content = file.read(MAX_TOML_BYTES + 1)
    if len(content) > MAX_TOML_BYTES:
        raise Refused(f"{path} is larger than 1 MiB, the limit for a TOML file")
    try:
        return tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise Refused(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise Refused(f"{path} is not valid TOML: {error}") from None


def read_declaration(model: type[D], path: Traversable) -> D:
    """A TOML file as a validated `model`."""
    return model.of(read_toml(path), str(path))

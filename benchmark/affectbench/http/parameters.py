"""The parameters that reads take."""

from typing import Annotated

from fastapi import Query
from pydantic import BaseModel, ConfigDict, Field, model_validator

from affectbench.base.condition_keys import CLEAN
from affectbench.http.errors import Malformed
from affectbench.scoring.verdicts import DEFAULT_METHOD, METHODS

EntryName = Annotated[
    str, Field(min_length=1, description="NAME, TEAM/NAME, or TEAM for that team's final entry.")
]


class Parameters(BaseModel):
    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _known(cls, given: dict[str, str]) -> dict[str, str]:
        """A mistyped parameter is refused, because ignoring it would answer another question."""
        known = cls.model_fields
        if any(key not in known for key in given):
            raise Malformed(
                f"this address takes {'the parameters ' + ', '.join(known) if known else 'no parameters'}"
            )
        return {key: value for key, value in given.items() if value}


class SplitParameters(Parameters):
    split: str | None = Field(
        None,
        description="By default, that of the task's open phase, or else of the last to close or the first to come. "
        "A task without phases has its own default.",
    )


class ConditionParameters(SplitParameters):
    condition: str = Field(CLEAN, description="The audio condition.")


class BoardParameters(ConditionParameters):
    metric: str | None = Field(None, description="By default, the one that the task ranks on.")
    part: str | None = Field(None, description="public or private. By default, public until the close.")


class CompareParameters(BoardParameters):
    a: EntryName
    b: EntryName
    method: str = Field(DEFAULT_METHOD, description=" or ".join(METHODS))


class EntryParameters(ConditionParameters):
    name: EntryName


class SeedParameters(EntryParameters):
    seed: str | None = Field(None, description="By default, the first.")


async def no_parameters(_: Annotated[Parameters, Query()]) -> None:
    """A dependency of each read that takes none."""

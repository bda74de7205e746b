"""A result as JSON, the same for `--format json` and for HTTP.

A dataclass gives its fields, and each property marked with pydantic's `computed_field`. Its annotations are
also its schema in the API's OpenAPI document.
"""

from datetime import datetime
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

from pydantic import (
    Field,
    GetJsonSchemaHandler,
    GetPydanticSchema,
    PlainSerializer,
    SerializerFunctionWrapHandler,
    TypeAdapter,
    WithJsonSchema,
    model_serializer,
)
from pydantic_core import CoreSchema, core_schema

if TYPE_CHECKING:
    import pandas as pd

T = TypeVar("T")
Cells = TypeVar("Cells", "pd.DataFrame", "pd.Series")

Opaque = Annotated[T, GetPydanticSchema(lambda *_: core_schema.any_schema())]
"""A field that pydantic cannot write by itself, such as a DataFrame. It needs a `field_serializer`."""
NotInJson = Annotated[Opaque[T], Field(exclude=True)]
"""A field that is left out."""
IsoTime = Annotated[
    datetime, PlainSerializer(datetime.isoformat), WithJsonSchema({"type": "string", "format": "date-time"})
]
"""A time that ends in +00:00, where pydantic would write Z."""


class Flattened:
    """A dataclass whose JSON has the keys of its first field, in place of that field."""

    @model_serializer(mode="wrap")
    def _flattened(self, serialise: SerializerFunctionWrapHandler):  # type: ignore[no-untyped-def]
        # A return type would take the place of the fields in the schema.
        (_, first), *others = serialise(self).items()
        return first | dict(others)

    @classmethod
    def __get_pydantic_json_schema__(cls, core: CoreSchema, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        schema = handler.resolve_ref_schema(handler(core))
        first = next(iter(schema["properties"]))
        schema["required"].remove(first)
        schema["allOf"] = [schema["properties"].pop(first)]
        return schema


def with_none(cells: Cells) -> Cells:
    """The same cells, with None for each missing one. JSON has no NaN, and a sheet leaves None empty."""
    return cells.astype(object).where(cells.notna(), None)


def to_json(result: object) -> Any:
    """One result as dictionaries, lists, text and numbers."""
    kind: type = type(result)
    return _adapter(kind).dump_python(result, mode="json", by_alias=True)


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)

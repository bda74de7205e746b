"""Receiving a form. Limits apply as it arrives, and its files wait on disk."""

import math
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Collection
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import Any

import anyio
from python_multipart.exceptions import FormParserError
from starlette.datastructures import FormData, UploadFile
from starlette.formparsers import FormParser, MultiPartException, MultiPartParser
from starlette.requests import Request

from affectbench.access import client_limits as limits
from affectbench.access.client_limits import TooLarge
from affectbench.base.wording import printable, suggestion
from affectbench.http.errors import Malformed, Stalled
from affectbench.tables import Upload
from affectbench.tables.limits import MIB, UPLOAD_LIMITS

_MULTIPART, _URL_ENCODED = "multipart/form-data", "application/x-www-form-urlencoded"
_MAX_FIELDS = 20
_LONGEST_FILE_NAME = 200
_FIELD_SCHEMAS: dict[str, dict[str, Any]] = {
    "files": {
        "description": "One table for each seed, or for each fold of a seed.",
        "type": "array",
        "items": {"type": "string", "format": "binary"},
        "minItems": 1,
        "maxItems": limits.MAX_FILES,
    },
    "name": {"description": "The entry's name.", "type": "string", "minLength": 1},
    "split": {
        "description": "The phase's split. By default, the ids in the files decide, or else it is the current phase's.",
        "type": "string",
    },
    "description": {"description": "Visitors can read it.", "type": "string"},
    "trained_on": {
        "description": "Each corpus that a pretrained model saw.",
        "type": "array",
        "items": {"type": "string"},
    },
}


@dataclass(frozen=True)
class Form:
    data: FormData
    received: datetime
    """When the last byte came, which is what a deadline is judged by."""

    def texts(self, field: str) -> tuple[str, ...]:
        values = self.data.getlist(field)
        if len(texts := tuple(value for value in values if isinstance(value, str))) < len(values):
            raise Malformed(f'the field "{field}" must be text, not a file')
        return texts

    def text(self, field: str) -> str:
        if len(texts := self.texts(field)) > 1:
            raise Malformed(f'the field "{field}" is given more than once')
        return "".join(texts)

    def name(self) -> str:
        if not (name := self.text("name")):
            raise Malformed('the field "name" is missing')
        return name

    def files(self) -> list[Callable[[], Upload]]:
        values = self.data.getlist("files")
        files = [value for value in values if isinstance(value, UploadFile)]
        if not files or len(files) < len(values):
            raise Malformed('the field "files" must hold one or more files. With curl: -F files=@FILE')
        if large := [_file_name(file) for file in files if (file.size or 0) > UPLOAD_LIMITS.size]:
            raise TooLarge(
                f"{large[0]} holds more than {UPLOAD_LIMITS.size // MIB} MiB, the limit for a file"
            )
        return [partial(_upload, file) for file in files]


def form_schema(required: tuple[str, ...], optional: tuple[str, ...]) -> dict[str, Any]:
    """A form with these fields, as an OpenAPI request body."""
    fields = {field: _FIELD_SCHEMAS[field] for field in (*required, *optional)}
    schema = {"type": "object", "properties": fields, "required": required, "additionalProperties": False}
    kinds = [_MULTIPART] if "files" in fields else [_MULTIPART, _URL_ENCODED]
    return {"required": True, "content": {kind: {"schema": schema} for kind in kinds}}


class _Parser(MultiPartParser):
    spool_max_size = 128 * 1024
    complete = False

    def on_end(self) -> None:
        self.complete = True


@asynccontextmanager
async def receive(request: Request, fields: Collection[str]) -> AsyncIterator[Form]:
    """A form with only these fields. Its files are deleted when the block ends."""
    most = limits.MAX_UPLOAD_BYTES if "files" in fields else limits.MAX_FIELD_BYTES
    if int(request.headers.get("content-length", 0)) > most:
        raise TooLarge.upload()
    kind, parser = request.headers.get("content-type", "").partition(";")[0].strip().lower(), None
    async with aclosing(_body(request, most)) as body:
        try:
            if kind == _MULTIPART:
                sizes = {"max_fields": _MAX_FIELDS, "max_part_size": limits.MAX_FIELD_BYTES}
                parser = _Parser(request.headers, body, max_files=limits.MAX_FILES, **sizes)
                data = await parser.parse()
            elif kind == _URL_ENCODED and "files" not in fields:
                data = await FormParser(request.headers, body).parse()
            else:
                raise Malformed("send the request as multipart/form-data, as curl -F does")
        except MultiPartException as error:
            too_many = error.message.startswith("Too many files")
            raise TooLarge.upload() if too_many else Malformed(error.message) from None
        except FormParserError as error:
            raise Malformed(str(error)) from None
    try:
        # A file that is cut short within its last number would otherwise pass for a whole one.
        if parser and not parser.complete:
            raise Malformed("the form ends before its closing boundary")
        if stray := [field for field in data if field not in fields]:
            raise Malformed(
                f'unknown field "{printable(stray[0][:60])}". {suggestion(stray[0][:60], fields)}'
            )
        yield Form(data, datetime.now(UTC))
    finally:
        await data.close()


@asynccontextmanager
async def receive_any(request: Request) -> AsyncIterator[Form]:
    """The local user's form, which may have any number of files."""
    async with request.form(max_files=math.inf) as data:
        yield Form(data, datetime.now(UTC))


async def _body(request: Request, most: int) -> AsyncGenerator[bytes, None]:
    """Gathered into blocks, because the parser hands each to a thread to be written."""
    size, passed, chunks, block = 0, 0, request.stream(), list[bytes]()
    while True:
        try:
            with anyio.fail_after(limits.IDLE_SECONDS):
                chunk = await anext(chunks, None)
        except TimeoutError:
            raise Stalled(f"nothing arrived for {limits.IDLE_SECONDS} seconds") from None
        if chunk is None:
            break
        if (size := size + len(chunk)) > most:
            raise TooLarge.upload()
        block.append(chunk)
        if size - passed >= MIB:
            yield b"".join(block)
            passed, block = size, []
    if size > passed:
        yield b"".join(block)
    yield b""  # How Starlette's parsers know the end.


def _file_name(file: UploadFile) -> str:
    return printable((file.filename or "the file")[-_LONGEST_FILE_NAME:])


def _upload(file: UploadFile) -> Upload:
    return Upload(_file_name(file), file.file.read())

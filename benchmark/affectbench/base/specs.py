"""Specs such as `w2v2-base,layer=6`: a name, then settings for a dataclass."""

import dataclasses
import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, TypeVar, get_type_hints

from pydantic import ConfigDict, TypeAdapter, ValidationError

from affectbench.base.declarations import problems_of
from affectbench.base.errors import Refused, unknown

T = TypeVar("T")
QUOTING = """A path with a comma or a plus sign needs double quotes: 'precomputed,path="a+b.npz"'"""
_JOIN = r"(?<![\d.][eE])\+|\+(?!\d)"


@dataclass(frozen=True)
class Spec:
    """An extractor or a head, as typed."""

    name: str
    settings: Mapping[str, str]

    def __str__(self) -> str:
        return followed_by(_quoted(self.name), self.settings)


def followed_by(name: str, settings: Mapping[str, str]) -> str:
    pairs = (f"{key}={_quoted(value)}" for key, value in sorted(settings.items()))
    return ",".join((name, *pairs))


def parse_spec(text: str) -> Spec:
    """
    >>> str(parse_spec("mlp, lr=1e-3,epochs=3"))
    'mlp,epochs=3,lr=1e-3'
    >>> parse_spec('precomputed,path="mel, v2.npz"').settings
    {'path': 'mel, v2.npz'}
    """
    name, *pairs = (piece.strip() for piece in _split(",", text))
    if not name:
        raise Refused(f'"{text}" names nothing. Write a name, then settings: w2v2-base,layer=6')
    settings: dict[str, str] = {}
    for pair in pairs:
        if not pair:
            continue
        key, equals, value = (piece.strip() for piece in pair.partition("="))
        if not (key and equals):
            raise Refused(f'"{pair}" in "{text}" is not a setting. Write it as key=value.', [QUOTING])
        if key in settings:
            raise Refused(f'"{text}" sets {key} twice')
        settings[key] = _unquoted(value)
    return Spec(_unquoted(name), settings)


def parse_joined(text: str) -> tuple[Spec, ...]:
    """The parts of `a+b`. The sign of an exponent joins nothing.

    >>> [str(spec) for spec in parse_joined('egemaps+"c++/gain.py:Gain",by=1e+3')]
    ['egemaps', '"c++/gain.py:Gain",by=1e+3']
    """
    return tuple(map(parse_spec, _split(_JOIN, text)))


def _split(separator: str, text: str) -> list[str]:
    """At each separator that stands outside double quotes."""
    cuts = [match.start() for match in re.finditer(f'"[^"]*"|({separator})', text) if match[1]]
    return [text[start + 1 : end] for start, end in pairwise((-1, *cuts, len(text)))]


def _quoted(text: str) -> str:
    return f'"{text}"' if len(_split(f",|{_JOIN}", text)) > 1 else text


def _unquoted(text: str) -> str:
    return re.sub(r'^"([^"]*)"$', r"\1", text)


def configure(cls: type[T], spec: Spec, preset: Mapping[str, Any] | None = None) -> T:
    """An instance of `cls` with the spec's settings, over the preset's, converted to its fields' types.

    A tuple is written with slashes (`units=128/64/32`), and None as `none`.
    """
    fields = {f.name: f for f in dataclasses.fields(cls) if f.init} if dataclasses.is_dataclass(cls) else {}
    types = get_type_hints(cls, include_extras=True) if spec.settings else {}
    values = dict(preset or {})
    for key, text in spec.settings.items():
        if key not in fields:
            raise unknown(f"{spec.name} setting", key, fields)
        values[key] = _convert(text, types[key], f'{spec.name}: "{text}" is not a valid {key}')
    for key, field in fields.items():
        if key not in values and field.default is field.default_factory is dataclasses.MISSING:
            raise Refused(f"{spec.name} needs the setting {key}: write {spec.name},{key}=...")
    return cls(**values)


def _convert(text: str, kind: Any, refusal: str) -> Any:
    adapter = TypeAdapter(kind, config=ConfigDict(allow_inf_nan=False, arbitrary_types_allowed=True))
    readings: list[Any] = [text, text.split("/")]
    if text.casefold() == "none":
        readings.insert(0, None)
    faults = []
    for reading in readings:
        try:
            return adapter.validate_python(reading)
        except ValidationError as error:
            faults.append(error)
    raise Refused(refusal, problems_of(faults[readings.index(text)]))

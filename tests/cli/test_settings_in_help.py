"""The help of `run` and `extract` lists settings by hand, so it is held to the classes."""

import re
from dataclasses import fields, is_dataclass
from pkgutil import resolve_name

import pytest

from affectbench.base.specs import parse_spec
from affectbench.cli.features import extract
from affectbench.cli.run import run
from affectbench.features.built_in import BUILT_IN
from affectbench.features.encoders.presets import PRESETS
from affectbench.training.heads.registry import HEADS, head_settings, load_head


def listed(command, name):
    """The settings on the line that starts with `name`, and on the indented lines below it."""
    found = re.search(rf"^{name}  .*(\n .*)*", command.epilog, re.MULTILINE)
    return dict(re.findall(r"(\w+)=([^,\s]+)", found[0] if found else ""))


@pytest.mark.parametrize("name", HEADS)
def test_every_setting_of_a_head_is_listed_with_its_default(name):
    pytest.importorskip("torch")
    settings = listed(run, name)
    if name == "fusion":
        settings |= listed(run, "tc-gru")
    assert set(settings) == head_settings(parse_spec(name))
    pairs = ",".join(f"{key}={value}" for key, value in settings.items())
    assert load_head(f"{name},{pairs}") == load_head(name)


def test_every_setting_of_an_extractor_is_listed():
    for name in BUILT_IN.keys() - PRESETS.keys() - {"bert"} | {"hf"}:
        extractor = resolve_name(BUILT_IN[name].target)
        settings = fields(extractor) if is_dataclass(extractor) else ()
        assert set(listed(extract, name)) == {field.name for field in settings}, name

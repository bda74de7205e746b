import sys

import pytest

from affectbench.base import extras
from affectbench.base.errors import Refused


@pytest.mark.parametrize(
    ("platform", "python", "command"),
    [
        ("linux", "/my env/python", "'/my env/python' -m pip install 'affectbench[models]'"),
        ("win32", r"C:\my env\python.exe", r'"C:\my env\python.exe" -m pip install affectbench[models]'),
    ],
)
def test_the_way_to_install_an_extra_is_quoted_for_the_users_shell(monkeypatch, platform, python, command):
    with monkeypatch.context() as patch, pytest.raises(Refused) as refusal:
        patch.setattr(extras, "find_spec", lambda name: None)
        patch.setattr(sys, "platform", platform)
        patch.setattr(sys, "executable", python)
        extras.require_extra("models", "mlp")
    assert refusal.value.message.endswith(f"Install it with: {command}")

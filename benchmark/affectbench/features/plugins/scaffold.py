"""A new plugin: an installable package with one extractor and a test."""

import re
from pathlib import Path
from string import Template

from affectbench.base.errors import Refused
from affectbench.features.built_in import BUILT_IN
from affectbench.features.plugins.discovery import ENTRY_POINTS

_PYPROJECT = """\
[build-system]
requires = ["setuptools>=77"]
build-backend = "setuptools.build_meta"

[project]
name = "$package"
version = "0.1.0"
description = "The $name extractor for affectbench"
requires-python = ">=3.11"
dependencies = ["numpy"]  # Install this package beside affectbench.

[project.entry-points."$group"]
"$name" = "$module:$cls"

[tool.setuptools]
packages = ["$module"]

[tool.pytest.ini_options]
pythonpath = ["."]
"""

_EXTRACTOR = '''\
"""The $name extractor."""

from dataclasses import dataclass

import numpy as np

from affectbench import Extractor


@dataclass
class $cls(Extractor):
    bands: int = 16  # A setting: --features $name,bands=32

    licence = "unknown"  # Of this code and of any weights.
    trained_on = ()  # The corpora that a model saw, such as ("msp-podcast",).

    def extract(self, waveform: np.ndarray) -> np.ndarray:
        """Mono float32 at self.sample_rate in; (dim,) or (frames, dim) out. Here, log energy in equal bands."""
        frames = np.lib.stride_tricks.sliding_window_view(waveform, 400)[::160]
        power = np.abs(np.fft.rfft(frames * np.hanning(400))) ** 2
        bands = np.array_split(power, self.bands, axis=1)
        return np.log(np.column_stack([band.mean(axis=1) for band in bands]) + 1e-8)
'''

_TEST = """\
import numpy as np

import affectbench
from $module import $cls


def test_a_tone_is_loudest_in_its_own_band():
    tone = np.sin(2 * np.pi * 3000 * np.arange(16_000) / 16_000).astype(np.float32)
    assert $cls(bands=4).extract(tone).mean(axis=0).argmax() == 1


def test_it_passes_every_plugin_check():
    findings = affectbench.check_plugin("$module:$cls")
    assert findings["passed"].all(), findings.to_string()
"""

_README = """\
# $name

An extractor for affectbench. In this folder:

```sh
pip install -e .
pytest
affectbench run emodb-loso --features $name
```
"""


def write_plugin(name: str, parent: Path) -> Path:
    """Write the package into a new folder `name` of `parent`."""
    if not re.fullmatch(r"[A-Za-z](?:[-_]?[A-Za-z0-9]){0,40}", name):
        raise Refused(f'"{name}" cannot name a plugin. Use letters, digits and hyphens, as in my-features.')
    if name in BUILT_IN:
        raise Refused(f"{name} is a built-in extractor. Choose another name.")
    if (folder := parent / name).exists():
        raise Refused(f"{folder} exists already")
    words = re.split("[-_]", name.lower())
    # The prefix keeps a plugin called librosa from hiding the library.
    module = "_".join(("affectbench", *words))
    cls = "".join(word.capitalize() for word in words)
    if cls in ("Extractor", "None", "True", "False"):
        cls += "Features"
    names = {"name": name, "module": module, "package": module.replace("_", "-"), "cls": cls}
    for path, template in {
        "pyproject.toml": _PYPROJECT,
        "README.md": _README,
        f"{module}/__init__.py": _EXTRACTOR,
        f"tests/test_{module}.py": _TEST,
    }.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(Template(template).substitute(names, group=ENTRY_POINTS), encoding="utf-8")
    return folder

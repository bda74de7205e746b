"""The timings and experiments are too slow for the tests, but they must keep up with the package."""

import subprocess
import sys

from benchmark.speed.__main__ import TOPICS
from tests.support.manual import ROOT

SCRIPTS = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts): path
    for folder in ("speed", "experiments")
    for path in sorted((ROOT / "benchmark" / folder).rglob("*.py"))
}


def test_make_speed_runs_every_timing():
    timings = {module for module, path in SCRIPTS.items() if "def measure(" in path.read_text()}
    assert set(TOPICS.values()) == timings


def test_every_script_imports_and_none_needs_the_tests():
    code = f"import sys, {', '.join(SCRIPTS)}; assert 'tests' not in sys.modules"
    done = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr

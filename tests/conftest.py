"""Fixtures for what a test may need from outside: recordings, programs and models."""

import os
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from affectbench.cli.main import cli

# Tests run side by side, and threads that spin while they wait for a busy core slow them tenfold.
os.environ.setdefault("OMP_NUM_THREADS", "1")

pytest_plugins = ["tests.support.clusters", "tests.support.databases"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Where everything has been provided, a skip is a failure."""
    report = yield
    if report.skipped and os.environ.get("AFFECTBENCH_TEST_NO_SKIPS"):
        report.outcome = "failed"
    return report


@pytest.fixture(autouse=True, scope="session")
def _own_configuration(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.mktemp("configuration")))
        yield


@pytest.fixture(autouse=True)
def _own_workspace(tmp_path, monkeypatch):
    monkeypatch.setenv("AFFECTBENCH_WORKSPACE", str(tmp_path / "workspace"))
    monkeypatch.delenv("AFFECTBENCH_DATABASE_URL", raising=False)


@pytest.fixture(scope="session")
def recordings():
    """The folder that holds `emodb` and `emogator`."""
    if not (folder := os.environ.get("AFFECTBENCH_TEST_DATA")):
        pytest.skip("AFFECTBENCH_TEST_DATA does not name a folder of recordings")
    assert (Path(folder) / "emodb" / "wav").is_dir(), f"AFFECTBENCH_TEST_DATA={folder} has no emodb/wav"
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def program():
    """The path of a system program, by name."""
    return lambda name: shutil.which(name) or pytest.skip(f"{name} is not installed")


@pytest.fixture(scope="session")
def hub_model():
    """The id of a pretrained model, for a test that downloads it."""
    if not os.environ.get("AFFECTBENCH_TEST_MODELS"):
        pytest.skip("AFFECTBENCH_TEST_MODELS=1 allows model downloads")
    return lambda model_id: model_id


@pytest.fixture
def shell():
    """Runs a command in this process and checks its exit status. The result has `stdout` and `stderr`."""

    def run(*words, status=0):
        result = CliRunner().invoke(cli, [str(word) for word in words], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run

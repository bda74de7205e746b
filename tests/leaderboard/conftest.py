import pytest

from tests.support.filled_workspace import fill


@pytest.fixture(scope="session")
def filled(tmp_path_factory):
    """Shared by the tests that only read."""
    return fill(tmp_path_factory.mktemp("filled"))

import pytest

from tests.support.manual_inputs import Desk


@pytest.fixture
def desk(tmp_path, recordings):
    for library in ("opensmile", "transformers"):
        pytest.importorskip(library)
    return Desk(tmp_path, recordings)

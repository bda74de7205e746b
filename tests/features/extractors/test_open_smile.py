import numpy as np
import pytest

from affectbench.features.registry import load_features
from affectbench.parallel.workers import Workers
from tests.support.corpora_and_plugins import noise, stream, table_of, write_clips

opensmile = pytest.importorskip("opensmile")


@pytest.mark.parametrize(
    ("name", "official", "dim"), [("egemaps", "eGeMAPSv02", 88), ("compare", "ComParE_2016", 6373)]
)
def test_threads_give_exactly_what_process_file_gives(tmp_path, recordings, name, official, dim):
    paths = sorted((recordings / "emodb/wav").iterdir())[::90]
    smile = opensmile.Smile(opensmile.FeatureSet[official])
    found = stream(name, table_of(paths), tmp_path, workers=Workers()).matrix()
    assert found.shape == (6, dim)
    assert load_features(name)[0].names == tuple(smile.feature_names)
    np.testing.assert_array_equal(found, np.vstack([smile.process_file(str(path)) for path in paths]))


@pytest.mark.parametrize("name", ["egemaps", "compare"])
def test_tiny_and_silent_clips_are_finite_and_full_scale_does_not_wrap(tmp_path, name):
    square = np.sign(np.sin(np.arange(8000) / 12))
    clips = write_clips(
        tmp_path, [noise(10), np.zeros(3000), 1.3 * square, np.minimum(square, 32767 / 32768)]
    )
    found = stream(name, clips, tmp_path).matrix()
    assert np.isfinite(found).all()
    np.testing.assert_array_equal(found[2], found[3])

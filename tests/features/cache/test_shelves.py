import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from affectbench.base.errors import Refused
from affectbench.features.cache.shelves import shelves
from tests.support.corpora_and_plugins import InTurn, everything, stream, write_clips, write_plugin
from tests.support.manual import ROOT

EXTRACT = """
import sys
from pathlib import Path
from tests.support.corpora_and_plugins import stream, table_of
folder = Path(sys.argv[2])
stream(sys.argv[1], table_of(sorted(folder.glob("*.wav"))), folder / "cache", "frames")
"""


def in_new_process(spec, folder, before="", **variables):
    command = [sys.executable, "-c", before + EXTRACT, spec, folder]
    return subprocess.run(command, cwd=ROOT, env={**os.environ, **variables}, capture_output=True, text=True)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(where=st.floats(0, 1, exclude_max=True), cut=st.booleans())
def test_damage_anywhere_in_a_shard_is_found_and_recomputed(tmp_path, where, cut):
    clips, cache, workers = write_clips(tmp_path, 3), tmp_path / "cache", InTurn()
    shutil.rmtree(cache, ignore_errors=True)
    expected = stream("logmel,bands=8", clips, cache).matrix()
    (shard,) = cache.glob("*/*.shard")
    content = bytearray(shard.read_bytes())
    content[at := int(where * len(content))] ^= 1
    shard.write_bytes(content[:at] if cut else content)
    np.testing.assert_array_equal(stream("logmel,bands=8", clips, cache, workers=workers).matrix(), expected)
    repaired = workers.clips
    stream("logmel,bands=8", clips, cache, workers=workers)
    assert workers.clips == repaired > 0


def test_a_killed_run_resumes_where_it_stopped(tmp_path):
    body = """
        def extract(self, w):
            import os
            if len(w) < int(os.environ.get("DIE_BELOW", 0)):
                os.kill(os.getpid(), 9)
            return w[:, None]
    """
    spec, clips, workers = write_plugin(tmp_path / "p.py", body), write_clips(tmp_path, 96), InTurn()
    assert in_new_process(spec, tmp_path, DIE_BELOW="2000").returncode == -signal.SIGKILL
    assert list(tmp_path.glob("cache/*/*.partial"))
    frames = stream(spec, clips, tmp_path / "cache", "frames", workers)
    assert workers.clips == 32
    assert frames.lengths().tolist() == [1700 + 37 * i for i in range(96)]
    assert not list(tmp_path.glob("cache/*/*.partial"))


def test_a_write_that_the_disk_refuses_leaves_the_cache_sound(tmp_path):
    clips, workers = write_clips(tmp_path, 8), InTurn()
    stream("logmel", clips[:3], tmp_path / "cache", "frames")
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))"
    failed = in_new_process("logmel", tmp_path, limit, PYTHONDONTWRITEBYTECODE="1")
    assert "Refused: the cache in" in failed.stderr and "File too large" in failed.stderr
    assert not list(tmp_path.glob("cache/*/*.partial"))
    assert len(everything(stream("logmel", clips, tmp_path / "cache", "frames", workers))) == 8
    assert workers.clips == 5


def test_two_runs_share_the_work_of_one(tmp_path):
    spec = "logmel,bands=5"
    clips, workers = write_clips(tmp_path, 100), InTurn()
    with ThreadPoolExecutor(2) as pool:
        a, b = pool.map(lambda _: stream(spec, clips, tmp_path / "cache", workers=workers).matrix(), "ab")
    np.testing.assert_array_equal(a, b)
    assert workers.clips == 100


def test_features_are_not_cleared_while_they_are_being_extracted(tmp_path):
    pooled = stream("logmel", write_clips(tmp_path, 1), tmp_path / "cache")
    (shelf,) = shelves(tmp_path / "cache")
    with shelf.filling(), ThreadPoolExecutor() as pool, pytest.raises(Refused, match="being extracted"):
        pool.submit(shelf.clear).result()
    shelf.clear()
    with pytest.raises(Refused, match="left the cache"):
        pooled.matrix()


def test_a_damaged_shard_is_closed_before_it_is_deleted_as_windows_demands(tmp_path, monkeypatch):
    clips, cache, unlink = write_clips(tmp_path, 2), tmp_path / "cache", Path.unlink
    stream("logmel", clips, cache)
    (shard,) = cache.glob("*/*.shard")
    shard.write_bytes(b"damaged")

    def unless_open(path, missing_ok=False):
        assert str(path) not in [file.path for file in psutil.Process().open_files()]
        unlink(path, missing_ok)

    monkeypatch.setattr(Path, "unlink", unless_open)
    assert len(stream("logmel", clips, cache).matrix()) == 2
    assert not shard.exists()

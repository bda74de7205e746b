import json
import os
import signal
import sys
from pathlib import Path

import numpy as np
import pytest

from affectbench.actions.data.importing import import_corpus
from affectbench.actions.runs.extracting import extract
from affectbench.actions.runs.recipes import run_recipe
from affectbench.actions.runs.running import run
from affectbench.corpora.synthetic import write_miniature
from affectbench.features.cache.shelves import shelves
from affectbench.training import scheduling, units
from tests.support.corpora_and_plugins import a_little_emodb

PLUGIN = """
import os, signal
from pathlib import Path
import numpy as np
from affectbench import Extractor
import helper

HERE = Path(__file__).parent
for name in ("mine.py", "helper.py"):
    (HERE / name).unlink(missing_ok=True)

class Mine(Extractor):
    clips = 0

    def load(self):
        with (HERE / "loads").open("a") as loads:
            print(os.getpid(), file=loads)

    def extract(self, waveform):
        self.clips += 1
        if self.clips == 40 and (HERE / f"doomed-{os.getpid()}").exists():
            os.kill(os.getpid(), signal.SIGKILL)
        return helper.spread(waveform)
"""


@pytest.fixture
def places(tmp_path, monkeypatch):
    """Imports a corpus into two workspaces, so that neither run finds the other's work."""
    monkeypatch.setattr(scheduling, "CLIPS_WORTH_PROCESSES", 10**6)

    def both(corpus, folder=None):
        folder = folder or write_miniature(corpus, tmp_path / corpus)
        for name in ("local", "shared"):
            import_corpus(corpus, folder, workspace=tmp_path / name)
        return tmp_path / "local", tmp_path / "shared"

    return both


def outputs(workspace):
    """Every unit's predictions."""
    files = sorted((workspace / "models").glob("*/*.npz"))
    assert files
    return {str(file.relative_to(workspace)): np.load(file)["outputs"] for file in files}


def assert_same_outputs(local, shared, tolerance):
    expected, found = outputs(local), outputs(shared)
    assert list(found) == list(expected)
    for name in expected:
        np.testing.assert_allclose(found[name], expected[name], rtol=0, atol=tolerance)


def die_half_way_through_a_fit():
    units._reporter = lambda _: lambda share: share > 0.5 and os.kill(os.getpid(), signal.SIGKILL)


def test_real_speech_gives_the_local_features_and_linear_predictions(
    dask, places, recordings, shell, tmp_path
):
    pytest.importorskip("opensmile")
    local, shared = places("emodb", a_little_emodb(recordings, tmp_path))
    scores = []
    for workspace, *option in ([local], [shared, "--scheduler", dask.address]):
        words = ["--features", "egemaps+mfbf0", *option]
        shell("--workspace", workspace, "extract", "emodb", *words, "--out", workspace / "out.npz")
        done = shell(
            "--workspace", workspace, "run", "emodb-loso", *words, "--head", "linear", "--format", "json"
        )
        scores.append(json.loads(done.stdout))
    assert "2 workers at" in done.stderr and scores[0] == scores[1]
    np.testing.assert_array_equal(*(np.load(folder / "out.npz")["features"] for folder in (local, shared)))
    assert_same_outputs(local, shared, 1e-9)


def test_a_plugin_is_sent_and_loaded_once_and_outlives_a_killed_worker(dask, places, tmp_path):
    local, shared = places("hume-vb")

    def features(workspace, **where):
        (tmp_path / "mine.py").write_text(PLUGIN)
        (tmp_path / "helper.py").write_text(
            "def spread(samples):\n    return samples[:900].reshape(9, -1).std(1)"
        )
        return extract("hume-vb", f"{tmp_path}/mine.py:Mine", workspace=workspace, **where).matrix()

    doomed, survivor = dask.alive()
    (tmp_path / f"doomed-{doomed.pid}").touch()
    found = features(shared, scheduler=dask.address)
    assert doomed.wait(10) == -signal.SIGKILL
    assert sorted(map(int, (tmp_path / "loads").read_text().split())) == sorted([doomed.pid, survivor.pid])
    (shelf,) = shelves(shared / "cache")
    assert not list(shelf.folder.glob("*.partial"))
    np.testing.assert_array_equal(found, features(local))


@pytest.mark.parametrize(("head", "seeds"), [("mlp,epochs=4", 12), ("tc-gru,epochs=4,units=8", 2)])
def test_a_neural_run_is_the_local_one_when_a_worker_is_killed_half_way(dask, places, head, seeds):
    pytest.importorskip("torch")
    local, shared = places("hume-vb")
    dask.on_one(die_half_way_through_a_fit)
    (found,) = run("avb-two", "logmel", head, seeds=seeds, scheduler=dask.address, workspace=shared)
    assert len(dask.alive()) == 1
    (expected,) = run("avb-two", "logmel", head, seeds=seeds, workspace=local)
    assert found.runs == pytest.approx(expected.runs, abs=1e-4) and len(found.runs) == seeds
    assert_same_outputs(local, shared, 1e-4)


def test_a_recipe_with_a_teacher_and_the_users_own_noises(dask, places, tmp_path, monkeypatch):
    pytest.importorskip("torch")
    local, shared = places("msp-podcast")
    monkeypatch.chdir(tmp_path)
    Path("small.toml").write_text(
        """
        name = "small"
        tasks = ["msp-dimensional"]
        conditions = "snr10"
        defaults = {seeds = 1}
        systems = [
            {features = "logmel", head = "linear", noisy_copies = 1},
            {features = "mfbf0", head = "tc-gru", teacher = "logmel+mfbf0"},
        ]
        """
    )
    how = {"settings": {"epochs": 1, "units": 8}, "noises": "msp-podcast/Audios"}
    found = run_recipe("small.toml", scheduler=dask.address, workspace=shared, **how).results
    expected = run_recipe("small.toml", workspace=local, **how).results
    assert len(found) == 4
    assert [score.score for score in found] == pytest.approx([score.score for score in expected], abs=1e-4)
    assert_same_outputs(local, shared, 1e-4)
    with dask.client() as client:
        assert not any(client.run(lambda: "sqlalchemy" in sys.modules).values())

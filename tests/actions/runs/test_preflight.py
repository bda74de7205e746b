"""`/proc/self/cwd` is a path that leads elsewhere in each process, as one that is not shared does."""

import importlib
import os
import shutil
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from affectbench.access.viewers import WorkspaceView, open_workspace
from affectbench.actions.data.importing import import_corpus
from affectbench.actions.runs.extracting import extract
from affectbench.actions.runs.preflight import check_workers
from affectbench.base.errors import Refused
from affectbench.corpora.synthetic import write_miniature
from affectbench.features.distortion.conditions import conditions
from affectbench.features.registry import load_features
from affectbench.parallel.workers import Workers
from tests.support.corpora_and_plugins import write_clips, write_plugin

OWN = Path("/proc/self/cwd")


@pytest.fixture
def corpus(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    import_corpus("hi-kia", write_miniature("hi-kia", tmp_path / "hi-kia"))


@contextmanager
def changed_on_one(dask, module, name, value):
    def change():
        owner = sys.modules if module == "sys.modules" else vars(importlib.import_module(module))
        before = {name: owner[name]} if name in owner else {}
        owner[name] = value
        sys.undo = lambda: (owner.pop(name), owner.update(before))

    try:
        yield dask.on_one(change)
    finally:
        dask.on_one(lambda: sys.undo())


def test_a_missing_extra_is_named_with_its_worker_before_anything_is_extracted(dask, corpus, shell):
    pytest.importorskip("opensmile")
    pytest.importorskip("transformers")
    words = ["run", "hikia-loso", "--scheduler", dask.address, "--features"]
    for module, rest, fault in (
        ("opensmile", ["logmel+egemaps"], 'egemaps needs the "opensmile" extra'),
        ("transformers", ["logmel", "--head", "mlp"], 'the mlp head needs the "models" extra'),
    ):
        with changed_on_one(dask, "sys.modules", module, None) as worker:
            error = shell(*words, *rest, status=1).stderr
        assert error.startswith(f"error: 1 worker cannot do this work\n  {worker}: {fault}")
    assert not list(open_workspace().path.rglob("*.shard"))


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        (("affectbench", "__version__", "0.0"), "it has affectbench 0.0"),
        (
            ("affectbench.features.extraction.factory", "DECODER", "older"),
            "logmel is not the same on a worker",
        ),
        (("sys.modules", "affectbench.parallel.cluster", None), ".*ModuleNotFoundError"),
    ],
)
def test_a_worker_that_would_give_other_features_is_refused(dask, corpus, change, fault):
    with changed_on_one(dask, *change) as worker, pytest.raises(Refused, match=f"{worker}: {fault}"):
        extract("hi-kia", "logmel", scheduler=dask.address)


def test_a_library_that_a_plugin_needs_is_named(dask, corpus, tmp_path):
    spec = write_plugin(
        tmp_path / "mine.py", "import colorsys\ndef extract(self, waveform): return waveform[:2]"
    )
    with (
        changed_on_one(dask, "sys.modules", "colorsys", None),
        pytest.raises(Refused, match=r"colorsys.*line 6"),
    ):
        extract("hi-kia", spec, scheduler=dask.address)


def test_the_device_is_the_workers_own_affair(dask, corpus):
    pytest.importorskip("torch")
    with pytest.raises(
        Refused, match=r'2 workers cannot do this work\n.*: the device "cuda:99" cannot be used'
    ):
        extract("hi-kia", "logmel", device="cuda:99", scheduler=dask.address)


def test_recordings_and_workspaces_that_workers_do_not_share_are_refused(dask, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with dask.client() as client:
        client.run(os.chdir, dask.folder)

    def check(workspace, audio, distortions=()):
        clips, workers = write_clips(audio, 2), Workers(scheduler=dask.address)
        check_workers(workers, WorkspaceView(workspace), [clips], load_features("logmel"), distortions)

    check(tmp_path / "shared", tmp_path / "audio")
    assert not list((tmp_path / "shared").iterdir())
    with pytest.raises(Refused, match=f"cannot read the recordings, such as {OWN}/audio/clip0.wav"):
        check(tmp_path / "shared", OWN / "audio")
    write_clips(tmp_path / "noises", 2)
    with pytest.raises(Refused, match=f"cannot read the recordings, such as {OWN}/noises/"):
        check(tmp_path / "shared", tmp_path / "audio", conditions("snr10", noises=OWN / "noises"))
    with pytest.raises(Refused, match="cannot write in the workspace"):
        check(OWN / "shared", tmp_path / "audio")
    shutil.copytree(tmp_path / "shared", dask.folder / "shared")
    with pytest.raises(Refused, match="must be shared"):
        check(OWN / "shared", tmp_path / "audio")

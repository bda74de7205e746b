"""A plugin on a worker, which receives it pickled and was started in another folder."""

import os
import pickle
from pathlib import Path

import numpy as np

from affectbench.features.plugins.working_folder import working_in
from tests.features.extraction.test_extracted_features import LAYERED
from tests.support.corpora_and_plugins import InTurn, everything, stream, write_clips, write_plugin


class Elsewhere(InTurn):
    """Notes the folder in which each piece of work leaves it."""

    def __init__(self, folder):
        super().__init__()
        self.folder, self.left_in = folder, set()

    def map(self, work, units, **_):
        for sent in [pickle.dumps((work, unit)) for unit in units]:
            commands_folder = Path.cwd()
            os.chdir(self.folder)
            received, unit = pickle.loads(sent)
            result = received(unit)
            self.left_in.add(Path.cwd())
            os.chdir(commands_folder)
            yield result


def test_relative_paths_start_from_the_commands_folder_and_the_worker_keeps_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, number in {"a": 2, "b": 3}.items():
        np.save(f"{name}.npy", number)
    body = """
        weights: str
        def load(self): self.gain = np.load(self.weights)
        def extract(self, w): return [self.gain * np.load("b.npy")]
    """
    spec, clips = write_plugin(tmp_path / "p.py", body), write_clips(tmp_path / "audio", 2)
    workers = Elsewhere(tmp_path / "audio")
    assert stream(f"{spec},weights=a.npy", clips, tmp_path, workers=workers).matrix().tolist() == [[6], [6]]
    assert workers.left_in == {tmp_path / "audio"}


def test_the_folder_is_kept_until_the_last_thread_has_left_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path.parent)
    first, second = working_in(tmp_path), working_in(tmp_path)
    first.__enter__()
    second.__enter__()
    first.__exit__(None, None, None)
    assert Path.cwd() == tmp_path
    second.__exit__(None, None, None)
    assert Path.cwd() == tmp_path.parent


def test_a_worker_gives_the_frames_of_the_layer_that_was_asked_for(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "p.py").write_text(LAYERED)
    clips = write_clips(tmp_path, [np.zeros(2000)])
    (frames,) = everything(stream("p.py:Mine,layer=1", clips, tmp_path, "frames", Elsewhere(tmp_path)))
    assert np.unique(frames).tolist() == [1]

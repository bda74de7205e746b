import os
import pickle
import py_compile
import shutil
import subprocess
import sys

import numpy as np
import pytest

from affectbench.base.errors import Refused
from affectbench.features.registry import load_features
from tests.support.corpora_and_plugins import HEADER, InTurn, stream, write_clips, write_plugin


@pytest.fixture
def value(tmp_path):
    """The one feature that a spec gives one clip, through one cache."""
    clips = write_clips(tmp_path / "audio", 1)
    return lambda spec, workers=None: stream(spec, clips, tmp_path / "cache", workers=workers).matrix().item()


def edit_behind_bytecode(path, old, new):
    """An edit that Python's own check of a .pyc file, by size and time, cannot see."""
    py_compile.compile(path)
    before = path.stat()
    path.write_text(path.read_text().replace(old, new))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_an_edited_plugin_or_setting_is_never_served_old_features(tmp_path, value):
    spec = write_plugin(tmp_path / "p.py", "by: int = 1\ndef extract(self, w): return [self.by * 10]")
    assert (value(spec), value(f"{spec},by=3")) == (10, 30)
    edit_behind_bytecode(tmp_path / "p.py", "10", "20")
    assert value(spec) == 20


@pytest.mark.parametrize(
    ("file", "reaching"),
    [
        ("aid.py", "import aid"),
        ("aids/inner.py", "from aids import inner as aid"),
        ("aid.py", "from middle import aid"),
        ("aid.py", "import importlib; aid = importlib.import_module('aid')"),
    ],
)
def test_an_edited_helper_beside_the_plugin_counts(tmp_path, value, file, reaching):
    (helper := tmp_path / file).parent.mkdir(exist_ok=True)
    helper.write_text("N = 1")
    (tmp_path / "middle.py").write_text("import aid")
    spec = write_plugin(tmp_path / "p.py", f"def extract(self, w):\n    {reaching}\n    return [aid.N]")
    assert value(spec) == 1
    edit_behind_bytecode(helper, "1", "2")
    assert value(spec) == 2


@pytest.mark.parametrize("spec", ["kit.main:Mine", "kit/main.py:Mine"])
def test_an_edited_module_of_the_plugins_package_counts(tmp_path, value, monkeypatch, spec):
    monkeypatch.chdir(tmp_path)
    write_plugin(tmp_path / "kit/main.py", "def extract(self, w):\n    from .aid import N\n    return [N]")
    (tmp_path / "kit/__init__.py").touch()
    (tmp_path / "kit/aid.py").write_text("N = 1")
    assert value(spec) == 1
    edit_behind_bytecode(tmp_path / "kit/aid.py", "1", "2")
    assert value(spec) == 2


def test_a_helper_that_was_imported_before_its_edit_is_not_used(tmp_path, value, monkeypatch):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/early_aid.py").write_text("N = 1")
    monkeypatch.syspath_prepend(tmp_path / "lib")
    assert __import__("early_aid").N == 1
    edit_behind_bytecode(tmp_path / "lib/early_aid.py", "1", "2")
    assert (
        value(write_plugin(tmp_path / "p.py", "def extract(self, w): import early_aid; return [early_aid.N]"))
        == 2
    )


def test_namesakes_are_kept_apart(tmp_path, value, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for n in (1, 2):
        write_plugin(tmp_path / f"{n}/p.py", "def extract(self, w): import aid; return [aid.N]")
        (tmp_path / f"{n}/aid.py").write_text(f"N = {n}")
        write_plugin(tmp_path / f"twins/m{n}.py", f"def extract(self, w): return [{n}]")
    made = "def make(n):\n    class Made(Extractor):\n        def extract(self, w): return [n]\n    return Made\n"
    (tmp_path / "made.py").write_text(f"{HEADER}{made}A, B = make(1), make(2)")
    specs = ["1/p.py:Mine", "2/p.py:Mine", "twins.m1:Mine", "twins.m2:Mine", "made.py:A", "made.py:B"]
    assert list(map(value, specs)) == [1, 2] * 3


def test_a_plugin_may_have_the_name_of_the_library_that_it_wraps(tmp_path, value):
    body = "def extract(self, w): import soxr; return [len(soxr.resample(w, 2, 1))]"
    assert value(write_plugin(tmp_path / "soxr.py", body)) == 850


@pytest.mark.parametrize("path", ["self.weights", "__import__('pathlib').Path(__file__).with_name('w.npy')"])
def test_new_weights_in_a_named_file_count(tmp_path, value, path):
    body = f"weights: str = ''\ndef load(self): self.w = np.load({path})\ndef extract(self, w): return self.w"
    spec = write_plugin(tmp_path / "p.py", body)
    if path == "self.weights":
        spec += f",weights={tmp_path / 'w.npy'}"
    for weight in (1, 2):
        np.save(tmp_path / "w.npy", [weight])
        assert value(spec) == weight


@pytest.mark.parametrize(("name", "reader"), [("w.txt", "loadtxt"), ("w.csv", "loadtxt"), ("w.npy", "load")])
def test_a_file_of_any_kind_counts_even_if_it_is_read_on_import(tmp_path, value, name, reader):
    body = f"W = np.{reader}({str(tmp_path / name)!r})\ndef extract(self, w): return self.W.ravel()"
    spec = write_plugin(tmp_path / "p.py", body)
    for weight in (1, 2):
        (np.save if reader == "load" else np.savetxt)(tmp_path / name, [weight])
        assert value(spec) == weight


def test_a_plugin_may_write_files_of_its_own(tmp_path, value, monkeypatch):
    monkeypatch.chdir(tmp_path)
    body = "def load(self):\n    with open('calls.txt', 'a') as file: file.write('x')\ndef extract(self, w): return [1]"
    spec, workers = write_plugin(tmp_path / "p.py", body), InTurn()
    assert (value(spec), value(spec, workers), workers.clips) == (1, 1, 0)
    spec = write_plugin(tmp_path / "q.py", "def extract(self, w): np.savetxt('last.txt', w[:1]); return [2]")
    assert value(spec) == value(spec) == 2


def test_a_moved_plugin_or_an_unrelated_file_beside_it_costs_no_extraction(tmp_path, value):
    workers = InTurn()
    value(write_plugin(tmp_path / "a/p.py", "def extract(self, w): return [1]"))
    shutil.move(tmp_path / "a", tmp_path / "b")
    (tmp_path / "b/notes.py").write_text("x = 1")
    value(f"{tmp_path}/b/p.py:Mine", workers)
    assert workers.clips == 0


def test_a_unit_runs_where_the_plugins_files_do_not_exist(tmp_path, value):
    class Elsewhere(InTurn):
        def map(self, work, units, **_):
            shutil.rmtree(tmp_path / "home", ignore_errors=True)
            code = "import pickle, sys; work, unit = pickle.load(sys.stdin.buffer); pickle.dump(work(unit), sys.stdout.buffer)"
            sent = pickle.dumps((work, units[0]))
            yield pickle.loads(subprocess.check_output([sys.executable, "-c", code], input=sent))

    spec = write_plugin(tmp_path / "home/p.py", "def extract(self, w): import aid; return [aid.N]")
    (tmp_path / "home/aid.py").write_text("N = 7")
    assert value(spec, Elsewhere()) == 7


def test_a_script_that_runs_its_own_extractor_is_told_to_guard_that(tmp_path, value):
    spec = write_plugin(script := tmp_path / "p.py", "def extract(self, w): return [1]")
    script.write_text(f"{script.read_text()}import affectbench; affectbench.check_plugin({spec!r})")
    with pytest.raises(Refused, match="__main__"):
        value(spec)


@pytest.mark.parametrize(("home", "imports"), [("mine", 2), ("site-packages", 1)])
def test_only_the_authors_own_modules_run_again_for_each_command(
    tmp_path, monkeypatch, capsys, home, imports
):
    name = f"noisy{imports}"
    write_plugin(tmp_path / home / f"{name}.py", "print('imported')\ndef extract(self, w): return [1]")
    monkeypatch.syspath_prepend(tmp_path / home)
    for _ in range(2):
        load_features(f"{name}:Mine+logmel+{name}:Mine")
    assert capsys.readouterr().err.count("imported") == imports

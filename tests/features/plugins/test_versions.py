"""Edits that change neither a plugin's source nor its settings."""

import shutil
import sys

import numpy as np
import pytest
from joblib.externals.loky import ProcessPoolExecutor

from affectbench.actions.data.importing import import_corpus
from affectbench.actions.runs.caching import clear_cache
from affectbench.actions.runs.running import run
from affectbench.base.errors import Refused
from affectbench.base.progress import log
from affectbench.corpora.synthetic import write_miniature
from affectbench.features.distortion.conditions import conditions
from affectbench.features.plugins import plugin_features
from affectbench.features.plugins.samples import agree
from affectbench.features.plugins.versions import UNMEASURED, Version
from affectbench.features.registry import load_features
from affectbench.parallel.workers import Workers
from tests.features.extraction.test_extracted_features import LAYERED
from tests.support.corpora_and_plugins import InTurn, everything, stream, write_clips, write_plugin

GAIN = "float(__import__('os').environ['GAIN'])"


def helper_on_sys_path(folder):
    (folder / "lib").mkdir()
    body = f"""
        import sys; sys.path.insert(0, {str(folder / "lib")!r})
        def extract(self, w): import far_aid; return w[:4] * far_aid.gain()
    """
    # Each edit has another length, since Python tells a stale .pyc file by its size and whole seconds.
    return body, lambda gain: (folder / "lib/far_aid.py").write_text(
        f"def gain(): return {gain}" + " " * gain
    )


def weights_folder_in_the_source(folder):
    (folder / "model").mkdir()
    body = f"""
        def load(self):
            from pathlib import Path
            self.gain = np.load(next(Path({str(folder / "model")!r}).iterdir()))
        def extract(self, w): return w[:4] * self.gain
    """
    return body, lambda gain: np.save(folder / "model/weights.npy", gain)


def file_named_by_an_f_string(folder):
    body = f"""
        gain = np.load(f"{folder}/gain{{1 + 1}}.npy")
        def extract(self, w): return w[:4] * self.gain
    """
    return body, lambda gain: np.save(folder / "gain2.npy", gain)


@pytest.fixture(params=[helper_on_sys_path, weights_folder_in_the_source, file_named_by_an_f_string])
def edited(request, tmp_path, monkeypatch):
    """A spec, and a function that sets the factor by which it multiplies a clip's first samples."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    body, set_gain = request.param(tmp_path)
    return write_plugin(tmp_path / "plugin/p.py", body), set_gain


@pytest.fixture
def gained(tmp_path, monkeypatch):
    """The same, for a plugin that reads an environment variable."""
    spec = write_plugin(tmp_path / "p.py", f"def extract(self, w): return w[:40].reshape(-1, 2) * {GAIN}")
    return spec, lambda gain: monkeypatch.setenv("GAIN", str(gain))


def test_an_edit_is_followed_and_no_edit_costs_no_extraction(tmp_path, edited):
    (spec, set_gain), clips = edited, write_clips(tmp_path / "audio", 6)
    set_gain(1)
    plain = stream(spec, clips, tmp_path).matrix()
    for gain, extracted in ((1, 0), (2, 6), (2, 0), (1, 0)):
        set_gain(gain)
        found = stream(spec, clips, tmp_path, workers=(workers := InTurn())).matrix()
        np.testing.assert_array_equal(found, gain * plain)
        assert workers.clips == extracted


@pytest.mark.parametrize("where", ["processes", "cluster"])
def test_workers_that_outlive_a_command_follow_an_edit(tmp_path, edited, request, where):
    (spec, set_gain), clips, found = edited, write_clips(tmp_path / "audio", 70), []
    scheduler = request.getfixturevalue("dask").address if where == "cluster" else None
    for gain in (1, 2):
        set_gain(gain)
        found.append(stream(spec, clips, tmp_path, workers=Workers(scheduler=scheduler)).matrix())
    assert found[0].all()
    np.testing.assert_array_equal(found[1], 2 * found[0])


@pytest.mark.parametrize("form", ["pooled", "frames"])
@pytest.mark.parametrize("condition", ["clean", "snr10"])
def test_every_form_condition_and_corpus_follows(tmp_path, gained, form, condition):
    (spec, set_gain), clips, (distortion,) = gained, write_clips(tmp_path, 9), conditions(condition)
    set_gain(1)
    before = everything(stream(spec, clips, tmp_path, form, condition=distortion))
    set_gain(2)
    stream(spec, clips[:1], tmp_path)
    after = everything(stream(spec, clips, tmp_path, form, condition=distortion))
    np.testing.assert_array_equal(after, 2 * np.array(before))


def test_a_version_is_known_on_another_corpus_and_after_the_first_has_gone(tmp_path, gained):
    (spec, set_gain), clips = gained, write_clips(tmp_path / "audio", 8)
    set_gain(1)
    stream(spec, clips[:4], tmp_path)
    stream(spec, clips[4:], tmp_path)
    for path in clips["audio"][:4]:
        shutil.move(path, f"{path}.gone")
    stream(spec, clips[4:], tmp_path, workers=(workers := InTurn()))
    assert workers.clips == 0 and len(list(tmp_path.glob("*/label.txt"))) == 1


def test_an_edit_that_only_one_inner_layer_shows_is_followed(tmp_path, monkeypatch):
    (tmp_path / "p.py").write_text(LAYERED.replace("[1], [2]", f"[{GAIN}], [2]"))
    clips = write_clips(tmp_path, [np.zeros(2000)])
    for gain in (1, 5):
        monkeypatch.setenv("GAIN", str(gain))
        assert stream(f"{tmp_path}/p.py:Mine,layer=1", clips, tmp_path).matrix().item() == gain


def test_a_hear_module_follows_what_its_weights_do_not_show(tmp_path, monkeypatch):
    pytest.importorskip("torch")
    (tmp_path / "module.py").write_text(
        "import types\n"
        "def load_model(): return types.SimpleNamespace(sample_rate=16000)\n"
        f"def get_scene_embeddings(audio, model): return audio[:, :1] * {GAIN}"
    )
    clips = write_clips(tmp_path, [np.ones(2000)])
    for gain in (1, 5):
        monkeypatch.setenv("GAIN", str(gain))
        assert stream(f"hear,module={tmp_path}/module.py", clips, tmp_path).matrix().item() == gain


def test_no_entry_model_or_prediction_outlives_an_edit_even_if_the_cache_is_cleared(tmp_path, monkeypatch):
    import_corpus("hi-kia", write_miniature("hi-kia", tmp_path / "hi-kia"))
    body = f"""
        thread_safe = True
        def extract(self, w):
            spectrum = np.abs(np.fft.rfft(w[:2048], 2048))[:1024].reshape(16, 64).mean(1)
            return np.log(spectrum + 1e-6) if {GAIN} else np.sign(w[500:516])
    """
    spec = write_plugin(tmp_path / "p.py", body)

    def result(gain):
        monkeypatch.setenv("GAIN", str(gain))
        (score,) = run("hikia-loso", spec, "linear")
        return score.name, score.score

    good, poor = result(1), result(0)
    assert poor[0] == f"{good[0]}#2" and poor[1] < good[1]
    for forget in (lambda: None, clear_cache, lambda: shutil.rmtree(tmp_path / "workspace/cache")):
        forget()
        assert (result(0), result(1)) == (poor, good)


@pytest.mark.parametrize(("noise", "extracted"), [(1e-6, 0), (1e-2, 5)])
def test_rounding_is_no_edit_but_randomness_is_never_reused(tmp_path, caplog, monkeypatch, noise, extracted):
    monkeypatch.setattr(log, "propagate", True)
    body = f"def extract(self, w): return w[:64] * np.random.default_rng().normal(1, {noise}, 64)"
    spec, clips = write_plugin(tmp_path / "p.py", body), write_clips(tmp_path, 5)
    stream(spec, clips, tmp_path)
    stream(spec, clips, tmp_path, workers=(workers := InTurn()))
    assert workers.clips == extracted
    assert ("different features each time" in caplog.text) == bool(extracted)
    one_command = {load_features(spec)[0].identity(clips, tmp_path, workers) for _ in range(2)}
    assert len(one_command) == 1


@pytest.mark.parametrize(
    ("before", "after", "same"),
    [
        ([5000, 0.001], [5000.1, 0.001], True),
        ([5000, 0.001], [5000, 0.0011], False),
        ([1e-9, 1e-9], [2e-9, 1e-9], False),
        ([1, 1, 0], [1, 1, 1e-6], True),
        ([1, 1], [1, 1, 1], False),
    ],
)
def test_each_feature_is_compared_on_its_own_scale(before, after, same):
    assert agree(*({b"clip": {"pooled": np.array([row])}} for row in (before, after))) == same


def test_a_worker_whose_plugin_differs_adds_nothing_to_the_cache(tmp_path):
    body = "def load(self): self.gain = np.random.default_rng().normal(size=9)\ndef extract(self, w): return self.gain"
    with pytest.raises(Refused, match="different features in one worker"):
        stream(write_plugin(tmp_path / "p.py", body), write_clips(tmp_path, 4), tmp_path, workers=Apart())
    assert not list(tmp_path.glob("*/*.shard"))


class Apart(InTurn):
    """Measures here, and extracts in a new process."""

    def map(self, work, units, inline=False, **_):
        if inline:
            return map(work, units)
        with ProcessPoolExecutor(1) as pool:
            return (result for result in [pool.submit(work, unit).result() for unit in units])


@pytest.mark.parametrize("form", ["pooled", "frames"])
@pytest.mark.parametrize(("gain", "extracted"), [(1, 0), (2, 5)])
def test_features_cached_without_a_version_are_kept_if_they_match(tmp_path, gained, form, gain, extracted):
    (spec, set_gain), clips = gained, write_clips(tmp_path, 5)
    set_gain(1)
    with pytest.MonkeyPatch.context() as unmeasured:
        unmeasured.setattr(plugin_features, "current_version", lambda *_: Version(UNMEASURED))
        before = everything(stream(spec, clips, tmp_path, form))
    set_gain(gain)
    after = everything(stream(spec, clips, tmp_path, form, workers := InTurn()))
    np.testing.assert_array_equal(after, gain * np.array(before))
    assert workers.clips == extracted


def test_a_damaged_record_is_no_reason_to_serve_old_features(tmp_path, gained):
    (spec, set_gain), clips = gained, write_clips(tmp_path, 2)
    set_gain(1)
    before = stream(spec, clips, tmp_path).matrix()
    (record,) = tmp_path.glob("*/*/*.json")
    record.write_bytes(record.read_bytes()[:50])
    set_gain(2)
    np.testing.assert_array_equal(stream(spec, clips, tmp_path).matrix(), 2 * before)


def test_a_built_in_extractor_is_not_measured(tmp_path):
    class Idle(InTurn):
        def map(self, *_, **__):
            pytest.fail("work was asked for")

    clips = write_clips(tmp_path, 2)
    first = stream("logmel", clips, tmp_path).matrix()
    np.testing.assert_array_equal(stream("logmel", clips, tmp_path, workers=Idle()).matrix(), first)


def test_a_plugins_transcripts_follow_an_edit(tmp_path, monkeypatch):
    (tmp_path / "p.py").write_text(
        "from affectbench.features.extractor import TextExtractor\n"
        "class Mine(TextExtractor):\n"
        "    def recogniser_identity(self): return ''\n"
        "    def load_recogniser(self): pass\n"
        f"    def transcribe(self, ws): return ['a' * int({GAIN}) for _ in ws]\n"
        "    def embed(self, texts): return [[[len(text)]] for text in texts]\n"
    )
    clips = write_clips(tmp_path, 1)
    for gain in (1, 5):
        monkeypatch.setenv("GAIN", str(gain))
        assert stream(f"{tmp_path}/p.py:Mine", clips, tmp_path).matrix().item() == gain

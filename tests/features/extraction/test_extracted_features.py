import pickle
import shutil
import tracemalloc

import numpy as np
import pytest
import soundfile

from affectbench.base.errors import Refused
from affectbench.base.file_digest import file_digest
from affectbench.features.distortion.conditions import conditions
from affectbench.features.registry import load_features
from affectbench.parallel.workers import Workers
from tests.support.corpora_and_plugins import (
    HEADER,
    InTurn,
    everything,
    noise,
    stream,
    write_clips,
    write_plugin,
)

PAIRS = "def extract(self, w): return w[: len(w) // 2 * 2].reshape(-1, 2)"
LAYERED = f"""{HEADER}
from affectbench.features.extractor import LayeredExtractor
@dataclass
class Mine(LayeredExtractor):
    layer: int | str | None = None
    def depth(self): return 3
    def extract(self, w): return w[:, None] + (9 if self.layer is None else int(self.layer))
    def pool_layers(self, ws): return [w.mean() + np.array([[0], [1], [2], [9]]) for w in ws]
"""


@pytest.fixture
def pairs(tmp_path):
    return write_plugin(tmp_path / "pairs.py", PAIRS)


@pytest.fixture
def layered(tmp_path):
    (tmp_path / "layered.py").write_text(LAYERED)
    return f"{tmp_path / 'layered.py'}:Mine"


def test_rows_follow_the_table_in_every_form(tmp_path, pairs):
    waveforms = [noise(2000 + 2 * (i * 7 % 70), i) for i in range(70)]
    clips = write_clips(tmp_path, [*waveforms, waveforms[3]]).iloc[::-1]
    expected = [w.reshape(-1, 2) for w in (*waveforms, waveforms[3])][::-1]
    pooled, frames, audio = (stream(pairs, clips, tmp_path / f, f) for f in ("pooled", "frames", "audio"))
    np.testing.assert_allclose(pooled.matrix(), [e.mean(axis=0, dtype=float) for e in expected], rtol=1e-6)
    assert frames.lengths().tolist() == (audio.lengths() // 2).tolist() == [len(e) for e in expected]
    for wanted, found, samples in zip(expected, everything(frames), everything(audio), strict=True):
        np.testing.assert_array_equal(found, wanted)
        np.testing.assert_array_equal(samples, wanted.ravel())


def test_processes_give_what_one_process_gives_and_load_a_model_once_each(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    body = """
        weights: str
        def load(self):
            import os
            self.gain = np.load(self.weights)
            with open("loads.txt", "a") as loads: print(os.getpid(), file=loads)
        def extract(self, w): return w[:3] * self.gain
    """
    np.save("gain.npy", 2.0)
    spec, clips = write_plugin(tmp_path / "p.py", body) + ",weights=gain.npy", write_clips(tmp_path, 130)
    apart = stream(spec, clips, tmp_path / "a", workers=Workers())
    loads = (tmp_path / "loads.txt").read_text().split()
    assert len(loads) == len(set(loads))
    np.testing.assert_array_equal(apart.matrix(), stream(spec, clips, tmp_path / "b").matrix())
    assert len(list((tmp_path / "a").glob("*/*.shard"))) == len(list((tmp_path / "b").glob("*/*.shard"))) == 5


def test_a_moved_folder_is_not_extracted_again_but_a_replaced_recording_is(tmp_path):
    clips, workers = write_clips(tmp_path / "old", 4), InTurn()
    first = stream("logmel", clips, tmp_path / "cache")
    shutil.move(tmp_path / "old", tmp_path / "new")
    clips["audio"] = clips["audio"].str.replace("/old/", "/new/")
    stream("logmel", clips, tmp_path / "cache", workers=workers)
    assert workers.clips == 0
    soundfile.write(clips["audio"][2], noise(1774, 99), 16_000, "FLOAT")
    second = stream("logmel", clips, tmp_path / "cache", workers=workers)
    assert workers.clips == 1
    assert (first.matrix() == second.matrix()).all(axis=1).tolist() == [True, True, False, True]


def test_the_identity_needs_no_extraction_and_follows_settings_and_audio(tmp_path):
    clips, cache = write_clips(tmp_path, 3), tmp_path / "cache"
    cases = [("logmel", clips), ("logmel,bands=64", clips), ("logmel,bands=8", clips), ("logmel", clips[:2])]
    same, *others = (load_features(spec)[0].identity(rows, cache) for spec, rows in cases)
    assert [other == same for other in others] == [True, False, False]
    assert not list(cache.glob("*/*.shard"))


def test_pooled_features_come_from_cached_frames_and_equal_a_pass_of_their_own(tmp_path):
    clips, workers = write_clips(tmp_path, 5), InTurn()
    stream("logmel", clips[:3], tmp_path / "a", "frames")
    pooled = stream("logmel", clips, tmp_path / "a", workers=workers)
    assert workers.clips == 2
    np.testing.assert_array_equal(pooled.matrix(), stream("logmel", clips, tmp_path / "b").matrix())


def test_one_pass_serves_every_layer(tmp_path, layered):
    clips, workers = write_clips(tmp_path, [np.full(2000, 0.5), np.full(3000, 0.25)]), InTurn()
    for setting, offset in ((",layer=1", 1), ("", 9), (",layer=0", 0)):
        found = stream(layered + setting, clips, tmp_path, workers=workers).matrix()
        assert found.tolist() == [[0.5 + offset], [0.25 + offset]]
    layers = stream(f"{layered},layer=best", clips, tmp_path, "layers", workers).matrix()
    assert layers[..., 0].tolist() == [[0.5, 1.5, 2.5], [0.25, 1.25, 2.25]]
    side_by_side = stream(f"{layered},layer=all", clips, tmp_path, workers=workers).matrix()
    assert side_by_side.tolist() == [[0.5, 1.5, 2.5], [0.25, 1.25, 2.25]]
    assert workers.clips == 2


def test_a_layer_is_pooled_from_its_own_cached_frames_only(tmp_path, layered):
    clips, workers = write_clips(tmp_path, [np.full(2000, 0.5), np.full(3000, 0.25)]), InTurn()
    stream(f"{layered},layer=2", clips[:1], tmp_path, "frames")
    assert stream(f"{layered},layer=2", clips, tmp_path, workers=workers).matrix().tolist() == [[2.5], [2.25]]
    assert workers.clips == 1
    assert stream(f"{layered},layer=1", clips, tmp_path, workers=workers).matrix().tolist() == [[1.5], [1.25]]


@pytest.mark.parametrize(
    ("layer", "form"), [("3", "pooled"), ("-1", "pooled"), ("best", "frames"), ("all", "frames")]
)
def test_a_layer_that_cannot_be_given_is_refused(tmp_path, layered, layer, form):
    with pytest.raises(Refused, match="layer"):
        stream(f"{layered},layer={layer}", write_clips(tmp_path, 1), tmp_path, form)


def test_a_condition_comes_before_the_extractor_and_has_features_of_its_own(tmp_path, pairs):
    clips, (noisy,) = write_clips(tmp_path, [noise(4000)]), conditions("snr10")
    clean = stream(pairs, clips, tmp_path, "frames")
    distorted = stream(pairs, clips, tmp_path, "frames", condition=noisy)
    expected = noisy.apply(noise(4000), 16_000, file_digest(clips["audio"][0]).hex())
    np.testing.assert_array_equal(everything(distorted)[0].ravel(), expected)
    np.testing.assert_array_equal(everything(clean)[0].ravel(), noise(4000))


def test_short_clips_are_padded_and_long_ones_windowed(tmp_path):
    body = "max_seconds = 1.0\ndef extract(self, w): return np.array([[len(w), w.sum()]])"
    spec = write_plugin(tmp_path / "p.py", body)
    clips = write_clips(tmp_path, [np.ones(5), np.ones(16_000), np.ones(33_000)])
    frames = [f.tolist() for f in everything(stream(spec, clips, tmp_path / "a", "frames"))]
    assert frames == [[[1600, 5]], [[16_000, 16_000]], [[11_000, 11_000]] * 3]
    assert stream(spec, clips, tmp_path / "b").matrix()[2].tolist() == [11_000, 11_000]


def test_a_vector_extractor_has_one_frame_even_for_a_long_clip(tmp_path):
    spec = write_plugin(tmp_path / "p.py", "max_seconds = 1.0\ndef extract(self, w): return w[:1]")
    clips = write_clips(tmp_path, [np.repeat([0.25, 0.75], 16_000)])
    assert everything(stream(spec, clips, tmp_path, "frames"))[0].tolist() == [[0.5]]


def test_every_bad_clip_is_named_in_one_error_and_the_rest_is_kept(tmp_path):
    spec = write_plugin(tmp_path / "p.py", "def extract(self, w): return [w.std() or np.nan]")
    clips, workers = write_clips(tmp_path, [noise(2000, i) for i in range(5)] + [np.zeros(2000)]), InTurn()
    (tmp_path / "clip1.wav").write_text("junk")
    (tmp_path / "clip2.wav").unlink()
    clips.loc[3, "audio"] = None
    with pytest.raises(Refused, match="no features for 4 clips") as refusal:
        stream(spec, clips, tmp_path / "cache")
    reasons = {"clip1": "read as audio", "clip2": "No such", "clip3": "no recording", "clip5": "not finite"}
    for (clip, reason), line in zip(reasons.items(), refusal.value.problems, strict=True):
        assert line.startswith(clip) and reason in line
    stream(spec, clips.iloc[[0, 4]], tmp_path / "cache", workers=workers)
    assert workers.clips == 0


def test_clips_imported_without_audio_are_refused(tmp_path):
    with pytest.raises(Refused, match="needs recordings"):
        stream("logmel", write_clips(tmp_path, 2).assign(audio=None), tmp_path)


def test_a_plugin_that_always_fails_is_stopped_early(tmp_path):
    spec, workers = write_plugin(tmp_path / "p.py", "def extract(self, w): return 1 / 0"), InTurn()
    with pytest.raises(Refused, match=r"every clip.*\n.*ZeroDivisionError") as refusal:
        stream(spec, write_clips(tmp_path, 200), tmp_path, workers=workers)
    assert workers.clips < 100 and len(refusal.value.problems) == 1


def test_features_whose_width_follows_the_clip_are_refused(tmp_path):
    spec = write_plugin(tmp_path / "p.py", "def extract(self, w): return np.ones((3, len(w) // 1000))")
    clips = write_clips(tmp_path, [noise(2000), noise(2001), noise(5000)])
    with pytest.raises(Refused, match="clip2: dim is 5, but 2 for clip0"):
        stream(spec, clips, tmp_path)


def test_memory_does_not_grow_with_the_frames_of_a_larger_corpus(tmp_path):
    spec = write_plugin(tmp_path / "p.py", "def extract(self, w): return np.tile(w[:100, None], 256)")
    peaks = []
    for size in (32, 320):
        clips = write_clips(tmp_path / str(size), size)
        tracemalloc.start()
        frames = stream(spec, clips, tmp_path / str(size), "frames")
        assert sum(frames.read(np.array([row]))[0].nbytes for row in range(size)) == size * 102_400
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] - peaks[0] < 0.05 * (320 - 32) * 102_400
    assert len(pickle.dumps(frames)) < 20_000


def test_a_corpus_that_has_moved_is_told_in_a_few_lines_with_the_way_out(tmp_path):
    clips = write_clips(tmp_path / "audio", 12)
    (tmp_path / "audio").rename(tmp_path / "elsewhere")
    with pytest.raises(Refused, match="12 recordings cannot be opened") as refusal:
        load_features("logmel")[0].identity(clips, tmp_path / "cache")
    assert refusal.value.problems[5:] == ("and 7 more",) and "import it again" in refusal.value.__notes__[0]


@pytest.mark.parametrize(("library", "device"), [("torch", "cpu"), ("math", "auto")])
def test_only_a_plugin_that_imports_torch_is_given_a_resolved_device(tmp_path, monkeypatch, library, device):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    body = f"import {library}\ndef extract(self, w): return np.array([self.device == {device!r}])"
    assert stream(write_plugin(tmp_path / "mine.py", body), write_clips(tmp_path, 1), tmp_path).matrix() == 1


@pytest.mark.parametrize(
    ("body", "blamed"),
    [
        (
            "def extract(self, w):\n    if len(w) == 1700 + 37 * 30: CRASH\n    return w[:1]",
            r"on clip30 \(.*clip30.wav\)",
        ),
        ("def load(self): CRASH\ndef extract(self, w): return w[:1]", "while loading"),
    ],
)
def test_a_plugin_that_ends_its_worker_is_told_where(tmp_path, monkeypatch, body, blamed):
    monkeypatch.setattr("joblib.cpu_count", lambda: 2)
    spec = write_plugin(tmp_path / "p.py", body.replace("CRASH", "import os; os.kill(os.getpid(), 9)"))
    with pytest.raises(Refused, match=f"crashed its process.*{blamed}"):
        stream(spec, write_clips(tmp_path, 100), tmp_path / "cache", workers=Workers())

import re

import numpy as np
import pytest

from affectbench.base.errors import Refused
from affectbench.features.extraction.batches import Batcher
from tests.support.corpora_and_plugins import noise, stream, write_clips, write_plugin


@pytest.mark.parametrize(
    "error",
    [
        MemoryError(),
        RuntimeError("CUDA out of memory"),
        RuntimeError("DefaultCPUAllocator: can't allocate memory"),
    ],
)
def test_a_batch_too_large_for_the_device_is_split_and_retried(error):
    sizes = []

    def at_most_three(batch):
        sizes.append(len(batch))
        for waveform in batch:
            waveform += 1
        if len(batch) > 3:
            raise error
        return [waveform.item() for waveform in batch]

    assert Batcher(at_most_three, ())(list(np.arange(11.0)[:, None])) == list(range(1, 12))
    assert sizes == [11, 6, 3, 3, 3, 2]


def test_a_clip_too_large_even_alone_is_a_fault():
    def never(batch):
        raise MemoryError

    assert [fault.reason for fault in Batcher(never, ())([noise(3), noise(4)])] == ["MemoryError"] * 2


@pytest.mark.parametrize(
    ("result", "reason"),
    [
        ("w[10**9]", r"IndexError: .*p\.py, line 8: return w\[10\*\*9\]\)"),
        ("__import__('sys').exit(3)", r"SystemExit: 3 .*line 8"),
        ("np.ones((2, 2, 2))", r"Mine\.extract \(.*p\.py, line 6\) gave the shape \(2, 2, 2\)"),
        ("1.5", r"line 6\) gave the shape \(\)"),
        ("np.ones((0, 1))", r"line 6\) gave the empty shape"),
        ("None", "gave NoneType"),
        ("np.fft.rfft(w)", "gave an array of complex"),
        ("[[1], [1, 2]]", "gave no array"),
        ("[1e300]", "not finite"),
    ],
)
def test_a_plugins_fault_names_the_clip_and_the_line(tmp_path, result, reason):
    body = f"def extract(self, w):\n    if len(w) != 1737: return w[:1]\n    return {result}"
    with pytest.raises(Refused) as refusal:
        stream(write_plugin(tmp_path / "p.py", body), write_clips(tmp_path, 3), tmp_path)
    (problem,) = refusal.value.problems
    assert problem.startswith("clip1") and re.search(reason, problem)


@pytest.mark.parametrize(
    ("batch", "reason"), [("np.stack(ws)[:, :1]", "same shape"), ("[ws[0][:1]]", "1 results for 3")]
)
def test_a_batch_method_that_works_only_on_single_clips_is_refused(tmp_path, batch, reason):
    body = f"def extract(self, w): return w[:1]\ndef extract_batch(self, ws): return {batch}"
    with pytest.raises(Refused, match=f"fails in a batch but not alone.*{reason}"):
        stream(write_plugin(tmp_path / "p.py", body), write_clips(tmp_path, 3), tmp_path)


def test_a_plugin_may_reuse_its_buffer_and_print(tmp_path, capsys):
    body = """
        buffer = np.zeros(1)
        def extract(self, w):
            print("chatter")
            self.buffer[:] = len(w)
            return self.buffer
    """
    found = stream(write_plugin(tmp_path / "p.py", body), write_clips(tmp_path, 2), tmp_path).matrix()
    assert found.tolist() == [[1700], [1737]]
    assert not capsys.readouterr().out


def test_a_batch_holds_a_bounded_amount_of_audio(tmp_path, monkeypatch):
    monkeypatch.setattr("affectbench.features.extraction.batches.BATCH_SECONDS", 3)
    body = """
        max_seconds = 1.0
        def extract(self, w): ...
        def extract_batch(self, ws): return [[[len(ws), w[0]]] for w in ws]
    """
    clips = write_clips(tmp_path, [np.repeat(np.arange(7) / 8, 16_000), np.ones(16_000)])
    long, short = stream(write_plugin(tmp_path / "p.py", body), clips, tmp_path, "frames").read(np.arange(2))
    assert long.T.tolist() == [[3] * 6 + [2], [i / 8 for i in range(7)]]
    assert short.tolist() == [[2, 1]]

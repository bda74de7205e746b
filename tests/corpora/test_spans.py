import math

import numpy as np
import pandas as pd

from affectbench.corpora.audio_files import identical_clips
from affectbench.corpora.spans import WHOLE, overlapping, spans_of


def test_a_missing_time_is_the_recordings_own():
    clips = pd.DataFrame({"start": [np.nan, 0, 1, np.nan], "end": [np.nan, np.nan, np.nan, 2]})
    assert spans_of(clips) == [WHOLE, WHOLE, (1, math.inf), (0, 2)]


def test_overlaps_agree_with_comparing_every_pair():
    rng = np.random.default_rng(0)
    for _ in range(20):
        recordings, starts = rng.integers(0, 5, 40), rng.integers(0, 20, 40)
        times = np.column_stack([starts, starts + rng.integers(1, 5, 40)]).astype(float)
        times[rng.integers(0, 40, 2)] = WHOLE
        rows, others = np.split(rng.permutation(40), [28])
        expected = [
            any(
                recordings[a] == recordings[b] and times[a, 0] < times[b, 1] and times[b, 0] < times[a, 1]
                for b in others
            )
            for a in rows
        ]
        assert overlapping(recordings, times, rows, others).tolist() == expected


def test_only_the_same_part_of_the_same_bytes_is_identical(tmp_path):
    for name, content in (("a", b"one"), ("copy", b"one"), ("other", b"two")):
        (tmp_path / name).write_bytes(content)
    paths = [str(tmp_path / name) for name in ("a", "a", "copy", "other")]
    clips = pd.DataFrame({"audio": paths, "start": [0.0, 1, 1, 1], "end": [1.0, 2, 2, 2]})
    assert identical_clips(clips) == [[1, 2]]

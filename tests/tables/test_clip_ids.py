import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from affectbench.tables.clip_ids import match_ids

SPELLINGS = ["[{:05}]", "[{}]", "{:05}", "{}", "{:05}.wav", "{}.0", "audio\\wav\\{:05}.WAV", "['{:05}']"]


def match(given, known):
    return match_ids(pd.Series(given, dtype="str"), pd.Index(known, dtype="str")).tolist()


@given(
    st.lists(st.tuples(st.integers(0, 99_999), st.sampled_from(SPELLINGS)), unique_by=lambda pair: pair[0])
)
def test_every_spelling_of_a_hume_id_names_its_clip(clips):
    numbers = sorted(number for number, _ in clips)
    found = match([form.format(number) for number, form in clips], [f"[{number:05}]" for number in numbers])
    assert found == [numbers.index(number) for number, _ in clips]


@pytest.mark.parametrize(
    ("given", "known", "expected"),
    [
        (["msp-podcast_0001_0008", "MSP-PODCAST_0001_8"], ["MSP-PODCAST_0001_0008.wav"], [0, -1]),
        (["/data/wav/03a01fa.wav"], ["03a01Fa"], [0]),
        (["7", "007", "07"], ["007", "7"], [1, 0, -1]),
        (["a", "A", "a.wav"], ["A", "a"], [1, 0, -1]),
        (["val/1.wav", "test/1.wav", "1"], ["test/1"], [-1, 0, 0]),
        (["1", "b/1.wav"], ["a/1", "b/1"], [-1, 1]),
        (["", "0", "420", "4.2"], ["[00000]", "[00042]"], [-1, 0, -1, -1]),
        (["e\u0301"], ["\u00e9"], [0]),
        (["a"], [], [-1]),
    ],
)
def test_another_spelling_counts_only_where_it_fits_one_clip(given, known, expected):
    assert match(given, known) == expected

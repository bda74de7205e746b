from hypothesis import given
from hypothesis import strategies as st

from affectbench.output.charts.names import short_names


def test_long_names_keep_the_setting_that_differs_wherever_it_stands():
    names = [
        "whisper-small,padding=false,layer=3,pooling=mean/linear,class_weight=balanced",
        "whisper-small,padding=false,layer=9,pooling=mean/linear,class_weight=balanced",
        "whisper-small,padding=true,layer=9,pooling=mean/linear,class_weight=balanced",
        "whisper-small,padding=false,layer=9,pooling=mean/ridge,class_weight=balanced",
    ]
    labels = short_names(names, 34)
    assert ["layer=3" in labels[0], "padding=true" in labels[2], "ridge" in labels[3]] == [True] * 3
    assert "layer=9" in labels[1] and max(map(len, labels)) <= 34


def test_one_long_word_keeps_the_letters_that_differ():
    labels = short_names([f"{'a' * 40}{letter}{'b' * 40}" for letter in "XY"], 24)
    assert "X" in labels[0] and "Y" in labels[1]


@given(st.lists(st.text("ab,=…\n ", max_size=50), max_size=6), st.integers(14, 46))
def test_labels_always_differ_and_a_short_name_is_kept(names, longest):
    labels = short_names(names, longest)
    assert len(set(labels)) == len(names)
    assert all(len(label) <= max(longest, 17) + len(" (6)") for label in labels)
    if names and len(names[0]) <= longest:
        assert labels[0] == names[0].replace("\n", " ")

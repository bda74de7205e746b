import math

import numpy as np
import pandas as pd
import pytest

from affectbench import Confusion
from affectbench.output.charts.matrices import confusion_chart
from tests.support.chart_reading import drawn, marks, texts

ODD = ['"]); alert(1) //', "a\\", "a.b[0]", "__proto__", "constructor", "<b>&amp;", "x\x01y", "1", "01"]


def confusion(classes, name="ours"):
    counts = np.random.default_rng(0).integers(1, 30, (len(classes), len(classes))).astype(float)
    return Confusion("task", "test", name, False, pd.DataFrame(counts, classes, classes))


@pytest.mark.parametrize(
    ("count", "word"), [(2, "no"), (4, "happy"), (7, "disgust"), (12, "Embarrassment"), (30, "Contentment")]
)
def test_on_a_phone_every_class_is_named_twice_and_no_names_overlap(count, word):
    classes = [f"{word}{number}" for number in range(count)]
    labels = drawn(confusion_chart(confusion(classes))).query("role == 'axis-label'")
    assert labels["text"].tolist() == 2 * classes
    assert labels["fontSize"].min() >= 6.5
    columns, rows = labels[:count], labels[count:]
    assert np.diff(rows["y"]).min() >= rows["fontSize"].max()
    angle, size = columns["angle"].iloc[0], columns["fontSize"].max()
    needed = size / abs(math.sin(math.radians(angle))) if angle else 0.55 * size * len(classes[-1])
    assert np.diff(columns["x"]).min() >= needed


def test_names_that_look_like_code_stay_text():
    chart = confusion_chart(confusion(ODD, name=ODD[0] + ODD[1]))
    assert texts(chart, "axis-label") == 2 * [name.replace("\x01", " ") for name in ODD]
    assert texts(chart, "title-text") == [f"Confusions of {ODD[0]}{ODD[1]} (%)."]
    assert chart._repr_svg_().count("&lt;b&gt;&amp;amp;") == 2


def test_a_class_without_clips_has_an_empty_row():
    result = confusion(["a", "b"])
    result.counts.loc["b"] = 0
    assert set(marks(confusion_chart(result)).query("row == 'b'")["text"]) == {""}

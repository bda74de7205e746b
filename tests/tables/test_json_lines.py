import json

import pandas as pd
import pytest

from affectbench import Refused
from affectbench.tables import Upload, read_table


def read(text):
    return read_table(Upload("a.csv", text.encode()), ["id"])


def test_records_give_the_frame_that_pandas_wrote():
    frame = pd.DataFrame({"id": ["007", "é\u2028x"], "score": [0.1, None], "count": [3, 2**60 + 1]})
    table = read(frame.to_json(orient="records", lines=True, force_ascii=False))
    assert table.text("id").tolist() == ["007", "é\u2028x"]
    assert table.text("score").tolist() == ["0.1", ""]
    assert table.text("count").tolist() == ["3", str(2**60 + 1)]


def test_keys_may_differ_between_lines_and_lists_are_left_out():
    table = read('\ufeff{"id": 1, "words": ["a"]}\r\n\r\n{"emo": "sad", "id": "b"}')
    assert table.columns == ("id", "emo")
    assert (table.text("emo").tolist(), table.lines.tolist()) == (["", "sad"], [1, 3])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"id": 1}\n{"id": \n', "line 2 is not one whole JSON object"),
        ('// exported today\n{"id": 1}', "line 1 is not one whole"),
        (json.dumps([{"id": 1}]), "line 1 is not one whole"),
        (json.dumps({"a": {"emo": "sad"}}, indent=2), "line 1 is not one whole"),
        (json.dumps({"a": {"emo": "sad"}}), "no text or numbers outside"),
        ('{"id": "\\ud800"}', "not valid text"),
    ],
)
def test_other_json_is_refused_as_such(text, message):
    with pytest.raises(Refused, match=message):
        read(text)

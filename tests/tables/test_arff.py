import io

import numpy as np
import pytest
from scipy.io import arff

from affectbench import Refused
from affectbench.tables import Upload, read_table

HEAD = "% made by hand\n@RELATION demo\n\n@attribute name string\n@attribute 'mean pitch' numeric\n@data\n"


def read(text):
    return read_table(Upload("feats.csv", text.encode()), ["name"])


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_many_attributes_are_read_as_scipy_reads_them(line_end):
    values = np.random.default_rng(0).normal(size=(3, 300))
    names = [f"mfcc_sma[{n}]_amean" for n in range(300)]
    lines = ["@relation openSMILE_features", "", "@attribute name {c0,c1,c2}"]
    lines += [*(f"@attribute {name} numeric" for name in [*names, "class"]), "", "@data", ""]
    lines += [f"c{n},{','.join(map('{:e}'.format, row))},?" for n, row in enumerate(values)]
    table = read(line_end.join(lines))
    expected, _ = arff.loadarff(io.StringIO("\n".join(lines)))
    assert np.array_equal(table.numbers(names), expected[names].tolist())
    assert table.text("class").tolist() == [""] * 3
    assert table.lines.tolist() == [308, 309, 310]


def test_quotes_escapes_and_comments_are_no_part_of_a_cell():
    table = read(HEAD + "'a,1',110\n% skipped\n'it\\'s?', ?\n")
    assert table.text("name").tolist() == ["a,1", "it's?"]
    assert table.text("mean pitch").tolist() == ["110", ""]


@pytest.mark.parametrize(
    ("text", "message"),
    [(HEAD + "{0 a}\n", "sparse"), (HEAD[:-6], "lacks its"), (HEAD + "'a',1,2\n", "line 7 has 3 cells")],
)
def test_a_faulty_file_is_refused(text, message):
    with pytest.raises(Refused, match=message):
        read(text)

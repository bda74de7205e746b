import csv
import io

from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from affectbench.base.wording import printable
from affectbench.output.formats import render
from affectbench.output.sheets import Sheet

NAMES = st.text("ab*_`[]()<>|!\\#&;~$ :/@.=-+w", min_size=1).map(str.strip).filter(bool)


@given(NAMES | st.sampled_from(["![x](/canary.png) <b>", "https://example.org/`a|b"]))
def test_a_markdown_cell_is_its_text_and_nothing_more(name):
    tokens = (
        MarkdownIt()
        .enable(["table", "strikethrough"])
        .parse(render([Sheet(["A", "B"], [(name, "x")])], "markdown"))
    )
    *_, cell, last = (token.children for token in tokens if token.type == "inline")
    assert {part.type for part in cell} <= {"text", "code_inline"}
    assert ("".join(part.content for part in cell), last[0].content) == (name, "x")


@given(NAMES)
def test_a_csv_cell_never_starts_a_formula_and_numbers_keep_their_digits(name):
    _, (cell, number) = csv.reader(io.StringIO(render([Sheet(["A", "B"], [(name, -1 / 3)])], "csv")))
    assert cell[0] not in "=+-@"
    assert (cell.removeprefix("'"), float(number)) == (name, -1 / 3)


def test_control_characters_never_reach_a_terminal():
    assert printable("\x1b[2Jé") == " [2Jé"
    assert "\x1b" not in render([Sheet(["\x1b"], [("\x1b[31m",)], "\x1b", ["\x1b"])], "table")

import csv
import gzip
import io
import os
import re
import threading
from zipfile import ZipFile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from affectbench import Refused
from affectbench.tables import Upload, read_table, table_files

CLEAN = "id,speaker,kind,Awe\n00042,NA,None,0.25\n00043,007,Gasp,1\n"
FRAME = pd.read_csv(io.StringIO(CLEAN), dtype={"id": str, "speaker": str}, keep_default_na=False)


def read(content, **options):
    return read_table(
        Upload("t", content.encode() if isinstance(content, str) else content), ["id"], **options
    )


def workbook(*sheets):
    book, out = openpyxl.Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(out)
    return out.getvalue()


ROWS = [list(FRAME.columns), *FRAME.to_numpy().tolist()]
UNNAMED = FRAME.set_index("id").rename_axis(None)
FORMS = {
    "clean": (CLEAN, [2, 3]),
    "byte-order mark": ("\ufeff" + CLEAN, [2, 3]),
    "CRLF": (CLEAN.replace("\n", "\r\n"), [2, 3]),
    "CR": (CLEAN.replace("\n", "\r"), [2, 3]),
    "no last line end": (CLEAN.strip(), [2, 3]),
    "semicolons, decimal commas": (CLEAN.replace(",", ";").replace(".", ","), [2, 3]),
    "quoted decimal commas": (CLEAN.replace("0.25", '"0,25"'), [2, 3]),
    "tabs": (CLEAN.replace(",", "\t"), [2, 3]),
    "quoted": (FRAME.to_csv(index=False, quoting=csv.QUOTE_ALL), [2, 3]),
    "spaces": (CLEAN.replace(",", " ,\u00a0"), [2, 3]),
    "spaces around quotes": (FRAME.to_csv(index=False, quoting=csv.QUOTE_ALL).replace(",", " , "), [2, 3]),
    "letter case": (CLEAN.replace("id,speaker,kind,Awe", "ID,Speaker,KIND,awe"), [2, 3]),
    "blank lines": ("\n" + CLEAN.replace("\n", "\n\n"), [4, 6]),
    "lines of spaces or separators": (CLEAN.replace("\n", "\n  \n,,,\n"), [4, 7]),
    "title": ('Team 7; "final", run 2\n\n' + CLEAN, [4, 5]),
    "Excel's separator line": ("sep=;\n" + CLEAN.replace(",", ";"), [3, 4]),
    "title that names an id": ("ID,results of 2024\n" + CLEAN, [3, 4]),
    "row that groups columns": ("Id,,Labels,\n\n" + CLEAN, [4, 5]),
    "ids in an unnamed index": (UNNAMED.to_csv(), [2, 3]),
    "xlsx with an unnamed index": (workbook([["Title"], [None, *ROWS[0][1:]], *ROWS[1:]]), [3, 4]),
    "Parquet with an unnamed index": (UNNAMED.to_parquet(), [1, 2]),
    "pandas index": (FRAME.to_csv(), [2, 3]),
    "trailing separators": (CLEAN.replace("5\n", "5,\n").replace("1\n", "1,,\n"), [2, 3]),
    "spare cell of two lines": (FRAME.assign(note=["a\nb", ""]).to_csv(index=False), [2, 4]),
    "header of two lines": (FRAME.assign(**{"a\nb": 1}).to_csv(index=False), [3, 4]),
    "gzip": (gzip.compress(CLEAN.encode()), [2, 3]),
    "xlsx": (workbook(ROWS), [2, 3]),
    "xlsx with notes": (workbook([["read me"]], [["Title"], [], *ROWS[:2], [], [*ROWS[2], "spare"]]), [4, 6]),
    "Parquet": (FRAME.to_parquet(), [1, 2]),
    "Parquet with index and lists": (FRAME.assign(v=[[1], [2]]).set_index("id").to_parquet(), [1, 2]),
    "Parquet with categories": (FRAME.astype({"kind": "category"}).to_parquet(), [1, 2]),
    "Parquet with delta text": (
        FRAME.to_parquet(use_dictionary=False, column_encoding={"id": "DELTA_BYTE_ARRAY"}),
        [1, 2],
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_files_as_people_save_them_give_the_clean_result_and_true_lines(form):
    content, lines = FORMS[form]
    table = read(content)
    cells = [table.text(table.find(name)).tolist() for name in ("id", "speaker", "kind")]
    assert cells == [["00042", "00043"], ["NA", "007"], ["None", "Gasp"]]
    assert table.numbers([table.find("Awe")]).tolist() == [[0.25], [1.0]]
    assert table.lines.tolist() == lines


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"\xef\xbb\xbf\n \n", "is empty"),
        (CLEAN.replace("Gasp", "Gäsp").encode("cp1252"), r"not UTF-8 text \(line 3\). Save it as UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN.encode("utf-16-le"), "not UTF-8"),
        ("42,0.5\n43,0.1\n", "no column with a usual name for the clips(.|\n)*starts with: 42,0.5"),
        (CLEAN + "\n44,a,b\n45,a,b,0,5\n", "line 5 has 3 cells, and the header has 4\n  line 6 has 5 cells"),
        ('id,x\n1,"a\nb"\n2\n', "line 4 has 1 cell"),
        ('id,x\n1,"a\n2,b\n3,c\n', "line 2: a quote is never closed"),
        (gzip.compress(CLEAN.encode())[:-6], "damaged gzip"),
        (workbook(ROWS)[:-40], "damaged .xlsx"),
        (",x\n0,0.5\n1,0.1\n", 'could be those of the rows. If they are clip ids, call it "id"'),
        ("id,results\n\na,b,1\n", "do not fit its header on line 1"),
        (workbook([*ROWS, ["44", "a", "b", "=AVERAGE(D2:D3)"]]), "formulas whose values were never saved"),
        (workbook(ROWS, ROWS), "several sheets"),
        (FRAME.to_parquet()[:-9], "damaged Parquet"),
        (b"\xd0\xcf\x11\xe0" + bytes(50), "old or locked Excel"),
    ],
    ids=lambda value: value[:25] if isinstance(value, str) else "",
)
def test_a_refusal_names_its_cause(content, message):
    with pytest.raises(Refused, match=message):
        read(content)


def test_two_columns_for_one_name_are_refused_only_when_that_is_wanted():
    table = read("id,Awe,awe ,Fear\n1,2,3,4\n")
    assert table.numbers(["Fear"]).tolist() == [[4]]
    with pytest.raises(Refused, match=r'"Awe" \(column 2\), "awe" \(column 3\). Keep one'):
        table.find("Awe")


def test_a_cell_that_is_no_number_is_nan_and_spoils_no_other():
    cells = ["1", " +2.5 ", "−3", "1e-3", ".5", "inf", "", "n/a", "nan", "1_0", "0x10", "1 2", "5%", "٣"]
    table = read("id,x\n" + "".join(f"a,{cell}\n" for cell in cells))
    np.testing.assert_array_equal(table.numbers(["x"])[:, 0], [1, 2.5, -3, 1e-3, 0.5, np.inf, *[np.nan] * 8])


def test_a_mark_that_could_mark_thousands_is_not_guessed():
    assert read("id;x\na;1,234\n").numbers(["x"]).tolist() == [[1.234]]
    assert read("id\tx\na\t1,234\nb\t0,5\n").numbers(["x"]).tolist() == [[1.234], [0.5]]
    assert np.isnan(read("id;x\na;1,234\nb;0.5\n").numbers(["x"])[0, 0])
    with pytest.raises(Refused, match=r'line 3, column x: the "," in "1,234"'):
        read('id,x\na,7\nb,"1,234"\n').numbers(["x"])


def test_points_are_thousands_perhaps_only_among_decimal_commas():
    assert read("id;x;y\na;3.968;0.5\n").numbers(["x"]).tolist() == [[3.968]]
    for number in ("3.968", "1.883,5"):
        with pytest.raises(Refused, match=r'line 2, column x: the "\." in'):
            read(f"id;x;y\na;{number};0,5\n").numbers(["x"])


def test_a_dataframe_gives_its_named_index_and_whole_numbers_as_text():
    frame = pd.DataFrame({"x": [0.1, None], "mixed": [1, "b"]}, pd.Index([42.0, 7.0], name="id"))
    table = read_table(frame, ["id"])
    assert (table.text("id").tolist(), table.text("mixed").tolist()) == (["42", "7"], ["1", "b"])
    np.testing.assert_array_equal(table.numbers(["x", "mixed"]), [[0.1, 1], [np.nan, np.nan]])


def test_a_series_indexed_by_ids_is_a_table_and_other_objects_are_refused():
    table = read_table(pd.Series({"a": 0.5}, name="x"), ["id"])
    assert (table.text("id").tolist(), table.numbers(["x"]).tolist()) == (["a"], [[0.5]])
    assert read_table(pd.Series([0.5], name="x"), ["id"]).find("id") is None  # Row order is no id.
    for other in ({"id": ["a"]}, np.zeros(2), None):
        with pytest.raises(Refused, match="a table is a path, a DataFrame or a Series"):
            read_table(other, ["id"])


def test_a_list_without_a_header_keeps_its_first_line():
    table = read("\ufeffTrain; a.wav\nTest; b.wav\n", headless=["split", "id"])
    assert (table.text("split").tolist(), table.lines.tolist()) == (["Train", "Test"], [1, 2])


def test_a_pipe_is_read_and_a_missing_file_refused(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_text, args=[CLEAN]).start()
    assert len(read_table(pipe, ["id"])) == 2
    with pytest.raises(Refused, match=r"cannot read .*gone\.csv: No such file"):
        read_table(tmp_path / "gone.csv", ["id"])


def test_a_folder_stands_for_its_tables_in_natural_order(tmp_path):
    for name in ("seed10.csv", "seed2.CSV.gz", "Seed1.xlsx", "._seed1.csv", "~$Seed1.xlsx", "entry.toml"):
        (tmp_path / name).touch()
    assert [path.name for path in table_files([tmp_path])] == ["Seed1.xlsx", "seed2.CSV.gz", "seed10.csv"]
    (tmp_path / "empty").mkdir()
    with pytest.raises(Refused, match="holds no table"):
        table_files([tmp_path / "empty"])


@given(st.lists(st.floats(allow_nan=False), min_size=1), st.sampled_from([".", ","]))
def test_every_float_comes_back_exactly(values, decimal):
    text = "id;x\n" + "".join(f"a;{value!r}\n".replace(".", decimal) for value in values)
    assert read(text).numbers(["x"])[:, 0].tolist() == values


@settings(max_examples=300)
@given(
    st.lists(st.lists(st.text(' ab1.,;"\t\n\ré'), min_size=2, max_size=2), max_size=6),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_whatever_a_csv_writer_wrote_comes_back_on_its_own_line(rows, separator, quoting):
    out, expected = io.StringIO(), []
    writer = csv.writer(out, delimiter=separator, quoting=quoting)
    writer.writerow(["id", "x"])
    for first, second in rows:
        if (first + second).strip():
            expected.append((len(out.getvalue().splitlines()) + 1, first.strip(), second.strip()))
        writer.writerow([first, second])
    table = read(out.getvalue())
    assert list(zip(table.lines, table.text("id"), table.text("x"), strict=True)) == expected


def outcome(content):
    try:
        table = read(content)
        columns = [(table.text(name).tolist(), table.numbers([name]).tobytes()) for name in table.columns]
    except Refused as refusal:
        return str(refusal)
    return table.lines.tolist(), columns


@settings(max_examples=400)
@given(st.text(' a1,;"\n\r\ufeff', max_size=14), st.sampled_from(["id,x\n", "id\n", '"t\n"\nid;x\r\n']))
def test_arrow_and_the_row_by_row_reader_agree_on_any_text(body, header):
    quick = outcome(header + body)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("affectbench.tables.delimited._one_row_per_line", lambda *_: None)
        assert outcome(header + body) == quick


@settings(max_examples=300)
@given(
    st.sampled_from(["clean", "quoted", "gzip", "xlsx", "Parquet", "Parquet with categories"]),
    st.lists(st.tuples(st.floats(0, 1), st.binary(min_size=1, max_size=3)), min_size=1, max_size=3),
)
def test_a_damaged_file_is_read_or_refused_and_raises_nothing_else(form, damage):
    content = FORMS[form][0]
    content = bytearray(content.encode() if isinstance(content, str) else content)
    for where, junk in damage:
        start = int(where * len(content))
        content[start : start + len(junk)] = junk
    result = outcome(bytes(content))
    assert result.startswith("t") if isinstance(result, str) else sorted(result[0]) == result[0]


def test_parquet_columns_of_any_flat_type_are_readable():
    cells = {"id": [b"a"], "flag": [True], "nothing": [None], "when": [pd.Timestamp(0)], "raw": [b"\xff"]}
    pq.write_table(pa.table(cells), out := io.BytesIO())
    table = read(out.getvalue())
    assert [table.text(name)[0] for name in ("id", "flag", "nothing")] == ["a", "true", ""]


@pytest.mark.parametrize("form", ["clean", "Parquet"])
def test_arrows_threads_are_never_handed_pythons_own_bytes(form, monkeypatch):
    """Releasing them while the interpreter exits aborts the process, in a few runs out of a hundred."""
    given, reader = [], pa.BufferReader
    monkeypatch.setattr(pa, "BufferReader", lambda buffer: given.append(buffer) or reader(buffer))
    assert len(read(FORMS[form][0])) == 2
    assert [type(buffer) for buffer in given] == [pa.Buffer]
    assert given[0].is_mutable  # One that wraps bytes is not.


def test_a_cell_that_holds_the_word_id_is_no_header():
    assert read(",id,kind\na,b,id\n").text("kind").tolist() == ["id"]
    assert read("id,x,\nid,1,spare\n").text("x").tolist() == ["1"]


@given(st.lists(st.sampled_from("abc"), min_size=1, max_size=12))
@settings(max_examples=15)
def test_cells_that_pandas_merges_count_on_every_line(speakers):
    frame = pd.DataFrame({"speaker": speakers, "id": range(len(speakers)), "x": 0.5})
    frame.set_index(["speaker", "id"]).to_excel(out := io.BytesIO())
    assert read(out.getvalue()).text("speaker").tolist() == speakers


def test_a_formula_gives_the_value_that_a_spreadsheet_saved():
    saved = io.BytesIO()
    with ZipFile(io.BytesIO(workbook([["id", "x"], ["a", "=1/4"]]))) as old, ZipFile(saved, "w") as new:
        for name in old.namelist():
            content = re.sub(rb"</f><v ?/>|</f><v></v>", b"</f><v>0.25</v>", old.read(name))
            new.writestr(name, content.replace(b' fullCalcOnLoad="1"', b""))
    assert read(saved.getvalue()).numbers(["x"]).tolist() == [[0.25]]

import gzip
import io
import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from affectbench import Refused
from affectbench.tables import Upload, read_table
from affectbench.tables.limits import FILE_LIMITS, MAX_COLUMNS, MIB, UPLOAD_LIMITS

PEAK_GROWTH = """
import resource, sys
import openpyxl, pyarrow.parquet
from pathlib import Path
from affectbench import Refused
from affectbench.tables import Upload, read_table
peak = lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // (2**20 if sys.platform == "darwin" else 2**10)
before = peak()
for path in sorted(Path(sys.argv[1]).iterdir()):
    try:
        read_table(path if path.stem == "sparse" else Upload(path.name, path.read_bytes()), ["id"])
    except Refused as refusal:
        print(refusal)
print(peak() - before)
"""


def workbook_with(path, blocks):
    """A workbook whose sheet holds this XML."""
    openpyxl.Workbook().save(plain := io.BytesIO())
    sheet = "xl/worksheets/sheet1.xml"
    with (
        zipfile.ZipFile(plain) as old,
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as new,
    ):
        for name in set(old.namelist()) - {sheet}:
            new.writestr(name, old.read(name))
        with new.open(sheet, "w") as file:
            file.write(
                b'<worksheet xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"><sheetData>'
            )
            file.write(b'<row r="1"><c t="inlineStr"><is><t>id</t></is></c></row>')
            file.writelines([*blocks, b"</sheetData></worksheet>"])


def test_small_files_that_unpack_to_gigabytes_are_refused_in_little_memory(tmp_path):
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(b"id\n") + gzip.compress(b"x" * MIB) * 8000)
    (tmp_path / "b.csv.gz").write_bytes(gzip.compress(b"id\n") + gzip.compress(b"1\n" * MIB) * 100)
    workbook_with(tmp_path / "c.xlsx", [b" " * MIB] * 65)
    workbook_with(tmp_path / "d.xlsx", [b'<row r="999999999"><c><v>1</v></c></row>'])
    repeated = pa.DictionaryArray.from_arrays(np.zeros(100_000, np.int32), ["x" * 100_000])
    pq.write_table(pa.table({"id": repeated}), tmp_path / "e.parquet", store_schema=False)
    pq.write_table(pa.table({"id": pa.nulls(1_000_001, pa.int8())}), tmp_path / "f.parquet")
    workbook_with(tmp_path / "g.xlsx", [b"<row>", b"<c/>" * 4_000_000, b"</row>"])
    with (tmp_path / "sparse.csv").open("wb") as file:
        file.truncate(FILE_LIMITS.size + 1)

    done = subprocess.run([sys.executable, "-c", PEAK_GROWTH, tmp_path], capture_output=True, text=True)
    *refusals, mebibytes = done.stdout.splitlines()
    limits = [refusal.partition("more than ")[2].partition(", the limit")[0] for refusal in refusals]
    rows = "1,000,000 rows"
    assert limits == ["256 MiB", rows, "64 MiB", rows, "256 MiB", rows, "100 times its size", "1,024 MiB"], (
        done.stderr
    )
    assert int(mebibytes) < 100


@pytest.mark.parametrize(("rows", "columns"), [(UPLOAD_LIMITS.rows, 1), (1, MAX_COLUMNS), (2000, 10_000)])
def test_a_table_at_a_limit_is_read_and_one_past_it_refused(rows, columns):
    def table(rows, columns):
        return Upload("t.csv", b"id" + b",x" * (columns - 1) + (b"\n1" + b"," * (columns - 1)) * rows)

    assert len(read_table(table(rows, columns), ["id"])) == rows
    with pytest.raises(Refused, match="the limit for a table"):
        read_table(table(rows + 1, columns + (rows == 1)), ["id"])

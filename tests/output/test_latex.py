import re
import subprocess
from dataclasses import replace

import pytest

import affectbench
from affectbench.output.formats import render
from affectbench.output.sheets import Number, Sheet
from tests.support.suites import SUITES, enter, open_suites

NAMES = [
    "egemaps+w2v2-base,layer=best+whisper-small,layer=best,precision=bf16/linear",
    "W" * 70,
    "a_b & 日本語",
]
SIX = ["north-mood", "south-mood", "east-mood", "north-mild", "north-harsh", "east-takes"]


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    """Each kind of table, as LaTeX."""
    folder = tmp_path_factory.mktemp("latex")
    open_suites(folder)
    (folder / "tasks" / "six.toml").write_text(f"tasks = {SIX}")
    here = {"workspace": folder}
    for seed, name in enumerate(NAMES):
        enter(name, SIX, 0.1 + 0.3 * seed, seed, runs=2, **here)
    enter("partial", ["east-mood", *SUITES["errors"]], 0.5, runs=1, **here)
    enter(NAMES[0], ["east-mood"], 0.5, runs=1, condition="snr10", **here)
    board = affectbench.board("east-mood", **here)
    results = {
        "narrow": affectbench.table("east-mood", metrics="uar,wa", against=NAMES[1], **here),
        "tasks": affectbench.table("six", against=NAMES[0], **here),
        "shrunken": affectbench.table("six", metrics="uar,wa", against=NAMES[0], **here),
        "divided": affectbench.table("six", metrics="uar,wa,macro-f1,weighted-f1", **here),
        "board": board,
        "long": replace(board, rows=board.rows * 50),
        "empty": affectbench.board("halves", condition="snr0", **here),
        "suite": affectbench.board("six", **here),
        "errors": affectbench.board("errors", **here),
        "comparison": affectbench.compare("six", *NAMES[:2], **here),
        "breakdown": affectbench.breakdown("east-mood", *NAMES[:2], by="speaker", **here),
        "confusion": affectbench.confusion("east-mood", NAMES[1], **here),
        "robustness": affectbench.robustness("east-mood", **here),
        "entry": affectbench.entry("east-mood", NAMES[0], **here),
        "task": affectbench.describe_task("east-mood", **here),
    }
    return {kind: affectbench.render(result, "latex") for kind, result in results.items()}


@pytest.mark.parametrize("options", ["onecolumn", "twocolumn", "twocolumn,11pt"])
def test_every_kind_of_table_fits_the_page(tables, options, program, tmp_path):
    body = "\n".join(f"\\typeout{{{kind}}}Text.\n{table}\\clearpage" for kind, table in tables.items())
    start = rf"\documentclass[{options}]{{article}}\usepackage{{booktabs,graphicx}}\begin{{document}}"
    (tmp_path / "paper.tex").write_text(f"{start}\n{body}\n\\end{{document}}", encoding="utf-8")
    done = subprocess.run(
        [program("pdflatex"), "-halt-on-error", "paper"], cwd=tmp_path, capture_output=True, input=b""
    )
    log = done.stdout.decode(errors="replace")
    assert done.returncode == 0, log[-1500:]
    assert re.findall(r"Overfull.*|Float too large.*", log) == [], log


def test_a_table_takes_no_more_room_than_it_needs(tables):
    assert r"\begin{table}" in tables["narrow"] and r"\begin{table*}" in tables["tasks"]
    assert "graphicx" not in tables["board"] and "graphicx" in tables["shrunken"]
    assert [tables[kind].count(r"\toprule") for kind in ("shrunken", "divided")] == [1, 3]


def test_a_divided_table_loses_no_cell_and_has_one_caption():
    rows = [[f"row{r}", *(Number(0, f"{r}.{c:02}") for c in range(40))] for r in range(100)]
    text = render([Sheet(["Name", *map(str, range(40))], rows, "Many figures")], "latex")
    assert sorted(re.findall(r"& (\d+\.\d\d)", text)) == sorted(cell.text for row in rows for cell in row[1:])
    assert text.count(r"\caption") == text.count(r"\label{tab:many-figures}") == 1

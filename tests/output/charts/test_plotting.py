import re
import subprocess
from dataclasses import replace

import altair
import numpy as np
import pandas as pd
import pytest
from PIL import Image

import affectbench
from affectbench import Refused
from affectbench.access.viewers import open_workspace
from affectbench.actions.runs.layer_scores import LayerScores
from affectbench.output.charts.kinds import KINDS
from affectbench.output.charts.matrices import verdicts_chart
from affectbench.output.charts.ranking import tasks_chart
from benchmark.fixtures.entries import add_entry
from tests.support.chart_reading import drawn, marks, texts
from tests.support.filled_workspace import add_corpus

TASK, VALUES, SUITE = "hikia-loso", "avb-two", "avb"
A, B = (
    f"whisper-small,padding=false,layer={layer},pooling=mean/linear,class_weight=none" for layer in (3, 9)
)
EXAMPLES = {
    "scores": [TASK],
    "verdicts": [TASK],
    "tasks": [SUITE],
    "boxes": [SUITE],
    "seeds": [TASK, A],
    "breakdown": [TASK, A, B],
    "difference": [TASK, A, B],
    "confusion": [TASK, A],
    "agreement": [VALUES, A],
    "robustness": [TASK],
    "pitch": [TASK],
    "energy": [TASK],
}


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    workspace = add_corpus(add_corpus(tmp_path_factory.mktemp("plots"), "hi-kia"), "hume-vb")
    for task in (TASK, *workspace.catalogue.find(SUITE).tasks):
        add_entry(workspace, task, A, 0.2, seeds=2, under="clean,snr10")
        add_entry(workspace, task, B, 0.6, seeds=2, under="clean,snr10", first_seed=9, trained_on=("hi-kia",))
    add_entry(workspace, VALUES, "partial", 0.9, seeds=1)
    return workspace


@pytest.fixture(scope="module")
def plot(workspace):
    return lambda *words, **options: affectbench.plot(*words, workspace=workspace, **options)


@pytest.mark.parametrize("kind", EXAMPLES)
def test_a_chart_is_valid_and_says_what_its_numbers_are(plot, kind):
    noisy = {"condition": "snr10"} if "condition" in KINDS[kind].options else {}
    chart = plot(kind, *EXAMPLES[kind], **noisy)
    altair.LayerChart.validate(chart.figure)
    (title,) = texts(chart, "title-text")
    assert "Synthetic data" in title and ("noise at 10 dB" in title) == bool(noisy)
    assert len(marks(chart))


def test_the_help_and_the_tests_know_every_kind(shell):
    assert set(re.findall(r"^    (\w+)  ", shell("plot", "--help").stdout, re.MULTILINE)) == set(KINDS)
    assert set(KINDS) == {*EXAMPLES, "layers"}


@pytest.mark.parametrize(("kind", "by"), [("tasks", None), ("breakdown", "gender"), ("robustness", None)])
def test_one_legend_tells_long_names_apart_also_in_grey(plot, kind, by):
    items = drawn(plot(kind, *EXAMPLES[kind], by=by))
    first, second, *others = items.query("role == 'legend-label'")["text"]
    assert "layer=3" in first and "layer=9" in second and others in ([], ["human listeners"])
    assert items.query("role == 'legend-symbol'")["shape"].is_unique
    lines = items.query("role == 'mark' and type == 'rule' and stroke.str.startswith('#')")
    assert list(lines["stroke"].unique()) in ([], items.query("role == 'legend-symbol'")["fill"].tolist()[:2])


def test_scores_lie_where_the_axis_says_and_a_contaminated_entry_is_marked(plot, workspace):
    items, board = drawn(plot("scores", TASK)), affectbench.board(TASK, workspace=workspace)
    ticks = items.query("role == 'axis-label'")
    value_at = np.poly1d(np.polyfit(ticks["x"], ticks["text"].astype(float), 1))
    points = items.query("role == 'mark' and shape in ('circle', 'square')")
    np.testing.assert_allclose(value_at(points["x"]), [row.score for row in board.rows], atol=0.005)
    names = items.query("role == 'mark' and type == 'text'")
    assert [(name[:2], "†" in name) for name in names["text"]] == [("1.", False), ("2.", True)]
    assert np.all(np.abs(names["y"].to_numpy() - points["y"].to_numpy()) < np.diff(points["y"]) / 2)


def test_equal_leaders_of_a_suite_do_not_hide_each_other(workspace):
    board = affectbench.board(SUITE, workspace=workspace)
    twins = [replace(board.rows[0], name=f"twin {number}") for number in range(6)]
    points = drawn(tasks_chart(replace(board, rows=twins))).query("role == 'mark' and type == 'symbol'")
    assert len(points) == 6 * len(board.tasks)
    assert np.diff(np.sort(points["y"])).min() >= np.sqrt(points["size"].max())


def test_a_large_verdict_matrix_numbers_every_column_and_says_what_it_leaves_out(workspace):
    board = affectbench.board(TASK, workspace=workspace)
    rows = [replace(board.rows[0], name=f"{A} {rank}", rank=rank) for rank in range(1, 61)]
    verdicts = np.sign(np.arange(60) - np.arange(60)[:, None])
    chart = verdicts_chart(replace(board, rows=rows, verdicts=verdicts, p=np.zeros((60, 60))), range(60))
    columns = drawn(chart).query("role == 'axis-label' and text.str.isdigit()")
    assert len(columns) == 20 and columns["text"].tolist()[::19] == ["1", "60"]
    assert np.diff(columns["x"]).min() >= 2 * 0.56 * columns["fontSize"].max() >= 8
    assert "20 of the 60 entries" in texts(chart, "title-text")[0]


def test_a_breakdown_has_each_groups_interval(plot, workspace):
    result = affectbench.breakdown(TASK, A, by="gender", workspace=workspace)
    bars = marks(plot("breakdown", TASK, A, by="gender")).dropna()
    np.testing.assert_allclose(bars[["low", "high"]], np.c_[result.low[A], result.high[A]], atol=1e-5)


@pytest.mark.parametrize("interval", [0.1, np.nan])
def test_the_layers_curve_has_a_band_only_where_there_are_intervals(plot, monkeypatch, interval):
    table = pd.DataFrame({"layer": range(3), "score": [0.4, 0.7, 0.6]})
    table = table.assign(low=table["score"] - interval, high=table["score"] + interval)
    result = LayerScores(TASK, "all", "uar", "encoder", "linear", table, False, False, False, False)
    monkeypatch.setattr(affectbench, "layers", lambda task, features, workspace: result)
    chart = plot("layers", TASK, features="encoder")
    altair.LayerChart.validate(chart.figure)
    assert marks(chart)["score"].tolist() == [0.4, 0.7, 0.6] and "Layer 1 scores best" in chart.caption
    assert texts(chart, "axis-label")[:3] == ["0", "1", "2"]
    assert ("area" in set(drawn(chart)["type"])) == (interval == 0.1)


def test_a_pdf_fills_one_column_and_has_real_text(workspace, shell, program, tmp_path):
    out = tmp_path / "figures" / "scores.PDF"
    printed = shell("--workspace", workspace.path, "plot", "scores", TASK, B, "--out", out).stdout
    assert printed == f"Wrote {out}.\n"
    words = subprocess.check_output([program("pdftotext"), "-bbox", out, "-"], text=True)
    assert float(re.search(r'<page width="([\d.]+)', words)[1]) == pytest.approx(3.3 * 72)
    assert "layer=9" in words and "layer=3" not in words


def test_a_wide_png_is_dark_on_white_at_300_dots_an_inch(plot, tmp_path):
    chart = plot("confusion", TASK, A, out=tmp_path / "matrix.png", width=7)
    grey = np.array(Image.open(tmp_path / "matrix.png").convert("L"))
    assert grey.shape[1] == pytest.approx(2100, abs=3) and grey[0, 0] == 255 and grey.min() < 60
    assert 'width="237.60pt"' in chart.save(tmp_path / "matrix.svg").read_text()
    assert chart._repr_svg_().startswith("<svg") and len(repr(chart)) < 200


@pytest.mark.parametrize(
    ("words", "options", "message"),
    [
        (["score", TASK], {}, 'Did you mean "scores"'),
        (["scores", TASK, "nobody"], {}, 'unknown hikia-loso entry "nobody"'),
        (["scores", SUITE, "partial"], {}, '"partial" is not ranked'),
        (["scores", TASK], {"by": "speaker"}, "has no option by"),
        (["scores", TASK], {"out": "scores.jpg"}, ".pdf, .svg, .png"),
        (["scores", TASK], {"out": "scores.pdf", "width": 240}, "from 3 to 20 inches"),
        (["verdicts", TASK, A], {}, "at least two entries"),
        (["tasks", TASK], {}, "Use the kind scores"),
        (["confusion", TASK], {}, "takes one entry, and got 0"),
        (["difference", TASK, A, A], {}, "takes two different entries"),
        (["agreement", TASK, A], {}, "Use the kind confusion"),
        (["agreement", VALUES, A], {"target": "valense"}, 'Did you mean "Valence"'),
        (["robustness", VALUES, "partial"], {}, "unknown entry with scores under noise"),
        (["layers", TASK], {}, "--features"),
    ],
)
def test_a_mistake_is_named(plot, words, options, message):
    with pytest.raises(Refused, match=re.escape(message)):
        plot(*words, **options)


def test_an_empty_board_has_no_chart(tmp_path):
    with pytest.raises(Refused, match="no ranked entries"):
        affectbench.plot("scores", VALUES, workspace=add_corpus(tmp_path, "hume-vb"))


def test_a_visitor_gets_no_chart_of_a_closed_corpus_clips(workspace):
    with pytest.raises(affectbench.Forbidden):
        affectbench.plot("agreement", VALUES, A, workspace=open_workspace(workspace).as_visitor())

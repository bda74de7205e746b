import dataclasses
import inspect
import json
import typing
from xml.etree import ElementTree

import pandas as pd
import pytest

import affectbench
from tests.support.studies import guesses, open_study, study_clips

NAME = "<img src=x> $a$ & co"


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder, clips = tmp_path_factory.mktemp("results"), study_clips()
    here = {"workspace": open_study(folder, clips)}
    tables = guesses(clips, "mood", runs=2)
    submitted = affectbench.submit("mood", tables, NAME, **here)
    affectbench.submit("mood", guesses(clips, "mood", 0.9), NAME, condition="snr0", **here)
    affectbench.export_entry("mood", NAME, to=folder / "exported", **here)
    return {
        "submit": submitted,
        "score": affectbench.score("mood", tables, **here),
        "check": affectbench.check("mood", tables, **here),
        "board": affectbench.board("mood", **here),
        "table": affectbench.table("mood", **here),
        "compare": affectbench.compare("mood", NAME, NAME, **here),
        "breakdown": affectbench.breakdown("mood", NAME, by="gender", **here),
        "confusion": affectbench.confusion("mood", NAME, **here),
        "robustness": affectbench.robustness("mood", **here),
        "entry": affectbench.entry("mood", NAME, **here),
        "describe_task": affectbench.describe_task("mood", **here),
        "sync_entries": affectbench.sync_entries(folder / "exported", **here),
    }


def test_a_notebook_shows_a_table_in_which_names_stay_text(results):
    for call, result in results.items():
        page = ElementTree.fromstring(f"<body>{result._repr_html_()}</body>")
        assert page.findall(".//tbody/tr") and not page.findall(".//img"), call
    for call in ("board", "table", "entry"):
        page = ElementTree.fromstring(f"<body>{results[call]._repr_html_()}</body>")
        assert NAME in "".join(page.itertext())


def test_a_repr_is_short_and_print_gives_the_table(results):
    assert [call for call, result in results.items() if len(repr(result)) > 250] == []
    assert repr(results["board"]) == "Board(task='mood', split='test', metric='uar', ...)"
    assert f"{results['score'].score:.4f}" in str(results["board"]).splitlines()[3]


def test_every_public_call_gives_a_result_that_shows_itself():
    calls = [call for name in affectbench.__all__ if inspect.isfunction(call := getattr(affectbench, name))]
    kinds = [inspect.signature(call).return_annotation for call in calls]
    kinds += [
        kind for union in kinds if isinstance(union, type(int | None)) for kind in typing.get_args(union)
    ]
    own = {kind for kind in kinds if dataclasses.is_dataclass(kind)}
    assert len(own) > 12
    assert [
        kind for kind in own if not hasattr(kind, "_repr_html_") and not hasattr(kind, "_repr_svg_")
    ] == []


def test_a_dataframe_has_one_figure_or_text_in_each_cell(results):
    board, (row,) = results["board"], results["board"].rows
    for table in (board.table, results["table"].table, results["robustness"].table):
        assert table.map(pd.api.types.is_scalar).all(axis=None)
    cells = board.table.iloc[0]
    assert (cells["interval_low"], cells["interval_high"]) == row.interval
    assert (cells["score_calm"], cells["rank_range"], cells["marks"]) == (
        row.targets["calm"],
        "1",
        "two runs",
    )
    empty = dataclasses.replace(board, rows=[]).table
    assert empty.empty and "interval_low" in empty


@pytest.mark.parametrize("format", ["table", "json", "csv", "markdown", "latex"])
def test_every_result_has_every_format(results, format):
    for call, result in results.items():
        assert len(affectbench.render(result, format).splitlines()) >= 2, call


def test_scores_under_noise_are_rows_in_json_with_null_for_no_loss(results):
    clean, noisy = json.loads(affectbench.render(results["robustness"], "json"))["table"]
    assert (clean["entry"], clean["condition"], clean["loss"]) == (NAME, "clean", None)
    assert clean["score"] == pytest.approx(results["score"].score)
    assert noisy["loss"] == pytest.approx(clean["score"] - noisy["score"])


def test_render_refuses_what_is_no_result():
    with pytest.raises(affectbench.Refused, match="not a dict"):
        affectbench.render({}, "latex")

import csv
import io
import json

import numpy as np
import pytest
from statsmodels.stats.multitest import multipletests

import affectbench
from affectbench import Refused
from tests.support.manual import cells
from tests.support.studies import guesses, open_study, study_clips
from tests.support.suites import SUITES, clips_of, enter, open_suites, slow_suite_test, slow_task_score

WORLD = SUITES["world"]


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("paper")
    open_suites(folder)
    errors = {"base": 0.7, "strong": 0.1, "alike": 0.65}
    tables = {
        name: enter(name, WORLD, error, seed, runs=2, workspace=folder)
        for seed, (name, error) in enumerate(errors.items())
    }
    tables["partial"] = enter("partial", ["south-mood"], 0.0, runs=1, workspace=folder)
    for name, error in (("base", 0.9), ("strong", 0.1)):
        enter(name, SUITES["errors"], error, runs=1, workspace=folder)
    return folder, tables


@pytest.fixture
def tables(stored, monkeypatch):
    monkeypatch.setenv("AFFECTBENCH_WORKSPACE", str(stored[0]))
    return stored[1]


def test_scores_and_means_are_scikit_learns_and_a_missing_task_leaves_no_mean(tables):
    result = affectbench.table("world", metrics="uar,macro-f1", entries=list(tables))
    scores = result.table.set_index(["entry", "metric", "task"]).sort_index()["score"]
    for metric in ("uar", "macro-f1"):
        expected = {
            task: np.mean([slow_task_score(task, metric, clips_of(task), run) for run in runs])
            for task, runs in tables["alike"].items()
        }
        expected["mean"] = np.mean(list(expected.values()))
        assert scores["alike", metric].to_dict() == pytest.approx(expected)
    assert scores["partial", "uar"].to_dict() == {"south-mood": 1.0}
    best = result.table.query("best and metric == 'uar'").set_index("task")["entry"]
    assert best.to_dict() == dict.fromkeys([*WORLD, "mean"], "strong") | {"south-mood": "partial"}


def test_by_default_the_rows_are_the_boards(tables):
    result = affectbench.table("world")
    assert (result.entries, result.left_out) == (
        [row.name for row in affectbench.board("world").rows],
        ["partial"],
    )
    assert "leaves out 1 entry without a score on every task" in str(result)
    assert all(column.cells["strong"].best for column in result.columns)


def test_each_column_adjusts_its_comparisons_with_the_baseline_together(tables):
    result = affectbench.table("world", entries=["strong", "alike"], against="base")
    assert result.entries == ["base", "strong", "alike"]
    for column in result.columns:
        raw = [affectbench.compare(column.task or "world", name, "base").p for name in ("strong", "alike")]
        base, strong, alike = column.cells.values()
        assert [strong.p, alike.p] == pytest.approx(multipletests(raw, method="holm")[1])
        assert (base.p, strong.significant, alike.significant) == (None, True, False)
    (column,) = affectbench.table("south-mood", entries="alike", against="base").columns
    sides = ({"south-mood": tables[name]["south-mood"]} for name in ("alike", "base"))
    assert column.cells["alike"].p == pytest.approx(min(slow_suite_test("uar", *sides)[1:]))


def test_every_format_has_the_figures_the_best_and_the_stars(tables, shell):
    mean = affectbench.table("world", against="base").columns[-1].cells["strong"]
    shown = f"{100 * mean.score:.1f}"
    formats = ("table", "markdown", "latex", "csv", "json")
    texts = {f: shell("table", "world", "--against", "base", "--format", f).stdout for f in formats}
    assert cells(texts["table"], "strong (a)")[0][-1] == f"[{shown}]*"
    partial = shell("table", "world", "--against", "base", "--entry", "partial").stdout
    assert cells(partial, "partial (a)") == [["partial (a)", "–", "[100.0]*", "–", "–"]]
    assert rf"| **{shown}**\* |" in texts["markdown"]
    assert rf"\textbf{{{shown}}}\rlap{{$^*$}} \\" in texts["latex"]
    assert r"\label{tab:world}" in texts["latex"]
    first = next(csv.DictReader(io.StringIO(texts["csv"])))
    assert (float(first["Mean UAR"]), float(first["p Mean UAR"])) == (100 * mean.score, mean.p)
    assert json.loads(texts["json"])["columns"][-1]["cells"]["strong"] == vars(mean)
    for format, text in texts.items():
        assert format == "json" or ("jackknife" in text and "Holm" in text)
        assert affectbench.render(affectbench.table("world", against="base"), format) == text


def test_the_lowest_error_is_the_best_and_is_not_in_percent(tables, shell):
    printed = shell("table", "errors").stdout
    assert "MAE (lower is better)" in printed and "%" not in printed
    leader = affectbench.board("errors").rows[0]
    assert cells(printed, "strong (a)")[0][-1] == f"[{leader.score:.3f}]"
    assert printed.index("strong") < printed.index("base")


def test_unlike_metrics_are_averaged_only_by_a_suite(tmp_path, shell):
    clips = study_clips()
    open_study(tmp_path / "workspace", clips, synthetic=True)
    for task in ("mood", "heat"):
        affectbench.submit(task, guesses(clips, task), "a")
    assert [(c.task, c.metric) for c in affectbench.table("mood", "heat").columns] == [
        ("mood", "uar"),
        ("heat", "ccc"),
    ]
    printed = shell("table", "both").stdout
    (row,) = affectbench.board("both").rows
    assert cells(printed, "a (a)")[0][1:] == [f"{x:.3f}" for x in (*row.targets.values(), row.score)]
    for format in ("table", "markdown", "latex", "csv", "json"):
        assert "synthetic" in shell("table", "both", "--format", format).stdout


@pytest.mark.parametrize(("speaker", "why"), [(None, "no speaker id"), ("only", "three speakers")])
def test_nothing_is_starred_where_the_test_cannot_be_trusted(tmp_path, shell, speaker, why):
    clips = study_clips()
    clips["speaker"] = clips["speaker"].where(clips.index == 0, speaker)
    open_study(tmp_path / "workspace", clips)
    for name, error in (("good", 0), ("poor", 1)):
        affectbench.submit("mood", guesses(clips, "mood", error), name)
    printed = shell("table", "mood", "--against", "poor").stdout
    assert cells(printed, "good (a)") == [["good (a)", "[100.0]"]]
    assert why in printed


def test_the_caption_names_shared_speakers_and_the_noise(tmp_path, shell):
    open_suites(tmp_path / "workspace")
    for condition in ("clean", "snr10"):
        enter("a", SUITES["familiar"], 0.5, runs=1, condition=condition)
    printed = shell("table", "familiar", "--condition", "snr10").stdout
    assert "Shared speakers for east-takes" in printed and "condition snr10" in printed


@pytest.mark.parametrize(
    ("task", "options", "message"),
    [
        ("world", {"against": "bse"}, 'Did you mean "base"'),
        ("world", {"entries": ["strng"]}, 'Did you mean "strong"'),
        ("world", {"metrics": ["ccc"]}, "uar, wa"),
        ("halves", {}, "no scored entries"),
    ],
)
def test_a_mistake_is_named(tables, task, options, message):
    with pytest.raises(Refused, match=message):
        affectbench.table(task, **options)

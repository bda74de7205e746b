import json
from dataclasses import astuple

import numpy as np
import pytest

import affectbench
from affectbench.scoring.metrics import METRICS
from affectbench.scoring.reference import reference_of
from affectbench.scoring.scores import measure
from tests.support.oracles import CLASS_ORACLES, array_score, slow_score
from tests.support.page_reading import read
from tests.support.studies import TASKS, guesses, open_study, study_clips

CLIPS = study_clips(speakers=4)
CLIPS["fold"] = np.where(CLIPS["speaker"] == "s0", "10", np.resize(["1", "2"], len(CLIPS)))
"""One speaker is a fold of their own, and every other speaker is in two."""
CLIPS.loc[(CLIPS["fold"] == "10") & (CLIPS["mood"] == "cross"), "mood"] = "calm"
BY_MEAN = 'protocol = "folds"\nover_folds = "mean"'


@pytest.fixture
def study(tmp_path):
    def with_task(keys, base="mood", clips=CLIPS):
        """The task `cv` is `base` with these further keys."""
        workspace = open_study(tmp_path / "workspace", clips)
        (workspace.path / "tasks" / "cv.toml").write_text(TASKS[base] + keys)
        return workspace

    return with_task


def fold_scores(metric, tables, by="fold"):
    return {
        fold: np.mean([slow_score(metric, rows, table) for table in tables])
        for fold, rows in CLIPS.groupby(by)
    }


@pytest.mark.parametrize("metric", METRICS)
def test_the_mean_over_folds_without_each_speaker_is_that_of_deleting_their_rows(study, metric):
    workspace = study(BY_MEAN, "mood" if metric in CLASS_ORACLES else "heat")
    reference = reference_of(workspace.catalogue.task("cv"), workspace.manifest("study"))
    truth, random = reference.truth, np.random.default_rng(0)
    runs = [random.permutation(truth) for _ in range(2)]
    folds = [(CLIPS["fold"] == fold).to_numpy() for fold in ("1", "2", "10")]

    def mean_over_folds(run, kept):
        remaining = [fold for fold in folds if kept[fold].any()]
        return np.mean([array_score(metric, truth[fold], run[fold], kept[fold]) for fold in remaining])

    found, everyone = measure(reference, runs, [metric])[metric], np.ones(len(CLIPS), bool)
    left_out = [np.mean([mean_over_folds(run, reference.groups != g) for run in runs]) for g in range(4)]
    np.testing.assert_allclose(found.runs, [mean_over_folds(run, everyone) for run in runs], atol=1e-12)
    np.testing.assert_allclose(found.left_out, left_out, atol=1e-12)


@pytest.mark.parametrize("over_folds", ["pooled", "mean"])
def test_both_figures_are_given_and_stored_and_the_task_says_which_ranks(study, over_folds):
    study(f'protocol = "folds"\nover_folds = "{over_folds}"')
    tables = guesses(CLIPS, "mood", runs=2)
    each = list(fold_scores("uar", tables).values())
    pooled = np.mean([slow_score("uar", CLIPS, table) for table in tables])
    for score in (affectbench.submit("cv", tables, "a"), affectbench.entry("cv", "a").score):
        assert astuple(score.folds["uar"]) == pytest.approx((pooled, np.mean(each), np.std(each, ddof=1)))
        assert score.score == pytest.approx(pooled if over_folds == "pooled" else np.mean(each))
    assert affectbench.board("cv").rows[0].score == score.score


def test_a_classs_score_is_its_mean_over_the_folds_that_have_it(study):
    study(BY_MEAN)
    (table,) = guesses(CLIPS, "mood")
    recalls = [slow_score("wa", rows, table) for _, rows in CLIPS.query("mood == 'cross'").groupby("fold")]
    assert len(recalls) == 2
    assert affectbench.score("cv", table).targets["cross"] == pytest.approx(np.mean(recalls))


def test_every_format_and_the_entrys_page_show_both_figures(study, shell):
    workspace = study(BY_MEAN)
    figures = affectbench.submit("cv", guesses(CLIPS, "mood"), "a").folds["uar"]
    command = ("entries", "show", "cv", "a", "--format")
    texts = [shell(*command, format).stdout for format in ("table", "markdown", "latex")]
    for text in (*texts, read(workspace, "entry", "cv", entry="a").text):
        assert all(f"{figure:.4f}" in text for figure in astuple(figures))
        assert "mean of the folds" in text
    assert str(figures.pooled) in shell(*command, "csv").stdout
    assert str(figures.pooled) in json.dumps(json.loads(shell(*command, "json").stdout))


def test_a_task_without_a_fold_for_every_clip_has_only_the_pooled_score(study):
    study(
        'protocol = "leave-one-speaker-out"',
        clips=CLIPS.assign(speaker=CLIPS["speaker"].mask(CLIPS.index == 0)),
    )
    for task in ("cv", "mood"):
        assert affectbench.score(task, guesses(CLIPS, "mood")).folds == {}


def test_a_breakdown_by_fold_has_the_scores_whose_mean_ranks(study):
    study(BY_MEAN)
    tables = guesses(CLIPS, "mood", runs=2)
    score, result = affectbench.submit("cv", tables, "a"), affectbench.breakdown("cv", "a", by="fold")
    assert result.scores.index.tolist() == ["1", "2", "10"]
    assert result.scores["a"].to_dict() == pytest.approx(fold_scores("uar", tables))
    assert result.scores["a"].mean() == pytest.approx(score.score)
    assert "not every fold has every class" in result.notes[0]
    assert "Shared speakers" in result.notes[1]


def test_a_fold_column_that_the_protocol_ignores_does_not_pass_for_the_folds(study):
    study('protocol = "leave-one-speaker-out"')
    tables = guesses(CLIPS, "mood")
    for task in ("cv", "mood"):
        affectbench.submit(task, tables, "a")
    result = affectbench.breakdown("cv", "a", by="fold")
    assert result.scores["a"].to_dict() == pytest.approx(fold_scores("uar", tables, by="speaker"))
    assert 'The column "fold" plays no part' in result.notes[0]
    assert "mood is not cross-validated" in affectbench.breakdown("mood", "a", by="fold").notes[0]


@pytest.mark.parametrize("page", ["entry", "compare", "analysis"])
def test_pages_name_the_metric_of_a_task_that_ranks_on_its_mean_error(study, page):
    workspace = study("")
    task = TASKS["heat"].replace('"ccc"', '"mae", "spearman"') + BY_MEAN
    (workspace.path / "tasks" / "cv.toml").write_text(task)
    for name, error in (("a", 0.1), ("b", 0.3)):
        affectbench.submit("cv", guesses(CLIPS, "heat", error), name)
    settings = {"analysis": {}, "entry": {"entry": "a"}, "compare": {"a": "a", "b": "b"}}
    charts = read(workspace, page, "cv", **settings[page]).charts
    assert any(chart.summary.startswith("MAE") for chart in charts)

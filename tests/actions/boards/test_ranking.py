import csv
import io
import json
import subprocess

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import accuracy_score, balanced_accuracy_score, confusion_matrix
from sqlalchemy import event
from statsmodels.stats.multitest import multipletests

import affectbench
from affectbench import Refused
from affectbench.corpora.synthetic import write_miniature
from tests.support.oracles import slow_score, slow_test
from tests.support.studies import CLASSES, guesses, open_study, study_clips

CLIPS = study_clips(speakers=10)
ERRORS = {"fair": 0.5, "best": 0.2, "poor": 0.95, "close": 0.22, "weak": 0.6}
ENTRIES = {name: guesses(CLIPS, "mood", error, seed, 3) for seed, (name, error) in enumerate(ERRORS.items())}


@pytest.fixture
def study(tmp_path):
    workspace = open_study(tmp_path / "workspace", CLIPS)
    for name, tables in ENTRIES.items():
        affectbench.submit("mood", tables, name)
    return workspace


def test_a_row_has_the_mean_sd_maximum_and_interval(study, shell):
    row = json.loads(shell("board", "mood", "--metric", "WA", "--format", "json").stdout)["rows"][-1]
    runs = [slow_score("wa", CLIPS, table) for table in ENTRIES["poor"]]
    assert (row["name"], row["rank"], row["runs"]) == ("poor", 5, 3)
    assert (row["score"], row["sd"], row["max"]) == pytest.approx(
        (np.mean(runs), np.std(runs, ddof=1), max(runs))
    )
    assert row["interval"] == pytest.approx(slow_test(CLIPS, ("wa", ENTRIES["poor"], []))[2], abs=1e-9)


def test_a_pair_takes_the_smaller_p_of_its_two_rows_holm_adjustments(study):
    board = affectbench.board("mood")
    names, by_row = [row.name for row in board.rows], np.ones((5, 5))
    for i, name in enumerate(names):
        plain = [affectbench.compare("mood", name, other).p for other in names if other != name]
        by_row[i, np.arange(5) != i] = multipletests(plain, method="holm")[1]
    assert not np.allclose(by_row, by_row.T, atol=0)
    np.testing.assert_allclose(board.p, np.minimum(by_row, by_row.T), rtol=1e-9)
    for i, row in enumerate(board.rows):
        real = board.p[i] < 0.05
        assert row.rank_range == (1 + real[:i].sum(), 5 - real[i + 1 :].sum())
        assert row.tied_for_first == (not real[:i].any())
    assert board.rows[-1].rank_range == (5, 5)


def test_two_poor_and_uneven_seeds_are_not_tied_for_first(tmp_path):
    open_study(tmp_path / "workspace", CLIPS)
    affectbench.submit("mood", guesses(CLIPS, "mood", 0.05), "good")
    uneven = guesses(CLIPS, "mood", 1, seed=1) + guesses(CLIPS, "mood", 0.8, seed=2)
    affectbench.submit("mood", uneven, "poor")
    board = affectbench.board("mood")
    good, poor = board.rows
    assert poor.interval[0] == 0 and poor.marks == ("two runs",)
    assert (good.rank_range, poor.rank_range, board.lead_is_real) == ((1, 1), (2, 2), True)


def test_near_copies_of_a_poor_entry_leave_the_detectable_gap_alone(tmp_path):
    open_study(tmp_path / "workspace", CLIPS)
    for seed in range(11):
        affectbench.submit("heat", guesses(CLIPS, "heat", 0.5, seed), f"rival {seed}")
    before, (poor,) = affectbench.board("heat").detectable_gap, guesses(CLIPS, "heat", 3)
    for copy in range(30):
        affectbench.submit("heat", poor.assign(heat=poor["heat"] + copy / 1e4), f"copy {copy}")
    assert affectbench.board("heat").detectable_gap == pytest.approx(before) and before > 0.01


def test_a_head_with_no_randomness_has_no_single_run_mark_or_caveat(tmp_path):
    affectbench.import_corpus("hi-kia", write_miniature("hi-kia", tmp_path / "hi-kia"))
    affectbench.run("hikia-loso", "logmel", "linear,C=2", name="method")
    (table,) = affectbench.entry_predictions("hikia-loso", "method").values()
    affectbench.submit("hikia-loso", table.assign(emotion=table["emotion"].iloc[0]), "model")
    marks = {row.name: row.marks for row in affectbench.board("hikia-loso").rows}
    assert marks == {"method": ("synthetic",), "model": ("synthetic", "single run")}
    verdict = affectbench.compare("hikia-loso", "method", "model").verdict
    assert verdict.endswith(". model is one run, so this is about that trained model, not its method.")


def test_the_detectable_gap_is_for_eighty_percent_power(tmp_path):
    clips = (
        pd.concat([rows.iloc[:10] for _, rows in CLIPS.groupby("speaker")])
        .sort_index()
        .reset_index(drop=True)
    )
    open_study(tmp_path / "workspace", clips)
    a, b = guesses(clips, "heat", runs=2)
    affectbench.submit("heat", a, "a")
    assert affectbench.board("heat").detectable_gap is None
    assert affectbench.board("heat").rows[0].rank_range == (1, 1)
    affectbench.submit("heat", b, "b")
    error = np.ptp(slow_test(clips, ("ccc", [a], [b]))[2]) / 2 / stats.t.ppf(0.975, 9)
    assert affectbench.board("heat").detectable_gap == pytest.approx(
        stats.t.ppf([0.975, 0.8], 9).sum() * error
    )


def test_equal_scores_share_a_rank(study):
    affectbench.submit("mood", ENTRIES["fair"][::-1], "twin")
    assert [row.rank for row in affectbench.board("mood").rows] == [1, 2, 3, 3, 5, 6]


def test_a_board_reads_no_predictions(study):
    statements = []
    event.listen(study.database.engine, "before_cursor_execute", lambda *call: statements.append(call[2]))
    affectbench.board("mood")
    assert any("scores" in statement for statement in statements)
    assert not any("predictions" in statement for statement in statements)


def test_a_suite_ranks_only_entries_with_every_task(study):
    heat = guesses(CLIPS, "heat", runs=3)
    affectbench.submit("heat", heat, "fair")
    board = affectbench.board("both")
    pairs = zip(ENTRIES["fair"], heat, strict=True)
    means = [(slow_score("uar", CLIPS, m) + slow_score("ccc", CLIPS, h)) / 2 for m, h in pairs]
    assert [(row.name, row.run_scores) for row in board.rows] == [("fair", pytest.approx(means))]
    assert {(e.name, e.reason) for e in board.incomplete} == {
        (n, "has no entry for heat") for n in ERRORS if n != "fair"
    }


def test_marks_tell_what_a_score_is(tmp_path, shell):
    open_study(tmp_path / "workspace", CLIPS, synthetic=True)
    affectbench.submit("mood", ENTRIES["fair"][0], "a", trained_on=("study",))
    assert affectbench.board("mood").rows[0].marks == ("synthetic", "single run", "contaminated")
    for command in (
        ["board", "mood"],
        ["compare", "mood", "a", "a"],
        ["breakdown", "mood", "a"],
        ["entries", "list"],
    ):
        for format in ("table", "json", "csv", "markdown", "latex"):
            assert "synthetic" in shell(*command, "--format", format).stdout


def test_a_synthetic_board_has_its_listeners_and_no_published_figures(tmp_path):
    folder = write_miniature("hi-kia", tmp_path / "hi-kia")
    affectbench.import_corpus("hi-kia", folder)
    answers = pd.read_csv(next(folder.rglob("human.csv")))
    assert (answers.iloc[:, 2:] == "u").any(axis=None)
    expected = np.mean([accuracy_score(answers["EMOTION"], answers[f"V{i}"]) for i in range(1, 9)])
    board = affectbench.board("hikia-loso", metric="wa")
    figures = {(figure.system, figure.kind): figure.score for figure in board.reported}
    assert figures == {("human listeners", "human"): pytest.approx(expected)}
    assert board.rows == []


def test_breakdowns_match_scoring_each_group_alone(study):
    for by in ("speaker", "Gender"):
        result = affectbench.breakdown("mood", "fair", "best", by=by)
        shared = set.intersection(*CLIPS.groupby(by.lower())["mood"].agg(set))
        for group, clips in CLIPS[CLIPS["mood"].isin(shared)].groupby(by.lower()):
            means = [
                np.mean([slow_score("uar", clips, t) for t in ENTRIES[name]]) for name in ("fair", "best")
            ]
            assert (*result.scores.loc[group], result.clips[group]) == pytest.approx((*means, len(clips)))
            assert result.difference[group] == pytest.approx(means[0] - means[1])
    recalls = affectbench.breakdown("mood", "fair").scores["fair"]
    guessed = [table.sort_index()["mood"] for table in ENTRIES["fair"]]
    assert recalls.mean() == pytest.approx(
        np.mean([balanced_accuracy_score(CLIPS["mood"], g) for g in guessed])
    )
    counts = np.mean([confusion_matrix(CLIPS["mood"], g, labels=CLASSES) for g in guessed], axis=0)
    assert affectbench.confusion("mood", "fair").counts.to_numpy() == pytest.approx(counts)


@pytest.mark.parametrize("by", ["id", "mood", "heat"])
def test_a_visitor_cannot_learn_closed_labels_from_a_breakdown(study, by):
    with pytest.raises(Refused):
        affectbench.breakdown("mood", "fair", by=by, workspace=study.as_visitor())


def test_a_name_opens_in_a_spreadsheet_as_text(study, shell):
    affectbench.submit("mood", CLIPS[["id", "mood"]], "=1+1")
    first = next(csv.DictReader(io.StringIO(shell("board", "mood", "--format", "csv").stdout)))
    assert (first["name"], first["score"], first["tied_for_first"]) == ("'=1+1", "1.0", "yes")


def test_the_latex_table_compiles_whatever_the_names(study, shell, program, tmp_path):
    for seed, name in enumerate(
        ["a_b & 100%", r"\input{x} $^~#<|>", '[1] "x" `y` --z', "naïve Łž° 日本語 β ð 🙂"]
    ):
        affectbench.submit("mood", guesses(CLIPS, "mood", seed=10 + seed), name)
    table = shell("board", "mood", "--format", "latex").stdout
    assert r"a\_b \& 100\%" in table
    assert r"\textbf{best $\dagger$}" in table
    assert "jackknife" in table
    page = rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{table}\end{{document}}"
    (tmp_path / "paper.tex").write_text(page, encoding="utf-8")
    done = subprocess.run(
        [program("pdflatex"), "-halt-on-error", "paper"], cwd=tmp_path, capture_output=True, input=b""
    )
    assert done.returncode == 0, done.stdout.decode(errors="replace")[-1500:]

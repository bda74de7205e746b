import csv
import io
import json

import numpy as np
import pytest

import affectbench
from affectbench import Refused
from affectbench.access.viewers import open_workspace
from affectbench.output.entry_sheets import score_sheets
from tests.support.studies import guesses, open_study, study_clips
from tests.support.suites import (
    CORPORA,
    SUITES,
    clips_of,
    enter,
    open_suites,
    slow_pooled,
    slow_suite_test,
    slow_task_score,
)

FORMATS = ("table", "json", "csv", "markdown", "latex")


@pytest.fixture(autouse=True)
def folder(tmp_path):
    open_suites(tmp_path / "workspace")
    return tmp_path / "workspace"


def mean_score(task, metric, tables):
    return np.mean([slow_task_score(task, metric, clips_of(task), table) for table in tables[task]])


@pytest.mark.parametrize(
    ("suite", "metric"),
    [("world", "uar"), ("world", "macro-f1"), ("halves", "uar"), ("mixed", "uar"), ("errors", "mae")],
)
def test_a_suites_p_matches_really_deleting_each_speaker_of_each_corpus(suite, metric):
    a, b = enter("a", SUITES[suite], 0.5, runs=2), enter("b", SUITES[suite], 0.6, seed=1, runs=1)
    difference, *ps = slow_suite_test(metric, a, b)
    result, board = (
        affectbench.compare(suite, "a", "b", metric=metric),
        affectbench.board(suite, metric=metric),
    )
    assert (result.difference, result.p, board.p[0, 1]) == pytest.approx((difference, min(ps), min(ps)))


def test_a_clear_margin_decides_across_corpora_when_lower_is_better():
    good, poor = enter("good", SUITES["errors"], 0.05, runs=1), {}
    for task in SUITES["errors"]:
        poor[task] = [guesses(clips_of(task), "heat", error)[0] for error in (0.7, 1)]
        affectbench.submit(task, poor[task], "poor")
    _, by_t, by_margin = slow_suite_test("mae", good, poor)
    result = affectbench.compare("errors", "poor", "good")
    assert by_margin < 0.05 < by_t and result.p == pytest.approx(by_margin)
    assert result.verdict.startswith("good is ahead") and "of 2 corpora" in result.verdict
    assert result.interval[0] > 0


@pytest.mark.parametrize("subject", ["north-heat", "errors"])
def test_the_lowest_error_ranks_first(subject, shell):
    tasks, errors = SUITES.get(subject, [subject]), {"poor": 0.9, "best": 0.1, "fair": 0.4}
    entries = {name: enter(name, tasks, error, seed) for seed, (name, error) in enumerate(errors.items())}
    board = affectbench.board(subject)
    assert [(row.name, row.rank, row.rank_range, row.tied_for_first) for row in board.rows] == [
        ("best", 1, (1, 1), True),
        ("fair", 2, (2, 2), False),
        ("poor", 3, (3, 3), False),
    ]
    assert board.lower_is_better and board.lead_is_real and board.verdicts[0].tolist() == [0, 1, 1]
    for row in board.rows:
        scores = [[slow_pooled("mae", clips_of(task), t) for t in entries[row.name][task]] for task in tasks]
        runs = np.mean(scores, axis=0)
        assert (row.score, row.best, row.max) == pytest.approx((runs.mean(), runs.min(), runs.max()))
    assert board.rows[-1].interval[1] > 1
    _, *ps = slow_suite_test("mae", entries["fair"], entries["poor"])
    assert affectbench.compare(subject, "fair", "poor").p == pytest.approx(min(ps))
    text = shell("board", subject).stdout
    assert "Min" in text and "A lower score is better" in text


def test_an_errors_interval_never_goes_below_zero():
    clips = clips_of("north-heat")
    affectbench.submit("north-heat", guesses(clips, "heat", 0.01) + guesses(clips, "heat", 0.9), "uneven")
    assert affectbench.board("north-heat").rows[0].interval[0] == 0


@pytest.mark.parametrize(("suite", "metric", "worse"), [("errors", "mae", 1), ("world", "uar", -1)])
def test_a_worse_score_under_noise_is_a_positive_loss(suite, metric, worse):
    enter("poor", SUITES[suite], 0.8)
    enter("poor", SUITES[suite], 0.9, condition="snr0")
    clean, noisy = enter("a", SUITES[suite], 0.1), enter("a", SUITES[suite], 0.7, seed=1, condition="snr0")
    before, after = (np.mean([mean_score(t, metric, side) for t in SUITES[suite]]) for side in (clean, noisy))
    result = affectbench.robustness(suite)
    assert str(result).startswith(f"Mean {metric.upper()} under each condition")
    table = result.table
    assert table["entry"].tolist() == ["a", "a", "poor", "poor"]
    row = table.iloc[1]
    assert (row["score"], row["loss"]) == pytest.approx((after, worse * (after - before)))
    assert 0 < row["loss_low"] < row["loss"] < row["loss_high"] and row["low"] < after < row["high"]


def test_a_suites_board_shows_each_tasks_score_and_the_mean_in_every_format(shell):
    tables = enter("a", SUITES["world"], 0.5)
    enter("partial", ["south-mood"], 0.5)
    scores = {task: mean_score(task, "uar", tables) for task in tables}
    board = json.loads(shell("board", "world", "--format", "json").stdout)
    assert board["rows"][0]["targets"] == pytest.approx(scores)
    assert board["rows"][0]["score"] == pytest.approx(np.mean(list(scores.values())))
    assert [task["split"] for task in board["tasks"]] == ["test", "all", "all"]
    assert (board["split"], board["speakers"], board["unknown_speakers"]) == ("default", 15, 3)
    assert board["clips"] == sum(map(len, CORPORA.values()))
    assert board["incomplete"][0]["reason"] == "has no entry for north-mood, east-mood"
    (row,) = csv.DictReader(io.StringIO(shell("board", "world", "--format", "csv").stdout))
    assert {task: float(row[f"score_{task}"]) for task in scores} == pytest.approx(scores)
    for format in ("table", "markdown", "latex"):
        text = shell("board", "world", "--format", format).stdout
        assert all(task in text and f"{score:.4f}" in text for task, score in scores.items())


def test_a_suite_of_one_corpus_has_the_signature_that_the_first_release_gave_it(folder):
    open_study(folder, study_clips())
    assert affectbench.board("both").signature == "both|split:test|tasks:ea332918d5ad72d7"


def test_a_named_split_is_for_the_tasks_that_have_splits():
    enter("a", SUITES["world"], 0.5)
    boards = [affectbench.board("world", split=split) for split in (None, "default", "test")]
    assert [(board.split, len(board.rows)) for board in boards] == [
        ("default", 1),
        ("default", 1),
        ("test", 1),
    ]
    with pytest.raises(Refused, match="north-mood split"):
        affectbench.board("world", split="val")
    assert [board.signature for board in affectbench.overview()["world"]] == [boards[0].signature]


def test_a_suite_names_every_missing_corpus_and_how_to_get_it(tmp_path, shell):
    (tmp_path / "workspace/tasks/far.toml").write_text('tasks = ["north-mood", "emodb-loso", "avb-type"]')
    for text in (shell("board", "far", status=1).stderr, shell("tasks", "far").stdout):
        assert "data fetch emodb" in text and "data import hume-vb FOLDER" in text
    assert affectbench.describe_task("far").missing == ["emodb", "hume-vb"]
    assert not affectbench.list_tasks().set_index("name").loc["far", "imported"]
    with pytest.raises(Refused, match="emodb, hume-vb") as refusal:
        affectbench.board("far", workspace=open_workspace().as_visitor())
    assert str(tmp_path) not in str(refusal.value)


def test_a_mean_of_opposite_directions_is_refused(folder):
    (folder / "tasks/odd.toml").write_text('tasks = ["north-mood", "south-heat"]')
    with pytest.raises(Refused, match=r"(?s)opposite direction.*south-heat: lower MAE is better"):
        affectbench.board("odd")
    task = folder / "tasks/south-heat.toml"
    task.write_text(task.read_text().replace("mae", "ccc"))
    assert affectbench.board("odd").rows == []
    with pytest.raises(Refused, match="opposite direction"):
        affectbench.board("odd", metric="mae")


@pytest.mark.parametrize(
    ("task", "column", "ranking"), [("east-mood", "fold", "fold_mean"), ("east-takes", "take", "pooled")]
)
def test_a_cross_validated_board_shows_both_scores_and_says_which_ranks(task, column, ranking, shell):
    tables, clips = enter("a", [task], 0.5)[task], clips_of(task)
    folds = [np.mean([slow_pooled("uar", fold, t) for t in tables]) for _, fold in clips.groupby(column)]
    pooled = np.mean([slow_pooled("uar", clips, table) for table in tables])
    expected = {"pooled": pooled, "fold_mean": np.mean(folds), "fold_sd": np.std(folds, ddof=1)}
    (row,) = csv.DictReader(io.StringIO(shell("board", task, "--format", "csv").stdout))
    assert {key: float(row[key]) for key in expected} == pytest.approx(expected)
    assert float(row["score"]) == pytest.approx(expected[ranking])
    text = " ".join(shell("board", task).stdout.split())
    assert all(f"{figure:.4f}" in text for figure in expected.values())
    way = "pooled" if ranking == "pooled" else "mean"
    assert f"folds (fold_column {column}): UAR, {way} over 3 folds" in text
    document = shell("board", task, "--format", "markdown").stdout
    assert ("which ranks, is the pooled" in document) == (ranking == "pooled")


def test_a_board_in_the_terminal_has_two_lines_under_it(shell):
    for seed, name in enumerate("abc"):
        enter(name, ["east-takes"], 0.5, seed, runs=1)
    _title, _header, _rule, *rows, legend, signature = shell("board", "east-takes").stdout.splitlines()
    assert [row.endswith("shared speakers, single run") for row in rows] == [True] * 3
    assert legend.startswith("† Tied for first") and signature.startswith("Signature")


def test_many_entries_that_lack_a_task_take_one_line(shell):
    for seed, name in enumerate(("one", "two", "three")):
        enter(name, ["south-mood"], 0.5, seed, runs=1)
    assert shell("board", "world").stdout.endswith(
        "3 more entries are not ranked, because they do not have every task.\n"
    )
    assert "three" in shell("board", "world", "--format", "markdown").stdout


def test_a_suites_sheets_name_its_metric_and_the_noise(shell):
    for condition in ("clean", "snr10"):
        enter("a", SUITES["world"], 0.5, runs=1, condition=condition)
    for format in ("table", "markdown", "latex"):
        for command in (["board", "world"], ["compare", "world", "a", "a"]):
            text = shell(*command, "--condition", "snr10", "--format", format).stdout
            assert "Mean UAR" in text and "snr10" in text
    for command in (["board", "world"], ["compare", "world", "a", "a"]):
        (row,) = csv.DictReader(
            io.StringIO(shell(*command, "--condition", "snr10", "--format", "csv").stdout)
        )
        assert (row["metric"], row["mean_of"], row["condition"][:5]) == ("mean", "uar", "snr10")


@pytest.mark.parametrize("subject", ["east-takes", "familiar"])
def test_shared_speakers_are_marked_wherever_the_score_shows(subject, shell):
    enter("a", SUITES["familiar"], 0.5)
    enter("a", SUITES["familiar"], 0.6, condition="snr0")
    for format in FORMATS:
        assert "shared speakers" in shell("board", subject, "--format", format).stdout.lower()
    assert "Shared speakers" in shell("compare", subject, "a", "a").stdout
    assert "Shared speakers" in shell("tasks", subject).stdout
    assert affectbench.compare(subject, "a", "a").shares_speakers
    assert affectbench.robustness(subject).shares_speakers
    assert "shared speakers" in affectbench.entry("east-takes", "a").marks
    assert "shared speakers" not in shell("board", "north-mood").stdout.lower()


def test_a_score_table_shows_the_best_run_in_each_tasks_direction():
    tables = enter("a", ["north-heat", "north-mood"], 0.5)
    errors, recalls = (
        [slow_pooled(metric, clips_of(task), table) for table in tables[task]]
        for task, metric in (("north-heat", "mae"), ("north-mood", "uar"))
    )
    scores = [affectbench.entry(task, "a").score for task in tables]
    assert "Max" not in score_sheets(scores[:1])[0].columns
    (sheet,) = score_sheets(scores)
    heat, mood = (dict(zip(sheet.columns, row, strict=True)) for row in sheet.rows)
    assert (heat["Min"], heat["Max"]) == (pytest.approx(min(errors)), None)
    assert (mood["Min"], mood["Max"]) == (None, pytest.approx(max(recalls)))

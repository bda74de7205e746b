import json

import numpy as np
import pytest
from scipy.stats import ttest_rel

import affectbench
from affectbench import Refused
from tests.support.oracles import slow_score, slow_test
from tests.support.studies import guesses, open_study, study_clips

CLIPS = study_clips()
METRICS = [("heat", "ccc"), ("mood", "uar"), ("mood", "wa")]


def entered(tmp_path, clips, task, runs=(3, 2), errors=(0.5, 0.6)):
    open_study(tmp_path / "workspace", clips)
    sides = [guesses(clips, task, errors[i], seed=i, runs=runs[i]) for i in range(2)]
    for name, tables in zip("ab", sides, strict=True):
        affectbench.submit(task, tables, name)
    return sides


def assert_matches(result, expected):
    assert (result.difference, result.p, *result.interval) == pytest.approx(
        (*expected[:2], *expected[2]), abs=1e-9
    )


@pytest.mark.parametrize("runs", [(3, 2), (1, 3), (1, 1)])
@pytest.mark.parametrize(("task", "metric"), METRICS)
def test_p_matches_really_deleting_each_speaker(tmp_path, task, metric, runs):
    a, b = entered(tmp_path, CLIPS, task, runs)
    expected = slow_test(CLIPS, (metric, a, b))
    assert_matches(affectbench.compare(task, "a", "b", metric=metric), expected)
    assert_matches(
        affectbench.compare(task, a, b, metric=metric, labels=CLIPS.drop(columns="audio")), expected
    )


@pytest.mark.parametrize(
    ("task", "metric"),
    [
        ("heat", "pearson"),
        ("heat", "spearman"),
        ("heat", "mae"),
        ("mood", "macro-f1"),
        ("mood", "weighted-f1"),
    ],
)
def test_a_board_and_a_verdict_by_another_metric_match_really_deleting_each_speaker(tmp_path, task, metric):
    a, b = entered(tmp_path, CLIPS, task, (2, 1))
    expected, board = slow_test(CLIPS, (metric, a, b)), affectbench.board(task, metric=metric)
    assert_matches(affectbench.compare(task, "a", "b", metric=metric), expected)
    assert board.p[0, 1] == pytest.approx(expected[1])
    a_leads = expected[0] < 0 if metric == "mae" else expected[0] > 0
    assert board.rows[0].name == ("a" if a_leads else "b")
    row = next(row for row in board.rows if row.name == "b")
    score, _, interval = slow_test(CLIPS, (metric, b, []))
    assert (row.score, *row.interval) == pytest.approx((score, *interval))


@pytest.mark.parametrize(("task", "metric"), METRICS)
def test_a_clear_margin_decides_what_two_uneven_seeds_cannot(tmp_path, task, metric):
    open_study(tmp_path / "workspace", CLIPS)
    errors = {"mood": (1, 0.75), "heat": (6, 3)}[task]
    poor = [guesses(CLIPS, task, error, seed)[0] for seed, error in enumerate(errors)]
    good = guesses(CLIPS, task, 0.05, seed=2)
    for a, b in ((good, poor), (poor, good)):
        result = affectbench.compare(task, a, b, metric=metric)
        assert_matches(result, slow_test(CLIPS, (metric, a, b)))
        assert result.significant and result.interval[0] * result.interval[1] > 0
        assert any("has two runs" in note for note in result.notes)


@pytest.mark.parametrize("heat_runs", [(3, 2), (1, 1), (2, 4), (3, 4)], ids=str)
@pytest.mark.parametrize("errors", [(0.5, 0.6), (0.1, 1.5)], ids=["close", "clear"])
def test_a_suite_shares_its_speakers_and_its_matching_seeds_between_tasks(tmp_path, heat_runs, errors):
    mood, heat = (
        entered(tmp_path, CLIPS, "mood", errors=errors),
        entered(tmp_path, CLIPS, "heat", heat_runs, errors),
    )
    assert_matches(affectbench.compare("both", "a", "b"), slow_test(CLIPS, ("uar", *mood), ("ccc", *heat)))


@pytest.mark.parametrize(("unknown", "optimistic"), [(10, False), (11, True)])
def test_each_clip_of_an_unknown_speaker_is_its_own_group(tmp_path, unknown, optimistic):
    clips = CLIPS[:100].assign(speaker=CLIPS["speaker"][unknown:])
    a, b = entered(tmp_path, clips, "heat", (1, 1))
    result = affectbench.compare("heat", "a", "b")
    assert_matches(result, slow_test(clips, ("ccc", a, b)))
    assert result.optimistic == affectbench.board("heat").optimistic == optimistic


def test_a_class_leaves_the_uar_with_its_only_speaker(tmp_path):
    clips = CLIPS.assign(
        mood=CLIPS["mood"].mask((CLIPS["mood"] == "glad") & (CLIPS["speaker"] != "s0"), "calm")
    )
    assert (clips["mood"] == "glad").any()
    a, b = entered(tmp_path, clips, "mood")
    assert_matches(affectbench.compare("mood", "a", "b"), slow_test(clips, ("uar", a, b)))


@pytest.mark.parametrize("known", [0, 1])
def test_with_too_few_speaker_ids_no_lead_is_called_real(tmp_path, shell, known):
    entered(tmp_path, CLIPS.assign(speaker=CLIPS["speaker"][:known]), "heat", (3, 3), (0.1, 2))
    for command, real in (
        (["compare", "heat", "a", "b"], "significant"),
        (["board", "heat"], "lead_is_real"),
    ):
        text = shell(*command).stdout
        assert "--speakers" in text and "more than chance" not in text
        result = json.loads(shell(*command, "--format", "json").stdout)
        assert result["optimistic"] and not result[real]
    assert affectbench.compare("heat", "a", "b").p < 0.001
    assert affectbench.robustness("heat").optimistic


@pytest.mark.parametrize(("speakers", "unknown"), [(1, 0), (2, 0), (2, 5), (3, 0)])
def test_a_verdict_needs_three_speakers(tmp_path, speakers, unknown):
    clips = CLIPS.assign(speaker=[f"s{number % speakers}" for number in range(len(CLIPS))])
    entered(tmp_path, clips.assign(speaker=clips["speaker"][unknown:]), "mood", (1, 1), (0, 1))
    affectbench.submit("mood", guesses(CLIPS, "mood"), "a", condition="snr0")
    result, board = affectbench.compare("mood", "a", "b"), affectbench.board("mood")
    figures = [
        result.p,
        result.interval,
        board.rows[0].interval,
        board.rows[0].rank_range,
        board.detectable_gap,
    ]
    losses = affectbench.robustness("mood").table["loss_low"]
    if speakers == 3:
        assert None not in figures and losses.notna().any()
    else:
        assert figures == [None] * 5 and losses.isna().all()
        assert "no verdict" in result.verdict and not result.significant and not board.lead_is_real


def test_intervals_stay_within_what_the_metric_can_be(tmp_path):
    open_study(tmp_path / "workspace", CLIPS)
    wild = guesses(CLIPS, "mood", 0.1) + guesses(CLIPS, "mood", 1)
    steady = guesses(CLIPS, "mood", seed=1, runs=2)
    affectbench.submit("mood", steady, "a")
    affectbench.submit("mood", wild, "a", condition="snr0")
    for method in ("speakers-and-seeds", "seeds"):
        assert affectbench.compare("mood", wild, steady, method=method).interval == (-1, 1)
    noisy = affectbench.robustness("mood").table.iloc[-1]
    assert noisy[["low", "high", "loss_low", "loss_high"]].tolist() == [0, 1, -1, 1]


def test_with_no_variance_p_is_one_for_equal_scores_and_zero_otherwise(tmp_path):
    open_study(tmp_path / "workspace", CLIPS)
    perfect, constant = CLIPS[["id", "heat", "glow"]], CLIPS[["id"]].assign(heat=4.1, glow=4.1)
    same = affectbench.compare("heat", guesses(CLIPS, "heat"), guesses(CLIPS, "heat"))
    assert (same.difference, same.p, same.interval) == (0, 1, (0, 0))
    apart = affectbench.compare("heat", perfect, constant)
    assert (apart.difference, apart.p, apart.score_b) == (pytest.approx(1), 0, 0)


def test_the_seeds_method_matches_scipy_on_the_seeds_that_both_have(tmp_path):
    a, b = entered(tmp_path, CLIPS, "heat", (6, 5))
    expected = ttest_rel(*([slow_score("ccc", CLIPS, table) for table in side[:5]] for side in (a, b)))
    result = affectbench.compare("heat", "a", "b", method="seeds")
    assert (result.p, *result.interval) == pytest.approx(
        (expected.pvalue, *expected.confidence_interval()), abs=1e-9
    )
    assert "these very clips" in result.verdict
    with pytest.raises(Refused, match="two or more matching seeds"):
        affectbench.compare("heat", a[0], b[0], method="seeds")


def test_the_sentence_names_the_leader_and_what_single_runs_can_show(tmp_path):
    entered(tmp_path, CLIPS, "heat", (3, 1), errors=(1.5, 0.1))
    result = affectbench.compare("heat", "a", "b")
    assert result.verdict == (
        f"b is ahead by {-result.difference:.3f}, and 8 speakers show that this is more than chance. "
        "b is one run, so this is about that trained model, not its method."
    )


def test_files_are_compared_from_the_shell_and_not_stored(tmp_path, shell):
    open_study(tmp_path / "workspace", CLIPS)
    a, b = guesses(CLIPS, "heat", runs=2)
    for name, table in {"a": a, "b": b, "labels": CLIPS.drop(columns="audio")}.items():
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    for labels in ([], ["--labels", tmp_path / "labels.csv"]):
        result = shell("compare", "heat", tmp_path / "a.csv", tmp_path / "b.csv", *labels, "--format", "json")
        assert np.isclose(json.loads(result.stdout)["p"], slow_test(CLIPS, ("ccc", [a], [b]))[1])
    assert affectbench.list_entries().empty


def test_a_mistyped_file_is_named_and_not_the_one_that_exists(tmp_path, shell):
    a, _ = entered(tmp_path, CLIPS, "heat")
    a[0].to_csv(tmp_path / "a.csv", index=False)
    assert (
        "there is no file typo.csv"
        in shell("compare", "heat", tmp_path / "a.csv", "typo.csv", status=1).stderr
    )


def test_a_comparison_says_which_condition_it_is_under(tmp_path, shell):
    a, b = entered(tmp_path, CLIPS, "heat")
    for name, tables in (("a", b), ("b", a)):
        affectbench.submit("heat", tables, name, condition="snr0")
    assert "condition snr0" in shell("compare", "heat", "a", "b", "--condition", "snr0").stdout
    with pytest.raises(Refused, match="for stored entries"):
        affectbench.compare("heat", a, b, condition="snr0")


def test_an_unknown_breakdown_is_offered_those_that_suit(tmp_path):
    entered(tmp_path, CLIPS, "mood")
    with pytest.raises(Refused, match=r"Choose from: class, speaker, gender, clip\."):
        affectbench.breakdown("mood", "a", by="xyz")


def test_only_a_comparison_of_methods_speaks_of_training_again(tmp_path, shell):
    clips = study_clips()
    open_study(tmp_path / "workspace", clips)
    for name, runs in (("one", 1), ("three", 3), ("four", 4)):
        affectbench.submit("mood", guesses(clips, "mood", seed=runs, runs=runs), name)
    assert "after training again" in " ".join(affectbench.compare("mood", "three", "four").notes)
    printed = " ".join(shell("compare", "mood", "one", "three").stdout.split())
    assert "not its method" in printed and "training again" not in printed


def test_files_are_scored_and_compared_by_any_metric_and_column(tmp_path, shell):
    clips = study_clips()
    open_study(tmp_path / "workspace", clips)
    files, tables = [tmp_path / "a.csv", tmp_path / "b.csv"], guesses(clips, "mood", runs=2)
    for file, table in zip(files, tables, strict=True):
        table.rename(columns={"mood": "mine"}).to_csv(file, index=False)
    options = ("--column", "label=mine", "--metric", "macro-f1", "--format", "json")
    expected = [slow_score("macro-f1", clips, table) for table in tables]
    scored = json.loads(shell("score", "mood", files[0], *options).stdout)
    assert scored["score"] == pytest.approx(expected[0]) and scored["signature"].endswith("metric:macro-f1")
    assert list(scored["metrics"]) == ["macro-f1", "uar", "wa"]
    compared = json.loads(shell("compare", "mood", *files, *options).stdout)
    assert [compared["score_a"], compared["score_b"]] == pytest.approx(expected)

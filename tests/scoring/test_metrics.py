import tracemalloc

import audmetric
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score, recall_score

import affectbench
from affectbench.access.viewers import open_workspace
from affectbench.scoring.metrics import METRICS, Tally, names_of, score_runs
from benchmark.fixtures.label_files import hume_labels, msp_labels, predictions_for, write_hume, write_msp
from tests.support import challenges
from tests.support.oracles import CLASS_ORACLES, VALUE_ORACLES, array_score, slow_score
from tests.support.studies import guesses, open_study, study_clips


@pytest.fixture(scope="module")
def hume():
    return hume_labels()


@pytest.mark.parametrize("name", ["high", "two", "culture", "type"])
def test_full_size_avb_files_score_as_the_oracles_do(hume, name, tmp_path):
    task = open_workspace().catalogue.task(f"avb-{name}")
    labels = write_hume(tmp_path, hume, [f"{name}_info"]) / "labels" / f"{name}_info.csv"
    table = predictions_for(hume, "Val", task.targets)
    table.to_csv(tmp_path / "team.csv", index=False)
    result = affectbench.score(task.name, tmp_path / "team.csv", labels=labels)
    assert result.split == "val"
    for metric in task.metrics:
        assert result.metrics[metric] == pytest.approx(
            slow_score(metric, hume[hume["Split"] == "Val"], table), abs=1e-9
        )


def test_a_full_size_msp_file_scores_as_the_oracle_does(tmp_path):
    clips = msp_labels("2.0")
    table = predictions_for(clips, "Test1", ["EmoAct", "EmoVal", "EmoDom"])
    table.to_csv(tmp_path / "team.csv", index=False, lineterminator="\r\n")
    labels = write_msp(tmp_path, clips) / "Labels" / "labels_consensus.csv"
    result = affectbench.score("msp-dimensional", tmp_path / "team.csv", labels=labels)
    assert result.score == pytest.approx(
        slow_score("ccc", clips[clips["Split_Set"] == "Test1"], table), abs=1e-9
    )


@given(st.integers(0, 10**6), st.integers(2, 60), st.sampled_from([0, 4, 1e6]))
def test_ccc_keeps_its_digits_far_from_zero(seed, clips, offset):
    truth, noise = np.random.default_rng(seed).normal(size=(2, clips, 1))
    expected = audmetric.concordance_cc(truth[:, 0], (truth + noise)[:, 0])
    assert score_runs("ccc", truth + offset, [truth + noise + offset])[0] == pytest.approx(expected, abs=1e-8)


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 5)), min_size=1))
def test_uar_counts_only_the_classes_in_the_reference(pairs):
    truth, guess = np.array(pairs).T
    expected = recall_score(truth, guess, labels=np.unique(truth), average="macro")
    assert score_runs("uar", truth, [guess])[0] == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("metric", ["ccc", "pearson", "spearman"])
@pytest.mark.parametrize("truth", [np.linspace(0, 1, 37), np.full(37, 0.1)])
def test_a_constant_prediction_scores_exactly_zero(truth, metric):
    assert score_runs(metric, truth[:, None], [np.full((37, 1), 0.1)])[0] == 0


def test_leaving_out_a_speaker_with_a_huge_outlier_leaves_no_trace_of_it():
    truth, noise = np.random.default_rng(0).normal(size=(2, 90, 1))
    guess, groups = truth + noise, np.arange(90) % 3
    guess[0] = 1e12
    expected = audmetric.concordance_cc(truth[groups > 0, 0], guess[groups > 0, 0])
    assert Tally(truth, guess, groups).left_out("ccc")[0] == pytest.approx(expected, abs=1e-12)


def test_every_metric_has_an_oracle():
    assert (names_of("classes"), names_of("values")) == (tuple(CLASS_ORACLES), tuple(VALUE_ORACLES))


def awkward_run(metric, seed):
    """Truth, prediction and groups, with ties, groups of one clip, and classes that only one side has."""
    random = np.random.default_rng(seed)
    clips = random.integers(2, 30)
    groups = pd.factorize(random.integers(0, 5, clips))[0]
    if metric in CLASS_ORACLES:
        return random.choice([0, 1, 2, 4], clips), random.integers(-1, 6, clips), groups
    truth = random.integers(1, 4, (clips, 2)) / 10
    return truth, (truth + random.normal(0, 0.1, truth.shape)).round(1), groups


@pytest.mark.parametrize("metric", METRICS)
def test_the_whole_each_group_and_each_left_out_score_as_the_oracles_do(metric):
    for seed in range(15):
        truth, guess, groups = awkward_run(metric, seed)
        run, each = Tally(truth, guess, groups), [groups == group for group in range(groups.max() + 1)]
        alone = [array_score(metric, truth[rows], guess[rows]) for rows in each]
        others = [np.nan if rows.all() else array_score(metric, truth, guess, ~rows) for rows in each]
        assert run.score(metric) == pytest.approx(array_score(metric, truth, guess), abs=1e-12)
        np.testing.assert_allclose(run.of_groups(metric), alone, atol=1e-9)
        np.testing.assert_allclose(run.left_out(metric), others, atol=1e-9)


@pytest.mark.parametrize("kind", ["classes", "values"])
def test_metrics_that_share_a_tally_do_not_disturb_each_other(kind):
    arrays = awkward_run(names_of(kind)[0], seed=1)
    shared = Tally(*arrays)
    for metric in names_of(kind):
        for ask in (Tally.of_groups, Tally.left_out, Tally.score):
            np.testing.assert_array_equal(ask(shared, metric), ask(Tally(*arrays), metric))


def test_each_class_has_its_f1_and_one_without_clips_has_none():
    truth, guess = np.array([0, 0, 2, 2, 2]), np.array([0, 2, 2, 1, 3])
    first, third = f1_score(truth, guess, labels=[0, 2], average=None)
    for metric in ("macro-f1", "weighted-f1"):
        np.testing.assert_allclose(Tally(truth, guess).outputs(metric, 4), [first, np.nan, third, np.nan])


def test_rounding_gives_no_correlation_to_a_large_group_that_is_constant():
    truth, guess = np.random.default_rng(0).normal(size=(2, 60_000, 1))
    groups = (np.arange(60_000) < 20_000).astype(np.intp)
    truth[:20_000], guess[:20_000] = 0.1, 0.7
    assert Tally(truth, guess, groups).left_out("pearson")[0] == 0


def task_on(clips, keys):
    affectbench.import_table(clips, "c")
    (open_workspace().path / "tasks").mkdir(exist_ok=True)
    (open_workspace().path / "tasks" / "own.toml").write_text(f'corpus = "c"\ntargets = ["emotion"]\n{keys}')


FOUR_CLIPS = pd.DataFrame(
    {"id": ["a1", "a2", "b1", "b2"], "speaker": ["s1", "s1", "s2", "s2"], "emotion": ["calm", "tense"] * 2}
)


def test_a_task_ranks_on_macro_f1(shell, tmp_path):
    task_on(FOUR_CLIPS, 'classes = ["calm", "tense"]\nmetrics = ["macro-f1"]')
    FOUR_CLIPS[["id"]].assign(emotion=["calm", "calm", "calm", "tense"]).to_csv(
        tmp_path / "p.csv", index=False
    )
    result = affectbench.score("own", tmp_path / "p.csv")
    assert result.metrics == pytest.approx({"macro-f1": 11 / 15, "uar": 0.75, "wa": 0.75})
    assert result.targets == pytest.approx({"calm": 0.8, "tense": 2 / 3})
    printed = shell("score", "own", str(tmp_path / "p.csv")).stdout
    assert "Macro F1" in printed and "0.7333" in printed and "Recall" not in printed


@pytest.mark.parametrize(
    ("metric", "message"), [("f1", 'unknown metric "f1"'), ("mae", "mae is no metric for classes")]
)
def test_a_task_cannot_list_an_unknown_or_unfit_metric(metric, message):
    task_on(FOUR_CLIPS, f'classes = ["calm", "tense"]\nmetrics = ["{metric}"]')
    with pytest.raises(affectbench.Refused, match=message):
        affectbench.board("own")


def test_an_unknown_metric_has_no_score():
    with pytest.raises(KeyError):
        Tally(np.arange(3), np.arange(3)).score("f1")


def test_a_metric_that_the_task_does_not_list_is_scored_only_when_asked_for(tmp_path):
    clips = study_clips()
    open_study(tmp_path / "workspace", clips)
    (table,) = guesses(clips, "heat")
    assert list(affectbench.submit("heat", table, "a").metrics) == ["ccc"]
    for metric in VALUE_ORACLES:
        assert affectbench.board("heat", metric=metric).rows[0].score == pytest.approx(
            slow_score(metric, clips, table)
        )


def test_many_classes_without_speakers_need_no_table_of_clips_by_classes():
    clips, classes = 4000, 500
    names, random = np.array([f"k{number}" for number in range(classes)]), np.random.default_rng(0)
    labels = pd.DataFrame({"id": [f"c{n}" for n in range(clips)], "kind": np.resize(names, clips)})
    affectbench.import_table(labels, "many")
    (open_workspace().path / "tasks").mkdir(exist_ok=True)
    (open_workspace().path / "tasks" / "many.toml").write_text(
        f'corpus = "many"\ntargets = ["kind"]\nclasses = {names.tolist()}\nmetrics = ["macro-f1"]\n'
    )

    def every_route(a, b):
        for name in (a, b):
            wrong = random.random(clips) < 0.5
            affectbench.submit("many", labels.assign(kind=labels["kind"].mask(wrong, "k0")), name)
        affectbench.compare("many", a, b)
        affectbench.board("many")
        affectbench.breakdown("many", a, by="id")
        affectbench.confusion("many", a)

    every_route("a", "b")  # Modules are loaded on first use.
    tracemalloc.start()
    try:
        every_route("c", "d")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < clips * classes * 8


def test_hidden_labels_are_scored_only_by_the_metrics_of_the_task(tmp_path):
    study = open_study(tmp_path / "workspace", challenges.CLIPS)
    challenges.install(study)
    with pytest.raises(affectbench.Refused, match="scored only by ccc"):
        affectbench.board("heat", metric="mae", workspace=study.as_visitor())
    assert affectbench.board("heat", metric="mae", workspace=study).metric == "mae"

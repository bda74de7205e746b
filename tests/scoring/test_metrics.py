import tracemalloc

import audmetric
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, recall_score

import affectbench
from affectbench.access.viewers import open_workspace
from affectbench.scoring.metrics import Tally, score_runs
from benchmark.fixtures.label_files import hume_labels, msp_labels, predictions_for, write_hume, write_msp
from tests.support.oracles import slow_score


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


@pytest.mark.parametrize("truth", [np.linspace(0, 1, 37), np.full(37, 0.1)])
def test_a_constant_prediction_scores_exactly_zero(truth):
    assert score_runs("ccc", truth[:, None], [np.full((37, 1), 0.1)])[0] == 0


def test_leaving_out_a_speaker_with_a_huge_outlier_leaves_no_trace_of_it():
    truth, noise = np.random.default_rng(0).normal(size=(2, 90, 1))
    guess, groups = truth + noise, np.arange(90) % 3
    guess[0] = 1e12
    expected = audmetric.concordance_cc(truth[groups > 0, 0], guess[groups > 0, 0])
    assert Tally(truth, guess, groups).left_out("ccc")[0] == pytest.approx(expected, abs=1e-12)


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 5), st.integers(0, 5)), min_size=1))
def test_each_group_alone_and_each_left_out_score_as_scikit_learn_does(clips):
    truth, guess, speakers = np.array(clips).T
    groups = pd.factorize(speakers)[0]
    cells = Tally(truth, guess, groups)

    def expected(rows):
        if not rows.any():
            return [np.nan, np.nan]
        uar = recall_score(truth[rows], guess[rows], labels=np.unique(truth[rows]), average="macro")
        return [uar, accuracy_score(truth[rows], guess[rows])]

    for score, compare in ((cells.of_groups, np.equal), (cells.left_out, np.not_equal)):
        found = np.stack([score("uar"), score("wa")], axis=1)
        wanted = [expected(compare(groups, group)) for group in range(groups.max() + 1)]
        np.testing.assert_allclose(found, wanted, atol=1e-12)


def test_many_classes_without_speakers_need_no_table_of_clips_by_classes():
    clips, classes = 4000, 500
    names, random = np.array([f"k{number}" for number in range(classes)]), np.random.default_rng(0)
    labels = pd.DataFrame({"id": [f"c{n}" for n in range(clips)], "kind": np.resize(names, clips)})
    affectbench.import_table(labels, "many")
    (open_workspace().path / "tasks").mkdir(exist_ok=True)
    (open_workspace().path / "tasks" / "many.toml").write_text(
        f'corpus = "many"\ntargets = ["kind"]\nclasses = {names.tolist()}\nmetrics = ["uar"]\n'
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

from statistics import mode

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

import affectbench
from affectbench.actions.entries.submitting import store_runs
from affectbench.store.origin import Origin
from affectbench.store.training_data import TrainingData
from benchmark.fixtures.entries import add_entry, reference
from tests.support.studies import CLASSES, guesses, open_study, study_clips

CLIPS = study_clips()


@pytest.fixture(autouse=True)
def study(tmp_path):
    return open_study(tmp_path / "workspace", CLIPS)


def by_id(table):
    return table.set_index("id").sort_index()


def scores_for_classes(values):
    return pd.DataFrame(values, columns=CLASSES).assign(id=CLIPS["id"])


def test_values_are_averaged_seed_by_seed_and_a_single_run_serves_every_seed(shell):
    a, b, (c,) = (guesses(CLIPS, "heat", 0.1, seed, runs) for seed, runs in enumerate((4, 3, 1)))
    for name, tables in {"a": a, "b": b, "c": c}.items():
        affectbench.submit("heat", tables, name)
    said = shell("entries", "combine", "heat", *"abc", "--name", "all").stderr
    stored = affectbench.entry_predictions("heat", "all")
    assert list(stored) == [0, 1, 2] and 'first 3 of the 4 runs of "a"' in said
    for seed, table in stored.items():
        pd.testing.assert_frame_equal(by_id(table), (by_id(a[seed]) + by_id(b[seed]) + by_id(c)) / 3)
    assert affectbench.entry("heat", "all").marks == ("single run",)


def test_probabilities_percentages_and_logits_weigh_the_same():
    logits = np.random.default_rng(0).normal(0, 2, (3, len(CLIPS), len(CLASSES)))
    chances = softmax(logits, axis=2)
    for name, values in {"plain": chances[0], "percent": 100 * chances[1], "logits": logits[2]}.items():
        affectbench.submit("mood", scores_for_classes(values), name)
    (result,) = affectbench.combine("mood", "plain", "percent", "logits", name="all")
    (stored,) = affectbench.entry_predictions("mood", "all", probabilities=True).values()
    assert by_id(stored).to_numpy() == pytest.approx(chances.mean(axis=0))
    assert result.score == affectbench.score("mood", scores_for_classes(chances.mean(axis=0))).score


def test_classes_vote_and_a_tie_goes_to_the_entry_named_first(shell):
    tables = [guesses(CLIPS, "mood", 0.9, seed)[0] for seed in range(3)]
    for name, table in zip("abc", tables, strict=True):
        affectbench.submit("mood", table, name)
    chances = np.random.default_rng(0).dirichlet(np.ones(len(CLASSES)), len(CLIPS))
    affectbench.submit("mood", scores_for_classes(chances), "d")
    affectbench.combine("mood", "d", "a", "b", "c", name="all")
    votes = zip(np.array(CLASSES)[chances.argmax(axis=1)], *(by_id(t)["mood"] for t in tables), strict=True)
    assert affectbench.entry_predictions("mood", "all")[0]["mood"].tolist() == list(map(mode, votes))
    assert '"b" wins every tie' in shell("entries", "combine", "mood", "b", "a", "--name", "two").stderr


def test_an_ensemble_inherits_marks_and_the_conditions_that_all_have(study):
    add_entry(study, "heat", "a", 0.1, under="clean,snr0,reverb", trained_on=("study",), licence="CC-BY")
    add_entry(
        study,
        "heat",
        "b",
        0.2,
        2,
        "clean,snr0",
        first_seed=10,
        selected_on_scored_split=True,
        licence="MIT; CC-BY",
    )
    affectbench.combine("heat", "a", "b", name="all", description="ours")
    found = affectbench.entry("heat", "all", condition="snr0")
    assert found.marks == ("two runs", "selected on scored split", "contaminated")
    assert (found.origin.trained_on, found.origin.licence) == (("study",), "CC-BY; MIT")
    assert (found.origin.members, found.origin.description) == (("a", "b"), "ours")
    assert affectbench.list_entries()["conditions"].tolist() == [3, 2, 2]


def test_an_ensemble_of_trained_heads_is_unmarked_and_is_set_aside_with_them(tmp_path):
    clips = CLIPS.assign(split=np.where(CLIPS["speaker"] < "s3", "train", "test"))
    study = open_study(tmp_path / "workspace", clips)
    scored = reference(study, "heat")
    learned = TrainingData(study, scored.task, study.manifest("study")).fingerprints(["train"])
    for seed, head in enumerate(("linear", "ridge")):
        runs = {"clean": {0: guesses(clips.query("split == 'test'"), "heat", 0.1, seed)[0]}}
        store_runs(
            study,
            scored,
            head,
            runs,
            Origin(head=head, identity=head, training_data=learned, deterministic=True),
        )
    affectbench.combine("heat", "linear", "ridge", name="all")
    assert affectbench.entry("heat", "all").marks == ()
    open_study(tmp_path / "workspace", clips.assign(heat=clips["heat"].mask(clips["split"] == "train", 2.0)))
    with pytest.raises(affectbench.Refused, match=r"set aside.*entries combine heat linear ridge"):
        affectbench.entry("heat", "all")


def test_a_suite_is_combined_on_all_its_tasks_or_on_none(study, shell):
    for task in ("mood", "heat"):
        for seed, name in enumerate("abc"):
            add_entry(study, task, name, 0.5, first_seed=10 * seed)
    add_entry(study, "heat", "taken", 0.5)
    assert "--replace" in shell("entries", "combine", "both", *"abc", "--name", "taken", status=1).stderr
    assert "taken" not in affectbench.list_entries("mood")["name"].tolist()
    assert 'Stored "all" with 3 runs' in shell("entries", "combine", "both", *"abc", "--name", "all").stderr
    assert affectbench.board("both").rows[0].name == "all"
    assert {result.outcome for result in affectbench.combine("both", *"abc", name="all")} == {"unchanged"}


@pytest.mark.parametrize(
    ("members", "name", "fault"),
    [("a", "x", "two or more"), ("aa", "x", "named once"), ("ab", "a", "its own"), ("az", "x", "unknown")],
)
def test_a_senseless_ensemble_is_refused(study, members, name, fault):
    add_entry(study, "heat", "a", 0.5, seeds=1)
    with pytest.raises(affectbench.Refused, match=fault):
        affectbench.combine("heat", *members, name=name, replace=True)
    with pytest.raises(affectbench.Forbidden):
        affectbench.combine("heat", "a", "b", name="x", workspace=study.as_visitor())

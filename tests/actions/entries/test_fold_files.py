"""Files that do not overlap and together cover the clips are one run."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score

import affectbench
from affectbench.actions.entries import seeds, submission
from affectbench.base.errors import Refused
from tests.support.studies import CLASSES, TASKS, guesses, open_study, study_clips

CLIPS = study_clips().assign(fold=lambda clips: (clips["speaker"].str[1:].astype(int) % 3 + 1).astype(str))
FOLDS = CLIPS.set_index("id")["fold"]
RUNS = dict(zip((4, 7), guesses(CLIPS, "mood", runs=2), strict=True))


@pytest.fixture(autouse=True)
def study(tmp_path):
    study = open_study(tmp_path / "workspace", CLIPS)
    (study.path / "tasks" / "cv.toml").write_text(TASKS["mood"] + 'protocol = "folds"\n')


def folds_of(table):
    return [rows for _, rows in table.groupby(table["id"].map(FOLDS))]


def written(folder, pattern):
    for seed, table in RUNS.items():
        for fold, rows in enumerate(folds_of(table), 1):
            path = folder / pattern.format(seed=seed, fold=fold)
            path.parent.mkdir(parents=True, exist_ok=True)
            rows.to_csv(path, index=False)
    return folder


def uar(table):
    return balanced_accuracy_score(CLIPS["mood"], table.sort_values("id")["mood"])


@pytest.mark.parametrize(
    "pattern", ["fold{fold}-seed{seed}.csv", "seed{seed}/fold{fold}.csv", "fold_{fold}/seed={seed}/test.csv"]
)
def test_names_group_the_folds_into_seeds(pattern, tmp_path):
    folder = written(tmp_path / "seed99" / "out", pattern)
    assert len(affectbench.check("cv", folder).files) == 2
    stored = affectbench.submit("cv", folder, "x")
    assert (stored.runs, stored.warnings) == (pytest.approx(list(map(uar, RUNS.values()))), ())
    assert affectbench.entry("cv", "x").seeds == (4, 7)
    assert affectbench.submit("cv", list(RUNS.values()), "x").outcome == "unchanged"
    assert affectbench.compare("cv", folder, list(RUNS.values())).difference == 0


def test_values_and_probabilities_are_joined_clip_by_clip():
    (table,) = guesses(CLIPS, "heat")
    assert affectbench.score("heat", folds_of(table)).score == affectbench.score("heat", table).score
    chances = pd.DataFrame(np.random.default_rng(0).random((len(CLIPS), 4)), columns=CLASSES)
    affectbench.submit("cv", folds_of(chances.assign(id=CLIPS["id"])), "x")
    assert affectbench.entry_predictions("cv", "x", probabilities=True)[0][CLASSES].equals(chances)


def test_a_missing_fold_is_named_with_its_seed(tmp_path):
    folder = written(tmp_path / "out", "fold{fold}-seed{seed}.csv")
    (folder / "fold2-seed7.csv").unlink()
    with pytest.raises(Refused, match=r"(?s)files of seed 7 do not make.*no file holds fold 2\b"):
        affectbench.submit("cv", folder, "x")
    assert affectbench.list_entries().empty


def test_overlapping_folds_are_refused_even_where_they_agree():
    first, second, third = folds_of(RUNS[4])
    with pytest.raises(Refused, match=f"overlap on 1 clip. Clip {first['id'].iloc[0]} is in"):
        affectbench.score("cv", [first, pd.concat([second, first[:1]]), third])


def test_the_folds_of_unnamed_seeds_are_not_paired_by_guessing(tmp_path):
    with pytest.raises(Refused, match="put the seed in every name"):
        affectbench.score("cv", written(tmp_path / "out", "fold{fold}-run{seed}.csv"))


def test_seeds_that_lack_a_clip_are_not_called_overlapping_folds():
    with pytest.raises(Refused, match="1 clip has no prediction") as refusal:
        affectbench.score("cv", [table[1:] for table in RUNS.values()])
    assert "overlap" not in str(refusal.value)


def test_files_of_another_cross_validation_get_a_warning():
    (warning,) = affectbench.score("cv", [RUNS[4][:50], RUNS[4][50:]]).warnings
    assert "does not follow the folds of cv" in warning


def test_the_limit_is_on_seeds_and_not_on_their_files(tmp_path, monkeypatch):
    folder = written(tmp_path / "out", "fold{fold}-seed{seed}.csv")
    monkeypatch.setattr(seeds, "MAX_SEEDS", 2)
    monkeypatch.setattr(submission, "MAX_SEEDS", 2)
    assert affectbench.score("cv", folder).run_count == 2
    with pytest.raises(Refused, match="more than the 2 seeds"):
        affectbench.score("cv", [RUNS[4], RUNS[7], "never read.csv"])

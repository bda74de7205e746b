import numpy as np
import pytest

import affectbench
from tests.support.oracles import slow_score
from tests.support.studies import guesses, open_study, study_clips

CLIPS = study_clips()


def mean_score(metric, clips, answers):
    """Each listener is scored on the clips that they answered, and counts as often."""
    answered = [clips[clips["id"].isin(table.dropna()["id"])] for table in answers]
    scores = [slow_score(metric, own, table) for own, table in zip(answered, answers, strict=True)]
    return np.average(scores, weights=list(map(len, answered)))


def test_an_imported_tables_listeners_are_scored_on_the_clips_that_they_answered(tmp_path):
    first, second = (table.sort_index() for table in guesses(CLIPS, "mood", runs=2))
    first.loc[:9, "mood"] = "no idea"
    second.loc[::2, "mood"] = None
    table = CLIPS[["id", "speaker", "gender", "mood"]].replace("None", "flat")
    for number, answers in enumerate((first, second), 1):
        table[f"Listener {number}"] = answers["mood"].replace("None", "flat")
    table.to_csv(tmp_path / "clips.csv", index=False)
    affectbench.import_table(tmp_path / "clips.csv", "own")
    affectbench.submit("own", table[["id", "mood"]], "a", columns={"label": "mood"})
    (human,) = affectbench.board("own").reported
    assert (human.score, human.runs) == (pytest.approx(mean_score("uar", CLIPS, [first, second])), 2)
    expected = {gender: mean_score("uar", own, [first, second]) for gender, own in CLIPS.groupby("gender")}
    assert affectbench.breakdown("own", by="gender").human.to_dict() == pytest.approx(expected)
    assert affectbench.breakdown("own", by="clip").human["c0000"] == 0
    counts = affectbench.confusion("own", "human listeners").counts
    assert counts.sum(axis=None) == pytest.approx(len(CLIPS)) and counts["unknown"].sum() > 0


def test_listeners_rate_each_target_in_a_column_of_its_own(tmp_path):
    ratings = [table.sort_index() for table in guesses(CLIPS, "heat", runs=2)]
    columns = {f"listener_{n}_{target}": ratings[n][target] for n in (0, 1) for target in ("heat", "glow")}
    open_study(tmp_path / "workspace", CLIPS.assign(**columns, listener_5="loud"))
    for task in ("heat", "mood"):
        affectbench.submit(task, guesses(CLIPS, task), "a")
    (human,) = affectbench.board("heat").reported
    assert human.score == pytest.approx(mean_score("ccc", CLIPS, ratings))
    assert affectbench.breakdown("heat").human.mean() == pytest.approx(human.score)
    assert not affectbench.board("mood").reported

import pandas as pd
import pytest

import affectbench
from affectbench import Refused
from tests.oracles import slow_score
from tests.studies import guesses, open_study, study_clips

CLIPS = study_clips()
A, B = guesses(CLIPS, "heat", runs=3), guesses(CLIPS, "heat", 0.9, seed=1, runs=2)


@pytest.fixture(autouse=True)
def study(tmp_path, database):
    return open_study(tmp_path / "workspace", CLIPS)


def scores(**options):
    return {row.name: row.run_scores for row in affectbench.board("heat", **options).rows}


def test_an_entry_keeps_each_seeds_exact_predictions():
    result = affectbench.submit("heat", A, "a", description="three seeds")
    assert result.runs == pytest.approx([slow_score("ccc", CLIPS, table) for table in A])
    assert result.runs == affectbench.score("heat", A).runs
    for seed, table in affectbench.entry_predictions("heat", "a").items():
        pd.testing.assert_frame_equal(table, A[seed].sort_index(), check_exact=True)
    assert affectbench.entry("heat", "a").origin.description == "three seeds"


def test_other_predictions_under_a_used_name_need_replace():
    first = affectbench.submit("heat", A, "a")
    affectbench.submit("heat", A[::-1], "a")
    with pytest.raises(Refused, match="--replace"):
        affectbench.submit("heat", B, "a")
    assert scores() == {"a": first.runs}
    second = affectbench.submit("heat", B, "a", replace=True)
    assert scores() == {"a": second.runs}


def test_how_an_entry_was_made_goes_with_the_last_of_its_runs():
    affectbench.submit("heat", A, "a", description="first", trained_on=("study",))
    affectbench.submit("heat", B, "a", replace=True)
    replaced = affectbench.entry("heat", "a")
    assert (replaced.origin.description, replaced.marks) == ("", ())
    affectbench.submit("heat", A, "a", condition="snr0", description="second")
    affectbench.submit("heat", B, "a", condition="snr0", replace=True)
    assert affectbench.entry("heat", "a").origin.description == "second"


def test_the_same_predictions_given_twice_are_one_run():
    result = affectbench.submit("heat", [A[0], A[1], A[0].sort_index()], "a")
    assert len(result.runs) == 2
    assert "one run" in result.warnings[0]


def test_file_names_give_the_seeds(tmp_path):
    for seed, table in zip((10, 2, 7), A, strict=True):
        table.to_csv(tmp_path / f"run_seed{seed}.csv", index=False)
    affectbench.submit("heat", sorted(tmp_path.glob("*.csv")), "a")
    entry = affectbench.entry("heat", "a")
    assert entry.seeds == (2, 7, 10)
    assert entry.score.runs == pytest.approx([slow_score("ccc", CLIPS, A[i]) for i in (1, 2, 0)])


def test_a_condition_joins_its_entry_and_has_a_board_of_its_own():
    clean, noisy = affectbench.submit("heat", A, "a"), affectbench.submit("heat", B, "a", condition="SNR10")
    assert (scores(), scores(condition="snr10"), scores(condition="snr0")) == (
        {"a": clean.runs},
        {"a": noisy.runs},
        {},
    )
    assert noisy.signature.endswith("|condition:snr10/v1")
    for typed in ("snr5", "all", "snr10/v9"):
        with pytest.raises(Refused, match="condition"):
            affectbench.submit("heat", B, "a", condition=typed)


@pytest.mark.parametrize("name", ["", "  ", "two\nlines", "\x1b[31mred", "x" * 501])
def test_a_name_must_be_printable_text(name):
    with pytest.raises(Refused, match="a name"):
        affectbench.submit("heat", A, name)


def test_a_withdrawn_entry_leaves_the_board_and_keeps_its_predictions():
    first = affectbench.submit("heat", A, "a")
    affectbench.withdraw("heat", "a")
    assert scores() == {}
    assert affectbench.list_entries()[["name", "withdrawn", "runs"]].to_numpy().tolist() == [["a", True, 3]]
    with pytest.raises(Refused, match="withdrawn"):
        affectbench.submit("heat", B, "a")
    affectbench.submit("heat", A, "a")
    assert scores() == {"a": first.runs}


def test_a_fault_half_way_through_a_replacement_loses_nothing(monkeypatch):
    first = affectbench.submit("heat", A, "a")

    def full_disk(*arguments):
        raise OSError("No space left on device")

    monkeypatch.setattr("affectbench.competition.submitting.save_scores", full_disk)
    with pytest.raises(OSError, match="No space"):
        affectbench.submit("heat", B, "a", replace=True)
    assert scores() == {"a": first.runs}
    assert len(affectbench.entry_predictions("heat", "a")) == 3


def test_a_visitor_cannot_write(study):
    with pytest.raises(Refused, match="visitors"):
        affectbench.submit("heat", A, "a", workspace=study.as_visitor())

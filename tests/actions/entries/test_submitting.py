import shlex

import numpy as np
import pandas as pd
import pytest

import affectbench
from affectbench import Refused
from tests.support.oracles import slow_score
from tests.support.studies import guesses, open_study, study_clips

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


def test_other_clean_runs_make_a_new_entry_and_the_old_one_can_take_its_name_back(shell):
    first = affectbench.submit("heat", A, "it's a", description="first", trained_on=("study",))
    noisy = affectbench.submit("heat", B, "it's a", condition="snr0")
    old = affectbench.entry("heat", "it's a")
    second = affectbench.submit("heat", B, "it's a", replace=True)
    new = affectbench.entry("heat", "it's a")
    assert (second.outcome, second.displaced) == ("replaced", "it's a (replaced 1)")
    assert (new.origin.description, new.origin.trained_on, scores(condition="snr0")) == ("", (), {})
    assert "contaminated" in old.marks and "contaminated" not in new.marks
    assert affectbench.robustness("heat").table.empty
    _, *undo = shlex.split(second.message.partition("To undo this: ")[2])
    assert '"it\'s a (replaced 2)"' in shell(*undo).stderr
    assert affectbench.entry("heat", "it's a") == old
    assert scores(condition="snr0") == {"it's a": noisy.runs}
    affectbench.restore("heat", "it's a (replaced 2)")
    assert scores() == {"it's a": first.runs, "it's a (replaced 2)": second.runs}


def test_replacing_a_condition_touches_only_that_condition_and_can_be_undone():
    affectbench.submit("heat", A, "a", description="first")
    before = {key: affectbench.submit("heat", A, "a", condition=key).runs for key in ("snr0", "reverb")}
    clean = affectbench.entry("heat", "a")
    with pytest.raises(Refused, match="other predictions for snr0"):
        affectbench.submit("heat", B, "a", condition="snr0")
    result = affectbench.submit("heat", B, "a", condition="snr0", replace=True)
    assert affectbench.entry("heat", "a") == clean
    assert scores(condition="snr0") == {"a": result.runs}
    assert scores(condition="reverb") == {"a": before["reverb"]}
    affectbench.restore("heat", result.displaced, as_name="a")
    assert affectbench.entry("heat", "a") == clean
    assert scores(condition="snr0") == {"a": before["snr0"]}
    assert affectbench.list_entries()["name"].tolist() == ["a", "a (replaced 2)"]


def test_a_replaced_entry_of_the_longest_name_can_be_restored_and_exported(tmp_path):
    affectbench.submit("heat", A, "x" * 500)
    kept = affectbench.submit("heat", B, "x" * 500, replace=True).displaced
    affectbench.restore("heat", kept)
    (synced,) = affectbench.sync_entries(affectbench.export_entry("heat", kept, to=tmp_path / "out"))
    assert synced.outcome == "unchanged"


def test_no_sequence_of_replacements_and_restorations_loses_a_run():
    random, sent = np.random.default_rng(0), set()
    for seed in range(16):
        condition = random.choice(["clean", "snr0", "reverb"])
        tables = guesses(CLIPS, "heat", seed=seed)
        sent.add(
            (condition, affectbench.submit("heat", tables, "a", condition=condition, replace=True).score)
        )
        withdrawn = affectbench.list_entries().query("withdrawn")["name"].tolist()
        if withdrawn and random.random() < 0.4:
            affectbench.restore("heat", random.choice(withdrawn), as_name="a")
    for name in affectbench.list_entries().query("withdrawn")["name"]:
        affectbench.restore("heat", name)
    kept = [(key, run) for key in ("clean", "snr0", "reverb") for (run,) in scores(condition=key).values()]
    assert sorted(kept) == sorted(sent)


def test_stated_details_change_only_when_they_are_given(shell, tmp_path):
    A[0].to_csv(file := tmp_path / "a.csv", index=False)

    def send(*options):
        answer = shell("submit", "heat", file, "--name", "a", *options).stderr
        found = affectbench.entry("heat", "a")
        return answer.splitlines()[-1], found.origin.description, "contaminated" in found.marks

    there = '"a" has these predictions already'
    assert send("--description", "one", "--trained-on", "study") == ('Stored "a" with 1 run.', "one", True)
    assert send() == (f"{there}, so nothing was changed.", "one", True)
    changed = f'{there}. The description was changed. It was "one".'
    assert send("--description", "two") == (changed, "two", True)
    answer, *details = send("--trained-on", "")
    assert details == ["two", False] and 'was cleared. It was "study"' in answer
    result = affectbench.submit("heat", file, "a", description="")
    assert (result.outcome, affectbench.entry("heat", "a").origin.description) == ("updated", "")


def test_a_file_that_is_named_twice_is_one_seed(tmp_path):
    for seed, table in enumerate(B):
        table.to_csv(tmp_path / f"seed-{seed}.csv", index=False)
    assert affectbench.score("heat", [tmp_path, tmp_path / "seed-0.csv"]).run_count == 2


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

    monkeypatch.setattr("affectbench.actions.entries.storing.save_scores", full_disk)
    with pytest.raises(OSError, match="No space"):
        affectbench.submit("heat", B, "a", replace=True)
    assert scores() == {"a": first.runs}
    assert len(affectbench.entry_predictions("heat", "a")) == 3


def test_a_visitor_cannot_write(study):
    with pytest.raises(Refused, match="visitors"):
        affectbench.submit("heat", A, "a", workspace=study.as_visitor())

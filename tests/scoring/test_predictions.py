import pytest

import affectbench
from affectbench import Refused
from tests.support.oracles import slow_score
from tests.support.studies import guesses, open_study, study_clips

CLIPS = study_clips()


@pytest.fixture(autouse=True)
def study(tmp_path):
    return open_study(tmp_path / "workspace", CLIPS)


def with_value(value):
    """Good predictions for a range of 1 to 7, but for the fourth row's."""
    table = guesses(CLIPS, "heat", error=0.1)[0].reset_index(drop=True)
    table.loc[3, "glow"] = value
    return table


@pytest.mark.parametrize("value", [-999, -59.5, 67.5, 1e30])
@pytest.mark.parametrize("action", [affectbench.check, affectbench.score])
def test_a_value_more_than_ten_widths_outside_the_range_is_refused_by_line(tmp_path, action, value):
    with_value(value).rename(columns={"glow": "Glow_pred"}).to_csv(tmp_path / "team.csv", index=False)
    with pytest.raises(Refused) as refusal:
        action("heat", tmp_path / "team.csv")
    assert list(refusal.value.problems) == [
        f"line 5, column Glow_pred: {value:g} is far outside the task's range, 1 to 7"
    ]


def test_a_placeholder_is_not_stored_and_is_named_beside_other_faults():
    table = with_value(-999)
    table.loc[0, "heat"] = None
    with pytest.raises(Refused, match=r"(?s)line 1, column heat.*line 4, column glow"):
        affectbench.submit("heat", table, "mine")
    assert affectbench.board("heat").rows == []


@pytest.mark.parametrize("value", [-59, -1, 9, 67])
def test_one_value_well_outside_the_range_is_scored_with_a_warning(value):
    result = affectbench.score("heat", with_value(value))
    (warning,) = result.warnings
    assert "1 value well outside" in warning and f"line 4, column glow: {value}." in warning
    assert result.score == pytest.approx(slow_score("ccc", CLIPS, with_value(value)))


@pytest.mark.parametrize("value", [-0.5, 8.5])
def test_a_slight_overshoot_gets_no_warning(value):
    assert affectbench.score("heat", with_value(value)).warnings == ()


def test_a_scale_far_beyond_the_range_is_named_as_the_cause():
    with pytest.raises(Refused, match="look like another scale"):
        affectbench.score("heat", CLIPS.assign(heat=CLIPS["heat"] * 100, glow=CLIPS["glow"] * 100))


def test_a_stored_entry_with_a_placeholder_is_still_scored_again_and_read(tmp_path, monkeypatch):
    table = with_value(-999)
    with monkeypatch.context() as without_limit:
        without_limit.setattr("affectbench.scoring.value_ranges.REFUSED_WIDTHS", 1e6)
        affectbench.submit("heat", table, "old")
    corrected = CLIPS.assign(heat=CLIPS["heat"].round())
    open_study(tmp_path / "workspace", corrected)

    assert affectbench.board("heat").rows[0].score == pytest.approx(slow_score("ccc", corrected, table))
    for gender, score in affectbench.breakdown("heat", "old", by="gender").scores["old"].items():
        assert score == pytest.approx(slow_score("ccc", corrected[corrected["gender"] == gender], table))
    assert affectbench.entry_predictions("heat", "old")[0]["glow"].min() == -999


def test_an_exported_placeholder_syncs_back_but_enters_no_other_entry(tmp_path, monkeypatch):
    with monkeypatch.context() as without_limit:
        without_limit.setattr("affectbench.scoring.value_ranges.REFUSED_WIDTHS", 1e6)
        affectbench.submit("heat", with_value(-999), "old")
    folder = affectbench.export_entry("heat", "old", to=tmp_path / "exported")
    assert affectbench.sync_entries(folder)[0].outcome == "unchanged"

    file = folder / "seed-0.csv"
    file.write_text(file.read_text().replace("-999", "-998"))
    assert "-998 is far outside" in affectbench.sync_entries(folder, replace=True)[0].reason

    file.write_text(file.read_text().replace("-998", "-999"))
    open_study(tmp_path / "other", CLIPS)
    assert "-999 is far outside" in affectbench.sync_entries(folder, workspace=tmp_path / "other")[0].reason


def test_sync_warns_of_a_value_well_outside_the_range_as_submit_does(tmp_path, caplog):
    affectbench.submit("heat", with_value(-59), "odd")
    folder = affectbench.export_entry("heat", "odd", to=tmp_path / "exported")
    open_study(tmp_path / "other", CLIPS)
    caplog.clear()
    assert affectbench.sync_entries(folder, workspace=tmp_path / "other")[0].outcome == "stored"
    assert "1 value well outside" in caplog.text and "column glow: -59" in caplog.text

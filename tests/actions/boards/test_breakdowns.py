import json

import numpy as np
import pytest

import affectbench
from affectbench.actions.boards.breakdowns import groupings
from affectbench.output.charts.breakdowns import difference_chart
from tests.support.oracles import CLASS_ORACLES, VALUE_ORACLES, slow_score
from tests.support.page_reading import read
from tests.support.studies import guesses, open_study, study_clips

EVERY = study_clips(speakers=8)
CLIPS = EVERY[(EVERY["gender"] == "male") | (EVERY["mood"] != "cross")].reset_index(drop=True)
"""The women have no cross clip."""


@pytest.fixture
def study(tmp_path):
    def with_entry(clips, table=None):
        workspace = open_study(tmp_path / "workspace", clips)
        affectbench.submit("mood", guesses(clips, "mood")[0] if table is None else table, "a")
        return workspace

    return with_entry


def each_alone(metric, clips, by, table):
    return {group: slow_score(metric, rows, table) for group, rows in clips.groupby(by)}


@pytest.mark.parametrize("metric", CLASS_ORACLES)
def test_groups_are_scored_on_the_classes_that_all_have(study, metric):
    study(CLIPS)
    result, shared = (
        affectbench.breakdown("mood", "a", by="gender", metric=metric),
        CLIPS.query("mood != 'cross'"),
    )
    expected = each_alone(metric, shared, "gender", guesses(CLIPS, "mood")[0])
    assert result.scores["a"].to_dict() == pytest.approx(expected)
    assert result.clips.to_dict() == shared["gender"].value_counts().to_dict()
    assert (result.metric, result.classes_left_out) == (metric, ("cross",))


@pytest.mark.parametrize("metric", VALUE_ORACLES)
def test_values_are_broken_down_by_group_and_by_target(study, metric):
    study(EVERY)
    (table,) = guesses(EVERY, "heat")
    affectbench.submit("heat", table, "a")
    by_speaker, by_target = (
        affectbench.breakdown("heat", "a", by=by, metric=metric) for by in ("speaker", "target")
    )
    assert by_speaker.scores["a"].to_dict() == pytest.approx(each_alone(metric, EVERY, "speaker", table))
    expected = {target: slow_score(metric, EVERY, table[["id", target]]) for target in ("heat", "glow")}
    assert by_target.scores["a"].to_dict() == pytest.approx(expected)
    assert (by_target.metric, by_target.lower_is_better) == (metric, metric == "mae")


def test_the_smaller_error_is_ahead_in_a_chart(study):
    study(EVERY)
    for name, error in (("near", 0.1), ("far", 1)):
        affectbench.submit("heat", guesses(EVERY, "heat", error), name)
    chart = difference_chart(affectbench.breakdown("heat", "near", "far", metric="mae"))
    assert "A is ahead in 2 of 2" in chart.caption


def test_a_system_that_treats_groups_alike_shows_no_gap(study):
    study(CLIPS, CLIPS[["id", "mood"]].replace("cross", "calm"))
    assert affectbench.breakdown("mood", "a", by="gender").scores["a"].tolist() == [1, 1]


def test_groups_that_have_the_same_classes_need_no_note(study):
    study(EVERY)
    result = affectbench.breakdown("mood", "a", by="gender")
    assert (result.clips.sum(), result.classes_left_out, result.notes) == (len(EVERY), (), ())


def test_clips_of_unknown_gender_do_not_decide_the_classes(study):
    clips = EVERY.assign(gender=EVERY["gender"].mask(EVERY.index == 0))
    study(clips)
    result = affectbench.breakdown("mood", "a", by="gender")
    expected = each_alone("uar", clips, "gender", guesses(clips, "mood")[0])
    assert result.scores["a"].to_dict() == pytest.approx(expected)
    assert result.classes_left_out == () and "unknown gender are not shown" in result.notes[0]


@pytest.mark.parametrize(("by", "lone_class"), [("speaker", "calm"), ("id", None)])
def test_groups_that_share_too_few_classes_get_their_accuracy(study, by, lone_class):
    clips = CLIPS[(CLIPS["speaker"] != "s1") | (CLIPS["mood"] == lone_class)].reset_index(drop=True)
    study(clips)
    result = affectbench.breakdown("mood", "a", by=by)
    expected = each_alone("wa", clips, by, guesses(clips, "mood")[0])
    assert result.scores["a"].to_dict() == pytest.approx(expected)
    assert result.metric == "wa" and "Too few classes" in result.notes[0]


def test_a_speakers_accuracy_is_on_all_their_clips(study):
    study(CLIPS)
    result = affectbench.breakdown("mood", "a", by="speaker", metric="wa")
    expected = each_alone("wa", CLIPS, "speaker", guesses(CLIPS, "mood")[0])
    assert result.scores["a"].to_dict() == pytest.approx(expected)
    assert "not every speaker has every class" in result.notes[0]


def two_genders(women, men):
    moods = np.repeat([*women, *men], [*women.values(), *men.values()])
    genders = np.repeat(["female", "male"], [sum(women.values()), sum(men.values())])
    return EVERY[: len(moods)].assign(mood=moods, gender=genders)


def test_a_visitor_sees_no_group_that_is_too_small_once_classes_are_left_out(study):
    workspace = study(two_genders({"calm": 9, "glad": 9}, {"calm": 1, "glad": 1, "cross": 20}))
    result = affectbench.breakdown("mood", "a", by="gender", workspace=workspace.as_visitor())
    assert result.clips.to_dict() == {"female": 18}


def test_a_visitor_is_not_told_that_all_of_a_groups_clips_have_one_class(study):
    workspace = study(two_genders({"calm": 12}, {"calm": 12, "cross": 12}))
    assert affectbench.breakdown("mood", "a", by="gender").classes_left_out == ("cross",)
    result = affectbench.breakdown("mood", "a", by="gender", workspace=workspace.as_visitor())
    assert (result.metric, result.classes_left_out, result.clips.tolist()) == ("wa", (), [12, 24])


def test_a_visitor_gets_an_empty_breakdown_where_every_group_is_small(study):
    workspace = study(two_genders({"calm": 3, "glad": 3}, {"calm": 3, "cross": 3}))
    assert affectbench.breakdown("mood", "a", by="gender", workspace=workspace.as_visitor()).scores.empty


@pytest.mark.parametrize("format", ["table", "csv", "markdown", "latex"])
def test_every_format_names_the_classes_left_out(study, shell, format):
    study(CLIPS)
    assert "Left out: cross." in shell("breakdown", "mood", "a", "--by", "gender", "--format", format).stdout


def test_json_names_the_classes_left_out(study, shell):
    study(CLIPS)
    printed = json.loads(shell("breakdown", "mood", "a", "--by", "gender", "--format", "json").stdout)
    assert printed["classes_left_out"] == ["cross"]


@pytest.mark.parametrize("page", ["analysis", "entry", "compare"])
def test_a_page_names_the_classes_left_out(study, page):
    workspace = study(CLIPS)
    affectbench.submit("mood", guesses(CLIPS, "mood", seed=1), "b")
    settings = {"analysis": {"by": "gender"}, "entry": {"entry": "a"}, "compare": {"a": "a", "b": "b"}}
    charts = read(workspace, page, "mood", **settings[page]).charts
    assert any("Left out: cross" in chart.caption for chart in charts)


def test_a_clips_names_and_times_are_not_offered_as_groupings(tmp_path):
    clips = CLIPS.assign(other_id=CLIPS["id"] + "-take", start=np.arange(len(CLIPS), dtype=float))
    open_study(tmp_path / "workspace", clips.assign(end=clips["start"] + 1))
    offered = set(groupings("mood"))
    assert "gender" in offered and offered.isdisjoint({"id", "other_id", "start", "end"})

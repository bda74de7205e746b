import json
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

import affectbench
from affectbench import Refused
from affectbench.access.parts import draw
from affectbench.access.rules import Phase
from affectbench.actions.hosting.entering import enter
from affectbench.base.json_values import to_json
from affectbench.corpora.manifest import Manifest
from affectbench.scoring.reference import reference_of
from affectbench.scoring.task import Task
from tests.support.challenges import CLIPS, CLOSED, TEST, UPCOMING, install, opaque, part_ids, phase, uploads
from tests.support.studies import TASKS, open_study


@pytest.fixture
def study(tmp_path):
    return open_study(tmp_path / "workspace", CLIPS)


def with_an_entry(study):
    affectbench.add_team("red", workspace=study)
    enter("heat", uploads(study), "one", workspace=study.as_visitor("red"))


def speakers(clips, ids):
    return set(clips.set_index("id").loc[ids, "speaker"])


def test_dates_tasks_and_split_are_enough(study, shell, tmp_path):
    file = tmp_path / "rules.toml"
    file.write_text(
        '[[phases]]\ntasks = ["Both"]\nsplit = "Test"\n'
        "opens = 2001-03-01T00:00:00Z\ncloses = 2001-03-15T23:59:59-12:00\n"
    )
    assert "2001-03-16 11:59:59 UTC" in shell("host", file).stdout
    (shown,) = json.loads(shell("host", "--format", "json").stdout)["phases"]
    assert (shown["tasks"], shown["split"], shown["state"]) == (["mood", "heat"], "test", "closed")
    assert (shown["max_entries"], shown["max_per_day"], shown["private_share"]) == (None, 5, 0.5)
    assert len(speakers(CLIPS, part_ids(study, "private"))) == 5


def test_an_organiser_can_go_without_a_limit_and_a_private_part(study):
    (shown,) = to_json(install(study, split="Dev", private_share=0, max_per_day="unlimited"))["phases"]
    assert (shown["split"], shown["max_per_day"], shown["private_share"]) == ("val", None, 0)


def test_a_key_that_is_left_out_keeps_its_installed_value(study, caplog):
    before = install(study, private_share=0, max_per_day="unlimited")
    assert install(study, max_per_day=None) == before == affectbench.challenge(study)
    assert "keeps private_share = 0 " in caplog.text and 'keeps max_per_day = "unlimited"' in caplog.text
    assert len(part_ids(study, "public")) == len(TEST)
    (changed,) = install(study, private_share=0.5, max_per_day=5).phases
    assert (changed.private_share, changed.max_per_day) == (0.5, 5)


def test_a_split_with_entries_keeps_its_share_after_hosting_has_ended(study):
    install(study, private_share=0)
    with_an_entry(study)
    affectbench.end_hosting(replace=True, workspace=study)
    assert install(study, **CLOSED).phases[0].private_share == 0


@pytest.mark.parametrize(
    ("phases", "reason"),
    [
        ([phase(closes=datetime(2999, 1, 1))], "closes: give a date, a time and an offset"),
        ([phase(opens=datetime(2001, 1, 1).date())], "opens: give a date, a time and an offset"),
        ([phase(opens=5)], "opens: give a date"),
        ([phase(opens=UPCOMING["closes"], closes=UPCOMING["opens"])], "later than opens"),
        ([phase(tasks=["loso"], split="all")], "so its labels cannot be hidden"),
        ([phase(tasks=["hate"])], 'Did you mean "heat"'),
        ([phase(tasks=["avb-two"])], "hume-vb is not in the workspace"),
        ([phase(split="test9")], "unknown mood split"),
        ([phase(split="test2")], "has no labels"),
        ([phase(max_entry=3)], 'Did you mean "max_entries"'),
        ([phase(max_entries=0)], "max_entries"),
        ([phase(max_per_day=True)], "max_per_day"),
        ([phase(private_share=50)], "private_share"),
        ([phase(max_per_day=0)], 'max_per_day: give a whole number from 1 up, or "unlimited"'),
        ([phase(max_per_day="none")], 'or "unlimited"'),
        ([phase(private_share=0.8)], "2 public and 8 private speakers.* nearer to 0.5"),
        ([phase(split="val")], "1 public and 1 private speakers.* write private_share = 0 "),
        ([phase(), phase()], "a name of its own"),
        ([phase(**CLOSED), phase(name="again")], "would reveal the other's private scores"),
        ([phase(tasks=["heat"]), phase(name="b", tasks=["mood"], private_share=0.3)], "divided once"),
    ],
)
def test_faulty_rules_are_refused_and_nothing_is_installed(tmp_path, phases, reason):
    clips = CLIPS.copy()
    clips.loc[clips["split"] == "test2", ["mood", "heat", "glow"]] = None
    study = open_study(tmp_path / "workspace", clips)
    (study.path / "tasks" / "loso.toml").write_text(TASKS["mood"] + 'protocol = "leave-one-speaker-out"')
    with pytest.raises(Refused, match=reason):
        install(study.path, *phases)
    assert affectbench.challenge(study) is None


def test_clips_without_speakers_are_divided_only_when_asked_and_known_speakers_stay_whole(tmp_path):
    clips = CLIPS.assign(speaker=CLIPS["speaker"].mask(CLIPS["speaker"].isin(["s0", "s1"])))
    study = open_study(tmp_path / "workspace", clips)
    with pytest.raises(Refused, match=r"split_by_clip = true.* private_share = 0 "):
        install(study)
    install(study, split_by_clip=True)
    public, private = (
        clips.set_index("id").loc[part_ids(study, p), "speaker"] for p in ("public", "private")
    )
    assert len(public) + len(private) == len(TEST)
    assert (public.nunique(), private.nunique(), len({*public.dropna(), *private.dropna()})) == (4, 4, 8)
    assert abs(public.isna().sum() - private.isna().sum()) <= 1


@given(st.text(min_size=1), st.floats(0.3, 0.7))
def test_any_draw_keeps_speakers_whole_and_gives_the_share(secret, share):
    task = Task(name="heat", corpus="study", targets=("heat",), range=(1, 7), metrics=("ccc",))
    whole = reference_of(task, Manifest("study", CLIPS), "test")
    public = draw(secret, Phase(**phase(private_share=share)), whole).public
    private = speakers(CLIPS, whole.ids.difference(public))
    assert private.isdisjoint(speakers(CLIPS, public))
    assert abs(len(private) - 10 * share) <= 0.5


def test_each_workspace_has_a_secret_of_its_own(study, tmp_path):
    other = open_study(tmp_path / "other", CLIPS)
    install(study, secret=None), install(other, secret=None)
    assert set(opaque(study).values()).isdisjoint(opaque(other).values())


def test_installing_again_keeps_the_parts_and_the_ids(database, study):
    install(study, secret=None)
    before = part_ids(study, "public").tolist(), opaque(study)
    install(study, max_entries=3)
    with_an_entry(study)
    install(study, **CLOSED)
    affectbench.end_hosting(workspace=study)
    assert affectbench.challenge(study) is None
    install(study, **CLOSED)
    assert (part_ids(study, "public").tolist(), opaque(study)) == before


def test_corrected_speakers_move_no_clip_into_the_public_part(study):
    install(study)
    with_an_entry(study)
    public, private = part_ids(study, "public"), part_ids(study, "private")
    clips = CLIPS.assign(speaker="new " + CLIPS["speaker"]).set_index("id")
    clips.loc[private[0], "speaker"] = clips.loc[public[0], "speaker"]
    open_study(study.path, clips.reset_index())
    install(study)
    assert part_ids(study, "public").equals(public)
    assert part_ids(study, "private").equals(private[1:])


@pytest.mark.parametrize(
    ("first", "then", "reason"),
    [
        ({}, {"private_share": 0.3}, "divided anew"),
        ({}, {"tasks": ["mood"]}, "board would disappear"),
        (CLOSED, {}, "private ranking has been shown"),
    ],
)
def test_a_change_that_undermines_entries_needs_replace(study, first, then, reason):
    install(study)
    with_an_entry(study)
    rules = install(study, **first)
    with pytest.raises(Refused, match=reason):
        install(study, **then)
    assert affectbench.challenge(study) == rules
    assert install(study, replace=True, **then) == affectbench.challenge(study) != rules


def test_hosting_does_not_end_by_accident_during_a_phase(study, shell):
    install(study)
    assert "has not closed" in shell("host", "--end", status=1).stderr
    shell("host", "--end", "--replace")
    assert "no rules are installed" in shell("host", status=1).stderr


def test_ending_the_hosting_is_no_way_to_open_a_phase_again(study):
    install(study)
    with_an_entry(study)
    install(study, **CLOSED)
    affectbench.end_hosting(workspace=study)
    with pytest.raises(Refused, match="would open again"):
        install(study)
    assert install(study, **CLOSED).phases[0].state() == "closed"


def test_one_fault_in_the_only_phase_is_one_problem(study):
    with pytest.raises(Refused) as refusal:
        install(study, opens=5)
    assert [line.partition(":")[0] for line in refusal.value.problems] == ["phases #1, opens"]
    with pytest.raises(Refused, match="at least 1 item"):
        install(study, tasks=[])

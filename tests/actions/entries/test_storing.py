"""Files, teams, entry folders and heads all make an entry by one rule."""

import numpy as np
import pytest
import tomli_w

import affectbench
from affectbench import Refused
from affectbench.actions.entries.submitting import store_runs
from affectbench.actions.hosting.entering import enter
from affectbench.scoring.reference import reference_of
from affectbench.store.origin import Origin
from tests.support.challenges import CLIPS, CLOSED, TEST, api, as_uploads, bearer, form, install, uploads
from tests.support.oracles import slow_score
from tests.support.studies import guesses, open_study

GOOD = guesses(TEST, "mood", 0.1, runs=4)
COLLAPSED = GOOD[0].assign(mood="calm")


@pytest.fixture(autouse=True)
def study(tmp_path):
    return open_study(tmp_path / "workspace", CLIPS)


def write_folder(folder, tables, **keys):
    folder.mkdir()
    runs = [{"seed": seed, "file": f"seed-{seed}.csv"} for seed in range(len(tables))]
    for run, table in zip(runs, tables, strict=True):
        table.to_csv(folder / run["file"], index=False)
    declared = {"task": "mood", "split": "test", "name": "folder", "runs": runs, **keys}
    (folder / "entry.toml").write_text(tomli_w.dumps(declared))
    return folder


def by_head(study, tables):
    reference = reference_of(study.catalogue.task("mood"), study.manifest("study"), "test")
    store_runs(study, reference, "head", {"clean": dict(enumerate(tables))}, Origin())


@pytest.mark.parametrize(("tables", "runs"), [(GOOD + [COLLAPSED] * 6, 10), ([GOOD[0]] * 3, 1)])
def test_every_run_counts_by_every_route_unless_all_are_identical(study, tmp_path, tables, runs):
    expected = pytest.approx(np.mean([slow_score("uar", TEST, table) for table in tables]))
    folder = write_folder(tmp_path / "folder", tables)
    affectbench.submit("mood", folder, "files")
    affectbench.sync_entries(folder)
    by_head(study, tables)
    install(study)
    affectbench.add_team("red")
    enter("mood", as_uploads(study, tables), "team", workspace=study.as_visitor("red"))
    for name in ("files", "folder", "head", "red/team"):
        found = affectbench.entry("mood", name, split="test")
        assert (found.score.score, found.score.run_count) == (expected, runs)
        assert ("single run" in found.marks) == (runs == 1)
    scored = affectbench.score("mood", folder)
    assert (scored.score, scored.run_count) == (expected, runs)
    assert "the same predictions" in scored.warnings[0]
    difference = affectbench.compare("mood", folder, COLLAPSED).difference
    assert difference + slow_score("uar", TEST, COLLAPSED) == expected


def test_identical_runs_that_an_earlier_release_stored_are_a_single_run(study, tmp_path, monkeypatch):
    with monkeypatch.context() as released:
        released.setattr("affectbench.actions.entries.storing.counted_runs", dict)
        by_head(study, [GOOD[0]] * 3)
    (row,) = affectbench.board("mood").rows
    assert (row.runs, row.marks) == (1, ("single run",))
    assert (
        affectbench.sync_entries(affectbench.export_entry("mood", "head", to=tmp_path))[0].outcome
        == "unchanged"
    )


def test_every_route_has_the_same_limit_on_runs(study, tmp_path, monkeypatch):
    monkeypatch.setattr("affectbench.actions.entries.seeds.MAX_SEEDS", 3)
    folder, limit = write_folder(tmp_path / "folder", GOOD), "more than the 3 seeds"
    assert limit in affectbench.sync_entries(folder)[0].reason
    install(study)
    affectbench.add_team("red")
    for route in (
        lambda: affectbench.submit("mood", folder, "files"),
        lambda: by_head(study, GOOD),
        lambda: enter("mood", as_uploads(study, GOOD), "team", workspace=study.as_visitor("red")),
    ):
        with pytest.raises(Refused, match=limit):
            route()
    assert affectbench.list_entries().empty


def test_a_team_changes_and_clears_its_details_for_free_until_the_phase_closes(study):
    install(study, max_entries=1)
    token, files = affectbench.add_team("red"), uploads(study)

    def send(**fields):
        answer = client.post(
            "/api/tasks/heat/entries", headers=bearer(token), **form(files, name="a", **fields)
        )
        found = affectbench.entry("heat", "red/a", split="test")
        return answer.json().get("changes"), found.origin.description, "contaminated" in found.marks

    with api(study) as client:
        assert send(description="one") == send() == ([], "one", False)
        assert send(trained_on="study") == (
            ["The list of corpora that it was trained on was added."],
            "one",
            True,
        )
        assert send(description="") == (['The description was cleared. It was "one".'], "", True)
        assert send(description="two", trained_on="")[1:] == ("two", False)
        install(study, max_entries=1, replace=True, **CLOSED)
        assert send(description="two") == ([], "two", False)
        assert send(description="three") == (None, "two", False)
    assert affectbench.audit_log()["action"].tolist().count("details changed") == 3


def test_a_teams_entry_that_the_organiser_replaces_keeps_its_place_in_the_phase(study, tmp_path):
    install(study)
    affectbench.add_team("red")
    receipt = enter("mood", as_uploads(study, GOOD), "a", workspace=study.as_visitor("red"))
    folder = write_folder(tmp_path / "folder", [COLLAPSED], name="a", owner="red")
    assert affectbench.sync_entries(folder, replace=True)[0].outcome == "replaced"
    (row,) = affectbench.board("mood", workspace=study.as_visitor()).rows
    assert (row.label, row.runs) == ("red/a", 1)
    affectbench.restore("mood", "red/a (replaced 1)", as_name="a")
    (row,) = affectbench.board("mood", workspace=study.as_visitor()).rows
    assert (row.label, row.score) == ("red/a", receipt.score.score)

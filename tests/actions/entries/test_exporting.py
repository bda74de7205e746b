import pytest

import affectbench
from affectbench.actions.data.manifests import store_manifest
from affectbench.corpora.manifest import Manifest
from tests.support.studies import TASKS, guesses, open_study, study_clips

CLIPS = study_clips()
NAMES = ["../../up", "a/b", "A b", "日本語", '"quoted" \\ =1']


@pytest.fixture
def exported(tmp_path):
    open_study(tmp_path / "workspace", CLIPS)
    for seed, name in enumerate(NAMES):
        affectbench.submit(
            "heat", guesses(CLIPS, "heat", seed=seed, runs=2), name, description=f"made\nby {name}"
        )
    affectbench.submit("heat", guesses(CLIPS, "heat", 1), NAMES[0], condition="reverb")
    return [affectbench.export_entry("heat", name, to=tmp_path / "out") for name in NAMES]


def outcomes(folder, **options):
    return {result.outcome for result in affectbench.sync_entries(folder, **options)}


def test_a_name_is_never_a_path_and_each_entry_keeps_its_folder(exported, tmp_path):
    assert sorted(exported) == sorted((tmp_path / "out" / "heat").iterdir())
    assert [affectbench.export_entry("heat", name, to=tmp_path / "out") for name in NAMES] == exported


def test_folders_rebuild_the_same_boards_and_syncing_twice_changes_nothing(exported, tmp_path):
    other = open_study(tmp_path / "other", CLIPS)
    assert outcomes(tmp_path / "out", workspace=other) == {"stored"}
    assert outcomes(tmp_path / "out", workspace=other) == outcomes(tmp_path / "out") == {"unchanged"}
    for condition in ("clean", "reverb"):
        boards = [affectbench.board("heat", condition=condition, workspace=w).rows for w in (None, other)]
        assert [(r.name, r.run_scores) for r in boards[0]] == [(r.name, r.run_scores) for r in boards[1]]
    assert affectbench.entry("heat", "a/b", workspace=other).origin.description == "made\nby a/b"


def test_syncing_does_not_bring_back_a_withdrawn_entry(exported, shell):
    shell("entries", "withdraw", "heat", "a/b")
    assert outcomes(exported[1], replace=True) == {"withdrawn"}
    assert "a/b" not in shell("board", "heat").stdout
    assert "withdrawn" in shell("entries", "list").stdout


def test_a_changed_folder_needs_replace_and_exporting_again_drops_old_seeds(exported, tmp_path, shell):
    affectbench.submit("heat", guesses(CLIPS, "heat", seed=9), "a/b", replace=True)
    assert "--replace" in shell("entries", "sync", tmp_path / "out", status=1).stderr
    shell("entries", "export", "heat", "a/b", "--to", tmp_path / "out")
    assert sorted(path.name for path in exported[1].iterdir()) == ["entry.toml", "seed-0.csv"]


def test_an_older_folder_changes_no_stated_detail_unless_asked(exported):
    affectbench.submit("heat", exported[1], "a/b", description="newer", trained_on=["study"])
    (kept,) = affectbench.sync_entries(exported[1])
    assert kept.outcome == "unchanged" and "differs in description, trained_on" in kept.reason
    assert affectbench.entry("heat", "a/b").origin.description == "newer"
    (taken,) = affectbench.sync_entries(exported[1], replace=True)
    assert taken.outcome == "updated" and 'It was "newer"' in taken.reason
    found = affectbench.entry("heat", "a/b")
    assert (found.origin.description, found.marks) == ("made\nby a/b", ("two runs",))


def test_a_folder_cannot_point_outside_itself(exported):
    file = exported[1] / "entry.toml"
    file.write_text(file.read_text().replace("seed-0.csv", "../seed-0.csv"))
    assert outcomes(exported[1]) == {"refused"}


def test_entries_outlive_a_new_name_for_the_id_column(tmp_path):
    open_study(tmp_path / "workspace", CLIPS)
    task = tmp_path / "workspace/tasks/heat.toml"
    task.write_text(TASKS["heat"] + 'id_column = "take"')
    result = affectbench.submit("heat", guesses(CLIPS, "heat"), "a")
    task.write_text(TASKS["heat"] + "version = 2")
    assert [row.score for row in affectbench.board("heat").rows] == [result.score]
    assert outcomes(affectbench.export_entry("heat", "a", to=tmp_path / "out")) == {"unchanged"}


def test_an_exported_folder_scores_as_its_clean_seeds(exported):
    assert affectbench.score("heat", exported[0]).runs == affectbench.entry("heat", NAMES[0]).score.runs


def test_a_co_author_gets_every_entry_with_its_tasks_and_suites(exported, tmp_path, shell):
    affectbench.submit("mood", guesses(CLIPS, "mood"), "a/b")
    affectbench.withdraw("heat", "A b")
    (tmp_path / "workspace/tasks/unused.toml").write_text(TASKS["mood"])
    assert len(shell("entries", "export", "--to", tmp_path / "all").stdout.splitlines()) == len(NAMES)
    other = tmp_path / "other"
    store_manifest(Manifest("study", CLIPS), workspace=other)
    assert outcomes(tmp_path / "all", workspace=other) == {"stored"}
    assert outcomes(tmp_path / "all", workspace=other) == {"unchanged"}
    assert {file.stem: file.read_text() for file in (other / "tasks").iterdir()} == TASKS
    for task in TASKS:
        ours, theirs = (affectbench.board(task, workspace=where) for where in (None, other))
        assert ours.rows and [(r.name, r.score) for r in ours.rows] == [
            (r.name, r.score) for r in theirs.rows
        ]


def test_a_co_authors_own_task_gives_way_only_when_asked_and_is_kept(exported, tmp_path):
    affectbench.export_entries("heat", "a/b", to=tmp_path / "one")
    other = open_study(tmp_path / "other", CLIPS).path
    (other / "tasks/heat.toml").write_text(theirs := TASKS["heat"].replace("ccc", "mae"))
    task, entry = affectbench.sync_entries(tmp_path / "one", workspace=other)
    assert (task.outcome, entry.outcome) == ("refused", "skipped") and "--replace" in task.reason
    assert outcomes(tmp_path / "one", workspace=other, replace=True) == {"replaced", "stored"}
    assert (other / "tasks/heat.toml").read_text() == TASKS["heat"]
    assert (other / "tasks/heat.toml.replaced-1").read_text() == theirs


@pytest.mark.parametrize(
    ("name", "text"), [("new", "corpus = 3"), ("..", TASKS["mood"]), ("New", TASKS["mood"])]
)
def test_an_invalid_task_file_is_not_installed(exported, tmp_path, name, text):
    (tmp_path / "out" / f"{name}.task.toml").write_text(text)
    assert outcomes(tmp_path / "out") == {"refused", "unchanged"}
    assert len(list((tmp_path / "workspace/tasks").iterdir())) == len(TASKS)

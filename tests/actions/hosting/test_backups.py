import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

import affectbench
from affectbench.access.admission import team_for_token
from affectbench.access.viewers import open_workspace
from affectbench.actions.hosting.entering import enter
from affectbench.base.json_values import to_json
from tests.support.challenges import CLIPS, install, opaque, uploads
from tests.support.studies import guesses, open_study


@pytest.fixture
def study(tmp_path):
    study = open_study(tmp_path / "workspace", CLIPS)
    install(study)
    return study


def test_a_backup_carries_the_challenge_on(database, study, tmp_path, monkeypatch):
    token, red = affectbench.add_team("red", workspace=study), study.as_visitor("red")
    enter("heat", uploads(study, runs=3), "before", workspace=red)
    board, names = to_json(affectbench.board("heat", workspace=red)), opaque(study)
    copy = open_workspace(affectbench.backup(tmp_path / "copy", workspace=study))
    monkeypatch.delenv("AFFECTBENCH_DATABASE_URL", raising=False)
    assert sorted(file.name for file in copy.path.iterdir()) == ["affectbench.db", "tasks"]
    assert copy.path.stat().st_mode & 0o077 == 0
    assert affectbench.list_entries(workspace=copy)[["name", "runs"]].to_numpy().tolist() == [["before", 3]]
    assert to_json(affectbench.board("heat", workspace=copy.as_visitor("red"))) == board
    assert (opaque(copy), team_for_token(copy, token)) == (names, "red")
    assert not enter("heat", uploads(copy, seed=2), "after", workspace=copy.as_visitor("red")).repeated


def test_a_backup_during_submissions_is_of_one_moment(database, study, tmp_path):
    def submit():
        for seed in range(40):
            affectbench.submit(
                "heat", guesses(CLIPS[CLIPS["split"] == "val"], "heat", seed=seed, runs=3), str(seed)
            )

    copies = []
    with ThreadPoolExecutor(1) as pool:
        submitting = pool.submit(submit)
        while not submitting.done():
            copies.append(affectbench.backup(tmp_path / f"copy {len(copies)}", workspace=study))
        submitting.result()
    sizes = set()
    for copy in copies:
        with closing(sqlite3.connect(copy / "affectbench.db")) as connection:
            counts = (
                connection.execute(f"SELECT count(*) FROM {table}") for table in ("entries", "runs", "scores")
            )
            (entries,), (runs,), (scores,) = (rows.fetchone() for rows in counts)
        assert (runs, scores) == (3 * entries, entries)
        sizes.add(entries)
    assert any(0 < size < 40 for size in sizes)


def test_a_backup_overwrites_nothing(study, shell):
    assert "already exists" in shell("backup", study.path, status=1).stderr
    assert "inside a folder" in shell("backup", study.path / "tasks" / "copy", status=1).stderr

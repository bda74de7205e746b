import pytest
from sqlalchemy import event

import affectbench
from affectbench.competition.hosting.entering import enter
from affectbench.competition.hosting.teams import team_for_token
from affectbench.store.workspace import open_workspace
from tests.challenges import CLIPS, install, opaque, uploads
from tests.studies import open_study


@pytest.fixture
def study(tmp_path):
    study = open_study(tmp_path / "workspace", CLIPS)
    install(study)
    return study


def test_a_backup_is_of_one_moment_and_carries_the_challenge_on(database, study, tmp_path, monkeypatch):
    token, red = affectbench.add_team("red", workspace=study), study.as_visitor("red")
    enter("heat", uploads(study, runs=3), "before", workspace=red)
    board, names = affectbench.board("heat", workspace=red).as_json(), opaque(study)
    late = [uploads(study, seed=1)]

    @event.listens_for(study.database.engine, "before_cursor_execute")
    def submit_between_two_tables(connection, cursor, statement, *_):
        if statement.rstrip().endswith("FROM runs") and late:
            enter("heat", late.pop(), "during", workspace=red)

    copy = open_workspace(affectbench.backup(tmp_path / "copy", workspace=study))
    assert bool(late) == (
        study.database.engine.name == "sqlite"
    )  # Which is copied in one step, not by tables.
    monkeypatch.delenv("AFFECTBENCH_DATABASE_URL", raising=False)
    assert sorted(file.name for file in copy.path.iterdir()) == ["affectbench.db", "tasks"]
    assert copy.path.stat().st_mode & 0o077 == 0
    assert affectbench.list_entries(workspace=copy)[["name", "runs"]].to_numpy().tolist() == [["before", 3]]
    assert affectbench.board("heat", workspace=copy.as_visitor("red")).as_json() == board
    assert (opaque(copy), team_for_token(copy, token)) == (names, "red")
    assert not enter("heat", uploads(copy, seed=2), "after", workspace=copy.as_visitor("red")).repeated


def test_a_backup_overwrites_nothing(study, shell):
    assert "already exists" in shell("backup", study.path, status=1).stderr
    assert "inside a folder" in shell("backup", study.path / "tasks" / "copy", status=1).stderr

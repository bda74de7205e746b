import sqlite3
import subprocess
import sys
from contextlib import closing
from unittest.mock import Mock

import pytest
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

import affectbench
from affectbench.corpora.manifest import Manifest
from affectbench.store.database import REVISION, Database, migrate
from affectbench.store.manifests import corpus_names, save_manifest
from affectbench.store.models import Base, TryRow
from tests.support.studies import guesses, open_study, study_clips, write_tasks

CLIPS = study_clips()
WRITER = """
import sys, affectbench
from tests.support.studies import *
clips = study_clips()
if sys.argv[2] == "import":
    store_manifest(Manifest("study", clips))
for seed in range(int(sys.argv[3])):
    affectbench.submit("heat", guesses(clips, "heat", seed=seed, runs=3), f"{sys.argv[1]} {seed}")
    print(f"{sys.argv[1]} {seed}", flush=True)
"""


def writer(*words):
    return subprocess.Popen(
        [sys.executable, "-c", WRITER, *map(str, words)], stdout=subprocess.PIPE, text=True
    )


def in_a_new_process(*words):
    return subprocess.run([sys.executable, "-m", "affectbench", *words], capture_output=True, text=True)


@pytest.fixture
def study(tmp_path):
    return open_study(tmp_path / "workspace", CLIPS)


def first_format(database):
    """Empties the database, and leaves it as the first migration does."""
    with database.write() as session:
        Base.metadata.drop_all(session.connection())
        session.connection().exec_driver_sql("DROP TABLE alembic_version")
        migrate(session.connection(), "0001")


def test_the_migrations_make_exactly_the_tables_of_a_new_workspace(database, study):
    config = Config()
    config.set_main_option("script_location", "affectbench.store:migrations")
    assert ScriptDirectory.from_config(config).get_current_head() == REVISION
    first_format(study.database)
    with Database(study.database.engine.url).read() as session:
        context = MigrationContext.configure(session.connection())
        assert (compare_metadata(context, Base.metadata), context.get_current_revision()) == ([], REVISION)


def test_alembic_takes_a_new_workspace_for_one_that_it_migrated(database, study):
    with study.database.write() as session:
        assert MigrationContext.configure(session.connection()).get_current_revision() == REVISION
        migrate(session.connection())


def test_processes_that_create_and_write_one_workspace_at_once_all_succeed(database, tmp_path):
    write_tasks(tmp_path / "workspace")
    writers = [writer(name, "import", 10) for name in "ab"]
    assert [(len(w.communicate()[0].splitlines()), w.returncode) for w in writers] == [(10, 0)] * 2
    assert len(affectbench.board("heat").rows) == 20


def test_a_kill_loses_no_acknowledged_entry_and_leaves_no_partial_one(database, study):
    with writer("a", "keep", 1000) as process:
        acknowledged = {process.stdout.readline().strip() for _ in range(5)}
        process.kill()
    rows = affectbench.board("heat").rows
    assert acknowledged <= {row.name for row in rows}
    assert {len(affectbench.entry_predictions("heat", row.name)) for row in rows} == {3}


def test_a_full_disk_is_a_plain_error_and_loses_nothing(study):
    affectbench.submit("heat", guesses(CLIPS, "heat"), "first")
    with study.database.read() as session:
        session.connection().exec_driver_sql("PRAGMA max_page_count = 1")
    with pytest.raises(OSError, match="full"):
        affectbench.submit("heat", guesses(CLIPS, "heat", seed=1, runs=20), "second")
    assert affectbench.list_entries()["name"].tolist() == ["first"]


def test_an_interrupted_migration_leaves_a_workspace_that_opens(database, study, monkeypatch):
    from alembic import op

    def create_table(name, *columns, create=op.create_table, **options):
        if name == "tries":
            raise KeyboardInterrupt
        return create(name, *columns, **options)

    first_format(study.database)
    with study.database.write() as session:
        save_manifest(session, Manifest("kept", CLIPS))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(op, "create_table", create_table)
        Database(study.database.engine.url)
    with Database(study.database.engine.url).read() as session:
        assert (corpus_names(session), session.query(TryRow).count()) == (["kept"], 0)


def test_an_interrupted_creation_leaves_a_workspace_that_opens(database, tmp_path, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("affectbench.store.database._VERSION.create", Mock(side_effect=KeyboardInterrupt))
        open_study(tmp_path / "workspace", CLIPS)
    assert open_study(tmp_path / "workspace", CLIPS).corpora() == ["study"]


def test_a_workspace_from_a_newer_release_is_refused_untouched(study):
    file = study.path / "affectbench.db"
    study.database.engine.dispose()
    with closing(sqlite3.connect(file)) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    before = file.read_bytes()
    for done in (in_a_new_process("board", "heat"), in_a_new_process("cache", "clear")):
        assert (done.returncode, "newer affectbench" in done.stderr, file.read_bytes()) == (1, True, before)


def test_another_programs_table_is_not_adopted(tmp_path):
    (tmp_path / "workspace").mkdir()
    with closing(sqlite3.connect(tmp_path / "workspace" / "affectbench.db")) as connection:
        connection.execute("CREATE TABLE runs (pace)")
        with pytest.raises(OSError, match="table runs already exists"):
            open_study(tmp_path / "workspace", CLIPS)
        assert connection.execute("SELECT name FROM sqlite_master").fetchall() == [("runs",)]


def test_a_damaged_database_is_a_plain_error(tmp_path, shell):
    (tmp_path / "workspace").mkdir()
    (tmp_path / "workspace" / "affectbench.db").write_text("not a database, " * 100)
    assert "affectbench.db cannot be used" in shell("board", "emogator", status=1).stderr

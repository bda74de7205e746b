"""`affectbench.db` alone is the store, and its readers and writers never wait for each other for ever."""

import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest
from sqlalchemy import update

import affectbench
from affectbench.corpora.manifest import Manifest
from affectbench.store.database import REVISION
from affectbench.store.manifests import save_manifest
from affectbench.store.models import RunRow
from affectbench.store.runs import Replaced, read_runs
from tests.support.released_workspace import CLIPS, ENTRIES, released_workspace, sent
from tests.support.studies import guesses, open_study

OLD_SERVER = """
import sqlite3, sys
connection = sqlite3.connect(sys.argv[1])
while True:
    print(connection.execute("SELECT count(*) FROM entries").fetchall()[0][0], flush=True)
    if not sys.stdin.readline():
        break
"""
OPENS_ON_A_SIGNAL = """
import sys
from affectbench.access import viewers
from affectbench.store import database, manifests
print(flush=True)
sys.stdin.readline()
with viewers.open_workspace().database.write() as session:
    print(session.scalar(database.text("SELECT count(*) FROM entries")))
"""
KILLED_IN_A_LARGE_WRITE = """
import os, sys
from affectbench.access import viewers
from affectbench.store import database
with viewers.open_workspace().database.write() as session:
    session.execute(database.text("UPDATE runs SET predictions = zeroblob(20000000)"))
    os._exit(9)
"""


@contextmanager
def program(code, *words):
    command = [sys.executable, "-c", code, *map(str, words)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        yield process


def in_a_copy_of_the_file(workspace, query):
    copy = workspace.path.parent / "alone.db"
    # In another process, because closing a file drops all the locks that this one has on it.
    subprocess.run(["cp", workspace.path / "affectbench.db", copy], check=True)
    with closing(sqlite3.connect(copy)) as connection:
        return [value for (value,) in connection.execute(query)]


def files(workspace):
    return sorted(path.name for path in workspace.path.iterdir())


@pytest.fixture
def study(tmp_path):
    study = open_study(tmp_path / "workspace", CLIPS)
    affectbench.submit("heat", guesses(CLIPS, "heat", runs=2), "mine")
    return study


@pytest.fixture
def released(tmp_path):
    return released_workspace(tmp_path / "workspace")


def test_the_file_alone_holds_each_entry_as_soon_as_it_is_stored(study):
    assert files(study) == ["affectbench.db", "tasks"]
    assert in_a_copy_of_the_file(study, "SELECT name FROM entries") == ["mine"]
    assert in_a_copy_of_the_file(study, "PRAGMA journal_mode") == ["delete"]


def test_a_kill_in_a_write_leaves_the_file_as_it_was(study):
    before = (study.path / "affectbench.db").read_bytes()
    assert subprocess.run([sys.executable, "-c", KILLED_IN_A_LARGE_WRITE]).returncode == 9
    assert (study.path / "affectbench.db").read_bytes() == before


def test_a_released_workspace_opens_whole_from_its_log_and_gives_the_log_up(released):
    assert in_a_copy_of_the_file(released, "SELECT name FROM sqlite_master") == []
    for name, (task, _, _) in ENTRIES.items():
        stored = affectbench.entry_predictions(task, name).values()
        for table, original in zip(stored, sent(name), strict=True):
            assert table.to_numpy().tolist() == original.sort_values("id").to_numpy().tolist()
    assert files(released) == ["affectbench.db", "tasks"]
    assert in_a_copy_of_the_file(released, "SELECT name FROM entries ORDER BY id") == list(ENTRIES)
    assert in_a_copy_of_the_file(released, "SELECT version_num FROM alembic_version") == [REVISION]


def test_several_processes_open_a_released_workspace_at_once(released):
    with program(OPENS_ON_A_SIGNAL) as a, program(OPENS_ON_A_SIGNAL) as b, program(OPENS_ON_A_SIGNAL) as c:
        for process in (a, b, c):
            process.stdout.readline()
        for process in (a, b, c):
            print(file=process.stdin, flush=True)
        assert [process.stdout.read() for process in (a, b, c)] == ["4\n"] * 3
    assert in_a_copy_of_the_file(released, "SELECT count(*) FROM entries") == [4]


def test_a_workspace_that_an_old_server_has_open_is_shared_with_it(released, tmp_path):
    with program(OLD_SERVER, released.path / "affectbench.db") as server:
        assert server.stdout.readline() == "4\n"
        affectbench.submit("heat", guesses(CLIPS, "heat"), "new")
        assert in_a_copy_of_the_file(released, "SELECT count(*) FROM entries") == [5]
        backup = affectbench.backup(tmp_path / "backup")
        assert server.communicate("\n")[0] == "5\n"
    with closing(sqlite3.connect(backup / "affectbench.db")) as connection:
        assert connection.execute("PRAGMA journal_mode").fetchone() == ("delete",)


def test_a_read_inside_a_write_is_part_of_it(database, study):
    with study.database.write() as session:
        save_manifest(session, Manifest("another", CLIPS))
        assert study.corpora() == ["another", "study"]


def test_a_write_inside_a_read_fails_and_does_not_wait(study):
    with study.database.read(), pytest.raises(RuntimeError), study.database.write():
        pass


def test_a_reader_that_pauses_between_runs_holds_up_no_writer(study):
    runs = read_runs(study.database, study.catalogue.task("heat"), 1, "clean")
    next(runs)
    with ThreadPoolExecutor(1) as pool, closing(runs):
        pool.submit(affectbench.submit, "heat", guesses(CLIPS, "heat"), "meanwhile").result(timeout=60)
        assert len(list(runs)) == 1


def test_runs_that_are_replaced_while_they_are_read_are_not_mixed(study):
    runs = read_runs(study.database, study.catalogue.task("heat"), 1, "clean")
    next(runs)
    with study.database.write() as session:
        session.execute(update(RunRow).values(digest="that of other predictions"))
    with pytest.raises(Replaced):
        next(runs)

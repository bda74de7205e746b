"""A workspace that its user may read but not write: a backup on a read-only mount, or a colleague's."""

import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

import affectbench
from tests.support.released_workspace import CLIPS, ENTRIES, released_workspace, sent
from tests.support.studies import TASKS, open_study

COMMANDS = """
import json, sys
from click.testing import CliRunner
from affectbench.cli.main import cli
for line in sys.stdin:
    result = CliRunner().invoke(cli, json.loads(line), catch_exceptions=False)
    print(json.dumps([result.exit_code, result.output]), flush=True)
"""
KILLED_IN_A_COMMIT = """
import os, sqlite3, sys
connection = sqlite3.connect(sys.argv[1])
connection.execute("PRAGMA cache_size = 1")
connection.execute("UPDATE entries SET withdrawn = 1")
connection.execute("UPDATE runs SET predictions = zeroblob(100000)")
os._exit(0)
"""


@pytest.fixture(scope="module")
def reader(program):
    """Runs a command in a process that permissions bind. Root gives up the capability to override them."""
    command = [sys.executable, "-c", COMMANDS]
    if os.geteuid() == 0:
        command = [program("setpriv"), "--bounding-set=-dac_override", "--inh-caps=-dac_override", *command]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def run(workspace, *words, status=0):
            print(json.dumps(["--workspace", *map(str, (workspace, *words))]), file=process.stdin, flush=True)
            found, output = json.loads(process.stdout.readline())
            assert found == status, output
            return output

        yield run


def set_writable(folder, writable):
    for path in (folder, *folder.rglob("*")):
        mode = path.stat().st_mode
        path.chmod(mode | 0o200 if writable else mode & ~0o222)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def of_today(folder):
    workspace = open_study(folder, CLIPS)
    for name, (task, _, _) in ENTRIES.items():
        affectbench.submit(task, sent(name), name, workspace=workspace)


def released_backup(folder):
    """In WAL mode, with no log."""
    released_workspace(folder)
    with closing(sqlite3.connect(folder / "affectbench.db")) as connection:
        connection.execute("PRAGMA wal_checkpoint")


def killed(folder):
    """Half written, with the journal that undoes it."""
    of_today(folder)
    subprocess.run([sys.executable, "-c", KILLED_IN_A_COMMIT, folder / "affectbench.db"], check=True)
    assert (folder / "affectbench.db-journal").exists()


def board(reader, folder):
    rows = json.loads(reader(folder, "board", "mood", "--format", "json"))["rows"]
    return {row["name"]: row["score"] for row in rows}


@pytest.mark.parametrize("make", [of_today, released_workspace, released_backup, killed])
def test_a_read_only_workspace_is_read_whole_and_left_as_it_was(reader, make, tmp_path):
    folder = tmp_path / "a 100% odd? #name"
    make(folder)
    # With the task changed, no stored score is of use.
    (folder / "tasks" / "mood.toml").write_text(TASKS["mood"].replace('"uar", "wa"', '"wa", "uar"'))
    set_writable(folder, False)
    before = contents(folder)
    labels = CLIPS.set_index("id")["mood"]
    accuracy = {
        name: sum((table.set_index("id")["mood"].sort_index() == labels).mean() for table in sent(name))
        / runs
        for name, (task, _, runs) in ENTRIES.items()
        if task == "mood"
    }
    assert board(reader, folder) == pytest.approx(accuracy)
    reader(folder, "backup", tmp_path / "backup")
    assert board(reader, tmp_path / "backup") == pytest.approx(accuracy)
    reader(tmp_path / "backup", "entries", "withdraw", "mood", "first")
    assert "is read-only, so nothing was changed" in reader(
        folder, "entries", "withdraw", "mood", "first", status=1
    )
    assert contents(folder) == before


def test_the_reading_commands_work_where_no_score_is_stored(reader, tmp_path):
    folder = tmp_path / "workspace"
    of_today(folder)
    with closing(sqlite3.connect(folder / "affectbench.db")) as connection, connection:
        connection.execute("DELETE FROM scores")
    set_writable(folder, False)
    assert "three seeds" in reader(folder, "entries", "list")
    assert "study" in reader(folder, "data", "list")
    assert "later" in reader(folder, "compare", "mood", "first", "later")
    assert "female" in reader(folder, "breakdown", "mood", "first", "--by", "gender")
    reader(folder, "entries", "export", "heat", "two seeds", "--to", tmp_path / "exported")
    assert len(list((tmp_path / "exported").rglob("*.csv"))) == 2
    reader(folder, "report", tmp_path / "report")
    assert any("three seeds" in page.read_text() for page in (tmp_path / "report").glob("*.html"))


@pytest.mark.parametrize("make", [of_today, released_workspace, released_backup])
def test_a_reader_sees_what_the_owner_changes(reader, make, tmp_path):
    folder = tmp_path / "workspace"
    make(folder)
    set_writable(folder, False)
    assert "first" in board(reader, folder)
    set_writable(folder, True)
    affectbench.withdraw("mood", "first")
    set_writable(folder, False)
    assert set(board(reader, folder)) == {"three seeds", "later"}

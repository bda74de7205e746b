"""Format 0002 becomes today's, and its entries gain the scores that it did not have."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from sklearn.metrics import balanced_accuracy_score, f1_score
from sqlalchemy import MetaData, create_engine, select, update

import affectbench
from affectbench.access.viewers import open_workspace
from affectbench.store import standings
from affectbench.store.database import REVISION, migrate
from affectbench.store.models import ScoreRow
from tests.support.released_workspace import CLIPS, released_workspace, sent
from tests.support.studies import TASKS, open_study, write_tasks

KEPT = Path(__file__).parent / "workspaces" / "0002"
SIGNATURE = "heat|version:1|split:val|reference:116566a3306ea9e8|metric:ccc|synthetic"
"""As the release that wrote the workspace printed it."""


def rows_of(engine):
    tables = MetaData()
    tables.reflect(engine)
    with engine.connect() as connection:
        return {
            table: [dict(row) for row in connection.execute(select(table)).mappings()]
            for table in tables.sorted_tables
            if table.name != "alembic_version"
        }


def test_format_0002_on_postgresql_keeps_every_row_score_and_signature(postgres, postgres_database, tmp_path):
    source = create_engine(f"sqlite:///{shutil.copy(KEPT / 'affectbench.db', tmp_path)}")
    target = create_engine(postgres.url(postgres_database).replace("postgresql:", "postgresql+psycopg:"))
    with target.begin() as connection:
        migrate(connection, "0002")
        for table, rows in rows_of(source).items():
            connection.execute(table.insert(), rows)
    before = {table.name: rows for table, rows in rows_of(target).items()}
    write_tasks(tmp_path / "workspace")
    assert open_workspace(tmp_path / "workspace").database.revision == REVISION
    before["scores"] = [{**row, "folds": None} for row in before["scores"]]
    before["tries"] = [{**row, "withdrawn_by_team": False} for row in before["tries"]]
    assert {table.name: rows for table, rows in rows_of(target).items()} == before
    score = affectbench.entry("heat", "two seeds", split="val").score
    assert (score.runs, score.signature) == ([0.8576720290141853, 0.8086830363292343], SIGNATURE)
    assert len(affectbench.board("heat", split="val", metric="mae").rows) == 1
    source.dispose()
    target.dispose()


def test_format_0002_on_sqlite_keeps_its_signatures(tmp_path):
    shutil.copytree(KEPT, tmp_path / "workspace")
    assert affectbench.entry("heat", "two seeds", split="val").score.signature == SIGNATURE


def test_a_released_entry_of_the_linear_head_is_known_to_have_no_randomness(tmp_path):
    folder = shutil.copytree(KEPT, tmp_path / "workspace")
    with closing(sqlite3.connect(folder / "affectbench.db")) as connection, connection:
        connection.execute(
            """UPDATE entries SET origin = '{"head": "linear,C=2"}' WHERE name = 'two seeds'"""
        )
    assert affectbench.entry("heat", "two seeds", split="val").origin.deterministic


@pytest.mark.parametrize("listed", [False, True])
def test_a_released_entry_is_scored_by_a_new_metric_once(listed, tmp_path, monkeypatch):
    workspace = released_workspace(tmp_path / "workspace")
    if listed:
        (workspace.path / "tasks" / "mood.toml").write_text(TASKS["mood"].replace('"wa"', '"macro-f1"'))
    wanted = f1_score(CLIPS["mood"], sent("first")[0].sort_values("id")["mood"], average="macro")
    for _ in range(2):
        scores = {row.name: row.score for row in affectbench.board("mood", metric="macro-f1").rows}
        assert scores["first"] == pytest.approx(wanted)
        monkeypatch.setattr(standings, "read_runs", None)
    assert len(affectbench.board("mood").rows) == 3


def test_a_score_of_format_0002_gains_its_mean_over_folds(database, tmp_path):
    workspace = open_study(tmp_path / "workspace", CLIPS)
    (workspace.path / "tasks" / "loso.toml").write_text(TASKS["mood"] + 'protocol = "leave-one-speaker-out"')
    affectbench.submit("loso", sent("first"), "first")
    with workspace.database.write() as session:
        session.execute(update(ScoreRow).values(folds=None))
    clips = CLIPS.assign(guess=sent("first")[0]["mood"])
    by_speaker = [
        (rows["guess"] == rows["mood"]).groupby(rows["mood"]).mean().mean()
        for _, rows in clips.groupby("speaker")
    ]
    folds = affectbench.entry("loso", "first").score.folds["uar"]
    assert folds.pooled == pytest.approx(balanced_accuracy_score(clips["mood"], clips["guess"]))
    assert folds.mean == pytest.approx(sum(by_speaker) / len(by_speaker))

"""What is read from the store is what was put there, or else an error that names it."""

import numpy as np
import pytest
from sqlalchemy import delete, select, update

import affectbench
from affectbench.actions.data.manifests import store_manifest
from affectbench.base.json_values import to_json
from affectbench.corpora.manifest import Manifest
from affectbench.store import manifests
from affectbench.store.models import CorpusRow, EntryRow, RunRow, ScoreRow
from affectbench.store.parquet import Damaged, from_bytes, to_bytes
from affectbench.store.runs import read_runs
from tests.support.released_workspace import CLIPS, ENTRIES, released_workspace, sent
from tests.support.studies import CLASSES, TASKS, open_study


@pytest.fixture
def study(tmp_path):
    study = open_study(tmp_path / "workspace", CLIPS)
    for name, (task, _, _) in ENTRIES.items():
        affectbench.submit(task, sent(name), name)
    return study


@pytest.fixture
def released(tmp_path):
    return released_workspace(tmp_path / "workspace")


def last_run(workspace, name):
    with workspace.database.read() as session:
        columns = (RunRow.entry_id, RunRow.seed, RunRow.predictions)
        query = select(*columns).join(EntryRow).where(EntryRow.name == name).order_by(RunRow.seed)
        return session.execute(query).all()[-1]


def overwrite(workspace, run, content):
    with workspace.database.write() as session:
        session.execute(
            update(RunRow).filter_by(entry_id=run.entry_id, seed=run.seed).values(predictions=content)
        )


def flipped(content, bit):
    changed = bytearray(content)
    changed[bit // 8] ^= 1 << bit % 8
    return bytes(changed)


def change_predictions(workspace, name):
    """Damage that leaves a valid submission."""
    run = last_run(workspace, name)
    table = from_bytes(run.predictions)
    columns = dict(zip(table.column_names, table.columns, strict=True))
    columns[table.column_names[1]] = table.column(1)[::-1]
    overwrite(workspace, run, to_bytes(columns, table.schema.metadata))
    return run


def change_classes(workspace, classes):
    (workspace.path / "tasks" / "mood.toml").write_text(TASKS["mood"].replace(str(CLASSES), str(classes)))


@pytest.mark.parametrize("kind", ["study", "released"])
@pytest.mark.parametrize("name", ["three seeds", "two seeds"])
def test_no_flipped_bit_changes_a_prediction_unnoticed(request, kind, name):
    workspace = request.getfixturevalue(kind)
    task, run = workspace.catalogue.task(ENTRIES[name][0]), last_run(workspace, name)

    def read():
        ((_, table),) = read_runs(workspace.database, task, run.entry_id, "clean", [run.seed])
        return table.to_numpy().tolist()

    intact, messages = read(), []
    for bit in np.random.default_rng(0).choice(8 * len(run.predictions), 100, replace=False).tolist():
        overwrite(workspace, run, flipped(run.predictions, bit))
        try:
            assert read() == intact
        except Damaged as damage:
            messages.append(damage.message)
    assert len(messages) > 25
    assert all(f'"{name}"' in message and f"seed {run.seed}," in message for message in messages)


def test_a_damaged_entry_is_set_aside_until_it_is_whole_again(database, study, shell):
    before = to_json(affectbench.board("mood"))
    run = change_predictions(study, "three seeds")
    with study.database.write() as session:
        session.execute(delete(ScoreRow))
    assert {row.name for row in affectbench.board("mood").rows} == {"first", "later"}
    assert f"seed {run.seed}, are damaged" in " ".join(shell("board", "mood").output.split())
    overwrite(study, run, run.predictions)
    assert to_json(affectbench.board("mood")) == before


def test_a_damaged_entry_is_not_said_to_have_stopped_covering_its_split(study, caplog):
    change_predictions(study, "first")
    with study.database.write() as session:
        session.execute(delete(ScoreRow))
    store_manifest(Manifest("study", CLIPS))
    (unranked,) = affectbench.board("mood").incomplete
    assert unranked.reason.startswith("cannot be scored on split") and "are damaged" in unranked.reason
    assert "are damaged, and are not ranked" in caplog.text and "no longer" not in caplog.text


def test_a_report_is_written_although_an_entry_is_damaged(study, tmp_path, shell):
    change_predictions(study, "three seeds")
    shell("report", tmp_path / "report")
    assert any("are damaged" in page.read_text() for page in (tmp_path / "report").glob("*.html"))


def test_submitting_the_same_files_again_mends_an_entry(database, study):
    change_predictions(study, "two seeds")
    with pytest.raises(Damaged):
        affectbench.entry_predictions("heat", "two seeds")
    affectbench.submit("heat", sent("two seeds"), "two seeds")
    assert len(affectbench.entry_predictions("heat", "two seeds")) == 2


@pytest.mark.parametrize("kind", ["study", "released"])
def test_a_change_to_the_task_or_to_the_order_of_the_clips_is_no_damage(request, kind, caplog):
    workspace = request.getfixturevalue(kind)
    before = {row.name: row.score for task in ("mood", "heat") for row in affectbench.board(task).rows}
    change_classes(workspace, CLASSES[::-1])
    (workspace.path / "tasks" / "heat.toml").write_text(
        TASKS["heat"].replace('"heat", "glow"', '"glow", "heat"')
    )
    store_manifest(Manifest("study", CLIPS[::-1].reset_index(drop=True)))
    after = {row.name: row.score for task in ("mood", "heat") for row in affectbench.board(task).rows}
    assert after == pytest.approx(before)
    assert ("cannot be checked" in caplog.text) == (kind == "released")


def test_damage_is_found_after_the_classes_have_changed(study):
    change_predictions(study, "first")
    change_classes(study, CLASSES[::-1])
    assert {row.name for row in affectbench.board("mood").rows} == {"three seeds", "later"}


def test_an_earlier_entry_shows_that_a_released_run_is_damaged(released):
    change_predictions(released, "later")
    with pytest.raises(Damaged, match="later"):
        affectbench.entry_predictions("mood", "later")


def test_a_damaged_corpus_is_refused_until_it_is_imported_again(database, study, monkeypatch):
    with study.database.write() as session:
        row = session.get(CorpusRow, "study")
        row.clips = flipped(row.clips, 4 * len(row.clips))
    monkeypatch.setattr(manifests, "_loaded", {})
    with pytest.raises(Damaged, match="the corpus study is damaged"):
        affectbench.board("mood")
    store_manifest(Manifest("study", CLIPS), replace=True)
    assert len(affectbench.board("mood").rows) == 3

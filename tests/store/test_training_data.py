"""An entry that `run` made stands only while what it was trained on does."""

import shlex
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import affectbench
from affectbench import Refused, run
from affectbench.actions.data.manifests import store_manifest
from affectbench.actions.entries.submitting import store_runs
from affectbench.actions.entries.syncing import bundled_entries
from affectbench.corpora.synthetic import write_miniature
from affectbench.scoring.reference import reference_of
from affectbench.store.models import EntryRow
from tests.actions.runs.test_running import QUICK
from tests.support.lab import TASKS, Lab


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path)


def correct(lab, rows, column, value, **options):
    clips = lab.corpus.clips.copy()
    clips.loc[rows, column] = value
    store_manifest(replace(lab.corpus, clips=clips), **options)


def ranked(task, **options):
    return [row.name for row in affectbench.board(task, **options).rows]


def as_first_released(lab):
    """Version 0.1.0 wrote the same origins, less their training data and versions."""
    with lab.workspace.database.write() as session:
        for row in session.query(EntryRow):
            row.origin = {
                key: value
                for key, value in row.origin.items()
                if not key.startswith(("training_", "versions"))
            }


@pytest.mark.parametrize("released", [False, True])
@pytest.mark.parametrize(
    ("task", "head", "rows", "column", "value"),
    [
        ("left-out", "linear", slice(0, 11), "speaker", "s01"),
        ("left-out", "linear", 119, "kind", "a"),
        ("values", "linear", slice(0, 30), "x", 7.0),
        ("kinds", "linear", slice(0, 11), "speaker", "s01"),
        ("kinds", "linear", slice(0, 11), "split", "val"),
        ("kinds", QUICK, 80, "kind", "a"),
    ],
)
def test_a_correction_sets_an_entry_aside_until_it_is_run_again(
    lab, shell, caplog, released, task, head, rows, column, value
):
    (old,) = run(task, lab.features, head, name="mine")
    affectbench.submit(task, affectbench.entry_predictions(task, "mine")[0], "files")
    if released:
        as_first_released(lab)
    assert ranked(task) == ["mine", "files"] and run(task, lab.features, head, name="mine") == [old]
    correct(lab, rows, column, value, replace=True)
    assert ranked(task) == ["files"] and "set aside" in caplog.text
    with pytest.raises(Refused, match="set aside"):
        affectbench.compare(task, "mine", "files")
    (aside,) = affectbench.board(task).incomplete
    (seen,) = affectbench.board(task, workspace=lab.workspace.as_visitor()).incomplete
    assert "other folds, speakers or labels" in seen.reason and str(lab.file) not in seen.reason
    assert "already stored" not in shell(*shlex.split(aside.reason.partition("again: affectbench")[2])).stderr
    assert sorted(ranked(task)) == ["files", "mine"] and not affectbench.board(task).incomplete
    assert affectbench.entry(task, "mine").score.runs == run(task, lab.features, head, name="anew")[0].runs


@pytest.mark.parametrize("released", [False, True])
def test_what_an_entry_did_not_learn_from_can_be_corrected(lab, released):
    (old,), (other,) = run("values", lab.features), run("left-out", lab.features)
    if released:
        as_first_released(lab)
    correct(lab, slice(100, 110), "x", 7.0)
    (row,) = affectbench.board("values").rows
    assert row.score != old.score and run("values", lab.features)[0].score == row.score
    correct(lab, slice(0, 11), "speaker", "another name")
    assert (ranked("values"), ranked("left-out")) == ([old.name], [other.name])


def test_a_board_reads_no_training_clips_while_nothing_has_changed(lab, monkeypatch):
    (result,) = run("values", lab.features)
    monkeypatch.delattr("affectbench.store.training_data._fingerprint")
    assert ranked("values") == [result.name]


def test_undoing_a_correction_brings_the_entry_back(lab):
    (old,) = run("left-out", lab.features)
    correct(lab, 0, "kind", "b")
    assert not ranked("left-out")
    store_manifest(lab.corpus)
    assert ranked("left-out") == [old.name]


def test_another_system_does_not_take_the_name_of_an_entry_that_is_set_aside(lab):
    run("kinds", lab.features, name="mine")
    correct(lab, 0, "kind", "b")
    with pytest.raises(Refused, match="--replace"):
        run("kinds", lab.features, "linear,C=5", name="mine")


@pytest.mark.parametrize(
    ("task", "old", "new", "stays"),
    [
        ("values", '["x", "y"]', '["x"]', False),
        ("values", '["x", "y"]', '["y", "x"]', True),
        ("kinds", '["a", "b", "c"]', '["c", "a", "b"]', True),
        ("kinds", '["uar", "wa"]', '["wa"]\nversion = 2', True),
    ],
)
def test_an_edit_of_the_task_sets_an_entry_aside_if_it_changes_the_labels(lab, task, old, new, stays):
    run(task, lab.features)
    (lab.workspace.path / "tasks" / f"{task}.toml").write_text(TASKS[task].replace(old, new))
    assert bool(ranked(task)) == stays


@pytest.mark.parametrize("released", [False, True])
def test_an_exported_entry_is_set_aside_where_the_corpus_differs(lab, tmp_path, monkeypatch, released):
    run("left-out", lab.features, name="mine")
    if released:
        as_first_released(lab)
    folder = affectbench.export_entry("left-out", "mine", to=tmp_path / "out")
    assert [(each.outcome, each.reason) for each in affectbench.sync_entries(folder)] == [("unchanged", "")]
    monkeypatch.setenv("AFFECTBENCH_WORKSPACE", str(tmp_path / "other"))
    other = Lab(tmp_path)
    correct(other, slice(0, 11), "speaker", "s01")
    assert "set aside" in affectbench.sync_entries(folder)[0].reason and not ranked("left-out")
    store_manifest(other.corpus)
    assert ranked("left-out") == ["mine"]


def test_the_bundled_entries_stand_on_emodb_and_not_on_other_speakers(lab, recordings):
    affectbench.import_corpus("emodb", recordings / "emodb")
    folders = list(bundled_entries().glob("emodb-loso/*/entry.toml"))
    assert all("origin.training_data" in file.read_text() for file in folders)
    affectbench.sync_entries(bundled_entries() / "emodb-loso" / "egemaps-linear")
    assert ranked("emodb-loso") == ["egemaps/linear"]
    emodb = lab.workspace.manifest("emodb")
    store_manifest(replace(emodb, clips=emodb.clips.assign(speaker=emodb.clips["speaker"].str[0])))
    assert not ranked("emodb-loso") and not ranked("emodb-loso", condition="snr0")


def test_a_stored_run_that_leaves_the_range_is_run_again(lab):
    (first,) = run("values", lab.features, name="first")
    table = affectbench.entry_predictions("values", "first")[0]
    table.loc[0, "x"] = 24.8
    reference = reference_of(lab.workspace.catalogue.task("values"), lab.corpus)
    store_runs(lab.workspace, reference, "wild", {"clean": {0: table}}, lab.origin("values", "first"))
    assert run("values", lab.features, name="wild")[0].runs == first.runs
    affectbench.restore("values", "wild (replaced 1)")
    assert affectbench.entry_predictions("values", "wild (replaced 1)")[0].loc[0, "x"] == 24.8


def test_a_stored_run_that_trained_on_copies_of_scored_clips_is_run_again(lab, monkeypatch):
    lab.matrix[:24] = lab.matrix[96:]
    np.savez(lab.file, ids=lab.corpus.clips["id"].to_numpy(str), features=lab.matrix)
    with monkeypatch.context() as released:
        released.setattr(
            "affectbench.actions.runs.planning.without_duplicates", lambda planned, inputs: planned
        )
        (leaky,) = run("values", lab.features)
    (honest,) = run("values", lab.features)
    assert ranked("values") == [leaky.name] and honest.score != leaky.score
    assert lab.origin("values", honest.name).notes == {"copies_left_out": 24}
    assert run("values", lab.features) == [honest]


@pytest.mark.parametrize("change", ["holder", "labels"])
def test_a_change_to_one_corpus_leaves_a_recipes_entries_on_the_others_alone(lab, tmp_path, caplog, change):
    clips = lab.corpus.clips.assign(id="other-" + lab.corpus.clips["id"])
    store_manifest(replace(lab.corpus, corpus="other", clips=clips))
    (lab.workspace.path / "tasks" / "far.toml").write_text(TASKS["kinds"].replace("made-up", "other"))
    ids = pd.concat([lab.corpus.clips["id"], clips["id"]]).to_numpy(str)
    np.savez(lab.file, ids=ids, features=np.vstack([lab.matrix, lab.matrix]))
    recipe = tmp_path / "recipe.toml"
    recipe.write_text(
        f"tasks = ['kinds', 'far']\n[[systems]]\nname = 'x'\nhead = 'linear'\nfeatures = '{lab.features}'"
    )
    affectbench.run_recipe(recipe)
    if change == "labels":
        correct(lab, 0, "kind", "b")
    else:
        affectbench.submit(
            "kinds", affectbench.entry_predictions("kinds", "x")[0].assign(kind="a"), "x", replace=True
        )
    caplog.clear()
    names = [result.name for result in affectbench.run_recipe(recipe).results]
    assert names == ["x" if change == "labels" else "x#2", "x"]
    assert affectbench.list_entries("far")["name"].tolist() == ["x"]
    assert not [each for each in caplog.records if each.levelname == "WARNING" and "far" in each.args]


def test_a_submitted_condition_leaves_the_rest_of_a_run_alone_and_is_not_taken_for_its_own(tmp_path):
    affectbench.import_corpus("hi-kia", write_miniature("hi-kia", tmp_path / "hi-kia"))
    task, options = "hikia-loso", {"name": "mine", "conditions": "snr0,snr20"}
    made = run(task, "logmel", "linear", **options)
    origin = affectbench.entry(task, "mine").origin
    table = affectbench.entry_predictions(task, "mine")[0]
    sad = table.assign(**{table.columns[1]: "sad"})
    affectbench.submit(task, sad, "mine", condition="snr0", replace=True)
    assert run(task, "logmel", "linear", name="mine", conditions="snr20") == [
        made[0],
        *(s for s in made if "20" in s.condition),
    ]
    assert affectbench.entry(task, "mine").origin == origin.model_copy(
        update={"submitted_conditions": ("snr0/v1",)}
    )
    with pytest.raises(Refused, match="snr0 were submitted as files"):
        run(task, "logmel", "linear", **options)
    assert run(task, "logmel", "linear", replace=True, **options) == made
    assert affectbench.entry(task, "mine").origin == origin

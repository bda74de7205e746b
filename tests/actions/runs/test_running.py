import json
import shlex
import shutil
import subprocess
import sys
import threading
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import recall_score
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sqlalchemy import select, update

import affectbench
from affectbench.actions.data.manifests import store_manifest
from affectbench.actions.entries.submitting import submit
from affectbench.actions.runs.running import run
from affectbench.base.errors import Refused
from affectbench.features.precomputed.precomputed_features import PrecomputedFeatures
from affectbench.store.models import RunRow
from affectbench.store.parquet import Damaged, from_bytes, to_bytes
from affectbench.training import saved_models, scheduling
from affectbench.training.heads.interface import joined
from affectbench.training.heads.linear import Linear, LinearModel
from affectbench.training.heads.mlp.head import Mlp
from affectbench.training.heads.scaling import Scaler
from tests.support.lab import Lab
from tests.support.training_examples import manifest

QUICK = "mlp,epochs=2,units=8"


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path)


@pytest.fixture
def fits(monkeypatch):
    """The clip numbers that each fit trained and validated on, and its seeds."""
    seen = []

    def watch(head):
        real = head.fit

        def fit(self, train, validation, seeds, setting):
            clips = [part and set(joined(part.streams)[:, 0].astype(int)) for part in (train, validation)]
            seen.append((*clips, seeds))
            return real(self, train, validation, seeds, setting)

        monkeypatch.setattr(head, "fit", fit)

    watch(Linear)
    watch(Mlp)
    return seen


def test_leaving_speakers_out_matches_scikit_learn_and_makes_one_run(lab):
    (score,) = run("left-out", lab.features, "linear", seeds=5)
    clips, pipeline = lab.corpus.clips, make_pipeline(StandardScaler(), LogisticRegression())
    labels, speakers = clips["kind"].to_numpy(str), clips["speaker"].to_numpy(str)
    predicted = cross_val_predict(
        pipeline, lab.matrix.astype(float), labels, groups=speakers, cv=LeaveOneGroupOut()
    )
    assert score.runs == [pytest.approx(recall_score(labels, predicted, average="macro"))]
    assert score.name == f"{lab.features}/linear"


def test_scored_clips_reach_neither_training_nor_validation(lab, fits):
    run("left-out", lab.features, QUICK, seeds=1)
    absent = [set(range(120)) - train - validation for train, validation, _ in fits]
    assert absent == [set(range(start, start + 12)) for start in range(0, 120, 12)]
    fits.clear()
    run("kinds", lab.features, QUICK, seeds=1, split="test")
    run("kinds", lab.features, QUICK, seeds=1, split="val")
    (train, val, _), (fewer, held_out, _) = fits
    assert (train, val) == (set(range(72)), set(range(72, 96)))
    assert fewer | held_out == train and not fewer & held_out


def test_a_repeat_trains_nothing_and_one_model_serves_val_and_test(lab, fits):
    first = run("values", lab.features, QUICK, seeds=12, split="val")
    assert [seeds for *_, seeds in fits] == [tuple(range(10)), (10, 11)]
    assert run("values", lab.features, "mlp, units=8, epochs=2", seeds=12, split="val") == first
    run("values", lab.features, QUICK, seeds=12, split="test")
    assert len(fits) == 2 and len(set(first[0].runs)) == 12


def test_an_interrupted_run_repeats_no_finished_fold(lab, fits, monkeypatch):
    real = Linear.fit

    def interrupted(*arguments):
        if len(fits) == 4:
            raise KeyboardInterrupt
        return real(*arguments)

    monkeypatch.setattr(Linear, "fit", interrupted)
    with pytest.raises(KeyboardInterrupt):
        run("left-out", lab.features, name="mine")
    assert lab.origin("left-out", "mine") is None
    monkeypatch.setattr(Linear, "fit", real)
    run("left-out", lab.features, name="mine")
    assert len(fits) == 10


def test_damaged_saved_work_is_done_again(lab, fits):
    (first,) = run("kinds", lab.features, name="first")
    for file in lab.workspace.models.glob("*/*.*"):
        file.write_bytes(file.read_bytes()[:40])
    assert run("kinds", lab.features, name="second")[0].targets == first.targets
    assert len(fits) == 2


@pytest.mark.parametrize(("task", "column"), [("kinds", "kind"), ("kinds", "p_a"), ("values", "x")])
def test_repeating_a_run_mends_its_damaged_entry(lab, task, column):
    def predictions():
        return affectbench.entry_predictions(task, "mine", probabilities=task == "kinds")[0]

    run(task, lab.features, name="mine")
    intact = predictions()
    with lab.workspace.database.write() as session:
        table = from_bytes(session.scalar(select(RunRow.predictions)))
        columns = dict(zip(table.column_names, table.columns, strict=True))
        columns[column] = columns[column][::-1]
        session.execute(update(RunRow).values(predictions=to_bytes(columns, table.schema.metadata)))
    with pytest.raises(Damaged, match="Repeat the run"):
        predictions()
    run(task, lab.features, name="mine")
    assert predictions().equals(intact)
    assert len(affectbench.list_entries()) == 1


def test_a_damaged_entry_is_mended_by_probabilities_that_differ_in_their_last_digits(
    lab, monkeypatch, caplog
):
    run("kinds", lab.features, name="mine")
    intact = affectbench.entry_predictions("kinds", "mine", probabilities=True)[0]
    with lab.workspace.database.write() as session:
        session.execute(update(RunRow).values(predictions=b"damaged"))
    shutil.rmtree(lab.workspace.models)
    predict = LinearModel.predict
    monkeypatch.setattr(LinearModel, "predict", lambda *given: predict(*given) * np.float32(1 - 1e-6))
    run("kinds", lab.features, name="mine")
    mended = affectbench.entry_predictions("kinds", "mine", probabilities=True)[0]
    pd.testing.assert_frame_equal(mended, intact, rtol=1e-5)
    assert "now kept too" not in caplog.text


def test_a_saved_model_serves_again_unless_one_bit_of_its_weights_has_changed(lab, fits):
    (first,) = run("values", lab.features, name="first")
    (folder,) = lab.workspace.models.iterdir()
    content, weights = (
        (folder / "model.zip").read_bytes(),
        saved_models.saved_model(folder, saved_models.signing_key(folder)).weights,
    )
    at = content.index(weights.tobytes("A")) + 7
    for trained, byte in enumerate((content[at], content[at] ^ 0x80), 1):
        next(folder.glob("*.npz")).unlink()
        (folder / "model.zip").write_bytes(content[:at] + bytes([byte]) + content[at + 1 :])
        assert run("values", lab.features, name=f"run {trained}")[0].targets == first.targets
        assert len(fits) == trained


def test_a_model_that_would_crowd_the_disk_leaves_only_its_predictions(lab, fits, monkeypatch):
    monkeypatch.setattr(saved_models, "LARGEST_SHARE", 0)
    run("kinds", lab.features, name="first")
    run("kinds", lab.features, name="second")
    assert len(fits) == 1 and not list(lab.workspace.models.glob("*/model*"))


def test_a_run_checks_each_splits_features_once(lab, monkeypatch):
    opened, real = [], PrecomputedFeatures.open
    monkeypatch.setattr(PrecomputedFeatures, "open", lambda *given: opened.append(given[1]) or real(*given))
    run(["kinds", "values"], lab.features)
    assert pd.concat(opened)["id"].is_unique


def test_two_runs_at_once_fit_each_unit_once(lab, fits):
    threads = [
        threading.Thread(target=run, args=("left-out", lab.features), kwargs={"name": n}) for n in "ab"
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(fits) == 10 and lab.origin("left-out", "a") and lab.origin("left-out", "b")


def test_worker_processes_give_what_this_process_gives(lab, monkeypatch):
    head = f"{QUICK},dtype=float64"
    (inline,) = run("values", lab.features, head, seeds=11, name="inline")
    lab.workspace.models.rename(lab.workspace.path / "aside")
    monkeypatch.setattr(scheduling, "CLIPS_WORTH_PROCESSES", 0)
    assert run("values", lab.features, head, seeds=11, name="apart")[0].runs == pytest.approx(
        inline.runs, abs=1e-9
    )


def test_a_run_on_changed_features_is_neither_stale_nor_destructive(lab):
    (old,) = run("values", lab.features)
    made = lab.origin("values", old.name)
    lab.write_features(seed=1)
    (new,) = run("values", lab.features)
    assert new.name == f"{old.name}#2" and new.score != old.score
    assert lab.origin("values", old.name) == made
    assert run("values", lab.features) == [new]
    (replaced,) = run("values", lab.features, replace=True)
    assert (replaced.name, replaced.score) == (old.name, new.score)
    assert run("values", lab.features, replace=True) == [replaced]
    assert lab.origin("values", f"{old.name} (replaced 1)") == made
    assert lab.origin("values", f"{old.name} (replaced 2)") is None


def test_a_submitted_entry_is_never_overwritten_unasked(lab, fits):
    guesses = pd.DataFrame({"id": lab.corpus.clips["id"][96:], "kind": "a"})
    submit("kinds", guesses, "mine")
    with pytest.raises(Refused, match="--replace"):
        run("kinds", lab.features, name="mine")
    assert not fits
    submit("kinds", guesses, f"{lab.features}/linear")
    assert [score.name for score in run(["values", "kinds"], lab.features)] == [
        f"{lab.features}/linear#2"
    ] * 2


def test_the_recorded_command_repeats_the_run(lab, shell):
    (score,) = run("kinds", lab.features, QUICK, seeds=2, name="it's mine", split="val")
    _, *words = shlex.split(lab.origin("kinds", score.name, "val").command)
    again = shell(*words, "--format", "json")
    assert json.loads(again.stdout)[0]["runs"] == score.runs and "already stored" in again.stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["kind", "--features", "logmel"], 'Did you mean "kinds"'),
        (["kinds", "--features", "logmell"], 'Did you mean "logmel"'),
        (["kinds", "--features", "logmel"], "needs recordings"),
        (["kinds", "--head", "linaer"], 'Did you mean "linear"'),
        (["kinds", "--head", "mlp,epoch=3"], 'Did you mean "epochs"'),
        (["values", "--head", "mlp,batch=1"], "at least 2"),
        (["kinds", "--head", "tc-gru"], "needs frames"),
        (["kinds", "--split", "tset"], 'Did you mean "test"'),
        (["kinds", "--conditions", "snr1"], 'Did you mean "snr1'),
        (["kinds", "--conditions", "all"], "no audio to distort"),
        (["kinds", "--teacher", "logmel", "--teacher-head", "tc-gru"], "tc-gru or fusion"),
        (["kinds", "--teacher-head", "tc-gru"], "needs --teacher"),
        (["kinds", "--device", "gpu9"], "cannot be used"),
        (["kinds", "--name", " "], "a name needs"),
        (["kinds", "avb-high"], "hume-vb"),
    ],
)
def test_mistakes_are_refused_before_any_work(lab, shell, words, message):
    features = [] if "--features" in words else ["--features", lab.features]
    assert message in shell("run", *words, *features, status=1).stderr
    assert not lab.workspace.models.exists()


@pytest.mark.parametrize(
    "words",
    [
        [],
        ["kinds"],
        ["kinds", "--features", "a", "--plan"],
        ["--recipe", "r", "--head", "mlp"],
        ["--set", "x"],
    ],
)
def test_options_that_do_not_go_together_are_wrong_usage(shell, words):
    shell("run", *words, status=2)


def test_training_that_diverges_is_refused_and_stores_nothing(lab):
    with pytest.raises(Refused, match="diverged"):
        run("values", lab.features, "mlp,lr=1e30,epochs=3", seeds=1, name="wild")
    assert lab.origin("values", "wild") is None


def test_a_linear_run_and_a_repeated_mlp_run_import_no_torch(lab):
    run("values", lab.features, QUICK, seeds=1)
    code = (
        "import sys; from affectbench.actions.runs.running import run;"
        f"run('kinds', {lab.features!r}); run('values', {lab.features!r}, {QUICK!r}, seeds=1);"
        "sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_saved_predictions_with_a_flipped_bit_are_made_again(lab, fits):
    (first,) = run("kinds", lab.features, name="first")
    (file,) = lab.workspace.models.glob("*/*.npz")
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 1
    file.write_bytes(content)
    assert run("kinds", lab.features, name="second")[0].targets == first.targets
    assert len(fits) == 1


def test_linear_predicts_within_the_range_from_saved_predictions_too(lab, fits):
    lab.matrix[96:, 1] = np.resize([1e4, -1e4], 24)
    np.savez(lab.file, ids=lab.corpus.clips["id"].to_numpy(str), features=lab.matrix)
    clips = lab.corpus.clips[["x", "y"]].to_numpy()
    free = make_pipeline(StandardScaler(), Ridge()).fit(lab.matrix[:72].astype(float), clips[:72])
    expected = free.predict(lab.matrix[96:].astype(float))
    assert expected.min() < 0 and expected.max() > 8
    for name in ("trained", "saved"):
        run("values", lab.features, "linear", name=name)
        stored = affectbench.entry_predictions("values", name)[0][["x", "y"]]
        np.testing.assert_allclose(stored, expected.clip(1, 7), rtol=1e-4)
    assert len(fits) == 1


def test_units_in_many_batches_give_the_same_result(lab, fits, monkeypatch):
    (whole,) = run("left-out", lab.features, "linear", name="whole")
    shutil.rmtree(lab.workspace.models)
    monkeypatch.setattr(scheduling, "UNITS_AT_ONCE", 3)
    monkeypatch.setattr(scheduling, "CLIPS_AT_ONCE", 0)
    assert run("left-out", lab.features, "linear", name="batched")[0].runs == whole.runs
    assert len(fits) == 20


def test_memory_does_not_grow_as_speakers_times_clips(lab, monkeypatch):
    monkeypatch.setattr(scheduling, "UNITS_AT_ONCE", 2)
    monkeypatch.setattr(scheduling, "CLIPS_AT_ONCE", 0)
    model = LinearModel(Scaler.of([np.eye(3)]), np.eye(3), np.zeros(3), classifies=True)
    monkeypatch.setattr(Linear, "fit", lambda *arguments: model)
    run(
        "left-out", f"precomputed,path={few_features(lab, lab.corpus)}", "linear"
    )  # Imports all that it needs.
    speakers, clips = 200, 10_000
    corpus = manifest((clips // speakers,) * speakers, ["all"] * speakers)
    store_manifest(corpus, replace=True)
    file = few_features(lab, corpus)
    tracemalloc.start()
    try:
        run("left-out", f"precomputed,path={file}", "linear", name="many")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < speakers * clips * 8  # What one list of training clips for each fold would take.


def few_features(lab, corpus):
    values = np.random.default_rng(0).normal(size=(len(corpus.clips), 3))
    np.savez(lab.file, ids=corpus.clips["id"].to_numpy(str), features=values)
    return lab.file

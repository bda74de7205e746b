"""Runs under each protocol, on three made-up corpora whose features' first column is the clip's number."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import soundfile
import tomli_w
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import LeaveOneGroupOut, PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import affectbench
from affectbench import Refused, run
from affectbench.access.viewers import open_workspace
from affectbench.actions.data.manifests import store_manifest
from affectbench.actions.runs.planning import Options, Planner
from affectbench.scoring.reference import reference_of
from affectbench.training.system import System
from tests.support.training_examples import manifest

KINDS = {"targets": ["kind"], "classes": ["a", "b", "c"], "metrics": ["uar"]}
VALUES = {"targets": ["x", "y"], "range": [1, 7], "metrics": ["ccc"]}
PROTOCOLS = {
    "splits": {},
    "leave-one-speaker-out": {},
    "folds": {},
    "speaker-folds": {"fold_count": 3},
    "cross-corpus": {"train_on": ["second", "third"]},
}
QUICK = "mlp,epochs=2,units=8"
SIZE = 48
HALVES = """
from dataclasses import dataclass
from affectbench.features.extractor import LayeredExtractor

@dataclass
class Halves(LayeredExtractor):
    layer: int | str | None = None
    thread_safe = True

    def depth(self):
        return 2

    def extract(self, waveform):
        return waveform[:9].reshape(3, 3)[-1 if self.layer is None else int(self.layer)]

    def pool_layers(self, waveforms):
        return [waveform[:9].reshape(3, 3) for waveform in waveforms]
"""


class Lab:
    """The corpora `one`, `two` and `three`. They have the same speakers' and splits' names, and each its own ids."""

    def __init__(self, folder):
        self.folder, self.workspace, self.corpora = folder, open_workspace(), {}
        random = np.random.default_rng(0)
        for name in ("one", "two", "three"):
            corpus = manifest((12,) * 4, ("train", "train", "val", "test"), seed=len(self.corpora))
            self.corpora[name] = replace(corpus, corpus=name)
            self.change(name, id=name + "-" + corpus.clips["id"], fold=random.choice(list("123"), SIZE))
        signal = np.eye(3)[np.arange(3 * SIZE) % 3] + random.normal(size=(3 * SIZE, 3))
        self.matrix = np.column_stack([np.arange(3 * SIZE), signal]).astype("f4")
        self.features = self.write_features()
        for protocol, keys in PROTOCOLS.items():
            self.task(protocol, "one", protocol=protocol, **keys)
        self.task("second", "two", protocol="leave-one-speaker-out", classes=["c", "a", "b"])
        self.task("third", "three")

    def change(self, name, **columns):
        self.corpora[name] = replace(self.corpora[name], clips=self.corpora[name].clips.assign(**columns))
        store_manifest(self.corpora[name], replace=True)

    def column(self, name):
        return np.concatenate([corpus.clips[name].to_numpy() for corpus in self.corpora.values()])

    def write_features(self):
        np.savez(self.folder / "f.npz", ids=self.column("id").astype(str), features=self.matrix)
        return f"precomputed,path={self.folder / 'f.npz'}"

    def task(self, name, corpus, kind=KINDS, **keys):
        self.write(name, corpus=corpus, **{**kind, **keys})

    def write(self, name, **keys):
        (self.workspace.path / "tasks").mkdir(exist_ok=True)
        (self.workspace.path / f"tasks/{name}.toml").write_text(tomli_w.dumps(keys))

    def predictions(self, task, head="linear", name="mine"):
        """A new run's classes and probabilities, or its values."""
        run(task, self.features, head, name=name)
        classes = bool(open_workspace().catalogue.task(task).classes)
        return affectbench.entry_predictions(task, name, probabilities=classes)[0]

    def experiment(self, task, features=None, head=QUICK):
        planner = Planner(open_workspace(), Options())
        (entry,) = planner.entries(
            [System(features=features or self.features, head=head)], planner.tasks(task), False
        )
        return entry.experiment


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path)


def logistic():
    return make_pipeline(StandardScaler(), LogisticRegression())


def probabilities(table):
    return table.iloc[:, -3:].to_numpy(float)


def ranked(task):
    return [row.name for row in affectbench.board(task).rows]


LENT = np.arange(SIZE, 2 * SIZE + 24)
"""All of `two`, and the train split of `three`."""


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_each_protocol_gives_scikit_learns_probabilities(lab, protocol):
    features, labels = lab.matrix.astype(float), lab.column("kind")
    if protocol == "splits":
        expected = logistic().fit(features[:24], labels[:24]).predict_proba(features[36:SIZE])
    elif protocol == "cross-corpus":
        expected = logistic().fit(features[LENT], labels[LENT]).predict_proba(features[:SIZE])
    else:
        dealt = reference_of(lab.workspace.catalogue.task("speaker-folds"), lab.corpora["one"]).fold_numbers
        splitter, groups = {
            "leave-one-speaker-out": (LeaveOneGroupOut(), lab.column("speaker")[:SIZE]),
            "folds": (PredefinedSplit(lab.column("fold")[:SIZE].astype(int)), None),
            "speaker-folds": (PredefinedSplit(dealt), None),
        }[protocol]
        expected = cross_val_predict(
            logistic(), features[:SIZE], labels[:SIZE], groups=groups, cv=splitter, method="predict_proba"
        )
    table = lab.predictions(protocol)
    np.testing.assert_allclose(probabilities(table), expected, atol=1e-5)


@pytest.mark.parametrize("head", [QUICK, "ridge"])
@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_changing_only_the_scored_labels_leaves_the_predictions_identical(lab, protocol, head):
    """Of a cross-validated task, one fold's labels are changed. The head chooses an epoch or a penalty."""
    scored = lab.experiment(protocol).folds[0].scored
    before = lab.predictions(protocol, head).iloc[scored.positions]
    kinds = lab.column("kind")[:SIZE].copy()
    kinds[scored.rows] = "b"
    lab.change("one", kind=kinds)
    affectbench.clear_cache()
    pd.testing.assert_frame_equal(
        lab.predictions(protocol, head, "again").iloc[scored.positions], before, check_exact=True
    )
    np.testing.assert_allclose(probabilities(before).sum(axis=1), 1, atol=1e-6)


def test_choices_are_made_on_clips_only_where_the_test_is_mostly_of_familiar_speakers(lab):
    def held_speakers_are_trained_on(task):
        experiment = lab.experiment(task)
        sides = experiment.train_and_validation(experiment.folds[0])
        train, held = (set(side.split.speakers.iloc[side.positions]) for side in sides)
        return bool(train & held)

    assert held_speakers_are_trained_on("folds")
    assert not held_speakers_are_trained_on("speaker-folds")
    assert not held_speakers_are_trained_on("cross-corpus")
    lab.change("one", split=np.where(np.arange(SIZE) < 35, "train", "test"))
    assert lab.experiment("splits").reference.shares_speakers is True
    assert not held_speakers_are_trained_on("splits")
    lab.change("one", split=np.where(np.arange(SIZE) % 4, "train", "test"))
    assert held_speakers_are_trained_on("splits")


def test_other_folds_set_an_entry_aside(lab):
    run(["folds", "speaker-folds"], lab.features, name="mine")
    lab.change("one", fold=np.roll(lab.column("fold")[:SIZE], 1))
    assert (ranked("folds"), ranked("speaker-folds")) == ([], ["mine"])
    lab.task("speaker-folds", "one", protocol="speaker-folds", fold_count=2)
    assert ranked("speaker-folds") == []
    run("folds", lab.features, name="mine")
    assert ranked("folds") == ["mine"]


def test_a_cross_corpus_entry_is_set_aside_only_when_what_it_learned_from_changes(lab):
    run("cross-corpus", lab.features, name="mine")
    kinds = lab.column("kind")[:SIZE]
    lab.change("one", kind=np.roll(kinds, 1))
    lab.change("three", kind=np.where(np.arange(SIZE) >= 24, "a", kinds))
    assert ranked("cross-corpus") == ["mine"]
    lab.change("two", kind=np.roll(kinds, 1))
    assert ranked("cross-corpus") == []
    run("cross-corpus", lab.features, name="mine")
    assert ranked("cross-corpus") == ["mine"]
    lab.task("cross-corpus", "one", protocol="cross-corpus", train_on=["second"])
    assert ranked("cross-corpus") == []


def test_other_corpora_lend_their_classes_by_name(lab):
    kinds = lab.column("kind")
    lab.change("two", kind=np.array(["A", "bee", "c", "d"])[np.arange(SIZE) % 4])
    lab.task("second", "two", protocol="leave-one-speaker-out", classes=["d", "c", "bee", "A"])
    keys = {"protocol": "cross-corpus", "train_on": ["second"]}
    lab.task("across", "one", **keys)
    with pytest.raises(Refused, match="has no class b"):
        run("across", lab.features)
    lab.task("across", "one", synonyms={"bee": "b"}, **keys)
    with pytest.raises(Refused, match="classes that across does not: d"):
        run("across", lab.features)
    lab.task("across", "one", synonyms={"bee": "b"}, other_labels="leave-out", **keys)
    features, lent = lab.matrix.astype(float), SIZE + np.flatnonzero(np.arange(SIZE) % 4 < 3)
    expected = logistic().fit(features[lent], kinds[:36]).predict_proba(features[:SIZE])
    np.testing.assert_allclose(probabilities(lab.predictions("across")), expected, atol=1e-5)


def test_other_corpora_lend_their_targets_by_name_on_this_tasks_scale(lab):
    labels = np.column_stack([lab.column("x"), lab.column("y")])[SIZE : 2 * SIZE]
    lab.change("two", y=(labels[:, 1] - 1) / 6, heat=(labels[:, 0] - 1) / 6)
    lab.task("rated", "two", VALUES, targets=["y", "heat"], range=[0, 1], protocol="leave-one-speaker-out")
    lab.task("across", "one", VALUES, aliases={"heat": "x"}, protocol="cross-corpus", train_on=["rated"])
    features = lab.matrix.astype(float)
    model = make_pipeline(StandardScaler(), Ridge()).fit(features[SIZE : 2 * SIZE], labels)
    expected = model.predict(features[:SIZE]).clip(1, 7)
    np.testing.assert_allclose(lab.predictions("across")[["x", "y"]], expected, atol=1e-5)


def test_what_cannot_be_learned_across_corpora_is_refused(lab):
    lab.task("fourth", "two")
    for train_on, reason in [
        (["splits"], "on the same corpus"),
        (["second", "fourth"], "two tasks of two"),
        (["secnod"], "train_on of across.*second"),
    ]:
        lab.task("across", "one", protocol="cross-corpus", train_on=train_on)
        with pytest.raises(Refused, match=reason):
            run("across", lab.features)
    lab.change("two", id=lab.column("id")[:SIZE])
    with pytest.raises(Refused, match="one and two have the same clip ids"):
        run("cross-corpus", lab.features)


@pytest.mark.parametrize("protocol", ["folds", "speaker-folds", "cross-corpus"])
def test_a_copy_of_a_scored_clip_is_not_learned_from(lab, protocol):
    fold = lab.experiment(protocol).folds[0]
    copy = fold.train.rows[0]
    lab.matrix[copy] = lab.matrix[fold.scored.rows[0]]
    lab.write_features()
    assert lab.experiment(protocol).folds[0].train.rows.tolist() == fold.train.rows.tolist()[1:]


def test_recordings_with_the_same_ids_keep_their_own_cached_features(lab, caplog):
    random, ids = np.random.default_rng(0), [f"{n:02}" for n in range(SIZE)]
    for name in lab.corpora:
        paths = [str(lab.folder / f"{name}{clip}.wav") for clip in ids]
        for number, path in enumerate(paths):
            tone = np.sin(np.arange(2000) * (0.1 + 0.3 * (number % 3)))
            soundfile.write(path, 0.3 * tone + 0.01 * random.normal(size=2000), 16_000)
        if name == "two":
            paths[3] = lab.column("audio")[0]
        lab.change(name, id=ids, audio=paths)
        affectbench.extract(name, "logmel")
    caplog.set_level("INFO", "affectbench")
    caplog.clear()
    (score,) = run("cross-corpus", "logmel")
    assert score.score == 1 and "Training 1 model" in caplog.text and "Extracting" not in caplog.text
    assert "because the same recording is scored: two/03" in caplog.text
    assert lab.experiment("cross-corpus", "logmel").folds[0].train.split.known_speakers == 6
    run("cross-corpus", "logmel", "tc-gru,epochs=1", name="frames", noisy_copies=1)
    table = affectbench.entry_predictions("cross-corpus", "frames", probabilities=True)[0]
    np.testing.assert_allclose(probabilities(table).sum(axis=1), 1, atol=1e-6)


def test_the_best_layer_is_chosen_on_the_other_corpora(lab):
    """Layer 0 tells the classes apart in the scored corpus, and layer 1 in the others."""
    (lab.folder / "halves.py").write_text(HALVES)
    random = np.random.default_rng(0)
    for name in lab.corpora:
        paths = [str(lab.folder / f"{name}{number}.wav") for number in range(SIZE)]
        for path, kind in zip(paths, lab.corpora[name].clips["kind"], strict=True):
            waveform = 0.01 * random.normal(size=2000)
            waveform[(0 if name == "one" else 3) + "abc".index(kind)] = 0.5
            soundfile.write(path, waveform, 16_000)
        lab.change(name, audio=paths)
    features = f"{lab.folder}/halves.py:Halves,layer=best"
    run("cross-corpus", features, name="mine")
    assert affectbench.entry("cross-corpus", "mine").origin.notes["layers"] == {features: {"train": 1}}


def test_a_suite_across_corpora_gets_one_name_and_a_split_where_there_is_a_choice(lab):
    lab.write("both", tasks=["second", "third"])
    run("third", lab.features, split="val")
    lab.matrix[:, 1] += 1
    lab.write_features()
    second, third = run("both", lab.features, split="val")
    assert (second.split, third.split) == ("all", "val")
    assert second.name == third.name == f"{lab.features}/linear#2"


def test_every_missing_corpus_is_named_at_once(lab):
    lab.task("elsewhere", "mine")
    lab.task("across", "one", protocol="cross-corpus", train_on=["elsewhere"])
    lab.write("both", tasks=["across", "emodb-loso"])
    with pytest.raises(Refused, match=r"(?s)needs 2 corpora.*data fetch emodb.*--name mine"):
        run("both", lab.features)


def test_a_recipe_shows_the_lowest_error_as_the_best_seed(lab, shell):
    lab.task("error", "one", VALUES, metrics=["mae"], protocol="folds")
    system = {"name": "mine", "features": lab.features, "head": QUICK, "seeds": 2}
    lab.folder.joinpath("r.toml").write_text(
        tomli_w.dumps({"title": "R", "tasks": ["error"], "systems": [system]})
    )
    text = shell("run", "--recipe", str(lab.folder / "r.toml")).stdout
    runs = affectbench.entry("error", "mine").score.runs
    assert "best seed" in text and f"{min(runs):.4f}" in text and f"{max(runs):.4f}" not in text

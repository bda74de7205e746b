"""Labels here are random, so a score far above chance can only come from a copy."""

import shutil

import numpy as np
import pytest
import soundfile

from affectbench.access.viewers import open_workspace
from affectbench.actions.data.manifests import store_manifest
from affectbench.actions.runs.running import run
from affectbench.base.errors import Refused
from affectbench.parallel.workers import Workers
from affectbench.training.duplicates import without_duplicates
from affectbench.training.experiment import plan_experiment
from affectbench.training.inputs import Inputs
from affectbench.training.system import System
from tests.support.training_examples import CLASSES, LEFT_OUT, manifest

VECTORS = np.random.default_rng(0).normal(size=(120, 200)).astype(np.float32)


@pytest.fixture
def corpus(tmp_path):
    """Rows 0 to 71 train, 72 to 95 are val, and 96 to 119 are test. Each speaker has twelve."""
    corpus = manifest()
    corpus.clips["audio"] = [str(tmp_path / f"{clip}.wav") for clip in corpus.clips["id"]]
    for path, vector in zip(corpus.clips["audio"], VECTORS, strict=True):
        soundfile.write(path, vector / 10, 16_000)
    return corpus


def features(folder, corpus, vectors):
    np.savez(folder / "f.npz", ids=corpus.clips["id"].to_numpy(str), features=vectors)
    return f"precomputed,path={folder / 'f.npz'}"


def planned(folder, corpus, task, vectors=VECTORS, head="mlp"):
    """The experiment before and after its copies are left out."""
    system = System(features=features(folder, corpus, vectors), head=head)
    inputs = Inputs(lambda name: corpus, folder / "cache", Workers())
    plain = plan_experiment(system, task, inputs.manifest)
    return plain, without_duplicates(plain, inputs)


def folds(folder, corpus, task):
    """Each fold without its copies, with the clips that its models learn from and validate on."""
    _, experiment = planned(folder, corpus, task)
    return [(fold, *experiment.train_and_validation(fold)) for fold in experiment.folds]


def rows(*sides):
    return {row for clips in sides for row in clips.rows.tolist()}


def test_copies_by_path_bytes_and_samples_reach_neither_training_nor_validation(tmp_path, corpus, caplog):
    audio = corpus.clips["audio"].tolist()
    shutil.copyfile(audio[97], audio[1])
    with soundfile.SoundFile(tmp_path / "tagged.flac", "w", 16_000, 1) as file:
        file.title = "another name"
        file.write(soundfile.read(audio[98], dtype="int16")[0])
    corpus.clips.loc[[0, 72], "audio"] = [audio[96], str(tmp_path / "tagged.flac")]
    ((fold, train, validation),) = folds(tmp_path, corpus, CLASSES)
    assert rows(train) == rows(fold.train) == set(range(2, 72))
    assert rows(validation) == rows(fold.val) == set(range(73, 96))
    assert rows(fold.scored) == set(range(96, 120))
    assert "left 3 clips out" in caplog.text and "clip0072" in caplog.text


@pytest.mark.parametrize("seed", range(3))
def test_each_speakers_fold_lacks_exactly_the_copies_of_that_speakers_clips(tmp_path, corpus, seed):
    source = np.random.default_rng(seed).integers(0, 120, 120)
    corpus.clips["audio"] = corpus.clips["audio"].to_numpy()[source]
    for fold, train, validation in folds(tmp_path, corpus, LEFT_OUT):
        scored = {source[row] for row in rows(fold.scored)}
        assert rows(train, validation) == {row for row in range(120) if source[row] not in scored}


def test_copies_within_one_side_change_nothing(tmp_path, corpus):
    corpus.clips.loc[[0, 96], "audio"] = corpus.clips["audio"][[1, 97]].tolist()
    for task in (CLASSES, LEFT_OUT):
        plain, checked = planned(tmp_path, corpus, task)
        assert checked is plain


def test_a_val_split_made_of_copies_gives_way_to_training_speakers(tmp_path, corpus):
    corpus.clips.loc[72:95, "audio"] = corpus.clips["audio"][96:].tolist()
    ((fold, train, validation),) = folds(tmp_path, corpus, CLASSES)
    assert fold.val is None and rows(train, validation) == set(range(72))


def test_a_train_split_made_of_copies_is_refused(tmp_path, corpus):
    corpus.clips.loc[:71, "audio"] = corpus.clips["audio"][96:].tolist() * 3
    with pytest.raises(Refused, match="nothing to learn from"):
        planned(tmp_path, corpus, CLASSES)


@pytest.mark.parametrize("vectors", [VECTORS[np.arange(120) % 10], VECTORS[np.arange(120) % 96].round()])
def test_the_same_sentence_or_the_same_counts_make_no_copy(tmp_path, vectors):
    plain, checked = planned(tmp_path, manifest(), LEFT_OUT, vectors)
    assert checked is plain


def test_different_recordings_with_one_vector_are_no_copies(tmp_path, corpus):
    plain, checked = planned(tmp_path, corpus, CLASSES, VECTORS[np.arange(120) % 96])
    assert checked is plain


@pytest.mark.parametrize("protocol", ["splits", "leave-one-speaker-out"])
def test_precomputed_copies_earn_no_score(tmp_path, protocol):
    tasks = open_workspace().path / "tasks"
    tasks.mkdir(parents=True)
    (tasks / "kinds.toml").write_text(
        'corpus = "made-up"\ntargets = ["kind"]\nclasses = ["a", "b", "c"]\nmetrics = ["uar"]\n'
        f'protocol = "{protocol}"'
    )
    corpus = manifest((24,) * 5, ["train"] * 3 + ["test"] * 2)
    store_manifest(corpus)
    # With its copies, linear scores 1 on the test split and 0.8 or more over the speakers.
    (score,) = run("kinds", features(tmp_path, corpus, VECTORS[np.arange(120) % 72]), "linear")
    assert score.score < 0.55

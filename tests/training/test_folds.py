import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from affectbench.base.errors import Refused
from affectbench.scoring.reference import reference_of
from affectbench.training.folds import folds_of, train_and_validation
from affectbench.training.system import System
from tests.support.training_examples import CLASSES, LEFT_OUT, manifest


def speakers(clips):
    return set(clips.split.speakers.iloc[clips.positions])


def ids(clips):
    return set(clips.split.ids[clips.positions])


def parts(corpus, task, split=None, **settings):
    system = System(features="any", **settings)
    folds = folds_of(reference_of(task, corpus, split), corpus)
    return [(fold, *train_and_validation(fold, system, corpus)) for fold in folds]


@given(st.lists(st.integers(2, 40), min_size=3, max_size=9), st.floats(0.01, 0.5))
def test_no_speaker_is_on_two_sides_and_every_clip_is_scored_once(sizes, share):
    corpus = manifest(sizes, ["all"] * len(sizes))
    folds = parts(corpus, LEFT_OUT, validation_share=share)
    assert sorted(clip for fold, *_ in folds for clip in ids(fold.scored)) == list(corpus.clips["id"])
    for fold, train, validation in folds:
        assert speakers(fold.scored) == {fold.name}
        assert len(train) and len(validation)
        assert sum(len(speakers(side)) for side in (train, validation, fold.scored)) == len(sizes)
        assert ids(train) | ids(validation) | ids(fold.scored) == set(corpus.clips["id"])


@pytest.mark.parametrize("validation", ["speakers", "clips", "official", "scored"])
def test_a_test_split_is_always_validated_on_val(validation):
    ((_, train, held),) = parts(manifest(), CLASSES, "test", validation=validation)
    assert (train.split.split, len(train), held.split.split, len(held)) == ("train", 72, "val", 24)


def test_val_is_validated_on_training_speakers_unless_a_recipe_says_otherwise():
    ((_, train, held),) = parts(manifest(), CLASSES, "val")
    assert held.split.split == "train" and len(speakers(held)) == 1 and not speakers(held) & speakers(train)
    ((fold, train, held),) = parts(manifest(), CLASSES, "val", validation="scored")
    assert held is fold.scored and len(train) == 72


def test_no_recipe_can_select_on_test_clips():
    without_val = manifest(splits=["train"] * 8 + ["test"] * 2)
    for fold, _, held in parts(without_val, CLASSES, validation="scored") + parts(
        manifest(), LEFT_OUT, validation="scored"
    ):
        assert not ids(held) & ids(fold.scored)


@pytest.mark.parametrize("nameless", [True, False])
def test_stratified_clips_stand_in_without_speakers_or_on_request(nameless):
    corpus = manifest((100,) * 4, ["train"] * 3 + ["val"])
    if nameless:
        corpus.clips["speaker"] = None
    ((_, train, held),) = parts(corpus, CLASSES, "val", validation="speakers" if nameless else "clips")
    assert np.bincount(held.labels).tolist() == [10, 10, 10]
    assert len(train) == 270 and not ids(train) & ids(held)


def test_official_folds_are_followed_but_never_admit_the_speaker_left_out():
    corpus = manifest((6, 6, 6), ["all"] * 3)
    corpus.clips["fold_s00"] = ["train", "val", "test"] * 2 + ["train", "train", "val"] * 4
    (_, train, held), (_, _, fallback), _ = parts(corpus, LEFT_OUT, validation="official")
    assert ids(held) == {"clip0008", "clip0011", "clip0014", "clip0017"}
    assert len(train) == 8 and speakers(train) == {"s01", "s02"}
    assert len(fallback) == 1


def test_what_cannot_be_trained_is_refused():
    corpus = manifest()
    with pytest.raises(Refused, match="learned from"):
        parts(corpus, CLASSES, "train")
    with pytest.raises(Refused, match="no labelled train split"):
        parts(manifest(splits=["test"] * 10), CLASSES)
    with pytest.raises(Refused, match="two or more"):
        parts(manifest((9,), ["all"]), LEFT_OUT)
    with pytest.raises(Refused, match="too few clips"):
        parts(manifest((1, 1), ["all"] * 2), LEFT_OUT)
    corpus.clips.loc[3, "speaker"] = None
    with pytest.raises(Refused, match="clip0003"):
        parts(corpus, LEFT_OUT)

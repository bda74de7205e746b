import pickle
import tracemalloc
from dataclasses import dataclass, replace

import audmetric
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from affectbench.base.errors import Refused
from affectbench.features.streams import InMemory
from affectbench.training.heads.interface import Examples, FitContext, take
from affectbench.training.heads.registry import load_head
from affectbench.training.heads.sequence.network import Network
from affectbench.training.heads.sequence.tc_gru import TcGru
from tests.support.sequence_examples import CLASSES, DIMENSIONS, SMALL, noise, sound_and_words, stream_of

TRAIN, VALIDATION, TEST = sound_and_words(64, 0), sound_and_words(20, 10), sound_and_words(40, 20)


@pytest.fixture(scope="module")
def model():
    return TcGru(**SMALL, epochs=3).fit(TRAIN, VALIDATION, [0, 1])


def ramps(clips, seed):
    """Rising or falling, with the same mean: only the order of frames tells the class."""
    labels = np.arange(clips) % 2
    clips = [
        np.linspace(-1, 1, len(frames) + 3)[:: 1 - 2 * label, None]
        for frames, label in zip(noise(clips, 1, seed), labels, strict=True)
    ]
    return Examples(CLASSES, (stream_of(clips),), labels)


def test_the_defaults_are_the_papers():
    head = load_head("tc-gru")
    assert (head.layers, head.embedding, head.batch, head.lr) == (2, 128, 32, 5e-4)
    assert (head.label_weight, head.teacher_weight) == (0.001, 1)


def test_it_learns_classes_that_only_the_order_of_frames_tells():
    test = ramps(30, 2)
    scores = TcGru(**SMALL, epochs=8).fit(ramps(48, 0), ramps(16, 1), [0]).predict(test.streams)
    assert scores[0].argmax(axis=1).tolist() == test.labels.tolist()


def test_it_learns_dimensions_whatever_the_scale_of_the_frames():
    def shifted(examples):
        streams = tuple(stream_of([1e4 + 500 * clip for clip in s.source.arrays]) for s in examples.streams)
        return replace(examples, streams=streams)

    model = TcGru(**SMALL, epochs=12).fit(shifted(TRAIN), shifted(VALIDATION), [0])
    predictions = model.predict(shifted(TEST).streams)[0]
    assert min(map(audmetric.concordance_cc, TEST.labels.T, predictions.T)) > 0.9


def test_wild_frames_give_predictions_in_the_tasks_range(model):
    predictions = model.predict([stream_of([1e6 * clip for clip in noise(9, width)]) for width in (3, 5)])
    assert ((predictions >= 1) & (predictions <= 7)).all()


@given(st.lists(st.integers(0, 39), min_size=1, max_size=40))
def test_a_clips_prediction_does_not_depend_on_its_batch(model, positions):
    found = model.predict(take(TEST.streams, np.array(positions)))
    np.testing.assert_allclose(found, model.predict(TEST.streams)[:, positions], atol=1e-5)


def test_a_seed_is_the_same_alone_among_others_and_after_pickling(model):
    alone = pickle.loads(pickle.dumps(TcGru(**SMALL, epochs=3).fit(TRAIN, VALIDATION, [1])))
    both = model.predict(TEST.streams)
    np.testing.assert_array_equal(alone.predict(TEST.streams)[0], both[1])
    assert np.abs(both[0] - both[1]).max() > 0.01


def test_the_epoch_is_chosen_on_validation():
    head = TcGru(**SMALL, epochs=5)
    backwards = head.fit(TRAIN, replace(TRAIN, labels=8 - TRAIN.labels), [0])
    first = replace(head, epochs=1).fit(TRAIN, None, [0])
    np.testing.assert_array_equal(backwards.predict(TEST.streams), first.predict(TEST.streams))


def test_an_interrupted_fit_resumes_to_the_same_model(model, tmp_path):
    def interrupt(share):
        if share > 0.8:
            raise KeyboardInterrupt

    head, shares = TcGru(**SMALL, epochs=3), []
    with pytest.raises(KeyboardInterrupt):
        head.fit(TRAIN, VALIDATION, [0], FitContext(scratch=tmp_path, report=interrupt))
    resumed = head.fit(TRAIN, VALIDATION, [0], FitContext(scratch=tmp_path, report=shares.append))
    np.testing.assert_array_equal(resumed.predict(TEST.streams)[0], model.predict(TEST.streams)[0])
    assert min(shares) > 2 / 3


def test_a_device_with_room_for_five_clips_gives_the_same_model(model, monkeypatch):
    forward = Network.forward

    def cramped(network, streams, positions):
        if len(positions) > 5:
            raise torch.OutOfMemoryError
        return forward(network, streams, positions)

    expected = model.predict(TEST.streams)[0]
    monkeypatch.setattr(Network, "forward", cramped)
    found = TcGru(**SMALL, epochs=3).fit(TRAIN, VALIDATION, [0]).predict(TEST.streams)[0]
    np.testing.assert_allclose(found, expected, atol=1e-3)


@pytest.mark.parametrize("clips", [1, 17])
def test_a_lone_clip_and_a_constant_target_give_no_nan(clips):
    train = replace(TRAIN, labels=np.full((64, 2), 4.0)).take(np.arange(clips))
    assert np.isfinite(TcGru(**SMALL, epochs=2).fit(train, train, [0]).predict(TEST.streams)).all()


@dataclass(frozen=True)
class MadeOnDemand(InMemory):
    def read(self, rows):
        return [np.full((20, 1024), row, np.float32) for row in rows]


def test_memory_stays_flat_at_ten_times_the_clips():
    def peak(clips):
        examples = Examples(
            DIMENSIONS, (stream_of(MadeOnDemand(range(clips))),), np.resize(TRAIN.labels, (clips, 2))
        )
        tracemalloc.start()
        try:
            TcGru(**SMALL, epochs=1).fit(examples, examples, [0]).predict(examples.streams)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(2)  # Imports are not to count.
    assert peak(640) < 1.1 * peak(64)


@pytest.mark.parametrize(
    ("spec", "message"),
    [("kernel=4", "odd"), ("epochs=0", "epochs"), ("lr=-1", "lr"), ("batch=1", "at least 2 clips")],
)
def test_bad_settings_are_refused(spec, message):
    with pytest.raises(Refused, match=message):
        load_head(f"tc-gru,{spec}").check(DIMENSIONS, 1)

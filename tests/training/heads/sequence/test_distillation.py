import pickle
from dataclasses import replace
from math import log

import audmetric
import numpy as np
import pytest
import torch

from affectbench.base.errors import Refused
from affectbench.training.experiment import plan_experiment
from affectbench.training.heads.interface import Examples, Teacher
from affectbench.training.heads.sequence.distillation import Lesson, confidence
from affectbench.training.heads.sequence.fusion import Fusion
from affectbench.training.heads.sequence.network import Network
from affectbench.training.heads.sequence.tc_gru import TcGru
from affectbench.training.heads.sequence.training import batch_loss
from affectbench.training.system import System
from tests.support.sequence_examples import CLASSES, DIMENSIONS, SMALL, Counted, sound_and_words, stream_of

TRAIN = sound_and_words(64, 0)
LOGITS = torch.tensor([[-log(2), 0], [log(2), 0]])  # 3, 4 and 5, 4 on a scale from 1 to 7.
LABELS = np.array([[1.0, 3], [5, 5]])


@pytest.fixture(scope="module")
def teacher():
    return Teacher(Fusion(**SMALL, epochs=10).fit(TRAIN, None, [3]), TRAIN.streams)


def sound_of(examples, teacher=None):
    return replace(examples, streams=examples.streams[:1], teacher=teacher)


def test_confidence_falls_with_the_teachers_error_as_a_share_of_the_range():
    # The errors are 2 and 1, then 0 and 1, and the range is 6.
    assert confidence(DIMENSIONS, LOGITS, LABELS).tolist() == pytest.approx([3 / 4, 11 / 12])


def test_with_classes_confidence_is_the_probability_of_the_true_one():
    assert confidence(CLASSES, LOGITS, np.array([0, 0])).tolist() == pytest.approx([1 / 3, 2 / 3])


def test_the_losses_match_values_worked_out_by_hand():
    head = TcGru(embedding=3)
    network = Network(head, [], [], outputs=2)
    rows = torch.cat([torch.tensor([[1.0, 2, 3], [1, 0, -1]]), LOGITS], dim=1)
    train, batch = Examples(DIMENSIONS, (), LABELS[::-1].copy()), np.array([1, 0])
    lesson = Lesson(torch.tensor([[-1.0, 0, 1], [2, 3, 4]]), torch.tensor([0.5, 0.75]))
    # Arousal: 2 · 2 / (1 + 4 + 1). Valence is predicted as a constant, so 0.
    labels_loss = 1 - (2 / 3 + 0) / 2
    # Clip 1 is its teacher's embedding less 1: (4/3) / (4/3 + 1). Clip 0 is its mirror image: −1.
    lesson_loss = (0.75 * (1 - 4 / 7) + 0.5 * (1 + 1)) / 2
    assert batch_loss(head, network, train, None, rows, batch).item() == pytest.approx(labels_loss)
    assert batch_loss(head, network, train, lesson, rows, batch).item() == pytest.approx(
        0.001 * labels_loss + lesson_loss
    )


def test_cross_entropy_matches_a_value_worked_out_by_hand():
    head, train = TcGru(embedding=1), Examples(CLASSES, (), np.array([0, 0]))
    rows = torch.cat([torch.zeros(2, 1), LOGITS], dim=1)
    loss = batch_loss(head, Network(head, [], [], outputs=2), train, None, rows, np.arange(2))
    assert loss.item() == pytest.approx((log(3) + log(3 / 2)) / 2)


def test_a_student_takes_on_its_teachers_embedding_and_predicts_from_sound_alone(teacher):
    head, test = TcGru(**SMALL, epochs=25), sound_and_words(60, 10)
    taught = teacher.model.apply(3, test.streams, "cpu")[0].numpy()

    def agreement(model):
        embeddings = model.apply(3, test.streams[:1], "cpu")[0].numpy()
        return np.mean(list(map(audmetric.concordance_cc, taught, embeddings)))

    student, plain = (head.fit(sound_of(TRAIN, who), None, [3]) for who in (teacher, None))
    assert agreement(student) > agreement(plain) + 0.2
    assert audmetric.concordance_cc(test.labels[:, 0], student.predict(test.streams[:1])[0, :, 0]) > 0.7
    assert len(pickle.dumps(student)) == pytest.approx(len(pickle.dumps(plain)), rel=0.05)


def test_the_teacher_reads_each_training_clip_once_and_no_other(teacher):
    words = Counted(TRAIN.streams[1].source)
    everything = sound_of(TRAIN, replace(teacher, streams=(TRAIN.streams[0], stream_of(words))))
    TcGru(**SMALL, epochs=3).fit(everything.take(np.arange(40)), everything.take(np.arange(40, 64)), [3])
    assert words.reads.tolist() == [1] * 40 + [0] * 24


def test_a_student_whose_embedding_has_another_width_is_refused_before_any_work():
    system = System(features="logmel", head="tc-gru,embedding=5", teacher="logmel+mfbf0")
    with pytest.raises(Refused, match="embedding=5 and its teacher 128"):
        plan_experiment(system, DIMENSIONS, lambda task: pytest.fail("the corpus was read"))

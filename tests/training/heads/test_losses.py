import audmetric
import numpy as np
import pytest
import torch

from affectbench.training.heads.losses import concordance_loss, task_loss
from tests.support.training_examples import CLASSES


def test_the_ccc_loss_agrees_with_audmetric_for_each_seed():
    rng = np.random.default_rng(0)
    labels = rng.uniform(1, 7, (30, 3))
    predictions = labels / 2 + rng.normal(size=(4, 30, 3))
    expected = [1 - np.mean(list(map(audmetric.concordance_cc, labels.T, p.T))) for p in predictions]
    np.testing.assert_allclose(concordance_loss(torch.tensor(predictions), torch.tensor(labels)), expected)


@pytest.mark.parametrize("clips", [1, 8])
def test_equal_constants_have_a_loss_of_one_and_no_gradient(clips):
    predictions = torch.full((clips, 2), 0.5, requires_grad=True)
    loss = concordance_loss(predictions, torch.full((clips, 2), 0.5))
    loss.backward()
    assert loss == 1 and not predictions.grad.any()


def test_cross_entropy_agrees_with_torch_for_each_seed():
    logits, labels = torch.linspace(-3, 3, 24).sin().view(2, 4, 3), torch.tensor([0, 2, 1, 2])
    expected = torch.stack([torch.nn.functional.cross_entropy(seed, labels) for seed in logits])
    torch.testing.assert_close(task_loss(CLASSES, logits, labels), expected)

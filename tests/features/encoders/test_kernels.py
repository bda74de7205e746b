import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional

from affectbench.features.encoders import kernels

sizes = st.integers(1, 9)


@given(leading=st.lists(st.integers(1, 30), max_size=2), inputs=sizes, outputs=sizes, biased=st.booleans())
def test_linear_has_torchs_values_and_gradients(leading, inputs, outputs, biased):
    torch.manual_seed(0)
    shapes = [(*leading, inputs), (outputs, inputs), (outputs,)][: 2 + biased]
    arguments = [torch.randn(shape, requires_grad=True) for shape in shapes]
    slopes = torch.randn(*leading, outputs)
    ours, theirs = kernels.linear(*arguments), functional.linear(*arguments)
    torch.testing.assert_close(ours, theirs)
    gradients = (torch.autograd.grad(output, arguments, slopes) for output in (ours, theirs))
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("share", [0.1, 0.5])
def test_dropout_drops_its_share_keeps_the_mean_and_follows_the_seed(share):
    ones = torch.ones(999, 101)
    torch.manual_seed(0)
    first, second = kernels.dropout(ones, share), kernels.dropout(ones, share)
    assert first.unique().tolist() == pytest.approx([0, 1 / (1 - share)])
    assert (first == 0).float().mean() == pytest.approx(share, abs=0.005)
    assert ((first == 0) & (second == 0)).float().mean() == pytest.approx(share**2, abs=0.005)
    torch.manual_seed(0)
    assert torch.equal(kernels.dropout(ones, share), first)


@pytest.mark.parametrize(
    ("frames", "dropped", "biased"), [(1100, 0, False), (7, 1e-9, False), (7, 1e-9, True)]
)
@torch.no_grad()
def test_every_way_to_attend_agrees_with_torch(frames, dropped, biased):
    torch.manual_seed(0)
    clip = torch.randn(3, frames, 2, 8)
    bias = torch.randn(1, 2, frames, frames) if biased else None
    expected = functional.scaled_dot_product_attention(*clip.transpose(1, 2)[:, None], bias)[0]
    torch.testing.assert_close(kernels.attend(*clip, bias, dropped), expected.transpose(0, 1))

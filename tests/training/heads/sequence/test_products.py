import pytest
import torch
from torch.nn import functional

from affectbench.training.heads.sequence.products import linear


@pytest.mark.parametrize("frames", [3, 512, 1100])
@pytest.mark.parametrize(("width", "outputs"), [(5, 9), (9, 5)])
def test_blocks_give_torchs_product_and_gradients(frames, width, outputs):
    torch.manual_seed(0)
    inputs = [
        torch.randn(shape, requires_grad=True) for shape in [(frames, width), (outputs, width), outputs]
    ]
    slopes = torch.randn(frames, outputs)
    found, expected = (
        (output, *torch.autograd.grad(output, inputs, slopes))
        for output in (linear(*inputs), functional.linear(*inputs))
    )
    torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-3)

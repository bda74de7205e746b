import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn
from torch.nn.utils.rnn import pack_sequence

from affectbench.training.heads.sequence.recurrence import run_gru


@given(st.lists(st.integers(1, 9), min_size=1, max_size=6), st.integers(1, 3), st.integers(1, 5))
def test_states_and_gradients_are_those_of_torchs_gru(lengths, layers, units):
    torch.manual_seed(sum(lengths))
    gru = nn.GRU(4, units, layers).double()
    packed = pack_sequence([torch.randn(n, 4).double() for n in sorted(lengths, reverse=True)])
    inputs = [packed.data.requires_grad_(), *gru.parameters()]
    expected = gru(packed)[0].data
    found = run_gru(gru, packed.data, packed.batch_sizes.tolist())
    slopes = torch.randn_like(expected)
    torch.testing.assert_close(found, expected, rtol=0, atol=1e-12)
    torch.testing.assert_close(
        torch.autograd.grad(found, inputs, slopes),
        torch.autograd.grad(expected, inputs, slopes),
        rtol=0,
        atol=1e-12,
    )

import numpy as np
import pytest
import torch

from affectbench.training.heads.sequence.frames import scaler_of
from affectbench.training.heads.sequence.network import Network
from affectbench.training.heads.sequence.tc_gru import TcGru
from tests.support.sequence_examples import noise, stream_of


def network_for(stream, **settings):
    torch.manual_seed(0)
    return Network(TcGru(**settings), [slice(0, 1)], [scaler_of([stream])], outputs=3)


def with_torchs_layers(network, clip):
    (branch,) = network.branches
    projected = branch.projection((torch.tensor(clip).double() - branch.mean) / branch.scale)
    states = branch.gru(projected + branch.convolution(projected.T).T.relu())[0]
    embedding = branch.embedding(states.mean(0)).tanh()
    return torch.cat([embedding, network.output(embedding)])


@pytest.mark.parametrize("kernel", [1, 3, 7])
def test_a_packed_batch_equals_torchs_layers_on_each_clip_alone(kernel):
    clips = noise(9, 5)
    stream = stream_of(clips)
    network = network_for(stream, kernel=kernel, units=6).double()
    found = network([stream], np.arange(9))
    expected = torch.stack([with_torchs_layers(network, clip) for clip in clips])
    slopes, weights = torch.randn_like(found), list(network.parameters())
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(*(torch.autograd.grad(rows, weights, slopes) for rows in (found, expected)))


def test_every_tensor_follows_the_network_to_another_device():
    stream = stream_of(noise(4, 5))
    network = network_for(stream).to("meta")
    rows = network([stream], np.arange(4))
    rows.sum().backward()
    assert rows.shape == (4, 128 + 3)
    assert {weights.grad.device.type for weights in network.parameters()} == {"meta"}

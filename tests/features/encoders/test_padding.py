"""An accelerator's way through an encoder, taken on the processor and held to the processor's own."""

import shutil

import numpy as np
import pytest
import torch

from affectbench.features.encoders import convolutions, transformer, wav2vec
from affectbench.features.encoders.speech_encoder import SpeechEncoder
from benchmark.fixtures.tiny_models import ENCODERS, edit_json, edit_weights, tiny_model

CLIPS = [
    np.random.default_rng(n).normal(0.02, 0.1, n).astype(np.float32) for n in (9_000, 400, 20_001, 3_333)
]


@pytest.fixture
def both_ways(monkeypatch):
    def results(work):
        expected = work()
        for module in (convolutions, transformer, wav2vec):
            monkeypatch.setattr(module, "prefers_few_calls", lambda values: True)
        return zip(work(), expected, strict=True)

    return results


@pytest.mark.parametrize("name", ENCODERS)
def test_padding_changes_no_clips_features(both_ways, name):
    made = SpeechEncoder(str(tiny_model(name)))
    for found, expected in both_ways(
        lambda: [*made.extract_batch(CLIPS), *made.pool_layers(CLIPS), made.extract(CLIPS[0])]
    ):
        np.testing.assert_allclose(found, expected, atol=1e-4)


def test_padding_stays_out_of_a_batch_norm_before_the_positions(both_ways, tmp_path):
    def add_norm(weights):
        for name in [name for name in weights if "pos_conv_embed.conv" in name and "weight" in name]:
            del weights[name]
        weights["encoder.pos_conv_embed.conv.weight"] = torch.full((32, 16, 16), 0.01)
        for name in ("weight", "bias", "running_mean", "running_var"):
            weights[f"encoder.pos_conv_embed.batch_norm.{name}"] = torch.linspace(0.5, 2, 32)
        weights["encoder.pos_conv_embed.batch_norm.num_batches_tracked"] = torch.tensor(1)

    folder = shutil.copytree(tiny_model("hubert"), tmp_path / "normed")
    edit_json(folder / "config.json", conv_pos_batch_norm=True)
    edit_weights(folder, add_norm)
    for found, expected in both_ways(lambda: SpeechEncoder(str(folder)).extract_batch(CLIPS)):
        np.testing.assert_allclose(found, expected, atol=1e-4)


@pytest.mark.parametrize("name", ["wav2vec2", "hubert-large"])
def test_padding_changes_no_gradient_even_after_inference(both_ways, name):
    made = SpeechEncoder(str(tiny_model(name)))
    network = wav2vec.load_wav2vec(made.checkpoint)

    def gradients():
        made.pool_layers(CLIPS)
        network.zero_grad()
        packed = transformer.Packed.of([network.front(clip) for clip in CLIPS])
        transformer.last(network.contextualise(network.project(packed), None)).means().sin().sum().backward()
        return [weights.grad for weights in network.parameters() if weights.grad is not None]

    pairs = list(both_ways(gradients))
    assert len(pairs) > 50
    for found, expected in pairs:
        torch.testing.assert_close(found, expected, rtol=0, atol=1e-4 * max(1, expected.abs().max()))

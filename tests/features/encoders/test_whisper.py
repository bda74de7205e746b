import numpy as np
import pytest
import soundfile
import torch
import transformers

from affectbench.base.errors import Refused
from affectbench.features.encoders.speech_encoder import SpeechEncoder
from affectbench.features.registry import load_features
from benchmark.fixtures.tiny_models import LAYERS, tiny_model


def unpadded(model, **settings):
    made = SpeechEncoder(str(model), padding=False, **settings)
    made.prepare()
    return made


def from_transformers(model, waveforms):
    """Each clip's states, from an encoder that is told that its input is as long as the clip."""
    encoder = transformers.AutoModel.from_pretrained(model).encoder
    preprocess = transformers.AutoFeatureExtractor.from_pretrained(model)
    positions = encoder.embed_positions.weight
    for waveform in waveforms:
        frames = -(-len(waveform) // 320)
        mels = preprocess(waveform, sampling_rate=16_000, max_length=320 * frames, return_tensors="pt")
        encoder.config.max_source_positions = frames
        encoder.embed_positions = torch.nn.Embedding.from_pretrained(positions[:frames])
        with torch.no_grad():
            output = encoder(mels.input_features, output_hidden_states=True)
        yield torch.cat([*output.hidden_states, output.last_hidden_state]).numpy()


def test_without_padding_a_batch_gives_what_transformers_gives_each_clip_alone():
    rng = np.random.default_rng(0)
    lengths = (9_000, 8_500, 9_600, 400, 260_001, 3_333, 3_000, 480_000)
    waveforms = [(0.1 * rng.standard_normal(length)).astype(np.float32) for length in lengths]
    expected = list(from_transformers(tiny_model("whisper"), waveforms))
    made = unpadded(tiny_model("whisper"))
    for pooled, states in zip(made.pool_layers(waveforms), expected, strict=True):
        np.testing.assert_allclose(pooled, states.mean(1, dtype=np.float64), atol=1e-5)
    for made.layer in (0, 1, LAYERS):
        for frames, states in zip(made.extract_batch(waveforms), expected, strict=True):
            np.testing.assert_allclose(frames, states[made.layer], atol=1e-4)


def test_real_weights_on_real_speech_agree_with_transformers(hub_model, recordings):
    model = hub_model("openai/whisper-tiny")
    paths = sorted((recordings / "emodb" / "wav").glob("*.wav"))[:5]
    waveforms = [soundfile.read(path, dtype="float32")[0] for path in paths]
    expected = [states.mean(1) for states in from_transformers(model, waveforms)]
    np.testing.assert_allclose(unpadded(model).pool_layers(waveforms), expected, atol=1e-3)
    np.testing.assert_allclose(
        unpadded(model, precision="bf16").pool_layers(waveforms[:2]), expected[:2], atol=0.5
    )


def test_padded_and_unpadded_features_are_cached_apart():
    default, padded, short = (
        load_features(f"hf,model={tiny_model('whisper')}{setting}")[0].prepare()
        for setting in ("", ",padding=true", ",padding=false")
    )
    assert default == padded != short


def test_only_whisper_takes_the_setting():
    with pytest.raises(Refused, match="padding=false is a setting of Whisper"):
        unpadded(tiny_model("wav2vec2"))

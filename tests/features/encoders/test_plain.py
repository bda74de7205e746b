"""Architectures that have no code of their own here, held to transformers."""

import numpy as np
import pytest
import torch
import transformers

from affectbench.base.errors import Refused
from affectbench.features.encoders.speech_encoder import SpeechEncoder
from benchmark.fixtures.tiny_models import LAYERS, WIDTH, edit_json, edit_weights

SIZES = {"hidden_size": WIDTH, "num_hidden_layers": LAYERS, "num_attention_heads": 2, "intermediate_size": 48}
WAVE = {**SIZES, "conv_dim": (16,) * 7, "conv_stride": (5, *[2] * 6), "conv_kernel": (10, 3, 3, 3, 3, 2, 2)}
SEQ2SEQ = {"encoder_layers": LAYERS, "decoder_layers": 1, "encoder_ffn_dim": 48, "decoder_ffn_dim": 48}
MOONSHINE = {
    "hidden_size": WIDTH,
    "intermediate_size": 48,
    "vocab_size": 32,
    "encoder_num_hidden_layers": LAYERS,
}
MODELS = {
    # The class, its preprocessor, where its encoder is, and its configuration.
    "w2v-bert": ("Wav2Vec2BertModel", "SeamlessM4T", "", SIZES),
    "conformer": ("Wav2Vec2ConformerForCTC", "Wav2Vec2", "wav2vec2_conformer", {**WAVE, "vocab_size": 32}),
    "unispeech-sat": ("UniSpeechSatModel", "Wav2Vec2", "", WAVE),
    "sew": ("SEWModel", "Wav2Vec2", "", WAVE),
    "adapter": ("Wav2Vec2Model", "Wav2Vec2", "", {**WAVE, "add_adapter": True}),
    "ast": ("ASTModel", "AST", "", SIZES),
    "moonshine": ("MoonshineForConditionalGeneration", "Wav2Vec2", "model.encoder", MOONSHINE),
    "speecht5": (
        "SpeechT5ForSpeechToText",
        "SpeechT5",
        "speecht5.encoder",
        {**SEQ2SEQ, "hidden_size": 48, "conv_dim": (16,) * 7},
    ),
    "speech-to-text": (
        "Speech2TextForConditionalGeneration",
        "Speech2Text",
        "model.encoder",
        {**SEQ2SEQ, "d_model": WIDTH, "conv_channels": 16, "vocab_size": 32},
    ),
}
CLIPS = [np.random.default_rng(n).normal(0.02, 0.1, n).astype(np.float32) for n in (9_000, 1_600, 20_001)]


def save(name, folder, **settings):
    """Save a tiny random model, and give its encoder and its preprocessor."""
    architecture, inputs, path, config = MODELS[name]
    cls = getattr(transformers, architecture)
    torch.manual_seed(0)
    model = cls(cls.config_class(**config, **settings)).eval().requires_grad_(False)
    for parameter in model.parameters():
        parameter += 0.1 * torch.randn_like(parameter)
    model.save_pretrained(folder)
    preprocess = getattr(transformers, f"{inputs}FeatureExtractor")()
    preprocess.save_pretrained(folder)
    return model.get_submodule(path), preprocess


def prepared(folder, **settings):
    made = SpeechEncoder(str(folder), **settings)
    made.prepare()
    return made


@pytest.mark.parametrize("name", MODELS)
def test_a_batch_gives_what_transformers_gives_one_clip_at_a_time(name, tmp_path):
    encoder, preprocess = save(name, tmp_path)
    expected = []
    for clip in CLIPS:
        inputs = preprocess(clip, sampling_rate=16_000, return_tensors="pt")
        output = encoder(**inputs, output_hidden_states=True)
        expected.append([state[0].numpy() for state in (*output.hidden_states, output.last_hidden_state)])
    made = prepared(tmp_path)
    assert made.depth() == LAYERS + 1
    assert made.min_seconds * made.sample_rate == min(map(len, CLIPS))
    for pooled, states in zip(made.pool_layers(CLIPS), expected, strict=True):
        np.testing.assert_allclose(pooled, [state.mean(0) for state in states], atol=1e-4, equal_nan=False)
    for made.layer in (0, LAYERS, None):
        for frames, states in zip(made.extract_batch(CLIPS), expected, strict=True):
            np.testing.assert_allclose(frames, states[-1 if made.layer is None else made.layer], atol=1e-4)


def test_bf16_is_close(tmp_path):
    save("w2v-bert", tmp_path)
    exact, rounded = (np.array(prepared(tmp_path, precision=p).pool_layers(CLIPS)) for p in ("fp32", "bf16"))
    assert 1e-4 < np.abs(rounded - exact).max() < 0.1


def test_the_end_of_the_longest_window_is_heard_by_a_model_of_fixed_length(tmp_path):
    save("ast", tmp_path)
    made = prepared(tmp_path)
    clip = np.resize(CLIPS[0], int(made.max_seconds * made.sample_rate))
    changed = clip.copy()
    changed[-1_600:] = 0
    assert np.abs(made.extract(clip) - made.extract(changed)).max() > 1e-3


def test_a_missing_weight_is_refused(tmp_path):
    save("w2v-bert", tmp_path)
    edit_weights(tmp_path, lambda weights: weights.pop("feature_projection.projection.weight"))
    with pytest.raises(Refused, match="lacks 1 weight"):
        prepared(tmp_path).load()


def test_layers_of_different_widths_give_frames_but_no_table_of_means(tmp_path):
    save("adapter", tmp_path, output_hidden_size=8)
    assert prepared(tmp_path).extract(CLIPS[0]).shape[1] == 8
    with pytest.raises(Refused, match="differ in width"):
        prepared(tmp_path).pool_layers(CLIPS)


def test_code_that_comes_with_a_model_is_neither_run_nor_asked_about(tmp_path, monkeypatch):
    save("w2v-bert", tmp_path)
    ran = tmp_path / "ran"
    (tmp_path / "own.py").write_text(f"open({str(ran)!r}, 'w').close()")
    edit_json(
        tmp_path / "config.json", model_type="own", auto_map={"AutoConfig": "own.C", "AutoModel": "own.M"}
    )
    monkeypatch.setattr("builtins.input", lambda prompt: "y")
    with pytest.raises(Refused, match="could not be loaded"):
        prepared(tmp_path).load()
    assert not ran.exists()

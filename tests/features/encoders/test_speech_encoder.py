import pickle
import shutil
import subprocess
import sys

import numpy as np
import pytest
import soundfile
import torch
import transformers
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.torch import load_file

from affectbench.base.errors import Refused
from affectbench.base.progress import log
from affectbench.base.specs import configure, parse_spec
from affectbench.features.encoders.presets import PRESETS
from affectbench.features.encoders.speech_encoder import SpeechEncoder
from benchmark.fixtures.tiny_models import ENCODERS, LAYERS, WIDTH, edit_json, edit_weights, tiny_model


def noise(*lengths):
    rng = np.random.default_rng(0)
    return [(0.1 * rng.standard_normal(length) + 0.02).astype(np.float32) for length in lengths]


def encoder(model, **settings):
    made = SpeechEncoder(str(model), **settings)
    made.prepare()
    return made


def one_at_a_time(model, waveforms):
    """Each clip's `hidden_states` and then its `last_hidden_state`, from transformers alone."""
    network = transformers.AutoModel.from_pretrained(model)
    preprocess = transformers.AutoFeatureExtractor.from_pretrained(model)
    whisper = network.config.model_type == "whisper"
    for waveform in waveforms:
        values = preprocess(waveform, sampling_rate=16_000, return_tensors="pt")[network.main_input_name]
        with torch.no_grad():
            output = (network.encoder if whisper else network)(values, output_hidden_states=True)
        states = torch.cat([*output.hidden_states, output.last_hidden_state]).numpy()
        yield states[:, : int(np.ceil(len(waveform) / 320))] if whisper else states


@pytest.fixture
def copy_of(tmp_path):
    return lambda name: shutil.copytree(tiny_model(name), tmp_path / name)


@pytest.mark.parametrize("name", ENCODERS)
def test_a_batch_gives_what_transformers_gives_one_clip_at_a_time(name):
    waveforms = noise(9_000, 400, 260_001, 3_333)
    expected = list(one_at_a_time(tiny_model(name), waveforms))
    made = encoder(tiny_model(name))
    assert made.depth() == LAYERS + 1
    for pooled, states in zip(made.pool_layers(waveforms), expected, strict=True):
        np.testing.assert_allclose(pooled, states.mean(1, dtype=np.float64), atol=1e-5)
    for made.layer in (0, 1, LAYERS, None):
        for frames, states in zip(made.extract_batch(waveforms), expected, strict=True):
            assert frames.dtype == np.float32
            np.testing.assert_allclose(frames, states[-1 if made.layer is None else made.layer], atol=1e-4)


@pytest.mark.parametrize("model", ["facebook/wav2vec2-base-960h", "openai/whisper-tiny"])
def test_real_models_match_transformers_on_real_speech(model, hub_model, recordings):
    names = ("03a01Fa", "08a02Tb", "03a02Nc")
    waveforms = [soundfile.read(recordings / f"emodb/wav/{name}.wav", dtype="float32")[0] for name in names]
    pooled = encoder(hub_model(model)).pool_layers(waveforms)
    for got, states in zip(pooled, one_at_a_time(model, waveforms), strict=True):
        np.testing.assert_allclose(got, states.mean(1, dtype=np.float64), atol=1e-4, rtol=0)


@pytest.fixture(scope="module")
def group_norm():
    return encoder(tiny_model("wav2vec2"))


@settings(max_examples=15)
@given(lengths=st.lists(st.integers(1, 8_000), min_size=1, max_size=5))
def test_no_clip_of_any_length_depends_on_its_batch(group_norm, lengths):
    waveforms = noise(*lengths)
    for frames, waveform in zip(group_norm.extract_batch(waveforms), waveforms, strict=True):
        assert np.isfinite(frames).all()
        np.testing.assert_allclose(frames, group_norm.extract(waveform), atol=1e-4)


@pytest.mark.parametrize("name", ["wav2vec2", "whisper"])
def test_frames_of_a_layer_do_not_compute_the_layers_above(name):
    made, ran = encoder(tiny_model(name), layer=1), []
    model = made._inference.network.model
    for number, layer in enumerate(model.layers if name == "whisper" else model.encoder.layers, 1):
        layer.final_layer_norm.register_forward_hook(lambda *_, number=number: ran.append(number))
    made.extract(*noise(4_000))
    assert ran == [1]


@pytest.mark.parametrize("name", ["wav2vec2", "wavlm-large", "whisper"])
def test_bf16_is_close_but_not_the_default(name):
    waveforms = noise(9_000, 5_000)
    exact = np.array(encoder(tiny_model(name)).pool_layers(waveforms))
    rounded = np.array(encoder(tiny_model(name), precision="bf16").pool_layers(waveforms))
    assert rounded.dtype == np.float32
    assert 1e-4 < np.abs(rounded - exact).max() < 0.1


def test_vad_appends_audeerings_head_on_the_mean_of_the_output():
    folder, waveforms = tiny_model("audeering"), noise(9_000, 5_000)
    weights = {
        name.removeprefix("classifier."): value.numpy()
        for name, value in load_file(folder / "model.safetensors").items()
    }
    pooled = encoder(folder, vad=True).pool_layers(waveforms)
    frames = encoder(folder, vad=True, layer=1).extract_batch(waveforms)
    for clip, states in enumerate(one_at_a_time(folder, waveforms)):
        inner = np.tanh(weights["dense.weight"] @ states[-1].mean(0) + weights["dense.bias"])
        ratings = weights["out_proj.weight"] @ inner + weights["out_proj.bias"]
        np.testing.assert_allclose(pooled[clip][-1], [*states[-1].mean(0), *ratings], atol=1e-5)
        np.testing.assert_allclose(frames[clip].mean(0), [*states[1].mean(0), *ratings], atol=1e-5)


def test_vad_is_refused_without_the_head():
    with pytest.raises(Refused, match=r"lacks 4 weights(?s:.*)classifier.dense.bias"):
        encoder(tiny_model("wav2vec2"), vad=True).load()


@pytest.mark.parametrize(
    ("name", "weight"),
    [
        ("wav2vec2", "wav2vec2.encoder.layers.1.attention.k_proj.weight"),
        ("hubert", "encoder.pos_conv_embed.conv.parametrizations.weight.original0"),
        ("whisper", "model.encoder.embed_positions.weight"),
    ],
)
@pytest.mark.parametrize("damage", [dict.pop, lambda weights, name: weights.update({name: torch.ones(5)})])
def test_a_missing_or_misshapen_weight_is_refused(copy_of, name, weight, damage):
    folder = copy_of(name)
    edit_weights(folder, lambda weights: damage(weights, weight))
    with pytest.raises(Refused, match="lacks 1 weight") as refusal:
        encoder(folder).load()
    assert weight.endswith(refusal.value.problems[0])


def test_whisper_needs_no_decoder(copy_of):
    folder, (waveform,) = copy_of("whisper"), noise(700)
    edit_weights(folder, lambda weights: [weights.pop(name) for name in list(weights) if "decoder" in name])
    np.testing.assert_array_equal(
        encoder(folder).extract(waveform), encoder(tiny_model("whisper")).extract(waveform)
    )


def test_whisper_refuses_rather_than_cuts_a_long_clip():
    made = encoder(tiny_model("whisper"))
    assert made.extract(*noise(int(made.max_seconds * made.sample_rate))).shape == (1500, WIDTH)
    with pytest.raises(Refused, match="30 seconds"):
        made.extract(*noise(480_001))


def test_half_precision_weights_in_torchs_own_format_run_in_float32(copy_of):
    folder, waveforms = copy_of("hubert"), noise(4_000)
    edit_weights(
        folder,
        lambda weights: weights.update({name: value.half().float() for name, value in weights.items()}),
    )
    expected = encoder(folder).pool_layers(waveforms)
    weights = load_file(folder / "model.safetensors")
    torch.save({name: value.half() for name, value in weights.items()}, folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()
    edit_json(folder / "config.json", dtype="float16")
    np.testing.assert_allclose(encoder(folder).pool_layers(waveforms), expected, atol=1e-6)


def test_the_preprocessor_sets_the_sample_rate_from_either_file(copy_of):
    folder = copy_of("wav2vec2")
    (folder / "preprocessor_config.json").unlink()
    with pytest.raises(Refused, match=r"no preprocessor_config\.json"):
        encoder(folder)
    preprocessor = transformers.Wav2Vec2FeatureExtractor(sampling_rate=8_000)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    transformers.Wav2Vec2Processor(preprocessor, tokenizer).save_pretrained(folder)
    assert encoder(folder).sample_rate == 8_000


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("bert", {}, 'is a "bert" model'),
        ("wav2vec2", {"layer": LAYERS + 1}, f"choose 0 to {LAYERS}"),
        ("whisper", {"layer": -1}, "no layer -1"),
        ("whisper", {"vad": True}, "audEERING's head"),
    ],
)
def test_what_cannot_work_is_refused_before_loading(name, settings, message):
    with pytest.raises(Refused, match=message):
        encoder(tiny_model(name), **settings)


def test_damaged_weights_are_refused(copy_of):
    folder = copy_of("wavlm")
    (folder / "model.safetensors").write_text("version https://git-lfs.github.com/spec/v1")
    with pytest.raises(Refused, match="could not be loaded"):
        encoder(folder).load()


def test_weights_replaced_after_preparing_are_refused(copy_of):
    folder = copy_of("wavlm")
    made = encoder(folder)
    edit_weights(folder, lambda weights: weights["encoder.layer_norm.bias"].add_(1))
    with pytest.raises(Refused, match="have changed"):
        made.load()


def test_a_loaded_encoder_pickles_without_its_weights(group_norm):
    (waveform,) = noise(2_000)
    expected = group_norm.extract(waveform)
    pickled = pickle.dumps(group_norm)
    assert len(pickled) < 2_000
    np.testing.assert_array_equal(pickle.loads(pickled).extract(waveform), expected)


def test_preparing_a_downloaded_model_needs_neither_torch_nor_the_network(hub_model):
    identity = SpeechEncoder(hub_model("openai/whisper-tiny")).prepare()
    script = """
import sys
def no_network(event, arguments):
    assert not event.startswith(("socket.connect", "socket.getaddrinfo"))
sys.addaudithook(no_network)
from affectbench.features.encoders.speech_encoder import SpeechEncoder
print(SpeechEncoder("openai/whisper-tiny").prepare())
assert not {"torch", "transformers"} & set(sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == identity


def test_every_preset_declares_its_licence_before_any_download():
    for name in PRESETS.keys() - {"hf"}:
        made = configure(SpeechEncoder, parse_spec(name), PRESETS[name].settings)
        saw_msp = name in ("w2v2-lr-er", "w2v2-lr-vad")
        assert made.licence == ("CC BY-NC-SA 4.0" if saw_msp else "Apache-2.0")
        assert ("msp-podcast" in made.trained_on) == saw_msp


def test_audeerings_model_is_known_by_id_and_in_a_folder():
    by_id = SpeechEncoder("audEERING/wav2vec2-large-robust-12-ft-emotion-msp-dim")
    for made in (by_id, encoder(tiny_model("audeering"))):
        assert made.licence == "CC BY-NC-SA 4.0"
        assert "msp-podcast" in made.trained_on


@pytest.mark.parametrize(
    ("card", "declared"),
    [
        (
            "---\nlicense: mit\ndatasets:\n- lab/MSP_Podcast\n- emodb\n---\n",
            ("mit", ("msp-podcast", "emodb")),
        ),
        ("---\ndatasets: emodb\n---\n", ("unknown", ("emodb",))),
        ("---\n: [\n---\n", ("unknown", ())),
        ("No front matter.", ("unknown", ())),
    ],
)
def test_another_model_declares_what_its_card_says(copy_of, card, declared):
    folder = copy_of("hubert")
    (folder / "README.md").write_text(card)
    made = encoder(folder)
    assert (made.licence, made.trained_on) == declared


@pytest.fixture
def warnings_of(caplog, monkeypatch):
    """What preparing a model says. A run from the cache prepares it too, and never loads it."""
    monkeypatch.setattr(log, "propagate", True)

    def prepare(model, **settings):
        caplog.clear()
        encoder(model, **settings)
        return caplog.text

    return prepare


@pytest.mark.parametrize("name", ["wav2vec2", "whisper"])
def test_a_dropped_classifier_is_told_once(copy_of, warnings_of, name):
    folder = copy_of(name)
    assert not warnings_of(folder)
    transformers.AutoModelForAudioClassification.from_pretrained(folder).save_pretrained(folder)
    assert f"--features classifier,model={folder} --head none" in warnings_of(folder)
    assert not warnings_of(folder, layer=1)


def test_a_classifier_of_any_name_is_told_unless_its_ratings_are_used(copy_of, warnings_of):
    edit_json((folder := copy_of("audeering")) / "config.json", architectures=["EmotionModel"])
    assert not warnings_of(folder, vad=True)
    assert "Add vad=true" in warnings_of(folder)


@pytest.mark.parametrize("name", ["wav2vec2", "whisper"])
def test_every_copy_to_the_device_is_waited_for(name):
    copies = []

    class Watching(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            if function in (torch.Tensor.to, torch.Tensor.copy_):
                copies.append(kwargs or {})
            return function(*args, **(kwargs or {}))

    made = encoder(tiny_model(name))
    made.load()
    with Watching():
        made.extract(*noise(4_000))
    assert copies and not any(copy.get("non_blocking") for copy in copies)

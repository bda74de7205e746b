"""Tiny random models of each architecture, saved in the layout of the real ones.

`tiny_model(name)` gives a folder that is built once in a process and must not be changed.
"""

import atexit
import json
import shutil
import string
import tempfile
from functools import cache
from pathlib import Path

import torch
import transformers
from safetensors.torch import load_file, save_file

WIDTH = 32
LAYERS = 3

_SPEECH = {
    "hidden_size": WIDTH,
    "num_attention_heads": 2,
    "intermediate_size": 48,
    "conv_dim": (16,) * 7,
    "num_conv_pos_embeddings": 16,
    "num_conv_pos_embedding_groups": 2,
    "vocab_size": 32,
}
_LARGE = {"feat_extract_norm": "layer", "do_stable_layer_norm": True, "conv_bias": True}
_WAV2VEC = {
    "wav2vec2": ("Wav2Vec2ForCTC", {}),
    "wav2vec2-large": ("Wav2Vec2ForPreTraining", _LARGE),
    "wav2vec2-adapters": ("Wav2Vec2Model", {**_LARGE, "adapter_attn_dim": 4}),
    "hubert": ("HubertModel", {"feat_proj_layer_norm": False}),
    "hubert-large": ("HubertForCTC", _LARGE),
    "wavlm": ("WavLMModel", {}),
    "wavlm-large": ("WavLMModel", _LARGE),
    "data2vec": ("Data2VecAudioModel", {"num_conv_pos_embeddings": 2}),
}
WAV2VEC_FAMILY = tuple(_WAV2VEC)
"""`wav2vec2` and `hubert-large` are CTC recognisers with a tokenizer."""
ENCODERS = (*WAV2VEC_FAMILY, "audeering", "whisper")


@cache
def tiny_model(name, layers=LAYERS):
    """The folder of one of `ENCODERS`, or of `bert`."""
    folder = Path(tempfile.mkdtemp(prefix=f"tiny-{name}-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        {"audeering": _audeering, "whisper": _whisper, "bert": _bert}.get(name, _wav2vec)(
            folder, name, layers
        )
    return folder


def edit_weights(folder, change):
    """Apply `change` to the dictionary of a saved model's weights."""
    weights = {name: value.clone() for name, value in load_file(folder / "model.safetensors").items()}
    change(weights)
    save_file(weights, folder / "model.safetensors", {"format": "pt"})


def edit_json(path, **values):
    path.write_text(json.dumps({**json.loads(path.read_text()), **values}))


def _save(model, folder):
    # Fresh norms are all alike and fresh biases are zero, which would hide a mix-up between them.
    with torch.no_grad():
        for parameter in model.parameters():
            parameter += 0.1 * torch.randn_like(parameter)
    transformers.logging.disable_progress_bar()
    model.save_pretrained(folder)


def _wav2vec(folder, name, layers):
    architecture, settings = _WAV2VEC[name]
    cls = getattr(transformers, architecture)
    _save(cls(cls.config_class(num_hidden_layers=layers, **{**_SPEECH, **settings})), folder)
    transformers.Wav2Vec2FeatureExtractor(do_normalize=name != "wavlm").save_pretrained(folder)
    if architecture.endswith("CTC"):
        letters = ["<pad>", "<s>", "</s>", "<unk>", "|", "'", *string.ascii_uppercase]
        (folder / "vocab.json").write_text(json.dumps({letter: i for i, letter in enumerate(letters)}))
        transformers.Wav2Vec2CTCTokenizer(str(folder / "vocab.json")).save_pretrained(folder)
    if name == "wav2vec2":
        edit_weights(folder, lambda weights: weights.pop("wav2vec2.masked_spec_embed"))


def _audeering(folder, name, layers):
    def swap_head(weights):
        del weights["lm_head.weight"], weights["lm_head.bias"]
        for layer, outputs in (("dense", WIDTH), ("out_proj", 3)):
            weights[f"classifier.{layer}.weight"] = 0.3 * torch.randn(outputs, WIDTH)
            weights[f"classifier.{layer}.bias"] = torch.randn(outputs)

    labels = dict(enumerate(("arousal", "dominance", "valence")))
    config = transformers.Wav2Vec2Config(num_hidden_layers=layers, **_SPEECH, **_LARGE, id2label=labels)
    _save(transformers.Wav2Vec2ForCTC(config), folder)
    transformers.Wav2Vec2FeatureExtractor(return_attention_mask=True).save_pretrained(folder)
    edit_weights(folder, swap_head)
    edit_json(folder / "config.json", architectures=["Wav2Vec2ForSpeechClassification"])


def _whisper(folder, name, layers):
    specials = ["endoftext", "startoftranscript", "en", "de", "translate", "transcribe", "notimestamps"]
    specials = [f"<|{special}|>" for special in specials]
    vocabulary = {token: i for i, token in enumerate([*string.ascii_lowercase, "Ġ", *specials])}
    end, start, english, german, translate, transcribe, no_timestamps = map(vocabulary.get, specials)
    tokens = {"pad_token_id": end, "bos_token_id": end, "eos_token_id": end, "decoder_start_token_id": start}
    config = transformers.WhisperConfig(
        vocab_size=len(vocabulary),
        d_model=WIDTH,
        encoder_layers=layers,
        decoder_layers=1,
        encoder_attention_heads=2,
        decoder_attention_heads=2,
        encoder_ffn_dim=48,
        decoder_ffn_dim=48,
        begin_suppress_tokens=None,
        **tokens,
    )
    model = transformers.WhisperForConditionalGeneration(config)
    model.generation_config = transformers.GenerationConfig(
        max_length=12,
        is_multilingual=True,
        lang_to_id={"<|en|>": english, "<|de|>": german},
        task_to_id={"translate": translate, "transcribe": transcribe},
        no_timestamps_token_id=no_timestamps,
        **tokens,
    )
    _save(model, folder)
    transformers.WhisperFeatureExtractor().save_pretrained(folder)
    tokenizer = transformers.WhisperTokenizer(vocabulary, [], additional_special_tokens=specials[1:])
    tokenizer.save_pretrained(folder)


def _bert(folder, name, layers):
    letters = string.ascii_lowercase
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "'", *letters, *(f"##{c}" for c in letters)]
    config = transformers.BertConfig(
        vocab_size=len(tokens),
        hidden_size=WIDTH,
        num_hidden_layers=layers,
        num_attention_heads=2,
        intermediate_size=48,
    )
    _save(transformers.BertForMaskedLM(config), folder)
    transformers.BertTokenizer({token: i for i, token in enumerate(tokens)}).save_pretrained(folder)

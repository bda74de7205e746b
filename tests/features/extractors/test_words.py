import subprocess

import numpy as np
import pytest

from affectbench.base.errors import Refused
from affectbench.features.registry import load_features
from benchmark.fixtures.tiny_models import WIDTH, tiny_model
from tests.support.corpora_and_plugins import InTurn, everything, noise, stream, table_of, write_clips

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")


def words(asr, settings=""):
    return f"words,asr={tiny_model(asr)},bert={tiny_model('bert')}{settings}"


def prepared(spec):
    (features,) = load_features(spec)
    features.prepare()
    return features.factory.fresh()


@pytest.mark.parametrize(("setting", "layer"), [("", -1), (",layer=1", 1)])
def test_tokens_equal_berts_on_each_text_alone(setting, layer):
    texts = ["a much longer text than the others", "", "hi", "hi"]
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny_model("bert"))
    model = transformers.AutoModel.from_pretrained(tiny_model("bert"))
    for text, found in zip(texts, prepared(words("wav2vec2", setting)).embed(texts), strict=True):
        states = model(**tokenizer(text, return_tensors="pt"), output_hidden_states=True).hidden_states
        np.testing.assert_allclose(found, states[layer][0].detach(), atol=1e-4)


def test_a_text_longer_than_bert_takes_keeps_every_token():
    assert prepared(words("wav2vec2")).embed(["a " * 600])[0].shape == (600 + 4, WIDTH)


@pytest.mark.parametrize("asr", ["wav2vec2", "hubert-large", "whisper"])
def test_a_transcript_does_not_depend_on_its_batch(asr):
    extractor, clips = prepared(words(asr)), [noise(24_000, 1), np.zeros(2000, np.float32), noise(3000, 2)]
    together = extractor.transcribe(clips)
    assert together == [extractor.transcribe([clip])[0] for clip in clips]
    assert together[0] and together[1] == ""


def test_transcripts_are_cached_for_every_text_model_and_may_be_empty(tmp_path):
    clips, workers = write_clips(tmp_path, [noise(9000), np.zeros(2000)]), InTurn()
    frames = everything(stream(words("hubert-large"), clips, tmp_path, "frames", workers))
    pooled = stream(words("hubert-large", ",layer=1"), clips, tmp_path, workers=workers).matrix()
    texts = load_features(words("hubert-large"))[0].transcripts(clips, tmp_path, workers)
    assert [unit.kind for unit in workers.units] == ["transcripts", "frames", "pooled"]
    assert texts[1] == "" and frames[1].shape == (2, WIDTH) and pooled.shape == (2, WIDTH)
    np.testing.assert_allclose(frames[0], prepared(words("hubert-large")).embed(texts[:1])[0], atol=1e-5)


@pytest.mark.parametrize(
    ("asr", "setting", "reason"),
    [
        ("hubert", "", "lacks 2 weights"),
        ("whisper", ",language=xx", "no language"),
        ("whisper", ",layer=9", "no layer"),
    ],
)
def test_a_model_that_cannot_do_the_job_is_refused(tmp_path, asr, setting, reason):
    with pytest.raises(Refused, match=reason):
        stream(words(asr, setting), write_clips(tmp_path, 1), tmp_path)


@pytest.mark.parametrize("model", ["openai/whisper-tiny", "facebook/wav2vec2-base-960h"])
def test_real_recognisers_hear_synthetic_speech(tmp_path, program, hub_model, model):
    sentence, path = "i am really happy to see you", tmp_path / "a.wav"
    subprocess.run([program("espeak-ng"), "-v", "en-us", "-s", "140", "-w", path, sentence], check=True)
    (features,) = load_features(f"words,asr={hub_model(model)},bert={tiny_model('bert')}")
    (text,) = features.transcripts(table_of([path]), tmp_path, InTurn())
    assert text.lower().rstrip(".") == sentence

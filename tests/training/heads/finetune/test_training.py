import pickle
import shutil
import time
from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers

from affectbench.base.errors import Refused
from affectbench.features.encoders.speech_encoder import SpeechEncoder
from affectbench.features.streams import InMemory, Stream
from affectbench.scoring.task import Task
from affectbench.training.heads.epochs import batches_of
from affectbench.training.heads.finetune import training as finetune_training
from affectbench.training.heads.finetune.head import Finetune
from affectbench.training.heads.finetune.training import Design, _Network
from affectbench.training.heads.interface import Examples, FitContext
from affectbench.training.heads.registry import load_head
from benchmark.fixtures.tiny_models import WAV2VEC_FAMILY, edit_json, edit_weights, tiny_model

CLASSES = Task(name="t", corpus="c", targets=("pitch",), classes=("low", "high"), metrics=("uar",))
DIMENSION = Task(name="t", corpus="c", targets=("pitch",), range=(1, 7), metrics=("ccc",))
PREFIX = "encoder.network.model."


def tones(number, head, model=None, task=CLASSES, samples=None, seed=0, **settings):
    """Clips whose label is their pitch, in the form that `head` takes."""
    rng = np.random.default_rng(seed)
    high = np.arange(number) % 2
    lengths = rng.integers(3_000, 6_000, number) if samples is None else samples
    waveforms = [
        (np.sin(np.arange(n) * (0.1 + 0.9 * h)) + 0.1 * rng.standard_normal(n)).astype(np.float32)
        for n, h in zip(lengths, high, strict=True)
    ]
    encoder = SpeechEncoder(str(model or tiny_model("wav2vec2")), **settings)
    encoder.prepare()
    arrays = waveforms if head.form == "audio" else [layers[-1] for layers in encoder.pool_layers(waveforms)]
    stream = Stream("tiny", head.form, InMemory(arrays), np.arange(number), encoder)
    return Examples(task, (stream,), high if task.classes else 2.0 + 4.0 * high[:, None])


def fitted(head, examples, seed=0):
    return head.fit(examples, None, [seed]).weights[0]


def assert_same(a, b):
    assert a.keys() == b.keys()
    for name in a:
        np.testing.assert_array_equal(a[name], b[name], err_msg=name)


@pytest.mark.parametrize("name", ["wav2vec2", "wavlm-large"])
@pytest.mark.parametrize("part", ["none", "encoder", "context", "all"])
def test_exactly_the_named_part_changes_and_only_that_is_saved(name, part):
    head = Finetune(part, epochs=2, batch=4, lr=1e-3, weight_decay=0)
    saved = fitted(head, tones(8, head, tiny_model(name)))
    pretrained = transformers.AutoModel.from_pretrained(tiny_model(name)).state_dict()
    front = {key for key in pretrained if key.startswith("feature_extractor.")}
    expected = {"none": set(), "encoder": front, "context": pretrained.keys() - front, "all": set(pretrained)}
    assert {key.removeprefix(PREFIX) for key in saved if not key.startswith("head.")} == expected[part]
    # A key's bias adds the same to every score of a query, so it has no gradient.
    for key in expected[part]:
        assert "k_proj.bias" in key or not np.array_equal(saved[PREFIX + key], pretrained[key]), key


@pytest.mark.parametrize(
    ("name", "part"),
    [*((name, "all") for name in WAV2VEC_FAMILY), ("wav2vec2", "context"), ("wav2vec2", "none")],
)
def test_training_matches_a_plain_transformers_loop(name, part, tmp_path, monkeypatch):
    monkeypatch.setattr(finetune_training, "_WEIGHTS_WORTH_A_STEP", 1000)
    folder = shutil.copytree(tiny_model(name), tmp_path / name)
    random = ("hidden_dropout", "attention_dropout", "activation_dropout", "feat_proj_dropout", "layerdrop")
    edit_json(folder / "config.json", apply_spec_augment=False, **dict.fromkeys(random, 0.0))
    head = Finetune(part, epochs=2, batch=2, lr=1e-3, dropout=0)
    examples = tones(4, head, folder)
    waveforms = tones(4, Finetune(), folder).streams[0].read(np.arange(4))

    model = transformers.AutoModel.from_pretrained(folder).train().requires_grad_(part != "none")
    model.feature_extractor.requires_grad_(part == "all")
    preprocess = transformers.AutoFeatureExtractor.from_pretrained(folder)
    first, _, output = start = _Network(Design.of(head, examples), 3, "cpu").head

    def logits(positions):
        clips = [preprocess(waveforms[at], sampling_rate=16_000, return_tensors="pt") for at in positions]
        return torch.cat([output(first(model(**clip).last_hidden_state).mean(1)) for clip in clips])

    optimizer = torch.optim.AdamW([*model.parameters(), *start.parameters()], 1e-3, weight_decay=0.2)
    for epoch in range(2):
        for batch in batches_of(np.random.default_rng([3, epoch]).permutation(4), 2):
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(logits(batch), torch.tensor(examples.labels[batch])).backward()
            optimizer.step()
    predicted = head.fit(examples, None, [3]).predict(examples.streams)[0]
    np.testing.assert_allclose(predicted, logits(range(4)).softmax(1).detach(), atol=1e-4)


@pytest.mark.parametrize("task", [CLASSES, DIMENSION])
@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_it_learns_classes_and_dimensions(task, precision):
    head = Finetune(epochs=10, batch=4, lr=5e-3, masking=False)
    train, validation, test = (tones(12, head, task=task, seed=n, precision=precision) for n in range(3))
    model = pickle.loads(pickle.dumps(head.fit(train, validation, [0])))
    (predicted,) = model.predict(test.streams)
    if task.classes:
        np.testing.assert_array_equal(predicted.argmax(1), test.labels)
    else:
        np.testing.assert_allclose(predicted, test.labels, atol=1.2)


def test_nothing_carries_over_between_folds_or_seeds():
    head = Finetune("all", epochs=1, batch=2, lr=1e-2)
    examples = tones(8, head)
    one, other = examples.take(np.arange(4)), examples.take(np.arange(4, 8))
    alone = fitted(head, one, seed=1)
    fitted(head, other, seed=1)
    first, second = head.fit(one, None, [0, 1]).weights
    assert_same(second, alone)
    assert not np.array_equal(first[PREFIX + "masked_spec_embed"], second[PREFIX + "masked_spec_embed"])


def test_the_best_epoch_on_validation_is_kept():
    head = Finetune(epochs=4, batch=4, lr=5e-3)
    train, validation = tones(8, head, task=DIMENSION), tones(8, head, task=DIMENSION, seed=1)
    validation = replace(validation, labels=8 - validation.labels)
    by_epoch = [replace(head, epochs=epochs).fit(train, None, [0]) for epochs in (1, 2, 3, 4)]
    truth = validation.labels[:, 0]
    scores = []
    for model in by_epoch:
        values = model.predict(validation.streams)[0, :, 0]
        spread = values.var() + truth.var() + (values.mean() - truth.mean()) ** 2
        scores.append(2 * np.cov(values, truth, bias=True)[0, 1] / spread)
    assert np.argmax(scores) < 3
    assert_same(head.fit(train, validation, [0]).weights[0], by_epoch[np.argmax(scores)].weights[0])


@pytest.mark.parametrize("part", ["context", "all"])
def test_an_interrupted_fit_resumes_to_the_same_weights(part, tmp_path):
    head = Finetune(part, epochs=3, batch=2, lr=1e-3)
    examples, shares = tones(4, head), []

    def interrupt(share):
        if share > 0.7:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        head.fit(examples, None, [0], FitContext(scratch=tmp_path, report=interrupt))
    resumed = head.fit(examples, None, [0], FitContext(scratch=tmp_path, report=shares.append))
    assert min(shares) > 2 / 3
    assert_same(resumed.weights[0], fitted(head, examples))


@pytest.mark.parametrize(("part", "random"), [("encoder", False), ("context", True)])
def test_a_frozen_transformer_has_no_dropout_or_masking(part, random):
    head = Finetune(part, dropout=0)
    examples = tones(2, head)
    network = _Network(Design.of(head, examples), 0, "cpu")
    forward = network.reader(examples.streams, repeated=True)
    plain = forward(np.arange(2))
    network.train()
    assert torch.allclose(forward(np.arange(2)), plain, atol=1e-5) != random


def test_a_frozen_front_end_reads_each_clip_once(monkeypatch):
    head, reads = Finetune(epochs=3), []
    train, validation = tones(4, head), tones(2, head)
    read = InMemory.read
    monkeypatch.setattr(InMemory, "read", lambda source, rows: reads.extend(rows) or read(source, rows))
    head.fit(train, validation, [0])
    assert len(reads) == 6


@pytest.mark.parametrize("part", ["context", "all"])
def test_clips_of_any_length_train(part):
    head = Finetune(part, epochs=2, batch=1)
    examples = tones(6, head, samples=[1, 400, 3_300, 3_600, 3_840, 200_000])
    assert np.isfinite(head.fit(examples, examples, [0]).predict(examples.streams)).all()


def test_a_long_clip_is_predicted_from_all_of_it():
    head = Finetune(epochs=1)
    model = head.fit(tones(2, head), None, [0])
    (stream,) = tones(2, head, samples=[150_000, 150_000]).streams
    halves = stream.read(np.arange(2))
    stream = replace(stream, source=InMemory([*halves, np.concatenate(halves)]), rows=np.arange(3))
    odds = np.diff(np.log(model.predict([stream])[0]))[:, 0]
    assert odds[2] == pytest.approx(odds[:2].mean(), abs=1e-5)
    assert abs(odds[0] - odds[1]) > 1e-3


def test_a_layer_setting_leaves_out_the_layers_above():
    head = Finetune(epochs=1)
    saved = fitted(head, tones(2, head, layer=1))
    assert {key.split(".layers.")[1][0] for key in saved if ".layers." in key} == {"0"}


def test_a_model_refuses_other_pretrained_weights(tmp_path):
    folder, head = shutil.copytree(tiny_model("hubert"), tmp_path / "hubert"), Finetune(epochs=1)
    examples = tones(2, head, folder)
    model = head.fit(examples, None, [0])
    edit_weights(folder, lambda weights: weights["feature_extractor.conv_layers.0.conv.weight"].mul_(2))
    with pytest.raises(Refused, match="have changed"):
        model.predict(examples.streams)


def test_the_estimate_scales_a_trial_to_the_whole_fit(monkeypatch):
    head = Finetune(epochs=10, batch=2)
    train, validation = tones(40, head), tones(16, head)
    clips = []
    reader = _Network.reader

    def counting(*arguments, **keywords):
        forward = reader(*arguments, **keywords)
        return lambda positions: clips.extend(positions) or forward(positions)

    monkeypatch.setattr(_Network, "reader", counting)
    monkeypatch.setattr(time, "perf_counter", lambda: float(len(clips)))
    assert head.estimate(train, validation) == 10 * (40 + 16)
    assert len(clips) < 20


@pytest.mark.parametrize(("name", "settings"), [("whisper", {}), ("audeering", {"vad": True})])
def test_an_encoder_that_cannot_be_trained_is_refused(name, settings):
    with pytest.raises(Refused, match="cannot train"):
        fitted(Finetune(), tones(2, Finetune(), tiny_model(name), **settings))


def test_settings_that_cannot_work_are_refused():
    assert load_head("finetune,part=none").part == "none"
    for spec in ("part=front", "dropout=1", "epochs=0"):
        with pytest.raises(Refused, match="not a valid"):
            load_head(f"finetune,{spec}")
    with pytest.raises(Refused, match="cannot be joined"):
        Finetune().check(CLASSES, 2)
    with pytest.raises(Refused, match="at least 2"):
        Finetune(batch=1).check(DIMENSION, 1)


def test_a_saved_model_follows_its_pretrained_one_to_another_folder(tmp_path):
    folder, head = shutil.copytree(tiny_model("hubert"), tmp_path / "hubert"), Finetune(epochs=1)
    examples = tones(2, head, folder)
    model = head.fit(examples, None, [0])
    expected = model.predict(examples.streams)
    moved = tones(2, head, folder.rename(tmp_path / "moved"))
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(moved.streams), expected)


class LikeAppleGpu(torch.overrides.TorchFunctionMode):
    """Refuses float64 that is sent to the device "cpu:1", which is otherwise the processor."""

    def __torch_function__(self, function, types, arguments=(), keywords=None):
        result = function(*arguments, **(keywords or {}))
        places = [
            str(a) for a in (*arguments, *(keywords or {}).values()) if isinstance(a, str | torch.device)
        ]
        if "cpu:1" in places and getattr(result, "dtype", None) == torch.float64:
            raise TypeError("this device has no float64")
        return result


def test_no_float64_goes_to_a_device_that_lacks_it():
    head, context = Finetune(part="none", epochs=1), FitContext("cpu:1")
    examples = tones(8, head, task=DIMENSION)
    with LikeAppleGpu():
        with pytest.raises(TypeError):
            torch.tensor(examples.labels, device="cpu:1")
        head.estimate(examples, None, context)
        predictions = head.fit(examples, examples, [0], context).predict(examples.streams, "cpu:1")
    assert predictions.shape == (1, 8, 1)

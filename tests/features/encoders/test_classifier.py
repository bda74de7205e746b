import shutil

import numpy as np
import pytest

import affectbench
from affectbench import Refused
from affectbench.features.audio.waveforms import read_audio
from affectbench.features.registry import load_features
from tests.support.corpora_and_plugins import noise

torch = pytest.importorskip("torch")

import transformers  # noqa: E402

from benchmark.fixtures.tiny_models import CLASSIFIERS, LABELS, edit_json, tiny_model  # noqa: E402


def plain_logits(folder, waveforms):
    model = transformers.AutoModelForAudioClassification.from_pretrained(folder).eval()
    prepare = transformers.AutoFeatureExtractor.from_pretrained(folder)
    with torch.no_grad():
        return torch.cat(
            [model(**prepare(w, sampling_rate=16_000, return_tensors="pt")).logits for w in waveforms]
        )


def outputs(spec, waveforms):
    (features,) = load_features(spec)
    features.prepare()
    return np.stack(features.factory.fresh().extract_batch(waveforms))


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_the_probabilities_are_those_of_transformers(name):
    waveforms = [noise(3000), noise(9000, 1), noise(3000, 2)]
    expected = plain_logits(tiny_model(name), waveforms).softmax(1)
    np.testing.assert_allclose(
        outputs(f"classifier,model={tiny_model(name)}", waveforms), expected, atol=1e-5
    )


@pytest.mark.parametrize(
    ("kind", "reading"), [("regression", torch.clone), ("multi_label_classification", torch.sigmoid)]
)
def test_the_logits_are_read_as_the_model_was_trained(kind, reading, tmp_path):
    folder = shutil.copytree(tiny_model(CLASSIFIERS[0]), tmp_path / "model")
    edit_json(folder / "config.json", problem_type=kind)
    expected = reading(plain_logits(folder, [noise(3000)]))
    np.testing.assert_allclose(outputs(f"classifier,model={folder}", [noise(3000)]), expected, atol=1e-5)


def test_a_ready_made_model_is_scored_under_noise_marked_and_recorded(tmp_path):
    folder = shutil.copytree(tiny_model(CLASSIFIERS[0]), tmp_path / "tuned")
    (folder / "README.md").write_text("---\nlicense: mit\ndatasets: [someone/HI_KIA]\n---\n")
    affectbench.import_corpus("hi-kia", affectbench.write_miniature("hi-kia", tmp_path / "hi-kia"))
    classes = sorted(set(affectbench.clips("hikia-loso")["emotion"]))
    assert len(classes) == len(LABELS)
    spec = f"classifier,model={folder},names={'/'.join(classes[::-1])},trained_on=other"
    clean, noisy = affectbench.run("hikia-loso", spec, "none", conditions="snr0")

    waveforms = [read_audio(path, 16_000) for path in affectbench.clips("hikia-loso")["audio"][:3]]
    stored = [
        affectbench.entry_predictions("hikia-loso", clean.name, condition=key, probabilities=True)[0][:3]
        for key in ("clean", noisy.condition)
    ]
    expected = plain_logits(folder, waveforms).softmax(1)
    np.testing.assert_allclose(stored[0][list(classes[::-1])], expected, atol=1e-3)
    assert not stored[0].equals(stored[1])
    entry = affectbench.entry("hikia-loso", clean.name)
    assert entry.marks == ("synthetic", "contaminated")
    assert (entry.origin.licence, entry.origin.trained_on) == ("mit", ("hi-kia", "other"))
    assert list(entry.origin.revisions) == ["tuned"]
    assert entry.origin.versions["transformers"] == transformers.__version__


def test_a_model_that_is_no_classifier_is_pointed_elsewhere():
    for settings, message in (
        (tiny_model("hubert"), "has no classifier"),
        (tiny_model("audeering"), "vad=true"),
        (f"{tiny_model(CLASSIFIERS[0])},names=a/b", "4 labels"),
    ):
        with pytest.raises(Refused, match=message):
            load_features(f"classifier,model={settings}")[0].prepare()
    (rater,) = load_features(f"hf,model={tiny_model('audeering')},vad=true")
    assert rater.names[-3:] == ("arousal", "dominance", "valence")
    assert len(rater.names) == rater.factory.fresh().extract(noise(3000)).shape[1]

import numpy as np
import pytest

import affectbench
from affectbench import Refused
from affectbench.access.viewers import open_workspace
from affectbench.actions.data.manifests import store_manifest
from affectbench.corpora.manifest import Manifest
from tests.support.corpora_and_plugins import write_clips, write_plugin

TASKS = {
    "mood": 'targets = ["mood"]\nclasses = ["glad", "sad", "calm"]\nsynonyms = { keen = "glad" }\nmetrics = ["uar"]',
    "heat": 'targets = ["heat", "glow"]\naliases = { g = "glow" }\nrange = [1, 7]\nmetrics = ["ccc"]',
}
OUTPUTS = np.array([[0.3, 0.1, 0.2, 0.2, 0.2], [0.2, 0.4, 0.1, 0.0, 0.3], [0.1, 0.1, 0.1, 0.1, 0.6]])


@pytest.fixture
def model(tmp_path):
    """Makes a plugin that gives each clip its row of `OUTPUTS`. The corpus has nothing to train on."""
    clips = write_clips(tmp_path / "audio", [np.pad(row, (0, 2000)) for row in OUTPUTS])
    clips = clips.assign(speaker=list("abc"), split="test", mood=["glad", "sad", "sad"])
    store_manifest(Manifest("own", clips.assign(heat=[1.0, 2, 3], glow=[3.0, 2, 1])))
    (tasks := open_workspace().path / "tasks").mkdir(exist_ok=True)
    for name, text in TASKS.items():
        (tasks / f"{name}.toml").write_text(f'corpus = "own"\n{text}')

    def make(names, formula="x[:5]"):
        body = f"names = {names.split()}\nthread_safe = True\ndef extract(self, x): return {formula}"
        return write_plugin(tmp_path / "mine.py", body)

    return make


def predictions(task, features, head="none", **options):
    (score,) = affectbench.run(task, features, head)
    assert affectbench.entry(task, score.name).marks == ()
    return affectbench.entry_predictions(task, score.name, **options)[0]


def test_synonyms_add_up_and_other_classes_are_left_out(model):
    table = predictions("mood", model("Sad other glad keen calm"), probabilities=True)
    expected = np.array([[4, 3, 2], [1, 2, 3], [2, 1, 6]])
    np.testing.assert_allclose(table[["glad", "sad", "calm"]], expected / [[9], [6], [9]], atol=1e-3)


def test_logits_are_not_added_up(model):
    table = predictions("mood", model("sad other glad keen calm", "np.log(x[:5] + 0.01)"))
    assert table["mood"].tolist() == ["sad", "calm", "calm"]


def test_a_corpus_that_is_declared_in_a_later_run_marks_the_stored_entry(model, tmp_path):
    body = """
        from dataclasses import field
        trained_on: tuple[str, ...] = field(default=(), metadata={"shapes_features": False})
        names = ("glad", "sad", "calm")
        thread_safe = True
        def extract(self, x): return x[:3]
    """
    features = write_plugin(tmp_path / "declared.py", body)
    for declared, stored in (("first", ("first",)), ("own", ("first", "own"))):
        affectbench.run("mood", f"{features},trained_on={declared}", "none", name="ready")
        assert affectbench.entry("mood", "ready").origin.trained_on == stored
    assert affectbench.entry("mood", "ready").marks == ("contaminated",)


def test_a_model_that_lacks_a_class_must_be_declared(model):
    features = model("sad glad x y z")
    with pytest.raises(Refused, match="named like these classes of mood: calm"):
        affectbench.run("mood", features, "none")
    assert affectbench.cache_contents().empty
    assert predictions("mood", features, "none,partial=true")["mood"].tolist()[:2] == ["sad", "glad"]


def test_values_are_stretched_only_from_a_declared_scale(model):
    features = model("g x heat y z")
    with pytest.raises(Refused, match="range=0/1"):
        affectbench.run("heat", features, "none")
    table = predictions("heat", features, "none,range=0/1")
    np.testing.assert_allclose(table[["heat", "glow"]], 1 + 6 * OUTPUTS[:, [2, 0]], atol=1e-5)


def test_corrected_labels_only_score_the_entry_again(model):
    (score,) = affectbench.run("mood", model("sad other glad keen calm"), "none")
    corpus = open_workspace().manifest("own")
    store_manifest(Manifest("own", corpus.clips.assign(mood=["glad", "calm", "calm"])), replace=True)
    assert (score.score, affectbench.board("mood").rows[0].score) == (0.5, 1)


def test_names_must_be_there_and_fit(model):
    for names, message in (("", "have none"), ("sad glad calm", "5 features, but has 3 names")):
        with pytest.raises(Refused, match=message):
            affectbench.run("mood", model(names), "none")
    with pytest.raises(Refused, match="exactly one feature"):
        affectbench.run("heat", model("g glow heat y z"), "none")
    with pytest.raises(Refused, match="trains nothing"):
        affectbench.run("mood", model("sad other glad keen calm"), "none", noisy_copies=1)


def test_extracted_features_keep_their_names(model, tmp_path):
    done = affectbench.extract("own", model("a b c d e") + "+prosody", out=tmp_path / "out.npz")
    assert (
        list(done.table())
        == [*"abcde", "pitch", "energy"]
        == list(np.load(tmp_path / "out.npz")["feature_names"])
    )
    again = affectbench.extract("own", f"precomputed,path={tmp_path / 'out.npz'}")
    np.testing.assert_array_equal(again.matrix(), done.matrix())

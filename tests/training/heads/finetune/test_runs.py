"""The `finetune` head and the Hi,KIA recipe, run as a user would, on a synthetic corpus and a tiny model."""

import json

import numpy as np
import pytest

from affectbench.corpora.synthetic import write_miniature
from affectbench.features.audio.waveforms import read_audio
from affectbench.training.heads.finetune.head import Finetune
from benchmark.fixtures.tiny_models import tiny_model


@pytest.fixture
def corpus(tmp_path, shell):
    folder = write_miniature("hi-kia", tmp_path / "corpus")
    shell("data", "import", "hi-kia", folder)
    return folder


@pytest.fixture
def fits(monkeypatch):
    """The training and validation examples of each fit."""
    seen, fit = [], Finetune.fit

    def recording(head, train, validation, *rest):
        seen.append((train, validation))
        return fit(head, train, validation, *rest)

    monkeypatch.setattr(Finetune, "fit", recording)
    return seen


def recipe(*words, task="hikia-loso"):
    swap = f"w2v2-base=hf,model={tiny_model('wav2vec2')}"
    return (
        "run",
        task,
        "--recipe",
        "hi-kia",
        "--swap",
        swap,
        "--set",
        "epochs=1",
        "--set",
        "batch=32",
        *words,
    )


def names_in(examples, corpus):
    """The clips' file names, found from the audio that the head was given."""
    names = {read_audio(path, 16_000).tobytes(): path.stem for path in corpus.rglob("*.wav")}
    return {names[waveform.tobytes()] for waveform in examples.streams[0].read(np.arange(len(examples)))}


@pytest.mark.parametrize("official", [False, True])
def test_the_held_out_speaker_reaches_neither_training_nor_selection(corpus, fits, shell, official):
    if official:
        shell(*recipe("--only", "hi-kia/context"))
    else:
        features = f"hf,model={tiny_model('wav2vec2')}"
        shell(
            "run", "hikia-loso", "--features", features, "--head", "finetune,epochs=1,batch=32", "--seeds", 1
        )
    speakers, held_out = {path.stem[:2] for path in corpus.rglob("*.wav")}, []
    for examples in fits:
        train, validation = (names_in(part, corpus) for part in examples)
        assert validation and not train & validation
        (absent,) = speakers - {name[:2] for name in train | validation}
        held_out.append(absent)
        if official:
            (listing,) = corpus.rglob(f"{absent}_valid.csv")
            assert len(listing.read_text().splitlines()) == len(validation) + 1
            assert all(name in listing.read_text() for name in validation)
    assert sorted(held_out) == sorted(speakers)


def test_an_interrupted_run_repeats_no_finished_fold(corpus, fits, shell, monkeypatch):
    fit = Finetune.fit

    def interrupted(*arguments):
        if len(fits) == 3:
            raise KeyboardInterrupt
        return fit(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(Finetune, "fit", interrupted)
        with pytest.raises(AssertionError):
            shell(*recipe("--only", "hi-kia/context"))
    assert len(fits) == 3
    shell(*recipe("--only", "hi-kia/context"))
    assert len(fits) == 8


def test_the_recipe_estimates_its_time_and_prints_five_systems_beside_the_paper(corpus, shell):
    pytest.importorskip("opensmile")
    result = shell(*recipe("--format", "markdown"))
    assert result.stderr.index("will take about") < result.stderr.index("Training")
    for published in ("0.5063", "0.3216", "0.4425", "0.6851", "0.6864", "0.5722", "0.6231"):
        assert published in result.stdout
    board = json.loads(shell("board", "hikia-loso", "--format", "json").stdout)
    names = sorted(row["name"].removeprefix("hi-kia/").split(",")[0] for row in board["rows"])
    assert names == ["all", "context", "egemaps", "encoder", "none"]

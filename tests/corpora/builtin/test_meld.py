import av
import numpy as np
import pandas as pd
import pytest

import affectbench
from affectbench import Refused
from affectbench.corpora.readers import read_corpus

FOLDERS = {"train": "train_splits", "dev": "dev_splits_complete", "test": "output_repeated_splits_test"}


def write_mp4(path, hertz):
    """Half a second of a tone in six channels, as the series' own sound has."""
    path.parent.mkdir(parents=True, exist_ok=True)
    tone = 0.2 * np.sin(2 * np.pi * hertz * np.arange(24_000) / 48_000)
    frame = av.AudioFrame.from_ndarray(np.tile(tone, (6, 1)).astype("float32"), "fltp", "5.1")
    frame.sample_rate = 48_000
    with av.open(path, "w") as file:
        stream = file.add_stream("aac", 48_000, layout="5.1")
        file.mux([*stream.encode(frame), *stream.encode()])


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "test/MELD.Raw"
    for number, (split, name) in enumerate(FOLDERS.items()):
        write_mp4(folder / name / "dia0_utt0.mp4", 200 + number)
        write_mp4(folder / name / "dia0_utt1.mp4", 2000 + number)
        rows = ["Sr No.,Utterance,Speaker,Emotion,Dialogue_ID,Utterance_ID"]
        rows += ['1,"Well, no.",Ann,sadness,0,0', "2,Yes!,Bob,joy,0,1"]
        rows += {"train": ["3,Oh.,Ann,neutral,125,3"], "dev": ["3,Oh.,Ann,neutral,110,7"], "test": []}[split]
        (folder / f"{split}_sent_emo.csv").write_text("\n".join(rows))
    (folder / "train_splits/dia125_utt3.mp4").write_text("damaged")
    return folder


def test_names_restart_in_each_split(folder):
    audio = read_corpus("meld", folder).clips.set_index("id")["audio"]
    for split, name in FOLDERS.items():
        assert audio[f"{split}/dia0_utt1"] == str(folder / name / "dia0_utt1.mp4")


@pytest.mark.parametrize("names", [["dia0_utt0", "dia0_utt1"], ["dia0_utt0", "dia0_utt1", "dia110_utt7"]])
def test_predictions_have_bare_names_and_may_include_the_clip_without_a_recording(folder, names):
    predictions = pd.DataFrame({"id": names, "emotion": "joy"})
    for labels in (folder, folder / "dev_sent_emo.csv"):
        score = affectbench.score("meld", predictions, labels=labels, split="dev")
        assert (score.metric, score.score) == ("weighted-f1", pytest.approx(1 / 3))


def test_a_run_hears_the_mp4_files_and_needs_neither_unusable_one(folder, shell):
    shell("data", "import", "meld", folder)
    shell("run", "meld", "--features", "logmel", "--seeds", "1")
    (run,) = affectbench.entry_predictions("meld", "logmel/linear").values()
    assert run["emotion"].tolist() == ["sadness", "joy"]


def test_a_mistyped_emotion_is_refused_and_not_left_out(folder):
    file = folder / "test_sent_emo.csv"
    file.write_text(file.read_text().replace("joy", "jyo"))
    with pytest.raises(Refused, match=r"line 3.*jyo"):
        read_corpus("meld", folder)

import shutil

import numpy as np
import pytest

import affectbench
from affectbench.actions.boards import acoustics
from affectbench.features.extractors.prosody import Prosody
from tests.support.filled_workspace import add_corpus


def test_a_tone_has_its_own_pitch_and_energy_and_silence_has_no_pitch():
    tone = (0.1 * np.sin(2 * np.pi * 220 * np.arange(8000) / 16_000)).astype(np.float32)
    assert Prosody().extract(tone) == pytest.approx([220, 10 * np.log10(0.1**2 / 2)], rel=0.005)
    assert Prosody().extract(np.zeros(400, np.float32)).tolist() == [0, -100]


def test_angry_speech_is_higher_than_sad_speech(recordings, monkeypatch):
    monkeypatch.setattr(acoustics, "CLIPS_PER_CLASS", 20)
    affectbench.import_corpus("emodb", recordings / "emodb")
    clips = affectbench.pitch_and_energy("emodb-loso")
    pitch = clips.groupby("class")["pitch"].median()
    assert len(clips) == 7 * 20 and pitch["anger"] > 1.3 * pitch["sadness"]


def test_a_dimension_is_cut_into_thirds():
    add_corpus(None, "hume-vb")
    sizes = affectbench.pitch_and_energy("avb-two", target="Arousal")["class"].value_counts(sort=False)
    assert sizes.index.tolist() == ["low Arousal", "middle Arousal", "high Arousal"]
    assert sizes.sum() == 80 and sizes.max() - sizes.min() <= 2


def test_a_visitor_is_not_told_where_recordings_were():
    workspace = add_corpus(None, "hi-kia")
    shutil.rmtree(workspace.path / "corpora")
    with pytest.raises(affectbench.Refused) as refusal:
        affectbench.pitch_and_energy("hikia-loso", workspace=workspace.as_visitor())
    assert str(refusal.value) == "the recordings of hi-kia cannot be read"

import numpy as np
import pytest
import soundfile
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import cross_val_score

from affectbench import Refused
from affectbench.corpora.readers import read_corpus, read_labels
from affectbench.corpora.synthetic import write_miniature


def band_levels(path):
    samples, rate = soundfile.read(path, always_2d=True)
    power = np.abs(np.fft.rfft(samples[:, 0])[: 8000 * len(samples) // rate] / len(samples)) ** 2
    bands = np.array_split(np.log(power + 1e-14), 8) + np.array_split(power, 16)
    return [band.mean() if i < 8 else np.log(band.sum()) for i, band in enumerate(bands)]


@pytest.mark.parametrize(
    ("corpus", "label", "model"),
    [
        ("hume-vb", "Awe", RidgeCV()),
        ("msp-podcast", "EmoVal", RidgeCV()),
        ("hi-kia", "emotion", LinearDiscriminantAnalysis()),
    ],
)
def test_a_miniatures_sound_carries_its_labels_and_it_is_marked_synthetic(corpus, label, model, tmp_path):
    write_miniature(corpus, tmp_path / "written").rename(tmp_path / "moved")
    manifest = read_corpus(corpus, tmp_path)
    clips = manifest.clips.dropna(subset=label)
    assert cross_val_score(model, list(map(band_levels, clips["audio"])), clips[label], cv=2).mean() > 0.5
    assert manifest.synthetic
    assert manifest.clips["audio"].notna().all()


def test_a_miniature_is_the_same_every_time_and_even_one_label_file_is_synthetic(tmp_path):
    def content(folder):
        return [path.read_bytes() for path in sorted(folder.rglob("*.*"))]

    assert content(write_miniature("hume-vb", tmp_path / "a")) == content(
        write_miniature("hume-vb", tmp_path / "b")
    )
    assert read_labels("hume-vb", tmp_path / "a/labels/two_info.csv", ["Valence"]).synthetic


def test_a_miniature_never_overwrites_a_real_corpus(tmp_path):
    (tmp_path / "Partitions.txt").write_text("real")
    with pytest.raises(Refused, match="already holds files"):
        write_miniature("msp-podcast", tmp_path)

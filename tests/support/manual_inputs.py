"""What a page of the manual takes its reader to have: corpora, models and a checkout, all very small."""

import shutil
import socket
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import soundfile

import affectbench
from affectbench.features.encoders.presets import PRESETS
from affectbench.features.extractors.words import BERT
from tests.support.manual import ROOT, followed, run_page

_ARCHITECTURES = {
    "w2v2-base": "wav2vec2",
    "w2v2-lr": "wav2vec2-large",
    "w2v2-lr-300": "wav2vec2-large",
    "w2v2-lr-960": "wav2vec2-large",
    "w2v2-lr-er": "audeering",
    "hubert-large": "hubert",
    "hubert-large-asr": "hubert-large",
    "whisper-base": "whisper",
}
_STAND_INS = {
    **{PRESETS[name].settings["model"]: tiny for name, tiny in _ARCHITECTURES.items()},
    "microsoft/wavlm-base-plus": "wavlm",
    BERT: "bert",
}


@dataclass(frozen=True)
class Desk:
    """`folder` is the reader's home and working folder."""

    folder: Path
    recordings: Path

    def run_page(self, page, fill=None, **variables):
        return run_page(page, self.folder, fill, **self._variables, **variables)

    def followed(self, page, fill=None, **variables):
        return followed(page, self.folder, fill, **self._variables, **variables)

    @property
    def _variables(self):
        return {
            "HOME": self.folder,
            "HF_HUB_CACHE": self.folder / "hub",
            "HF_HUB_OFFLINE": 1,
            "LOKY_MAX_CPU_COUNT": 1,  # Each worker process would spend seconds importing torch.
        }

    def download_models(self, layers=1):
        """Put tiny random models where the hub's client keeps the real ones."""
        from benchmark.fixtures.tiny_models import tiny_model

        for model, tiny in _STAND_INS.items():
            cached, revision = self.folder / "hub" / f"models--{model.replace('/', '--')}", "0" * 40
            shutil.copytree(tiny_model(tiny, layers), cached / "snapshots" / revision)
            (cached / "refs").mkdir()
            (cached / "refs/main").write_text(revision)

    def clone(self):
        for name in ("benchmark", "leaderboard", "submissions", "tasks"):
            shutil.copytree(ROOT / name, self.folder / name, ignore=shutil.ignore_patterns("*.egg-info"))
        for name in ("pyproject.toml", "README.md", "LICENSE"):
            shutil.copy(ROOT / name, self.folder)

    def emodb(self, names="1[34]a01*", at="emodb"):
        """Pieces of real recordings: by default, of one sentence by two speakers."""
        (self.folder / at).mkdir(parents=True)
        for path in (self.recordings / "emodb/wav").glob(names):
            _shorten(shutil.copyfile(path, self.folder / at / path.name))
        return self.folder / at

    def import_emodb(self, *names):
        affectbench.import_corpus("emodb", self.emodb(*names))

    def import_emogator(self):
        """Two categories from a speaker of each split, and from one more who trains."""
        (self.folder / "emogator").mkdir()
        for path in (self.recordings / "emogator/data/mp3").glob("00000[1245]-0[12]-1.mp3"):
            shutil.copy(path, self.folder / "emogator")
        affectbench.import_corpus("emogator", self.folder / "emogator")

    def import_hume(self):
        """Eight clips in each split."""
        folder = affectbench.write_miniature("hume-vb", self.folder / "hume")
        kept = pd.read_csv(folder / "labels/data_info.csv").groupby("Split").head(8)["File_ID"]
        for path in (folder / "labels").iterdir():
            pd.read_csv(path).merge(kept).to_csv(path, index=False)
        affectbench.import_corpus("hume-vb", folder)

    def import_msp(self):
        """Four clips in each of three splits."""
        folder = affectbench.write_miniature("msp-podcast", self.folder / "msp")
        labels = pd.read_csv(path := folder / "Labels/labels_consensus.csv").query("Split_Set != 'Test2'")
        labels[::7].groupby("Split_Set").head(4).to_csv(path, index=False)
        (folder / "Partitions.txt").unlink()
        for path in folder.glob("Audios/*"):
            _shorten(path)
        affectbench.import_corpus("msp-podcast", folder)

    def import_hi_kia(self):
        """Two speakers with three clips each, and no fold files."""
        folder = affectbench.write_miniature("hi-kia", self.folder / "hi-kia")
        for path in [*folder.glob("*/*")]:
            if path.match("wav/M[12]_S01_[12]_*") or path.match("wav/M[12]_S02_1_*"):
                _shorten(path)
            else:
                path.unlink()
        affectbench.import_corpus("hi-kia", folder)


def _shorten(path):
    """Keep the middle 0.15 s."""
    sound, rate = soundfile.read(path)
    soundfile.write(path, sound[len(sound) // 2 :][: rate * 15 // 100], rate)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]

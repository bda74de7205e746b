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

_STAND_INS = {
    PRESETS["w2v2-base"].settings["model"]: "wav2vec2",
    PRESETS["whisper-base"].settings["model"]: "whisper",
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

    def download_models(self):
        """Put tiny random models where the hub's client keeps the real ones."""
        from benchmark.fixtures.tiny_models import tiny_model

        for model, tiny in _STAND_INS.items():
            cached, revision = self.folder / "hub" / f"models--{model.replace('/', '--')}", "0" * 40
            shutil.copytree(tiny_model(tiny, layers=1), cached / "snapshots" / revision)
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

    def import_msp(self):
        """Four clips in each of three splits."""
        folder = affectbench.write_miniature("msp-podcast", self.folder / "msp")
        labels = pd.read_csv(path := folder / "Labels/labels_consensus.csv").query("Split_Set != 'Test2'")
        labels[::7].groupby("Split_Set").head(4).to_csv(path, index=False)
        (folder / "Partitions.txt").unlink()
        for path in folder.glob("Audios/*"):
            _shorten(path)
        affectbench.import_corpus("msp-podcast", folder)


def _shorten(path):
    """Keep the middle 0.15 s."""
    sound, rate = soundfile.read(path)
    soundfile.write(path, sound[len(sound) // 2 :][: rate * 15 // 100], rate)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]

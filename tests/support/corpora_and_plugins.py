"""Small corpora and plugins that the feature tests share."""

import textwrap

import numpy as np
import pandas as pd
from scipy.io import wavfile

from affectbench.features.plugins.samples import measure
from affectbench.features.registry import load_features
from affectbench.parallel.workers import Workers

HEADER = "import numpy as np\nfrom dataclasses import dataclass\nfrom affectbench import Extractor\n"
LAYERED = '''
from dataclasses import dataclass
import numpy as np
from affectbench.features.extractor import LayeredExtractor

@dataclass
class Layered(LayeredExtractor):
    """Only layer 1 is a spectrum. The others are single samples, which say next to nothing."""

    layer: int | str | None = None
    thread_safe = True

    def depth(self):
        return 3

    def layers(self, waveform):
        power = np.abs(np.fft.rfft(waveform[:2048], 2048))[:1024].reshape(16, 64).mean(1)
        return np.stack([np.sign(waveform[500:516]), np.log(power + 1e-6), *np.sign(waveform[900:932]).reshape(2, 16)])

    def extract(self, waveform):
        return self.layers(waveform)[-1 if self.layer is None else int(self.layer)]

    def pool_layers(self, waveforms):
        return [self.layers(waveform) for waveform in waveforms]
'''


class InTurn(Workers):
    """Runs units in this process, and keeps those that fill the cache for the test to count."""

    def __init__(self):
        super().__init__()
        object.__setattr__(self, "units", [])

    def map(self, work, units, **_):
        for unit in units:
            if work is not measure:
                self.units.append(unit)
            yield work(unit)

    @property
    def clips(self):
        return sum(len(unit.clips) for unit in self.units)


def noise(samples, seed=0):
    return np.random.default_rng(seed).uniform(-0.5, 0.5, samples).astype(np.float32)


def table_of(paths):
    return pd.DataFrame({"id": [path.stem for path in paths], "audio": [str(path) for path in paths]})


def write_clips(folder, waveforms):
    """A manifest's table of these 16 kHz waveforms or, given a number, of so many noises of unlike length."""
    if isinstance(waveforms, int):
        waveforms = [noise(1700 + 37 * i, i) for i in range(waveforms)]
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"clip{i}.wav" for i in range(len(waveforms))]
    for path, waveform in zip(paths, waveforms, strict=True):
        # soundfile would put the time into a file of floats, and so give it another digest every second.
        wavfile.write(path, 16_000, np.asarray(waveform, np.float32))
    return table_of(paths)


def write_plugin(path, body):
    """The spec of a class `Mine` with this body, which starts on line 6."""
    path.parent.mkdir(parents=True, exist_ok=True)
    body = textwrap.indent(textwrap.dedent(body).strip(), "    ")
    path.write_text(f"{HEADER}@dataclass\nclass Mine(Extractor):\n{body}\n")
    return f"{path}:Mine"


def stream(spec, clips, cache, form="pooled", workers=None, condition=None):
    return load_features(spec)[0].open(clips, form, cache, workers or InTurn(), condition)


def everything(stream):
    return stream.read(np.arange(len(stream)))


def a_little_emodb(recordings, folder):
    """Three speakers' first sentences, with every emotion."""
    (folder / "emodb").mkdir()
    for path in (recordings / "emodb/wav").glob("1[345]a0[124]*.wav"):
        (folder / "emodb" / path.name).symlink_to(path)
    return folder / "emodb"

"""Extraction into an empty cache beside the loop that a user would write, and a second run from the cache."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from runpy import run_path

import numpy as np
import pandas as pd
import soundfile
import soxr

from affectbench.features.registry import load_features
from affectbench.parallel.workers import Workers
from benchmark.speed.timing import Ratio, best_of, command, recordings, report

PLUGIN = """
import numpy as np
from affectbench import Extractor

class Spectrum(Extractor):
    def extract(self, waveform):
        frames = np.lib.stride_tricks.sliding_window_view(waveform, 400)[::160]
        return np.log(np.abs(np.fft.rfft(frames * np.hanning(400))) + 1e-8)
"""


def measure() -> Iterator[Ratio]:
    speech = sorted((recordings() / "emodb/wav").iterdir())
    bursts = sorted((recordings() / "emogator/data/mp3").iterdir())
    yield from _opensmile("egemaps", "eGeMAPSv02", speech[::4], "EmoDB")
    yield from _opensmile("compare", "ComParE_2016", speech[::4], "EmoDB")
    yield from _opensmile("egemaps", "eGeMAPSv02", bursts[::35], "EmoGator")
    yield from _plugin(bursts)
    yield _second_run()


def _extract(spec: str, paths: list[Path], cache: str | None = None) -> object:
    clips = pd.DataFrame({"id": [path.stem for path in paths], "audio": list(map(str, paths))})
    with tempfile.TemporaryDirectory() as empty:
        return load_features(spec)[0].open(clips, "pooled", Path(cache or empty), Workers()).matrix()


def _opensmile(name: str, feature_set: str, paths: list[Path], corpus: str) -> Iterator[Ratio]:
    import opensmile

    smile = opensmile.Smile(opensmile.FeatureSet[feature_set])
    loop = best_of(1, lambda: [smile.process_file(str(path)) for path in paths])
    ours = best_of(1, lambda: _extract(name, paths))
    yield Ratio(f"{name}, {len(paths)} {corpus} clips", "a process_file loop", loop, ours)


def _plugin(paths: list[Path]) -> Iterator[Ratio]:
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "spectrum.py")).write_text(PLUGIN)
        spectrum = run_path(str(file))["Spectrum"]

        def loop() -> object:
            rows, extractor = [], spectrum()
            for path in paths:
                samples, rate = soundfile.read(path, dtype="float32", always_2d=True)
                rows.append(extractor.extract(soxr.resample(samples.mean(axis=1), rate, 16_000)).mean(axis=0))
            return np.stack(rows)

        baseline, ours = best_of(1, loop), partial(_extract, f"{file}:Spectrum", paths, folder)
        what = f"a NumPy plugin, {len(paths):,} EmoGator MP3s"
        yield Ratio(what, "a read, resample and extract loop", baseline, best_of(1, ours))
        yield Ratio(f"{what}, from the cache", "the same loop", baseline, best_of(3, ours))


def _second_run() -> Ratio:
    with tempfile.TemporaryDirectory() as workspace:
        command(workspace, "data", "import", "emodb", recordings() / "emodb")
        load_features("w2v2-base")[0].prepare()
        extract = partial(
            command, workspace, "extract", "emodb", "--features", "w2v2-base", "--out", f"{workspace}/f.npz"
        )
        first = best_of(1, extract)
        return Ratio(
            "extract emodb with w2v2-base, from the cache", "the first run", first, best_of(3, extract)
        )


if __name__ == "__main__":
    report(measure())

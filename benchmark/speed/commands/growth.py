"""Time and peak memory of each command at the usual size and at ten times that. Linear growth prints 1x."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmark.speed.timing import Ratio, report

PLUGIN = """
import numpy as np
from affectbench import Extractor

class Spectrum(Extractor):
    def extract(self, waveform):
        return np.log(np.abs(np.fft.rfft(waveform[:4000].reshape(-1, 200))) + 1e-6)
"""


def write_inputs(folder: Path, scale: int) -> None:
    """Hume-VB's High labels with 88 features for each clip, and 2,000 quarter-second recordings, times `scale`."""
    import numpy as np
    import soundfile

    from affectbench.corpora.builtin.hume_vb import LABEL_FILES
    from benchmark.fixtures.label_files import hume_labels, predictions_for, write_hume

    clips, random = hume_labels(scale), np.random.default_rng(0)
    write_hume(folder / "hume", clips, ["high_info", "data_info"])
    predictions_for(clips, "Val", LABEL_FILES["high_info"]).to_csv(folder / "team.csv", index=False)
    features = random.standard_normal((len(clips), 88), np.float32)
    np.savez(folder / "features.npz", ids=clips["File_ID"].to_numpy(str), features=features)
    (folder / "audio").mkdir()
    for clip in range(2000 * scale):
        soundfile.write(folder / "audio" / f"{clip}.wav", random.uniform(-0.5, 0.5, 4000), 16_000)
    (folder / "own.csv").write_text(
        "audio,y\n" + "".join(f"audio/{n}.wav,{n % 7}\n" for n in range(2000 * scale))
    )
    (folder / "spectrum.py").write_text(PLUGIN)


def costs(scale: int) -> dict[str, tuple[float, float]]:
    """Each command's seconds, and the megabytes of its largest process."""
    commands = {
        "data import": "data import hume-vb hume",
        "score": "score avb-high team.csv",
        "submit": "submit avb-high team.csv --name team",
        "board": "board avb-high",
        "run": "run avb-high --features precomputed,path=features.npz --head linear",
        "data import table": "data import table own.csv --name own",
        "extract": "extract own --features spectrum.py:Spectrum --frames",
    }
    found = {}
    with TemporaryDirectory() as folder:
        with ProcessPoolExecutor(1) as pool:  # A child's peak memory starts from its parent's.
            pool.submit(write_inputs, Path(folder), scale).result()
        for name, words in commands.items():
            command = [sys.executable, "-m", "affectbench", "--workspace", "workspace", *words.split()]
            start = time.perf_counter()
            process = subprocess.Popen(
                command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            )
            _, status, usage = os.wait4(process.pid, 0)
            if status:
                raise RuntimeError(f"affectbench {words} failed")
            found[name] = time.perf_counter() - start, usage.ru_maxrss / 1024
    return found


def measure() -> Iterator[Ratio]:
    usual, large = costs(1), costs(10)
    for name, (seconds, memory) in large.items():
        what = f"{name} at ten times the size (peak {usual[name][1]:.0f} MB, then {memory:.0f} MB)"
        yield Ratio(what, "ten of the usual size", 10 * usual[name][0], seconds)


if __name__ == "__main__":
    report(measure())

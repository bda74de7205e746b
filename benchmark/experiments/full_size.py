"""One A-VB task whole: 20 seeds and 100 epochs on generated labels and 1,024-wide features, at Hume-VB's size."""

import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil

import affectbench
from affectbench.corpora.builtin.hume_vb import LABEL_FILES
from benchmark.fixtures.label_files import hume_labels, write_hume


def write_inputs(folder: Path) -> None:
    clips, random = hume_labels(), np.random.default_rng(0)
    features = random.standard_normal((len(clips), 1024), np.float32)
    features += clips[list(LABEL_FILES["high_info"])].to_numpy(np.float32) @ random.normal(0, 0.4, (10, 1024))
    np.savez(folder / "wide.npz", ids=clips["File_ID"].to_numpy(str), features=features)
    labels = write_hume(folder / "hume", clips, ["high_info", "data_info"])
    affectbench.import_corpus("hume-vb", labels, workspace=folder / "workspace")


def time_run(folder: Path) -> None:
    words = (
        "-m affectbench --workspace workspace run avb-high --features precomputed,path=wide.npz --head mlp"
    )
    start, peak = time.perf_counter(), 0
    run = psutil.Popen([sys.executable, *words.split()], cwd=folder)
    while run.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, sum(each.memory_info().rss for each in (run, *run.children(recursive=True))))
        time.sleep(0.2)
    if run.returncode:
        raise subprocess.CalledProcessError(run.returncode, words)
    print(f"{time.perf_counter() - start:.0f} s, with a peak of {peak / 1e9:.2f} GB over all its processes")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        write_inputs(Path(scratch))
        time_run(Path(scratch))

"""Two Dask workers against one, each held to a core, for whole calls from an empty cache or models folder.

Workers have imported their libraries and loaded their model, as a cluster's have after the first minute.
Name a case (egemaps, w2v2-base, mlp, tc-gru) to run it alone.
"""

import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from distributed import Client, LocalCluster

import affectbench
from benchmark.speed.timing import Ratio, best_of, recordings, report

CASES = ("egemaps", "w2v2-base", "mlp", "tc-gru")


def _workspace(folder: Path, corpus: str, files: Sequence[Path]) -> Path:
    audio = Path(tempfile.mkdtemp(dir=folder))
    for file in files:
        shutil.copy(file, audio)
    affectbench.import_corpus(corpus, audio, workspace=audio / "workspace")
    return audio / "workspace"


def _case(name: str, folder: Path, scheduler: str) -> tuple[str, Callable[[bool], float]]:
    """What is timed, and the seconds that it takes, in full or just to warm the workers up."""
    emodb = sorted((recordings() / "emodb" / "wav").glob("*.wav"))
    bursts = sorted((recordings() / "emogator").rglob("*.mp3"), key=lambda file: file.stat().st_size)
    corpus, files = ("emogator", bursts[:192]) if name == "w2v2-base" else ("emodb", emodb)

    def extract(full: bool) -> float:
        workspace = _workspace(folder, corpus, files if full else files[:34])
        return best_of(
            1, partial(affectbench.extract, corpus, name, scheduler=scheduler, workspace=workspace)
        )

    if name in ("egemaps", "w2v2-base"):
        return f"extracting {name} from {len(files)} clips", extract
    features, epochs, seeds = ("egemaps", 20, 20) if name == "mlp" else ("mfbf0", 1, 1)
    workspace = _workspace(folder, corpus, files if name == "mlp" else files[::2])
    affectbench.extract(corpus, features, frames=name != "mlp", scheduler=scheduler, workspace=workspace)

    def train(full: bool) -> float:
        head = f"{name},epochs={epochs}" if full else f"{name},epochs=1,units=2"
        how = {"seeds": seeds, "scheduler": scheduler, "workspace": Path(tempfile.mkdtemp(dir=folder))}
        shutil.copytree(workspace, how["workspace"], dirs_exist_ok=True)
        return best_of(1, partial(affectbench.run, "emodb-loso", features, head, **how))

    return f"{name},epochs={epochs} on EmoDB's 10 folds with --seeds {seeds}", train


def _arithmetic(client: Client, full: bool) -> float:
    def multiply(times: int) -> None:
        matrix = np.ones((1000, 1000), np.float32)
        for _ in range(times):
            matrix @ matrix

    return best_of(1, partial(client.run, multiply, (200 if full else 2) // len(client.nthreads())))


def _pin(client: Client) -> None:
    for core, worker in zip(sorted(os.sched_getaffinity(0)), client.nthreads(), strict=False):
        client.run(_hold_to, core, workers=[worker])


def _hold_to(core: int) -> None:
    for thread in Path("/proc/self/task").iterdir():
        os.sched_setaffinity(int(thread.name), {core})


def measure(names: Sequence[str] = CASES) -> Iterator[Ratio]:
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with (
        tempfile.TemporaryDirectory() as folder,
        LocalCluster(n_workers=1, memory_limit=0, **local) as cluster,
        Client(cluster) as client,
    ):
        cases = dict(_case(name, Path(folder), cluster.scheduler_address) for name in names)
        cases["bare arithmetic, as a measure of the machine,"] = partial(_arithmetic, client)
        times: dict[str, list[float]] = {what: [] for what in cases}
        for workers in (1, 2):
            cluster.scale(workers)
            client.wait_for_workers(workers)
            _pin(client)
            for what, seconds in cases.items():
                seconds(False)
                times[what].append(seconds(True))
    for what, (one, two) in times.items():
        yield Ratio(f"{what} on two workers", "one worker", one, two)


if __name__ == "__main__":
    report(measure(sys.argv[1:] or CASES))

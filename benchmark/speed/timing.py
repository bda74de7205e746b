"""What every timing shares: a ratio to a baseline measured in the same run."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

FULL = "rehearse" not in sys.argv
"""The word `rehearse` makes the serving and GPU timings tiny, to show that they run. Its figures mean nothing."""


@dataclass(frozen=True)
class Ratio:
    what: str
    baseline: str
    baseline_seconds: float
    seconds: float


def best_of(repeats: int, work: Callable[[], object]) -> float:
    """The shortest time that `work` takes, in seconds."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def python(*words: object) -> None:
    """Run a new interpreter, and fail if it does."""
    # An installed package has its bytecode, as the baselines' libraries do, so a checkout may write its own.
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": ""}
    done = subprocess.run([sys.executable, *map(str, words)], capture_output=True, text=True, env=environment)
    if done.returncode:
        raise RuntimeError(done.stderr)


def command(workspace: Path | str, *words: object) -> None:
    """Run `affectbench` as a shell would."""
    python("-m", "affectbench", "--workspace", workspace, *words)


def recordings() -> Path:
    """The folder that holds `emodb` and `emogator`."""
    if not (folder := os.environ.get("AFFECTBENCH_TEST_DATA")):
        sys.exit("Set AFFECTBENCH_TEST_DATA to a folder that holds emodb/ and emogator/.")
    return Path(folder)


def report(ratios: Iterable[Ratio]) -> None:
    for r in ratios:
        times = f"{r.seconds:.4g} s against {r.baseline_seconds:.4g} s for {r.baseline}"
        print(f"{r.baseline_seconds / r.seconds:8.2f}x  {r.what}: {times}", flush=True)

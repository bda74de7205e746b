"""A CUDA GPU: checks against the processor, then timings beside plain loops.

    python benchmark/speed/gpu.py [checks] [stacks] [encoders] [recognisers] [sequences] [fine_tuning]

The word `rehearse` runs the script on tiny models, and needs no GPU. Its results mean nothing.
"""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import torch

# Started as a file, this script would not find the rest of the checkout.
sys.path.append(str(Path(__file__).parents[2]))

from benchmark.speed.on_gpu import checks, timings
from benchmark.speed.random_models import DEVICE
from benchmark.speed.timing import FULL, Ratio, report

TIMINGS = ("stacks", "encoders", "recognisers", "sequences", "fine_tuning")


def measure(names: Sequence[str] = TIMINGS) -> Iterator[Ratio]:
    for name in names:
        yield from getattr(timings, name)()


def main(asked: Sequence[str]) -> bool:
    """Whether every check passed."""
    print(torch.cuda.get_device_name() if DEVICE == "cuda" else "No GPU", f"with torch {torch.__version__}")
    if FULL and DEVICE == "cpu":
        return True
    failures = 0
    if "checks" in asked:
        for passed, what in checks.findings():
            print("ok    " if passed else "FAILED", what, flush=True)
            if not passed:
                failures += 1
    report(measure([name for name in asked if name != "checks"]))
    return not failures


if __name__ == "__main__":
    named = [word for word in sys.argv[1:] if word != "rehearse"]
    if not main(named or ("checks", *TIMINGS)):
        sys.exit(1)

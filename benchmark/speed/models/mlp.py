"""Stacked MLP training, beside the loop that trains one seed at a time. Times are for one seed and one step.

Both sides have all the cores. The plain loop is timed with one thread and with all, and the better counts.
"""

import sys
import time
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import torch
from joblib import cpu_count
from torch import nn

from affectbench.parallel.workers import Workers
from affectbench.training.heads.losses import concordance_loss
from affectbench.training.heads.mlp.head import Mlp
from affectbench.training.heads.mlp.stack import Stack
from affectbench.training.heads.mlp.step import Trainer
from affectbench.training.heads.mlp.training import epoch_order, train_epoch
from benchmark.speed.timing import Ratio, report

CLIPS, TARGETS, HEAD = 19_990, 10, Mlp()
CASES = [(dim, seeds) for dim in (88, 1024, 6373) for seeds in (20, 5, 1)]


def _data(dim: int) -> tuple[torch.Tensor, torch.Tensor]:
    return torch.rand(CLIPS, dim).sub_(0.5), torch.rand(CLIPS, TARGETS)


def _steps(dim: int) -> int:
    return min(1000, 500_000 // dim)


def plain_step(dim: int, threads: int) -> float:
    torch.set_num_threads(threads)
    features, targets = _data(dim)
    hidden = [(nn.Linear(a, b), nn.LayerNorm(b), nn.LeakyReLU()) for a, b in pairwise((dim, *HEAD.units))]
    model = nn.Sequential(*sum(hidden, ()), nn.Linear(HEAD.units[-1], TARGETS), nn.Sigmoid())
    optimizer = torch.optim.AdamW(model.parameters(), HEAD.lr, weight_decay=HEAD.weight_decay)
    for steps in (20, _steps(dim)):
        start = time.perf_counter()
        for batch in torch.randperm(CLIPS).split(HEAD.batch)[:steps]:
            optimizer.zero_grad()
            concordance_loss(model(features[batch]), targets[batch]).backward()
            optimizer.step()
    return (time.perf_counter() - start) / steps


@torch.inference_mode()
def _stacked(unit: tuple[int, tuple[int, ...], float]) -> float:
    """The seconds that a step takes. Stacks wait for one moment to start, so that they compete as in a run."""
    dim, seeds, begin = unit
    features, targets = _data(dim)
    widths = (dim, *HEAD.units, TARGETS)
    trainer = Trainer(HEAD, False, Stack(widths, Stack.initial(widths, seeds).flat.float()))
    time.sleep(max(0, begin - time.time()))
    for epoch, steps in enumerate((20, _steps(dim))):
        start = time.perf_counter()
        orders = np.stack([epoch_order(seed, epoch, CLIPS)[: steps * HEAD.batch] for seed in seeds])
        train_epoch(trainer, features, targets, torch.from_numpy(orders))
    return (time.perf_counter() - start) / steps


def stacked_step(dim: int, seeds: int) -> float:
    torch.set_num_threads(cpu_count())
    stacks, workers = HEAD.stacks(range(seeds)), Workers("cpu")
    list(workers.map(_stacked, [(88, (0,), 0.0)] * len(stacks)))  # Starts the processes.
    begin = time.time() + dim / 5000
    times = list(workers.map(_stacked, [(dim, stack, begin) for stack in stacks]))
    return max(max(times), sum(times) / cpu_count()) / seeds


def measure(cases: list[tuple[int, int]] = CASES) -> Iterator[Ratio]:
    plain = {dim: min(plain_step(dim, threads) for threads in {1, cpu_count()}) for dim in dict(cases)}
    for dim, seeds in cases:
        what = f"mlp, {dim:,} features, {seeds} seeds"
        yield Ratio(what, "nn.Sequential with AdamW", plain[dim], stacked_step(dim, seeds))


if __name__ == "__main__":
    report(measure([case for case in CASES if str(case[0]) in sys.argv or len(sys.argv) == 1]))

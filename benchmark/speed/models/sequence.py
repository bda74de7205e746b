"""One seed of `tc-gru` against the same network and batches in a plain loop over padded clips."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from affectbench.base.arrays import Floats, Floats32
from affectbench.features.streams import InMemory, Stream
from affectbench.training.heads.interface import Examples, FitContext
from affectbench.training.heads.losses import task_loss
from affectbench.training.heads.sequence.tc_gru import TcGru
from benchmark.speed.random_models import VALUES
from benchmark.speed.timing import Ratio, best_of, report

CLIPS, EPOCHS = 64, 2
CASES = (  # What the frames stand for, their width, frames a second, and the shortest and longest clip.
    ("mfbf0", 43, 100, 3, 11),
    ("HuBERT", 1024, 50, 3, 11),
    ("w2v2-base", 768, 50, 0.7, 2),
)


class Padded(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.projection = nn.Linear(width, 128)
        self.convolution = nn.Conv1d(128, 128, 3, padding=1)
        self.gru = nn.GRU(128, 128, 2, batch_first=True)
        self.top = nn.Sequential(nn.Linear(128, 128), nn.Tanh(), nn.Linear(128, 3))

    def forward(self, clips: list[Tensor]) -> Tensor:
        frames = pad_sequence(clips, batch_first=True)
        lengths = torch.tensor([len(clip) for clip in clips])[:, None]
        real = (torch.arange(frames.shape[1]) < lengths)[..., None]
        projected = self.projection(frames) * real
        states = self.gru(projected + self.convolution(projected.mT).mT.relu())[0]
        logits: Tensor = self.top((states * real).sum(1) / lengths)
        return logits


def plain_loop(arrays: list[Floats32], labels: Floats) -> None:
    frames = np.concatenate(arrays)
    mean, deviation = frames.mean(0), frames.std(0)
    clips = [torch.from_numpy((array - mean) / deviation) for array in arrays]
    network = Padded(len(mean))
    optimizer = torch.optim.Adam(network.parameters(), 5e-4)
    for _ in range(EPOCHS):
        for batch in torch.randperm(len(clips)).split(32):
            optimizer.zero_grad()
            task_loss(VALUES, network([clips[i] for i in batch]), torch.from_numpy(labels)[batch]).backward()
            optimizer.step()


def measure() -> Iterator[Ratio]:
    generator = np.random.default_rng(0)
    for name, width, rate, shortest, longest in CASES:
        lengths = (generator.uniform(shortest, longest, CLIPS) * rate).astype(int)
        arrays = [generator.standard_normal((length, width), np.float32) for length in lengths]
        labels = generator.uniform(1, 7, (CLIPS, 3))
        train = Examples(VALUES, (Stream(name, "frames", InMemory(arrays), np.arange(CLIPS)),), labels)
        yield Ratio(
            f"tc-gru, {width:,}-wide frames, clips of {shortest} to {longest} s",
            "a loop over padded batches",
            best_of(2, partial(plain_loop, arrays, labels)),
            best_of(2, partial(TcGru(epochs=EPOCHS).fit, train, None, [0], FitContext("cpu"))),
        )


if __name__ == "__main__":
    report(measure())

"""The TC-GRU, and the network that gives one of them to each group of streams."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from affectbench.base.arrays import Ints
from affectbench.features.streams import Stream
from affectbench.training.heads.scaling import Scaler
from affectbench.training.heads.sequence.frames import pack, read_joined
from affectbench.training.heads.sequence.products import linear
from affectbench.training.heads.sequence.recurrence import run_gru
from affectbench.training.heads.sequence.settings import SequenceSettings


class Branch(nn.Module):
    """A TC-GRU up to its embedding."""

    def __init__(self, scaler: Scaler, head: SequenceSettings) -> None:
        super().__init__()
        self.mean = nn.Buffer(torch.tensor(scaler.mean, dtype=torch.float32), persistent=False)
        self.scale = nn.Buffer(torch.tensor(scaler.scale, dtype=torch.float32), persistent=False)
        self.projection = nn.Linear(len(scaler.mean), head.units)
        self.convolution = nn.Conv1d(head.units, head.units, head.kernel, padding="same")
        self.gru = nn.GRU(head.units, head.units, head.layers)
        self.embedding = nn.Linear(head.units, head.embedding)

    def forward(self, streams: Sequence[Stream], positions: Ints) -> Tensor:
        frames, lengths = read_joined(streams, positions)
        like = self.projection.weight
        standardised = torch.from_numpy(frames).to(like).sub_(self.mean).div_(self.scale)
        projected = linear(standardised, self.projection.weight, self.projection.bias)
        kernel = self.convolution.kernel_size[0]
        packing = pack(lengths, kernel)
        windows = torch.from_numpy(packing.windows).to(like.device)
        # Gathering each frame's neighbours packs the frames and unrolls the convolution at once.
        neighbours = functional.embedding(windows, functional.pad(projected, (0, 0, 0, 1))).flatten(1)
        convolved = linear(neighbours, self.convolution.weight.mT.flatten(1), self.convolution.bias)
        skipped = projected.index_select(0, windows[:, kernel // 2])
        states = run_gru(self.gru, skipped + convolved.relu_(), packing.sizes)
        clips = torch.from_numpy(packing.clips).to(like.device)
        sums = states.new_zeros(len(lengths), states.shape[1]).index_add(0, clips, states)
        return torch.tanh(self.embedding(sums / torch.from_numpy(lengths[:, None]).to(like)))


class Network(nn.Module):
    """Gives a row for each clip: its embedding, into which the branches' are merged, and then its logits."""

    def __init__(
        self, head: SequenceSettings, groups: Sequence[slice], scalers: Sequence[Scaler], outputs: int
    ) -> None:
        super().__init__()
        self.groups = tuple(groups)
        self.branches = nn.ModuleList(Branch(scaler, head) for scaler in scalers)
        self.merge: nn.Module = nn.Identity()
        if len(groups) > 1:
            self.merge = nn.Sequential(nn.Linear(len(groups) * head.embedding, head.embedding), nn.Tanh())
        self.output = nn.Linear(head.embedding, outputs)

    def forward(self, streams: Sequence[Stream], positions: Ints) -> Tensor:
        parts = [
            branch(streams[group], positions)
            for branch, group in zip(self.branches, self.groups, strict=True)
        ]
        embeddings = self.merge(torch.cat(parts, dim=1))
        return torch.cat([embeddings, self.output(embeddings)], dim=1)

    def split(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """The embeddings and the logits."""
        return rows[:, : self.output.in_features], rows[:, self.output.in_features :]

"""Many seeds' MLPs as one: every parameter has a leading axis of seeds, and all lie in one flat tensor."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

NORM_EPS = 1e-5


class Layer(NamedTuple):
    """`weight` is `(seeds, inputs, outputs)`, the others `(seeds, 1, outputs)`."""

    weight: Tensor
    bias: Tensor
    gain: Tensor
    shift: Tensor


@dataclass(frozen=True, eq=False)
class Stack:
    """One value for each parameter of each seed: weights, or their gradients, or an optimiser's moments."""

    widths: tuple[int, ...]
    """Of the input, each hidden layer and the output."""
    flat: Tensor

    @classmethod
    def initial(cls, widths: Sequence[int], seeds: Sequence[int]) -> Self:
        """As `nn.Linear` and `nn.LayerNorm` start, drawn by NumPy so that a seed means the same on any device."""
        stack = cls(tuple(widths), torch.zeros(len(seeds) * sum(_sizes(widths)), dtype=torch.float64))
        layers = stack.layers()
        for index, seed in enumerate(seeds):
            rng = np.random.default_rng(seed)
            for weight, bias, gain, _ in layers:
                bound = weight.shape[1] ** -0.5
                for values in (weight[index], bias[index]):
                    values.copy_(torch.from_numpy(rng.uniform(-bound, bound, tuple(values.shape))))
                gain.fill_(1)
        return stack

    @classmethod
    def of_rows(cls, widths: Sequence[int], rows: Tensor) -> Self:
        return cls(tuple(widths), torch.cat([part.flatten() for part in rows.split(_sizes(widths), dim=1)]))

    def __len__(self) -> int:
        return len(self.flat) // sum(_sizes(self.widths))

    def rows(self) -> Tensor:
        """A copy with one row for each seed, which makes seeds easy to pick and to put together."""
        return torch.cat([block.flatten(1) for layer in self.layers() for block in layer], dim=1)

    def layers(self) -> list[Layer]:
        """Views of `flat`. The output layer has no LayerNorm, so its gain and shift are empty."""
        seeds = len(self)
        parts = self.flat.split([seeds * size for size in _sizes(self.widths)])
        blocks = [part.view(seeds, *shape) for part, shape in zip(parts, _shapes(self.widths), strict=True)]
        return [Layer(*blocks[start : start + 4]) for start in range(0, len(blocks), 4)]

    def logits(self, features: Tensor, slope: float) -> Tensor:
        """`(seeds, clips, outputs)` for `(clips, dim)` features."""
        *hidden, output = self.layers()
        values = features.expand(len(self), -1, -1)
        for weight, bias, gain, shift in hidden:
            normal = functional.layer_norm(bias.baddbmm(values, weight), weight.shape[2:], eps=NORM_EPS)
            values = functional.leaky_relu_(shift.addcmul(normal, gain), slope)
        return output.bias.baddbmm(values, output.weight)


def _shapes(widths: Sequence[int]) -> list[tuple[int, int]]:
    shapes = [shape for n, width in pairwise(widths) for shape in ((n, width), *[(1, width)] * 3)]
    return [*shapes[:-2], (1, 0), (1, 0)]


def _sizes(widths: Sequence[int]) -> list[int]:
    return [math.prod(shape) for shape in _shapes(widths)]

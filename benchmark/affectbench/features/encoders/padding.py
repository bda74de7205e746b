"""Packed clips side by side, for an accelerator, where a call for each clip costs more than padding does."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import torch
from torch import Tensor
from torch.nn import functional


def prefers_few_calls(values: Tensor) -> bool:
    return not values.is_cpu


@dataclass(frozen=True, eq=False)
class Padding:
    real: Tensor
    """`(clips, longest)`: where the clips' own frames are."""
    places: Tensor
    """Each packed frame's position in `real`, flattened."""

    def pad(self, frames: Tensor) -> Tensor:
        """`(clips, longest, ...)`, filled up with zeros."""
        if not self.is_whole:
            frames = frames.new_zeros(self.real.numel(), *frames.shape[1:]).index_copy_(
                0, self.places, frames
            )
        return frames.reshape(*self.real.shape, *frames.shape[1:])

    def unpad(self, padded: Tensor) -> Tensor:
        frames = padded.flatten(0, 1)
        return frames if self.is_whole else frames.index_select(0, self.places)

    @property
    def is_whole(self) -> bool:
        return len(self.places) == self.real.numel()


def padding_of(lengths: Sequence[int], device: torch.device) -> Padding:
    return _padding(tuple(lengths), device)


@lru_cache(maxsize=4)  # Every layer asks for the same one.
@torch.inference_mode(False)
def _padding(lengths: tuple[int, ...], device: torch.device) -> Padding:
    real = torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]
    return Padding(real.to(device), real.flatten().nonzero()[:, 0].to(device))


def attend_together(query: Tensor, key: Tensor, value: Tensor, padding: Padding, dropped: float) -> Tensor:
    """Attention within each clip. The first three and the result are packed `(frames, heads, width)`."""
    query, key, value = (padding.pad(side).transpose(1, 2) for side in (query, key, value))
    mask = None if padding.is_whole else padding.real[:, None, None]
    return padding.unpad(
        functional.scaled_dot_product_attention(query, key, value, mask, dropped).transpose(1, 2)
    )

"""A transformer over clips packed end to end.

Padding would change some models' features and waste work. Packed, the linear layers see one tall matrix,
while whatever mixes frames is given one clip at a time or, on an accelerator, a masked batch.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from affectbench.features.encoders.kernels import attend, dropout
from affectbench.features.encoders.padding import Padding, attend_together, padding_of, prefers_few_calls

_FRAMES_AT_ONCE = {"cpu": 768}
"""Enough for full speed, and few enough to stay in the processor's cache."""
_FRAMES_ON_AN_ACCELERATOR = 16_384


@dataclass(frozen=True)
class Packed:
    frames: Tensor
    """`(sum(lengths), dim)`."""
    lengths: Sequence[int]

    @classmethod
    def of(cls, clips: Sequence[Tensor]) -> "Packed":
        return cls(torch.cat(list(clips)), [len(clip) for clip in clips])

    def clips(self) -> Sequence[Tensor]:
        clips: Sequence[Tensor] = self.frames.split(list(self.lengths))
        return clips

    @property
    def padding(self) -> Padding:
        return padding_of(self.lengths, self.frames.device)

    def means(self) -> Tensor:
        if prefers_few_calls(self.frames):
            return self.padding.pad(self.frames.float()).sum(1) / self.padding.real.sum(1, keepdim=True)
        return torch.stack([clip.float().mean(0) for clip in self.clips()])


def packs(clips: Iterable[Tensor]) -> Iterator[Packed]:
    """The clips in order, a pass's worth at a time."""
    waiting: list[Tensor] = []
    for clip in clips:
        waiting.append(clip)
        if sum(map(len, waiting)) >= _FRAMES_AT_ONCE.get(clip.device.type, _FRAMES_ON_AN_ACCELERATOR):
            yield Packed.of(waiting)
            waiting = []
    if waiting:
        yield Packed.of(waiting)


def last(states: Iterator[Packed]) -> Packed:
    return deque(states, maxlen=1)[0]


@dataclass(frozen=True)
class Block:
    """One layer, made of the modules of a transformers model, which keeps the weights and the mode."""

    attention: Any
    attention_norm: nn.Module
    feed_forward: nn.Module
    feed_forward_norm: nn.Module
    norm_first: bool
    dropout: float
    adapter: nn.Module | None

    def __call__(self, hidden: Packed, distances: Sequence[Tensor]) -> Packed:
        """The next state of each clip. `distances` are WavLM's biases."""
        frames, lengths = hidden.frames, hidden.lengths
        if self.norm_first:
            normed = Packed(self.attention_norm(frames), lengths)
            frames = frames + self._attend(normed, distances)
            frames = frames + self.feed_forward(self.feed_forward_norm(frames))
            return Packed(frames + self.adapter(frames) if self.adapter else frames, lengths)
        frames = self.attention_norm(frames + self._attend(hidden, distances))
        return Packed(self.feed_forward_norm(frames + self.feed_forward(frames)), lengths)

    def _attend(self, hidden: Packed, distances: Sequence[Tensor]) -> Tensor:
        layer = self.attention

        def heads(projection: nn.Module) -> Packed:
            return Packed(projection(hidden.frames).unflatten(1, (layer.num_heads, -1)), hidden.lengths)

        query, key, value = heads(layer.q_proj), heads(layer.k_proj), heads(layer.v_proj)
        dropped = layer.dropout if layer.training else 0.0
        if prefers_few_calls(hidden.frames) and not distances:
            mixed = attend_together(query.frames, key.frames, value.frames, hidden.padding, dropped)
        else:
            biases = self._gated(hidden, distances) if distances else [None] * len(hidden.lengths)
            clips = zip(query.clips(), key.clips(), value.clips(), biases, strict=True)
            mixed = torch.cat([attend(*clip, dropped) for clip in clips])
        return dropout(layer.out_proj(mixed.flatten(1)), self.dropout if layer.training else 0.0)

    def _gated(self, hidden: Packed, distances: Sequence[Tensor]) -> Iterator[Tensor]:
        """WavLM scales its bias for the distance between two frames by a gate on the first one's content."""
        layer = self.attention
        gates = layer.gru_rel_pos_linear(hidden.frames.unflatten(1, (layer.num_heads, -1)))
        update, reset = gates.unflatten(2, (2, -1)).sum(3).sigmoid().unbind(2)
        scales = Packed(update * (reset * layer.gru_rel_pos_const.flatten() - 1) + 2, hidden.lengths)
        for scale, bias in zip(scales.clips(), distances, strict=True):
            yield (scale.T[:, :, None] * bias)[None]

"""A transformer over clips packed end to end.

Padding would change some models' features and waste work. Packed, the linear layers see one tall matrix,
while whatever mixes frames is given one clip at a time or, on an accelerator, a masked batch.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from affectbench.features.encoders.kernels import attend, dropout
from affectbench.features.encoders.padding import Padding, attend_together, padding_of, prefers_few_calls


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

    def first(self, lengths: Sequence[int]) -> "Packed":
        """So many frames of each clip."""
        if lengths == self.lengths:
            return self
        return Packed.of([clip[:length] for clip, length in zip(self.clips(), lengths, strict=True)])

    @property
    def padding(self) -> Padding:
        return padding_of(self.lengths, self.frames.device)

    def means(self) -> Tensor:
        if prefers_few_calls(self.frames):
            return self.padding.pad(self.frames.float()).sum(1) / self.padding.real.sum(1, keepdim=True)
        return torch.stack([clip.float().mean(0) for clip in self.clips()])


@dataclass(frozen=True)
class Block:
    """One layer, made of the modules of a transformers model, which keeps the weights and the mode."""

    attention: Any
    attention_norm: nn.Module
    feed_forward: nn.Module
    feed_forward_norm: nn.Module
    norm_first: bool
    dropout: float = 0.0
    adapter: nn.Module | None = None

    def __call__(self, hidden: Packed, wanted: Sequence[int], distances: Sequence[Tensor]) -> Packed:
        """The next state of the first `wanted` frames of each clip. `distances` are WavLM's biases."""
        frames = hidden.first(wanted).frames
        if self.norm_first:
            normed = Packed(self.attention_norm(hidden.frames), hidden.lengths)
            frames = frames + self._attend(normed, wanted, distances)
            frames = frames + self.feed_forward(self.feed_forward_norm(frames))
            return Packed(frames + self.adapter(frames) if self.adapter else frames, wanted)
        frames = self.attention_norm(frames + self._attend(hidden, wanted, distances))
        return Packed(self.feed_forward_norm(frames + self.feed_forward(frames)), wanted)

    def _attend(self, hidden: Packed, wanted: Sequence[int], distances: Sequence[Tensor]) -> Tensor:
        layer = self.attention

        def heads(projection: nn.Module, packed: Packed) -> Packed:
            return Packed(projection(packed.frames).unflatten(1, (layer.num_heads, -1)), packed.lengths)

        query = heads(layer.q_proj, hidden.first(wanted))
        key, value = heads(layer.k_proj, hidden), heads(layer.v_proj, hidden)
        dropped = layer.dropout if layer.training else 0.0
        if prefers_few_calls(hidden.frames) and not distances:
            mixed = attend_together(
                query.frames, key.frames, value.frames, query.padding, key.padding, dropped
            )
        else:
            biases = self._gated(hidden, distances) if distances else [None] * len(wanted)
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

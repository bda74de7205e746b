"""Whisper's encoder. Its layers are called here in turn, so that those above `top` are not computed."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from affectbench.base.arrays import Floats32
from affectbench.base.errors import Refused
from affectbench.features.encoders.plain import PlainEncoder
from affectbench.features.encoders.transformer import Packed, packs

_MOST_PADDING = 1.2
"""Clips share a batch while filling them up to the longest adds no more than a fifth to the work."""


class Whisper(PlainEncoder):
    """It attends over 30 seconds, of which we keep the frames that cover the clip."""

    def _states(self, waveform: Floats32, top: int | None) -> Iterator[Tensor]:
        covered = self._frames_covering(waveform)
        hidden = self._embedded(self._inputs(waveform, device=str(self.model.device)).input_features)
        for state in self._layers(hidden, None, top):
            yield state[0, :covered].clone()  # A view would keep all 30 seconds in memory.

    @property
    def _samples_in_a_frame(self) -> int:
        return int(self.preprocessor.hop_length * self.model.conv2.stride[0])

    def _frames_covering(self, waveform: Floats32) -> int:
        if len(waveform) > self.preprocessor.n_samples:
            raise Refused(f"Whisper takes {self.preprocessor.chunk_length} seconds at a time at most")
        return max(1, math.ceil(len(waveform) / self._samples_in_a_frame))

    def _embedded(self, mels: Tensor) -> Tensor:
        """`(1, frames, dim)`: what the first layer takes."""
        model = self.model
        hidden = functional.gelu(model.conv2(functional.gelu(model.conv1(mels)))).mT
        embedded: Tensor = hidden + model.embed_positions.weight[: hidden.shape[1]]
        return embedded.contiguous()

    def _layers(self, hidden: Tensor, mask: Tensor | None, top: int | None) -> Iterator[Tensor]:
        for layer in self.model.layers[:top]:
            yield hidden
            hidden = layer(hidden, attention_mask=mask)
        if top is None or top == len(self.model.layers):
            hidden = self.model.layer_norm(hidden)
        yield hidden
        if top is None:
            yield hidden


class UnpaddedWhisper(Whisper):
    """It attends over the clip's own frames alone.

    Clips of similar length share a batch, in which a mask hides the filling, so that none affects another.
    """

    def passes(self, waveforms: Sequence[Floats32], top: int | None) -> Iterator[Iterator[Packed]]:
        for pack in packs(map(self._own_frames, waveforms)):
            for batch in _of_similar_length(pack.clips()):
                yield self._batch_states(batch, top)

    def _own_frames(self, waveform: Floats32) -> Tensor:
        samples = self._frames_covering(waveform) * self._samples_in_a_frame
        whole_frames = np.pad(waveform, (0, samples - len(waveform)))
        inputs = self._inputs(whole_frames, device=str(self.model.device), padding="longest")
        return self._embedded(inputs.input_features)[0]

    def _batch_states(self, clips: list[Tensor], top: int | None) -> Iterator[Packed]:
        lengths = [len(clip) for clip in clips]
        hidden = pad_sequence(clips, batch_first=True)
        real = (torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]).to(hidden.device)
        mask = torch.where(real, 0.0, -torch.inf)[:, None, None]
        for state in self._layers(hidden, mask, top):
            yield Packed(state[real], lengths)


def _of_similar_length(clips: Sequence[Tensor]) -> Iterator[list[Tensor]]:
    """The clips in order, cut into batches."""
    batch: list[Tensor] = []
    for clip in clips:
        lengths = [len(each) for each in (*batch, clip)]
        if len(lengths) * max(lengths) > _MOST_PADDING * sum(lengths):
            yield batch
            batch = []
        batch.append(clip)
    yield batch

"""A loaded encoder, giving features for any number of clips in bounded memory."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from itertools import islice
from typing import Any, Protocol

import torch
from torch import Tensor, nn

from affectbench.base.arrays import Floats32
from affectbench.base.errors import Refused
from affectbench.features.encoders.architectures import is_wav2vec, is_whisper
from affectbench.features.encoders.checkpoint import Checkpoint
from affectbench.features.encoders.plain import PlainEncoder
from affectbench.features.encoders.transformer import Packed, last
from affectbench.features.encoders.wav2vec import load_wav2vec
from affectbench.features.encoders.whisper import UnpaddedWhisper, Whisper
from affectbench.parallel.devices import torch_device


def arithmetic(precision: str, device: torch.device) -> AbstractContextManager[object]:
    """In bfloat16 the matrix products are rounded; the sums between layers stay in float32."""
    return torch.autocast(device.type, torch.bfloat16, enabled=precision == "bf16")


class Network(Protocol):
    model: Any

    def passes(self, waveforms: Sequence[Floats32], top: int | None) -> Iterator[Iterator[Packed]]:
        """For each group of clips in turn, transformers' `hidden_states` up to `top`.

        With no `top`, all of them and then `last_hidden_state`.
        """


def _load_network(checkpoint: Checkpoint, padding: bool) -> Network:
    if is_wav2vec(checkpoint):
        return load_wav2vec(checkpoint)
    if is_whisper(checkpoint):
        return Whisper(checkpoint) if padding else UnpaddedWhisper(checkpoint)
    return PlainEncoder(checkpoint)


class Inference:
    def __init__(self, checkpoint: Checkpoint, precision: str, device: str, vad: bool, padding: bool) -> None:
        self.precision, self.device = precision, torch.device(torch_device(device))
        self.network: Network
        self.head: nn.Module | None = None
        if vad:
            from affectbench.features.encoders.audeering import load_with_head

            self.network, head = load_with_head(checkpoint)
            self.head = head.to(self.device)
        else:
            self.network = _load_network(checkpoint, padding)
        self.network.model.to(self.device).requires_grad_(False)
        for module in self.network.model.modules():
            if nn.utils.parametrize.is_parametrized(module, "weight"):
                nn.utils.parametrize.remove_parametrizations(module, "weight")
            # The layer that reads the samples, a single channel, keeps its precision.
            if (
                precision == "bf16"
                and isinstance(module, nn.Linear | nn.Conv1d)
                and module.weight.shape[1] > 1
            ):
                module.bfloat16()

    def frames(self, waveforms: Sequence[Floats32], layer: int | None) -> list[Floats32]:
        """For each clip `(frames, dim)`."""
        clips = []
        with torch.inference_mode(), arithmetic(self.precision, self.device):
            for states in self.network.passes(waveforms, None if self.head else layer):
                if self.head and layer is not None:
                    chosen, output = next(islice(states, layer, None)), last(states)
                else:
                    chosen = output = last(states)
                clips += self._finished(chosen.clips(), output)
        return clips

    def pooled(self, waveforms: Sequence[Floats32]) -> list[Floats32]:
        """For each clip `(depth + 1, dim)`."""
        clips = []
        with torch.inference_mode(), arithmetic(self.precision, self.device):
            for states in self.network.passes(waveforms, None):
                means = []
                for output in states:
                    means.append(output.means())
                if len({mean.shape for mean in means}) > 1:
                    raise Refused(
                        "this model's layers differ in width, so their means cannot be kept together"
                    )
                clips += self._finished(torch.stack(means, dim=1).unbind(), output)
        return clips

    def _finished(self, clips: Sequence[Tensor], output: Packed) -> list[Floats32]:
        if self.head:
            with arithmetic("fp32", self.device):
                ratings = zip(clips, self.head(output.means()), strict=True)
            clips = [torch.cat((clip, rating.expand(len(clip), -1)), dim=1) for clip, rating in ratings]
        return [clip.float().cpu().numpy() for clip in clips]

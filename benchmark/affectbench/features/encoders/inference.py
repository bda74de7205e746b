"""A loaded encoder, giving features for any number of clips in bounded memory."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from itertools import islice

import torch
from torch import Tensor, nn

from affectbench.base.arrays import Floats32
from affectbench.features.encoders.checkpoint import Checkpoint
from affectbench.features.encoders.networks import Network, load_network
from affectbench.features.encoders.speech_encoder import Precision
from affectbench.features.encoders.transformer import Packed
from affectbench.parallel.devices import torch_device

_FRAMES_AT_ONCE = {"cpu": 768}
"""Enough for full speed, and few enough to stay in the processor's cache."""
_FRAMES_ON_AN_ACCELERATOR = 16_384


def arithmetic(precision: Precision, device: torch.device) -> AbstractContextManager[object]:
    """In bfloat16 the matrix products are rounded; the sums between layers stay in float32."""
    return torch.autocast(device.type, torch.bfloat16, enabled=precision == "bf16")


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


class Inference:
    def __init__(self, checkpoint: Checkpoint, precision: Precision, device: str, vad: bool) -> None:
        self.precision, self.device = precision, torch.device(torch_device(device))
        self.network: Network
        self.head: nn.Module | None = None
        if vad:
            from affectbench.features.encoders.audeering import load_with_head

            self.network, head = load_with_head(checkpoint)
            self.head = head.to(self.device)
        else:
            self.network = load_network(checkpoint)
        self.network.to(self.device).requires_grad_(False)
        for module in self.network.modules():
            if nn.utils.parametrize.is_parametrized(module):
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
            for states in self._passes(waveforms, None if self.head else layer):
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
            for states in self._passes(waveforms, None):
                means = [(output := state).means() for state in states]
                clips += self._finished(torch.stack(means, dim=1).unbind(), output)
        return clips

    def _passes(self, waveforms: Sequence[Floats32], top: int | None) -> Iterator[Iterator[Packed]]:
        covered = (self.network.covered(len(waveform)) for waveform in waveforms)
        for pack in packs(map(self.network.front, waveforms)):
            yield self.network.states(pack, list(islice(covered, len(pack.lengths))), top)

    def _finished(self, clips: Sequence[Tensor], output: Packed) -> list[Floats32]:
        if self.head:
            with arithmetic("fp32", self.device):
                ratings = zip(clips, self.head(output.means()), strict=True)
            clips = [torch.cat((clip, rating.expand(len(clip), -1)), dim=1) for clip, rating in ratings]
        return [clip.float().cpu().numpy() for clip in clips]

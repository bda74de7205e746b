"""The convolutional front end of the wav2vec 2.0 family, a stretch of one clip at a time.

Its first layer turns a second of audio into 6 MB, so a whole clip would not stay in the processor's cache.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from affectbench.features.encoders.padding import prefers_few_calls

_FRAMES_AT_ONCE = 48


class Convolutions:
    """Runs transformers' `conv_layers` with time before channels, the layout in which oneDNN is fastest."""

    def __init__(self, layers: Any) -> None:
        self.layers = list(layers)
        self.hop, self.reach = 1, 1
        for layer in self.layers:
            (kernel,), (stride,) = layer.conv.kernel_size, layer.conv.stride
            self.hop, self.reach = self.hop * stride, self.reach + (kernel - 1) * self.hop
            layer.conv.weight.data = layer.conv.weight.data.mT.contiguous().mT

    def frames(self, samples: int) -> int:
        return max(0, samples - self.reach) // self.hop + 1

    def __call__(self, samples: Tensor) -> Tensor:
        """`(frames, channels)` for at least `reach` samples."""
        if prefers_few_calls(samples):
            return self._whole(samples)
        frames, step = self.frames(len(samples)), _FRAMES_AT_ONCE
        weight, bias = self._first_weights(samples)
        stretches = (
            samples[start * self.hop : (min(start + step, frames) - 1) * self.hop + self.reach]
            for start in range(0, frames, step)
        )
        return torch.cat([self._through(stretch, weight, bias) for stretch in stretches])

    def _whole(self, samples: Tensor) -> Tensor:
        """As matrix products, because cuDNN plans a convolution anew for every length that it meets."""
        first = self.layers[0]
        with torch.autocast(samples.device.type, enabled=False):
            hidden = functional.linear(self._windows(samples), first.conv.weight[:, 0], first.conv.bias)
            if isinstance(norm := getattr(first, "layer_norm", None), nn.GroupNorm):
                # Each group is one channel, so the frames are normalised as the rows of a batch are.
                hidden = functional.batch_norm(hidden, None, None, norm.weight, norm.bias, True, eps=norm.eps)
            hidden = _activate(first, hidden)
        for layer in self.layers[1:]:
            windows = hidden.unfold(0, layer.conv.kernel_size[0], layer.conv.stride[0]).mT.flatten(1)
            hidden = _activate(
                layer, functional.linear(windows, layer.conv.weight.mT.flatten(1), layer.conv.bias)
            )
        return hidden

    def _windows(self, samples: Tensor) -> Tensor:
        first = self.layers[0].conv
        return samples.unfold(0, first.kernel_size[0], first.stride[0])

    def _first_weights(self, samples: Tensor) -> tuple[Tensor, Tensor | None]:
        """Group norm needs each channel's mean and variance over the whole clip.

        The first layer is linear, so they follow from the moments of its input, and fold into its weights.
        """
        first = self.layers[0]
        weight = first.conv.weight[:, 0]
        if not isinstance(norm := getattr(first, "layer_norm", None), nn.GroupNorm):
            return weight, first.conv.bias
        place = torch.device("cpu") if samples.is_mps else samples.device  # Apple's GPUs have no float64.
        windows, weight, gain, shift = (
            values.to(place).double() for values in (self._windows(samples), weight, norm.weight, norm.bias)
        )
        variance = (weight @ windows.T.cov(correction=0) * weight).sum(1)
        weight = weight * (gain / (variance + norm.eps).sqrt())[:, None]
        bias = shift - weight @ windows.mean(0)
        return weight.float().to(samples.device), bias.float().to(samples.device)

    def _through(self, samples: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        # bfloat16 would leave the samples eight bits.
        with torch.autocast(samples.device.type, enabled=False):
            hidden = _activate(self.layers[0], functional.linear(self._windows(samples), weight, bias))
        for layer in self.layers[1:]:
            image = hidden[None, None].permute(0, 3, 1, 2)
            kernels = layer.conv.weight.mT[:, None].permute(0, 3, 1, 2)
            image = functional.conv2d(image, kernels, layer.conv.bias, (1, *layer.conv.stride))
            hidden = _activate(layer, image[0, :, 0].T)
        return hidden


def _activate(layer: Any, hidden: Tensor) -> Tensor:
    norm = getattr(layer, "layer_norm", None)
    activated: Tensor = layer.activation(norm(hidden) if isinstance(norm, nn.LayerNorm) else hidden)
    return activated

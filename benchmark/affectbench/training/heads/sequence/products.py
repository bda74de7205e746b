"""Matrix products over a batch's frames, in blocks of one size.

oneDNN compiles and keeps a kernel for each shape that it meets, and every batch has another number of
frames. So whole blocks go to it, and the rest to torch's own product.
"""

from collections.abc import Callable

from torch import Tensor
from torch.nn import functional

from affectbench.features.encoders import kernels

_BLOCK = 512


def _linear_for(block: Tensor) -> Callable[..., Tensor]:
    return kernels.product if len(block) == _BLOCK else functional.linear


def linear(frames: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`torch.nn.functional.linear`."""
    if not frames.is_cpu:
        return functional.linear(frames, weight, bias)
    output: Tensor = kernels.Affine.apply(frames, weight, bias, _in_blocks, weight_gradient)  # type: ignore[no-untyped-call]
    return output


def _in_blocks(frames: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    weight, output = weight.contiguous(), frames.new_empty(len(frames), len(weight))
    for block, place in zip(frames.split(_BLOCK), output.split(_BLOCK), strict=True):
        place.copy_(_linear_for(block)(block, weight, bias))
    return output


def weight_gradient(gradient: Tensor, frames: Tensor) -> Tensor:
    """`gradient.T @ frames`."""
    if frames.shape[1] > gradient.shape[1]:  # oneDNN copies its first argument, so the narrower goes first.
        return weight_gradient(frames, gradient).T
    total = frames.new_zeros(frames.shape[1], gradient.shape[1])
    for block, slopes in zip(frames.split(_BLOCK), gradient.split(_BLOCK), strict=True):
        total += _linear_for(block)(block.T, slopes.T)
    return total.T

"""Faster ways to multiply matrices, attend and drop out on a processor.

On x86, torch gives float32 products to MKL, which reaches half of oneDNN's speed on AMD processors, and a
third of it on the few frames of a short clip, where they have AVX-512.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

_ROW_STEP, _ROWS_ROUNDED_FROM = 30, 120
"""oneDNN keeps a kernel for each shape, hundreds of megabytes in all, unless row counts are rounded up.

The step divides Whisper's 1,500 frames.
"""


def _has_onednn(values: Tensor) -> bool:
    return bool(values.is_cpu and torch.backends.mkl.is_available() and torch.backends.mkldnn.is_available())


def product(rows: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`linear` without a gradient, for a caller that keeps to a few shapes by itself."""
    if not (_has_onednn(rows) and rows.dtype == torch.float32):
        return functional.linear(rows, weight, bias)
    # This operator, which `torch.compile` emits, is private, so pyproject.toml bounds torch's version.
    # The public way, `to_mkldnn`, copies its arguments and takes up to twice as long.
    output: Tensor = torch.ops.mkldnn._linear_pointwise(rows, weight, bias, "none", [], "")
    return output


class Affine(torch.autograd.Function):
    """`linear` with a gradient, which oneDNN's product lacks, made from a caller's two ways to multiply.

    `multiply(rows, weight, bias)` is `linear`, and `weight_gradient(gradient, rows)` is `gradient.T @ rows`.
    """

    @staticmethod
    def forward(
        context: Any,
        rows: Tensor,
        weight: Tensor,
        bias: Tensor | None,
        multiply: Callable[[Tensor, Tensor, Tensor | None], Tensor],
        weight_gradient: Callable[[Tensor, Tensor], Tensor],
    ) -> Tensor:
        context.save_for_backward(rows, weight)
        context.multiply, context.weight_gradient = multiply, weight_gradient
        return multiply(rows, weight, bias)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        rows, weight = context.saved_tensors
        for_rows, for_weight, for_bias, *_ = context.needs_input_grad
        return (
            context.multiply(gradient, weight.T, None) if for_rows else None,
            context.weight_gradient(gradient, rows) if for_weight else None,
            gradient.sum(0) if for_bias else None,
            None,
            None,
        )


def _weight_gradient(gradient: Tensor, rows: Tensor) -> Tensor:
    """oneDNN copies a transposed first argument, so of two tall matrices the narrower goes first."""
    if rows.shape[1] < gradient.shape[1] < len(rows):
        return product(rows.T, gradient.T).T
    return product(gradient.T, rows.T)


def linear(rows: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`torch.nn.functional.linear`, by the fastest way."""
    if not _has_onednn(rows):
        return functional.linear(rows, weight, bias)
    flat = rows.reshape(-1, weight.shape[1])
    number = len(flat)
    if number > _ROWS_ROUNDED_FROM and number % _ROW_STEP:
        flat = functional.pad(flat, (0, 0, 0, -number % _ROW_STEP))
    if torch.is_autocast_enabled("cpu"):
        output = functional.linear(flat, weight, bias)
    else:
        output = Affine.apply(flat, weight, bias, product, _weight_gradient)  # type: ignore[no-untyped-call]
    if len(output) > number:
        output = output[:number]
    return output.view(*rows.shape[:-1], len(weight))


class _Linear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight, self.bias)


def dropout(values: Tensor, share: float) -> Tensor:
    """Dropout that follows torch's seed. torch's own sampler takes a third of a training step on a processor."""
    if not (values.is_cpu and 0 < share < 1):
        return functional.dropout(values, share)
    words = np.random.SFC64(int(torch.randint(1 << 62, ()))).random_raw(values.numel() // 4 + 1)
    kept = words.view(np.uint16)[: values.numel()] >= round(share * (1 << 16))
    return values * torch.from_numpy(kept * np.float32(1 / (1 - share))).view(values.shape).to(values.dtype)


class _Dropout(nn.Dropout):
    def forward(self, input: Tensor) -> Tensor:
        return dropout(input, self.p) if self.training else input


def accelerate(module: nn.Module) -> None:
    """Make every linear and dropout layer of `module` take the fast path, forwards and backwards."""
    faster: dict[type, type[nn.Module]] = {nn.Linear: _Linear, nn.Dropout: _Dropout}
    for layer in module.modules():
        if type(layer) in faster:
            layer.__class__ = faster[type(layer)]


def attend(query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None, dropped: float) -> Tensor:
    """Attention within one clip. The first three and the result are `(frames, heads, width)`."""
    query, key, value = (values.transpose(0, 1) for values in (query, key, value))
    if dropped and query.is_cpu:
        with torch.autocast("cpu", enabled=False):
            scores = (query.float() * query.shape[2] ** -0.5) @ key.float().mT
            weights = (scores if bias is None else scores + bias[0]).softmax(-1)
            return (dropout(weights, dropped) @ value.float()).transpose(0, 1)
    mixed = functional.scaled_dot_product_attention(query[None], key[None], value[None], bias, dropped)
    return mixed[0].transpose(0, 1)

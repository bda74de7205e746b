"""A GRU over packed sequences, with its backward pass written out for the processor.

There, torch's own allocates a dozen tensors for each frame, and adds to the weights' gradients frame by
frame. Here each pass works in place, and a weight's gradient is one product over all frames.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence

from affectbench.training.heads.sequence.products import linear, weight_gradient


def run_gru(gru: nn.GRU, frames: Tensor, sizes: list[int]) -> Tensor:
    """`gru`'s output for packed `frames`: `sizes[t]` rows for each time t, the longest clip first."""
    if not frames.is_cpu:
        packed: PackedSequence = gru(PackedSequence(frames, torch.tensor(sizes)))[0]
        return packed.data
    for weights in gru.all_weights:
        frames = _Layer.apply(frames, sizes, *weights)  # type: ignore[no-untyped-call]
    return frames


def _steps(sizes: list[int], *parts: Tensor) -> list[Sequence[Tensor]]:
    """Each part's rows for each time. Autograd need not track these views, so they are taken of the bare data."""
    return [part.data.split(sizes) for part in parts]


class _Layer(torch.autograd.Function):
    """`nn.GRU`'s equations, with x the frame and h the state before it.

    r, z = σ(W x + U h);  c = U h;  n = tanh(W x + r c);  state = n + z (h − n)
    """

    @staticmethod
    def forward(
        context: Any, frames: Tensor, sizes: list[int], w: Tensor, u: Tensor, w_bias: Tensor, u_bias: Tensor
    ) -> Tensor:
        units = u.shape[1]
        gated = 2 * units
        gates = linear(frames, w, torch.cat([w_bias[:gated] + u_bias[:gated], w_bias[gated:]]))
        candidates = gates[:, gated:].clone()
        gates[:, gated:] = u_bias[gated:]
        states = torch.empty_like(candidates)
        u_transposed = u.T.contiguous()
        h = states.new_zeros(sizes[0], units)
        steps = _steps(sizes, gates, *gates.chunk(3, dim=1), candidates, states.detach())
        for size, rz, rzc, r, z, c, n, state in zip(
            sizes, *_steps(sizes, gates[:, :gated]), *steps, strict=True
        ):
            h = h if size == h.shape[0] else h[:size]
            rzc.addmm_(h, u_transposed)
            rz.sigmoid_()
            h = torch.lerp(n.addcmul_(r, c).tanh_(), h, z, out=state)
        context.sizes, context.steps = sizes, steps
        context.save_for_backward(frames, w, u, gates, candidates, states)
        return states

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        """Each of r, z, c and n is overwritten with the loss's slope against the sum that made it."""
        frames, w, u, gates, candidates, states = context.saved_tensors
        sizes, steps = context.sizes, context.steps
        del context.steps
        slope = carried = states.new_zeros(sizes[0], u.shape[1])
        backwards = map(reversed, (sizes, *_steps(sizes, gradient), *steps))
        for size, incoming, rzc, r, z, c, n, state in zip(*backwards, strict=True):
            slope = (slope if size == slope.shape[0] else carried[:size]).add_(incoming)
            through_h = slope * z
            through_n = slope.sub_(through_h)
            torch.sub(state, n, out=z).mul_(through_n)
            torch.addcmul(through_n, through_n * n, n, value=-1, out=n)
            through_c = n * r
            c.mul_(through_c)
            torch.addcmul(c, c, r, value=-1, out=r)
            c.copy_(through_c)
            torch.addmm(through_h, rzc, u, out=slope)

        earlier = (
            h if size == h.shape[0] else h[:size] for h, size in zip(steps[-1], sizes[1:], strict=False)
        )
        h = torch.cat([torch.zeros_like(carried), *earlier])
        for_u, for_u_bias = weight_gradient(gates, h), gates.sum(0)
        gates[:, -u.shape[1] :] = candidates  # W x enters n where U h entered c.
        return linear(gates, w.T), None, weight_gradient(gates, frames), for_u, gates.sum(0), for_u_bias

"""A GRU over packed sequences, with its backward pass written out for the processor.

There, torch records a dozen operations for each frame, and each step's slice of a packed input gets a
gradient the size of the whole input. Here a step back is three operations, and the weights' gradients
are one product over all frames.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence


def run_gru(gru: nn.GRU, frames: Tensor, sizes: list[int]) -> Tensor:
    """`gru`'s output for packed `frames`: `sizes[t]` rows for each time t, the longest clip first."""
    if frames.device.type != "cpu":
        packed: PackedSequence = gru(PackedSequence(frames, torch.tensor(sizes)))[0]
        return packed.data
    for layer in range(gru.num_layers):
        weights = (
            getattr(gru, f"{name}_l{layer}") for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
        )
        frames = _Layer.apply(frames, sizes, *weights)
    return frames


class _Layer(torch.autograd.Function):
    """`nn.GRU`'s equations, with x the frame and h the state before it.

    r, z = σ(W x + U h);  c = U h;  n = tanh(W x + r c);  state = n + z (h − n)
    """

    @staticmethod
    def forward(
        ctx: Any, frames: Tensor, sizes: list[int], w: Tensor, u: Tensor, w_bias: Tensor, u_bias: Tensor
    ) -> Tensor:
        units = u.shape[1]
        gated = 2 * units
        gates = frames.new_empty(len(frames), 3 * units)  # r, z and c
        torch.addmm(w_bias[:gated] + u_bias[:gated], frames, w[:gated].T, out=gates[:, :gated])
        gates[:, gated:] = u_bias[gated:]
        n = torch.addmm(w_bias[gated:], frames, w[gated:].T)
        states = torch.empty_like(n)
        u_t = u.T.contiguous()
        h = frames.new_zeros(sizes[0], units)
        parts = (gates, gates[:, :gated], *gates.split(units, 1), n, states)
        steps = zip(sizes, *(part.split_with_sizes(sizes) for part in parts), strict=True)
        for size, gates_t, rz, r, z, c, n_t, state in steps:
            h = h[:size]
            gates_t.addmm_(h, u_t)
            rz.sigmoid_()
            h = torch.lerp(n_t.addcmul_(r, c).tanh_(), h, z, out=state)
        ctx.sizes = sizes
        ctx.save_for_backward(frames, w, u, gates, n, states)
        return states

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, incoming: Tensor) -> tuple[Tensor | None, ...]:
        frames, w, u, gates, n, states = ctx.saved_tensors
        sizes: list[int] = ctx.sizes
        units = u.shape[1]
        r, z, c = gates.split(units, 1)
        earlier = (
            state[:size] for state, size in zip(states.split_with_sizes(sizes), sizes[1:], strict=False)
        )
        h = torch.cat([states.new_zeros(sizes[0], units), *earlier])

        # First the state's slope against each sum that U h enters, which no later frame affects.
        slopes = torch.empty_like(gates)
        by_r, by_z, by_c = slopes.split(units, 1)
        by_n = torch.ops.aten.tanh_backward(1 - z, n)
        torch.mul(by_n, r, out=by_c)
        torch.mul(by_c, c, out=by_r).addcmul_(by_r, r, value=-1)
        torch.sub(states, n, out=by_z).addcmul_(by_z, z, value=-1)

        by_state = incoming.clone(memory_format=torch.contiguous_format)
        parts = (slopes, slopes.unflatten(1, (3, units)), by_state, by_state[:, None], z)
        flat, stacked, totals, spread, zs = (part.split_with_sizes(sizes) for part in parts)
        for t in reversed(range(len(sizes))):
            stacked[t].mul_(spread[t])
            if t:
                totals[t - 1][: sizes[t]].addcmul_(totals[t], zs[t]).addmm_(flat[t], u)

        by_u, by_u_bias = slopes.T @ h, slopes.sum(0)
        torch.mul(by_n, by_state, out=by_c)  # Now the slopes are against the sums that W x enters.
        return slopes @ w, None, slopes.T @ frames, by_u, slopes.sum(0), by_u_bias

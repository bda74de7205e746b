"""One training step of a stack of MLPs.

At a batch of 8, autograd and an optimiser object cost more than the arithmetic. So the backward pass is written
out, and one fused AdamW call updates every parameter. A step never waits for the device.
"""

from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional
from torch.optim.adamw import adamw

from affectbench.training.heads.losses import SMALLEST_SPREAD
from affectbench.training.heads.mlp.settings import MlpSettings
from affectbench.training.heads.mlp.stack import NORM_EPS, Stack

_leaky_relu_backward = torch.ops.aten.leaky_relu_backward.default
_layer_norm_backward = torch.ops.aten.native_layer_norm_backward.default
_sigmoid_backward = torch.ops.aten.sigmoid_backward.default


class Trainer:
    """A stack's weights and its optimiser's state. `step` changes them in place."""

    def __init__(self, head: MlpSettings, classifies: bool, weights: Stack) -> None:
        self.head, self.classifies, self.weights = head, classifies, weights
        self.mean, self.square, self._gradients = (
            replace(weights, flat=torch.zeros_like(weights.flat)) for _ in range(3)
        )
        self.steps = torch.zeros((), device=weights.flat.device)
        self._layers, self._slopes = weights.layers(), self._gradients.layers()
        self._transposed = [layer.weight.mT for layer in self._layers]

    def state(self) -> Tensor:
        """`(3, seeds, parameters)`: the weights and AdamW's two moments."""
        return torch.stack([stack.rows() for stack in (self.weights, self.mean, self.square)])

    def resumed(self, state: Tensor, steps: Tensor) -> "Trainer":
        """A trainer like this one for the seeds of `state`."""
        weights, mean, square = (
            Stack.of_rows(self.weights.widths, rows.to(self.weights.flat)) for rows in state
        )
        trainer = Trainer(self.head, self.classifies, weights)
        trainer.mean, trainer.square, trainer.steps = mean, square, steps.to(self.steps)
        return trainer

    def step(self, features: Tensor, targets: Tensor) -> None:
        """Learn from each seed's own batch: `(seeds, clips, dim)` and `(seeds, clips, outputs)`.

        Targets are one-hot classes, or values on a scale of 0 to 1.
        """
        head, layers, slopes = self.head, self._layers, self._slopes
        inputs, norms = [features], []
        for weight, bias, gain, shift in layers[:-1]:
            summed = torch.baddbmm(bias, inputs[-1], weight)
            width = summed.shape[2:]
            normal, mean, inverse_sd = torch.native_layer_norm(summed, width, None, None, NORM_EPS)
            norms.append((normal, summed, width, mean, inverse_sd))
            inputs.append(functional.leaky_relu_(torch.addcmul(shift, normal, gain), head.slope))
        logits = torch.baddbmm(layers[-1].bias, inputs[-1], layers[-1].weight)

        slope = (_cross_entropy_slope if self.classifies else _concordance_slope)(logits, targets)
        for index in reversed(range(len(layers))):
            torch.bmm(inputs[index].mT, slope, out=slopes[index].weight)
            torch.sum(slope, 1, True, out=slopes[index].bias)
            if index:
                normal, *statistics = norms[index - 1]
                slope = torch.bmm(slope, self._transposed[index])
                slope = _leaky_relu_backward(slope, inputs[index], head.slope, True)
                torch.sum(slope, 1, True, out=slopes[index - 1].shift)
                torch.sum(normal.mul_(slope), 1, True, out=slopes[index - 1].gain)
                slope.mul_(layers[index - 1].gain)
                slope = _layer_norm_backward(slope, *statistics, None, None, (True, False, False))[0]

        adamw(
            [self.weights.flat],
            [self._gradients.flat],
            [self.mean.flat],
            [self.square.flat],
            [],
            [self.steps],
            fused=True,
            lr=head.lr,
            beta1=0.9,
            beta2=0.999,
            weight_decay=head.weight_decay,
            eps=1e-8,
            amsgrad=False,
            maximize=False,
        )


def _cross_entropy_slope(logits: Tensor, targets: Tensor) -> Tensor:
    return logits.softmax(2).sub_(targets).div_(targets.shape[1])


def _concordance_slope(logits: Tensor, targets: Tensor) -> Tensor:
    """With x and y centred on y's mean, CCC = 2 Σxy / D for D = Σ(x² + y²), so ∂CCC/∂x = 2 (y − CCC x) / D."""
    _, clips, outputs = targets.shape
    predictions, centre = logits.sigmoid_(), targets.mean(1, True)
    x, y = predictions - centre, targets - centre
    spread = (x * x).addcmul_(y, y).sum(1, True).clamp_min_(clips * SMALLEST_SPREAD)
    half_ccc = (x * y).sum(1, True).div_(spread)
    slope: Tensor = _sigmoid_backward(
        y.addcmul_(half_ccc, x, value=-2).div_(spread.mul_(-outputs / 2)), predictions
    )
    return slope

"""Fit the forward and inverse motion models, and join them into one network of arrays."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.linalg import block_diag, solve_triangular
from torch import Tensor, nn

from ood_monitor.detectors.motion import REACH
from ood_monitor.signals.transitions import Flags, Floats
from ood_monitor.training.data import robust_scale
from ood_monitor.training.motion_inputs import ridge
from ood_monitor.training.networks import (
    Stack,
    indices,
    optimise,
    to_numpy,
    to_tensor,
)

_DEGREES = 4.0  # of the Student-t loss: impacts and glitches must not steer the fit
_RESOLUTION = 1e-3  # of a target's own spread: no finer error counts
_SHARPEST = 3e-3  # of the linear model's residual: the least scale the network may predict


class Density(nn.Module):
    """A Student-t for each target, given the inputs and, linearly, the targets before it."""

    def __init__(self, inputs: int, hidden: tuple[int, ...], floor: Floats) -> None:
        super().__init__()
        self.floor = to_tensor(floor)
        self.network = Stack(1, (inputs, *hidden, 2 * len(floor)), nn.functional.silu)
        self.coupling = nn.Parameter(torch.zeros(len(floor), len(floor)))

    def mixing(self) -> Tensor:
        """Return the unit triangular matrix that decorrelates the targets further."""
        return torch.eye(len(self.floor)) + self.coupling.triu(1)

    def forward(self, inputs: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        """Return the residuals and their scales."""
        mean, log_scale = self.network(inputs[None])[0].chunk(2, -1)
        return targets @ self.mixing() - mean, log_scale.clamp(max=20).exp() + self.floor


@dataclass(frozen=True)
class Fitted:
    """One model. Its network's inputs and targets are each `taps @ matrix + offset`."""

    density: Density
    inputs: tuple[Floats, Floats]
    targets: tuple[Floats, Floats]


def fit_model(
    taps: Floats,
    inputs: Floats,
    targets: Floats,
    training: Flags,
    held: Flags,
    hidden: tuple[int, ...],
    steps: int,
) -> Fitted:
    """Learn `taps @ targets` from `taps @ inputs`."""
    known = taps[training]
    centre, scale = robust_scale(known @ inputs)
    inputs, input_offset = inputs / scale, -centre / scale
    weights, intercept = ridge(known @ inputs + input_offset, known @ targets)
    resolution = _RESOLUTION * robust_scale(known @ targets)[1]
    targets, target_offset = targets - inputs @ weights, -input_offset @ weights - intercept

    left = (known @ targets + target_offset) / resolution
    factor = np.linalg.cholesky(left.T @ left / len(left) + np.eye(len(resolution)))
    whiten = solve_triangular(factor, np.diag(1 / resolution), lower=True).T
    targets, target_offset = targets @ whiten, target_offset @ whiten

    x = to_tensor(np.clip(taps @ inputs + input_offset, -REACH, REACH))
    y = to_tensor(taps @ targets + target_offset)
    density = Density(x.shape[1], hidden, np.maximum(_SHARPEST, 1 / factor.diagonal()))

    def loss(batch: Tensor) -> Tensor:
        residuals, scales = density(x[batch], y[batch])
        tails = torch.log1p((residuals / scales) ** 2 / _DEGREES)
        total: Tensor = (scales.log() + (_DEGREES + 1) / 2 * tails).mean()
        return total

    optimise(density, loss, indices(training), indices(held), steps, rate=1e-2, decay=0.05)
    return Fitted(density, (inputs, input_offset), (targets, target_offset))


def export(models: list[Fitted]) -> dict[str, NDArray[Any]]:
    """Return the arrays of `Motion`: the networks side by side, as block-diagonal layers."""
    mixings = [to_numpy(model.density.mixing()) for model in models]
    linear, offset = (
        np.hstack(
            [model.targets[part] @ mixing for model, mixing in zip(models, mixings, strict=True)]
            + [model.inputs[part] for model in models]
        )
        for part in (0, 1)
    )
    floor = np.hstack([to_numpy(model.density.floor) for model in models])
    # The last layer gives all means first, then all scales.
    halves = np.hstack([np.repeat((0, 1), len(mixing)) for mixing in mixings])
    layers = list(zip(*(model.density.network.layers() for model in models), strict=True))
    arrays = {"linear": linear, "offset": offset, "floor": floor, "depth": np.array(len(layers))}
    for depth, parts in enumerate(layers):
        weight = block_diag(*(weight[0] for weight, _ in parts))
        bias = np.hstack([bias[0, 0] for _, bias in parts])
        if depth == len(layers) - 1:
            order = np.argsort(halves, kind="stable")
            weight, bias = weight[:, order], bias[order]
        else:
            weight, bias = weight / 2, bias / 2  # silu(x) = h + h tanh(h), with h = x / 2
        arrays |= {f"weight{depth}": weight.astype("f4"), f"bias{depth}": bias.astype("f4")}
    return arrays

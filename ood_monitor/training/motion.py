"""Fit the forward and inverse motion models, and join them into one network of arrays."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.linalg import block_diag, solve_triangular
from scipy.special import expit
from torch import Tensor, nn

from ood_monitor.robot.transitions import Flags, Floats
from ood_monitor.scoring.detectors.motion import REACH
from ood_monitor.training.data import robust_scale
from ood_monitor.training.motion_heads import fit_hazard, fit_leverage
from ood_monitor.training.motion_inputs import ridge
from ood_monitor.training.networks import (
    Stack,
    indices,
    optimise,
    to_numpy,
    to_tensor,
)
from ood_monitor.training.warm_start import Start

_RATE, _WARM_RATE = 1e-2, 1e-3
_DEGREES = 4.0  # of the Student-t loss: impacts and glitches must not steer the fit
_RESOLUTION = 1e-3  # of a target's own spread: no finer error counts
_STILL = 0.01  # of the usual squared step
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
    hazard: Floats | None = None  # an earlier model's slopes, to be kept

    def run(self, taps: Floats) -> tuple[Floats, Floats]:
        """Return the last hidden layer, and each target's log(1 + z^2)."""
        hidden = np.clip(taps @ self.inputs[0] + self.inputs[1], -REACH, REACH)
        targets = taps @ self.targets[0] + self.targets[1]
        residuals, scales = map(to_numpy, self.density(to_tensor(hidden), to_tensor(targets)))
        for weight, bias in self.density.network.layers()[:-1]:
            hidden = hidden @ weight[0] + bias[0]
            hidden *= expit(hidden)
        return hidden, np.log1p((residuals / scales) ** 2)


def fit_model(
    taps: Floats,
    inputs: Floats,
    targets: Floats,
    training: Flags,
    held: Flags,
    hidden: tuple[int, ...],
    steps: int,
    weights: Floats,
    start: Start | None = None,
) -> Fitted:
    """Learn `taps @ targets` from `taps @ inputs`, afresh or from a `start`."""
    known = taps[training]
    centre, scale = robust_scale(known @ inputs)
    inputs, input_offset = inputs / scale, -centre / scale
    bends = start.bends(training) if start else 0.0
    slopes, intercept = ridge(known @ inputs + input_offset, known @ targets - bends)
    resolution = _RESOLUTION * robust_scale(known @ targets)[1]
    targets, target_offset = targets - inputs @ slopes, -input_offset @ slopes - intercept

    left = (known @ targets + target_offset) / resolution
    factor = np.linalg.cholesky(left.T @ left / len(left) + np.eye(len(resolution)))
    whiten = solve_triangular(factor, np.diag(1 / resolution), lower=True).T
    targets, target_offset = targets @ whiten, target_offset @ whiten

    x = to_tensor(np.clip(taps @ inputs + input_offset, -REACH, REACH))
    y = to_tensor(taps @ targets + target_offset)
    density = Density(x.shape[1], hidden, np.maximum(_SHARPEST, 1 / factor.diagonal()))
    if start:
        layers, mixing = start.parameters(to_numpy(x), to_numpy(y), whiten, training)
        density.network.assign(layers)
        density.coupling.data = to_tensor(mixing)

    shares = to_tensor(weights / weights.sum())

    def loss(batch: Tensor) -> Tensor:
        residuals, scales = density(x[batch], y[batch])
        tails = torch.log1p((residuals / scales) ** 2 / _DEGREES)
        total: Tensor = (scales.log() + (_DEGREES + 1) / 2 * tails).mean(0) @ shares
        return total

    rate = _WARM_RATE if start else _RATE
    optimise(density, loss, indices(training), indices(held), steps, rate=rate, decay=0.05)
    return Fitted(
        density, (inputs, input_offset), (targets, target_offset), start.hazard if start else None
    )


def export(
    models: list[Fitted], taps: Floats, held: Flags, step: Floats, weights: Floats
) -> dict[str, NDArray[Any]]:
    """Return the arrays of `Motion`: the networks side by side, as block-diagonal layers.

    `taps` are nominal, and `held` marks those that were not trained on. `taps @ step` is s' - s.
    """
    mixings = [to_numpy(model.density.mixing()) for model in models]
    scaled_step = (step / robust_scale(taps @ step)[1], np.zeros(step.shape[1]))
    linear, offset = (
        np.hstack(
            [model.targets[part] @ mixing for model, mixing in zip(models, mixings, strict=True)]
            + [model.inputs[part] for model in models]
            + [scaled_step[part]]
        )
        for part in (0, 1)
    )
    floor = np.hstack([to_numpy(model.density.floor) for model in models])
    values = taps @ linear + offset
    mean_squares = np.zeros((len(offset), 2))
    spread = np.maximum(values[:, : len(floor)].std(axis=0), floor)
    mean_squares[: len(floor), 0] = 1 / (len(floor) * spread**2)
    usual = np.quantile((values[:, -step.shape[1] :] ** 2).sum(axis=1), 0.75)
    mean_squares[-step.shape[1] :, 1] = 1 / (_STILL * max(usual, 1e-9))
    arrays = {"linear": linear, "offset": offset, "floor": floor, "mean_squares": mean_squares}

    *hidden, last = zip(*(model.density.network.layers() for model in models), strict=True)
    # silu(x) = h + h tanh(h), with h = x / 2
    layers = [(weight / 2, bias / 2) for weight, bias in map(_side_by_side, hidden)]
    weight, bias = _side_by_side(last)
    order = np.argsort(np.hstack([np.repeat((0, 1), len(mix)) for mix in mixings]), kind="stable")
    features, losses = models[0].run(taps)
    slopes, intercept = fit_hazard(features, (losses * weights).max(axis=1), models[0].hazard)
    heads = np.column_stack((slopes, fit_leverage(features, held)))
    weight = np.hstack((weight[:, order], np.pad(heads, ((0, len(weight) - len(heads)), (0, 0)))))
    layers.append((weight, np.pad(np.append(bias[order], intercept), (0, len(heads.T) - 1))))
    for depth, (weight, bias) in enumerate(layers):
        arrays |= {f"weight{depth}": weight.astype("f4"), f"bias{depth}": bias.astype("f4")}
    return arrays | {"depth": np.array(len(layers))}


def _side_by_side(layers: tuple[tuple[Floats, Floats], ...]) -> tuple[Floats, Floats]:
    weights, biases = zip(*layers, strict=True)
    return block_diag(*(weight[0] for weight in weights)), np.concatenate(biases, axis=None)

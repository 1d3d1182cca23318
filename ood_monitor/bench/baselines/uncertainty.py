"""UBOOD and MC-DropConnect: the spread of a value network's estimates under random masks.

A policy need not come with a value network, so each fits one to the policy's discounted returns.
"""

import torch
from torch import Tensor

from ood_monitor.bench.baselines.common import (
    Experience,
    Memoryless,
    standardiser,
    state_action_inputs,
    train,
)
from ood_monitor.robot.transitions import Floats
from ood_monitor.scoring.detectors.base import Detector
from ood_monitor.training.networks import Stack, seed_torch, to_numpy, to_tensor
from ood_monitor.training.settings import Settings

Layers = list[tuple[Tensor, Tensor]]
_HIDDEN = (64, 64)
_KEPT = 0.9
_PASSES = 16  # masks behind a score, and in a training batch


def fit_ubood(experience: Experience, settings: Settings) -> Detector:
    """Drop units: the Monte Carlo dropout variant, which is the one that the COTD paper runs.

    Sedlmeier et al., "Uncertainty-Based Out-of-Distribution Classification in Deep Reinforcement
    Learning", 2019.
    """
    return _fit(experience, settings, single_weights=False)


def fit_drop_connect(experience: Experience, settings: Settings) -> Detector:
    """Drop single weights.

    Mohammed and Valdenegro-Toro, "Benchmark for Out-of-Distribution Detection in Deep
    Reinforcement Learning", 2021.
    """
    return _fit(experience, settings, single_weights=True)


def _fit(experience: Experience, settings: Settings, single_weights: bool) -> Detector:
    data, values = experience.data, experience.values[:, None]
    encode = state_action_inputs(data)
    inputs, targets = to_tensor(encode(data.rows)), to_tensor(standardiser(values)(values))
    seed_torch(settings.seed)
    network = Stack(1, (inputs.shape[1], *_HIDDEN, 1), torch.relu)

    def loss(batch: Tensor) -> Tensor:
        if not network.training:
            return torch.mean((network(inputs[batch][None]) - targets[batch]) ** 2)
        batch = batch.view(_PASSES, -1)
        estimates = _apply(_thin(network, single_weights), inputs[batch])
        return torch.mean((estimates - targets[batch]) ** 2)

    train(network, loss, data, settings)
    thinned = _thin(network, single_weights)  # drawn once, so that the score is repeatable

    def score(rows: Floats) -> Floats:
        return to_numpy(_apply(thinned, torch.as_tensor(encode(rows))).std(0)[:, 0])

    return Memoryless(score)


def _thin(network: Stack, single_weights: bool) -> Layers:
    """Return the layers of several masked copies. The first layer stays whole."""
    parameters: list[Tensor] = list(network.parameters())
    first, *later = zip(parameters[::2], parameters[1::2], strict=True)
    layers = [first]
    for weight, bias in later:
        _, inputs, outputs = weight.shape
        kept = torch.rand(_PASSES, inputs, outputs if single_weights else 1) < _KEPT
        layers.append((weight * kept / _KEPT, bias))
    return layers


def _apply(layers: Layers, values: Tensor) -> Tensor:
    for depth, (weight, bias) in enumerate(layers):
        values = (values.relu() if depth else values) @ weight + bias
    return values

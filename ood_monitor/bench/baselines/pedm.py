"""PEDM: a probabilistic ensemble predicts the next state.

After Haider et al., "Out-of-Distribution Detection for Reinforcement Learning Agents with
Probabilistic Dynamics Models", AAMAS 2023.
"""

import torch
from torch import Tensor
from torch.nn.functional import silu, softplus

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

_MEMBERS = 5
_HIDDEN = (96, 96)
_PARTICLES = 40  # a member
_LOG_VARIANCE = (-14.0, 2.0)  # soft bounds, for a standardised step


def fit_pedm(experience: Experience, settings: Settings) -> Detector:
    """Fit Gaussians of s' - s given (s, a), each on its own bootstrap sample.

    The score is the least mean squared error over particles drawn from all members. The draws are
    made once, so that the score is repeatable.
    """
    data = experience.data
    size, encode = data.shape.states, state_action_inputs(data)

    def steps(rows: Floats) -> Floats:
        states, _, next_states = data.shape.split(rows)
        return next_states - states

    standardise = standardiser(steps(data.rows))
    inputs, targets = to_tensor(encode(data.rows)), to_tensor(standardise(steps(data.rows)))
    seed_torch(settings.seed)
    network = Stack(_MEMBERS, (inputs.shape[1], *_HIDDEN, 2 * size), silu)
    copies = torch.poisson(torch.ones(_MEMBERS, len(inputs)))  # of each row in each sample

    def predict(given: Tensor) -> tuple[Tensor, Tensor]:
        mean, free = network(given.expand(_MEMBERS, -1, -1)).chunk(2, -1)
        least, most = _LOG_VARIANCE
        return mean, least + softplus(most - softplus(most - free) - least)

    def loss(batch: Tensor) -> Tensor:
        mean, log_variance = predict(inputs[batch])
        surprise = (mean - targets[batch]) ** 2 * (-log_variance).exp() + log_variance
        return (surprise.mean(-1) * copies[:, batch]).mean()

    train(network, loss, data, settings)
    draws = torch.randn(_MEMBERS, size, _PARTICLES, dtype=torch.float64)

    def score(rows: Floats) -> Floats:
        mean, log_variance = predict(torch.as_tensor(encode(rows)))
        error, spread = mean - torch.as_tensor(standardise(steps(rows))), (log_variance / 2).exp()
        # |error + spread * draw|^2, multiplied out so that no particle is ever stored.
        squared = (error**2).sum(-1, True) + 2 * (error * spread) @ draws + spread**2 @ draws**2
        return to_numpy(squared.amin((0, 2)) / size)

    return Memoryless(score)

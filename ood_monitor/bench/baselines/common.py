"""What the baselines share: their training data, scaling, and a detector with no history."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from torch import Tensor, nn

from ood_monitor.robot.transitions import Floats
from ood_monitor.scoring.detectors.base import Channel
from ood_monitor.training.data import Data, robust_scale
from ood_monitor.training.edsvm import TRAINING_SHARE
from ood_monitor.training.networks import indices, optimise
from ood_monitor.training.settings import Settings

CHANNELS = (Channel("score", 1.0),)
_STEPS = 2000  # of 256 rows: 37 passes over the papers' 14,000


class Experience(NamedTuple):
    """A policy's own nominal run."""

    data: Data
    values: Floats  # (n,) the discounted return from each row on


class Memoryless:
    """A detector from a function of (n, width) rows to n scores."""

    channels: tuple[Channel, ...] = CHANNELS
    lags: tuple[int, ...] = ()

    def __init__(self, function: Callable[[Floats], Floats]) -> None:
        self._function = function

    def score(self, rows: Floats, weights: Floats | None = None) -> Floats:  # noqa: ARG002
        """Return the function's value for each row."""
        return self._function(rows)[:, None]

    def forget(self) -> None:
        """Do nothing: there is no history."""


def standardiser(values: Floats) -> Callable[[Floats], Floats]:
    """Return the map that gives each column of `values` mean 0 and deviation 1."""
    centre, scale = robust_scale(values)
    return lambda other: (other - centre) / scale


def state_action_inputs(data: Data) -> Callable[[Floats], Floats]:
    """Return the map from rows to standardised [s, a], with a discrete action one-hot."""
    choices = np.unique(data.shape.split(data.rows)[1]) if data.shape.discrete else None

    def encode(rows: Floats) -> Floats:
        states, actions, _ = data.shape.split(rows)
        return np.hstack((states, actions if choices is None else actions == choices))

    standardise = standardiser(encode(data.rows))
    return lambda rows: standardise(encode(rows))


def train(
    network: nn.Module, loss: Callable[[Tensor], Tensor], data: Data, settings: Settings
) -> None:
    """Fit on 70% of the rows; keep the weights that do best on the rest, in float64."""
    held = data.validation(1 - TRAINING_SHARE)
    optimise(network, loss, indices(~held), indices(held), int(settings.effort * _STEPS))
    network.double().requires_grad_(False)

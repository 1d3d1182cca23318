"""RIQN: a recurrent implicit quantile network predicts the next state from the states before.

After Danesh and Fern, "Out-of-Distribution Dynamics Detection: RL-Relevant Benchmarks and
Results", 2021.
"""

import math

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from torch import Tensor, nn

from ood_monitor.bench.baselines.common import CHANNELS, Experience, standardiser, train
from ood_monitor.robot.transitions import Floats
from ood_monitor.scoring.detectors.base import Channel
from ood_monitor.scoring.detectors.history import History
from ood_monitor.training.networks import seed_torch, to_numpy, to_tensor
from ood_monitor.training.settings import Settings

_CONTEXT = 4  # states that the GRU reads
_HIDDEN = 64
_COSINES = 16
_LEVELS = 8  # quantiles that a score averages over


class _Network(nn.Module):
    def __init__(self, states: int) -> None:
        super().__init__()
        self.memory = nn.GRU(states, _HIDDEN, batch_first=True)
        self.level = nn.Linear(_COSINES, _HIDDEN)
        self.head = nn.Sequential(
            nn.Linear(_HIDDEN, _HIDDEN), nn.ReLU(), nn.Linear(_HIDDEN, states)
        )

    def forward(self, context: Tensor, levels: Tensor) -> Tensor:
        """Map (n, context, states) and (quantiles, n or 1, 1) levels to (quantiles, n, states)."""
        embedded = self.level(torch.cos(math.pi * torch.arange(_COSINES) * levels)).relu()
        quantiles: Tensor = self.head(self.memory(context)[1] * embedded)
        return quantiles


class Riqn:
    """Scores the mean absolute error of evenly spaced quantiles of the standardised s' - s."""

    channels: tuple[Channel, ...] = CHANNELS
    lags: tuple[int, ...] = ()  # it never meets a lost message

    def __init__(self, experience: Experience, settings: Settings) -> None:
        data = experience.data
        states, _, next_states = data.shape.split(data.rows)
        self._shape, self._history = data.shape, History(_CONTEXT - 1, data.shape.states)
        self._state, self._step = standardiser(states), standardiser(next_states - states)
        inputs = to_tensor(self._state(states))
        targets = to_tensor(self._step(next_states - states))
        contexts = torch.as_tensor(np.transpose([data.earlier(lag) for lag in range(_CONTEXT)]))
        seed_torch(settings.seed)
        network = self._network = _Network(data.shape.states)
        even = (torch.arange(_LEVELS)[:, None, None] + 0.5) / _LEVELS
        self._levels = even.double()

        def pinball(batch: Tensor) -> Tensor:
            levels = torch.rand(2, len(batch), 1) if network.training else even[1::5]
            errors = targets[batch] - network(inputs[contexts[batch].flip(1)], levels)
            return torch.maximum(levels * errors, (levels - 1) * errors).mean()

        train(network, pinball, data, settings)

    def forget(self) -> None:
        """Drop the history."""
        self._history.restart()

    def score(self, rows: Floats, weights: Floats | None = None) -> Floats:  # noqa: ARG002
        """Return the error. An episode's first state stands for the time before it."""
        states, _, next_states = self._shape.split(rows)
        scaled = self._state(states)
        if not self._history.seen:
            self._history.restart(scaled[0])
        context = sliding_window_view(self._history.extend(scaled), _CONTEXT, axis=0)
        quantiles = self._network(torch.tensor(context).transpose(1, 2), self._levels)
        errors = quantiles - torch.as_tensor(self._step(next_states - states))
        return to_numpy(errors.abs().mean((0, 2)))[:, None]

"""The two papers' detectors done plainly, as the yardstick for speed."""

import pickle
from itertools import pairwise

import numpy as np
import torch
from torch import nn

from ood_monitor.robot.transitions import Floats
from ood_monitor.scoring.rules.river_rules import make_test
from ood_monitor.training.cotd import HIDDEN, LATENT


class PlainPapers:
    """A model's own SVM in scikit-learn, five torch CVAEs of its size, and Page-Hinkley."""

    def __init__(self, pipeline: bytes, states: int) -> None:
        self._svm = pickle.loads(pipeline)
        torch.set_num_threads(1)
        self._members = [
            (
                _layers(2 * states, HIDDEN, 2 * LATENT),
                _layers(LATENT + states, HIDDEN, HIDDEN, states),
            )
            for _ in range(5)
        ]
        self._test = make_test("page-hinkley")

    @torch.no_grad()
    def step(self, state: Floats, action: Floats, next_state: Floats) -> float:
        """Score one transition with both; return the least reconstruction error."""
        inputs = np.concatenate((state, next_state - state, action))[None]
        self._test.update(-self._svm.decision_function(inputs)[0])
        condition, target = (
            torch.tensor(part, dtype=torch.float32) for part in (state, next_state)
        )
        errors: list[float] = []
        for encoder, decoder in self._members:
            latent = encoder(torch.cat((target, condition)))[:LATENT]
            decoded = decoder(torch.cat((latent, condition)))
            errors.append(nn.functional.mse_loss(decoded, target).item())
        return min(errors)


def _layers(*sizes: int) -> nn.Sequential:
    layers = [(nn.Linear(inputs, outputs), nn.ReLU()) for inputs, outputs in pairwise(sizes)]
    return nn.Sequential(*[layer for pair in layers for layer in pair][:-1])

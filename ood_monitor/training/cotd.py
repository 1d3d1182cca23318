"""Fit COTD's ensemble of conditional VAEs."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ood_monitor.model.arrays import Files
from ood_monitor.robot.transitions import Floats
from ood_monitor.scoring.detectors.cotd import FILE
from ood_monitor.training.cotd_export import export
from ood_monitor.training.data import Data, robust_scale
from ood_monitor.training.networks import Stack, draw, optimise, seeded, to_tensor
from ood_monitor.training.settings import Settings

HIDDEN = 48
LATENT = 2  # narrow, or the encoder would pass an abnormal s' through to the decoder
_KL_WEIGHT = 0.1
_EPOCHS, _BATCH = 20, 256


class Ensemble(nn.Module):
    """Each member encodes (target, condition) and decodes (latent, condition)."""

    def __init__(self, members: int, targets: int, conditions: int) -> None:
        super().__init__()
        self.members = members
        self.encoder = Stack(members, (targets + conditions, HIDDEN, 2 * LATENT), torch.relu)
        self.decoder = Stack(members, (LATENT + conditions, HIDDEN, HIDDEN, targets), torch.relu)

    def forward(self, target: Tensor, condition: Tensor) -> tuple[Tensor, Tensor]:
        """Return the (members, n, targets) errors and the KL term. Only training samples."""
        target, condition = (part.expand(self.members, -1, -1) for part in (target, condition))
        mean, log_variance = self.encoder(torch.cat((target, condition), -1)).chunk(2, -1)
        variance = log_variance.clamp(-20, 5).exp()
        latent = mean + variance.sqrt() * torch.randn_like(mean) if self.training else mean
        divergence = (mean**2 + variance - log_variance - 1).sum(-1) / 2
        return self.decoder(torch.cat((latent, condition), -1)) - target, divergence


class Fitted(NamedTuple):
    """An ensemble whose [target, condition] is `rows @ transform + offset`."""

    ensemble: Ensemble
    transform: Floats
    offset: Floats


def fit(settings: Settings, data: Data) -> Files:
    """Train the ensemble and export it."""
    ensemble, transform, offset = train(data, settings)
    layers = ensemble.encoder.layers(), ensemble.decoder.layers()
    return {FILE: export(*layers, transform, offset, settings.cotd_step)}


def train(data: Data, settings: Settings) -> Fitted:
    """Learn to reconstruct s' given s.

    The target is s' - s, standardised: the same reconstruction, but one in which a member gains
    nothing by copying its condition.
    """
    states, actions = data.shape.states, data.shape.actions
    earlier = data.rows[data.earlier(settings.cotd_step - 1), : states + actions]
    rows = np.hstack((earlier, data.shape.split(data.rows)[2]))
    state, action, next_state = data.shape.split(np.eye(rows.shape[1]))
    transform = np.hstack((next_state - state, state, *([action] if settings.cotd_action else [])))
    values = rows @ transform
    centre, scale = robust_scale(values[data.fit])
    table = to_tensor(np.clip((values[data.fit] - centre) / scale, -20, 20))

    def loss() -> Tensor:
        batch = draw(table, _BATCH)
        errors, divergence = ensemble(batch[:, :states], batch[:, states:])
        total: Tensor = (errors**2).mean() * min(states, 20) + _KL_WEIGHT * divergence.mean()
        return total

    with seeded(settings.seed):
        ensemble = Ensemble(settings.cotd_members, states, table.shape[1] - states)
        steps = settings.effort * np.clip(_EPOCHS * len(table) / _BATCH, 300, 2000)
        optimise(ensemble, loss, max(int(steps), 20), decay=0.01)
    return Fitted(ensemble, transform / scale, -centre / scale)

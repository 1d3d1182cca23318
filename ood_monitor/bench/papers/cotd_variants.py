"""COTD trained with other answers to what its paper leaves open. The robot never runs these."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ood_monitor.bench.papers.methods import validation_rows
from ood_monitor.robot.transitions import Flags, Floats, Transitions
from ood_monitor.training.cotd import HIDDEN, LATENT, Ensemble
from ood_monitor.training.data import Data, robust_scale
from ood_monitor.training.networks import (
    Stack,
    indices,
    optimise,
    seed_torch,
    to_numpy,
    to_tensor,
)
from ood_monitor.training.settings import Settings

_STEPS = 1100  # what `train` gives the papers' 14,000 rows


def _plain_scale(values: Floats) -> Floats:
    trimmed = robust_scale(values)[1]  # above 0 even for a constant column
    return np.asarray(np.maximum(values.std(axis=0), trimmed))


class Variant(NamedTuple):
    """The defaults are those of `ood-monitor train`."""

    scale: Callable[[Floats], Floats] = lambda values: robust_scale(values)[1]  # of each column
    hidden: int = HIDDEN
    latent: int = LATENT
    kl_weight: float = 0.1
    contacts: bool = True  # keep the contact columns


VARIANTS = {
    "larger": Variant(hidden=128, latent=8),
    "weak-kl": Variant(kl_weight=0.01),
    "no-contacts": Variant(contacts=False),
    "plain-scale": Variant(scale=_plain_scale),
    "raw": Variant(scale=lambda values: np.ones(values.shape[1])),
}


def fit_variant(
    variant: Variant, data: Data, contacts: Flags, settings: Settings
) -> Callable[[Transitions], Floats]:
    """Return a function that gives each transition the log of its members' least mean error."""
    kept = ~contacts | variant.contacts
    width, members = int(kept.sum()), settings.cotd_members

    def target_and_condition(states: Floats, next_states: Floats) -> Floats:
        return np.hstack(((next_states - states)[:, kept], states[:, kept]))

    data = data.without(validation_rows(data))
    values = target_and_condition(*data.shape.split(data.rows)[::2])
    centre, scale = robust_scale(values[data.fit])[0], variant.scale(values[data.fit])
    table = to_tensor(np.clip((values - centre) / scale, -20, 20))

    seed_torch(settings.seed)
    ensemble, hidden, latent = Ensemble(members, width, width), variant.hidden, variant.latent
    ensemble.encoder = Stack(members, (2 * width, hidden, 2 * latent), torch.relu)
    ensemble.decoder = Stack(members, (latent + width, hidden, hidden, width), torch.relu)

    def loss(batch: Tensor) -> Tensor:
        errors, divergence = ensemble(*table[batch].chunk(2, -1))
        total: Tensor = (errors**2).mean() * min(width, 20) + variant.kl_weight * divergence.mean()
        return total

    held, steps = data.validation(), int(settings.effort * _STEPS)
    optimise(ensemble, loss, indices(data.fit & ~held), indices(held), steps, rate=1e-2)

    @torch.no_grad()
    def score(run: Transitions) -> Floats:
        rows = to_tensor((target_and_condition(run.states, run.next_states) - centre) / scale)
        errors = ensemble(*rows.chunk(2, -1))[0]
        return to_numpy((errors**2).mean(-1).amin(0).log())

    return score

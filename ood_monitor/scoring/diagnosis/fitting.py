"""Fit a fault's size to the errors, and say how much of them it explains."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import NamedTuple

import numpy as np

from ood_monitor.robot.transitions import Floats
from ood_monitor.scoring.diagnosis.episode import Episode, length, loss

_PER_SIZE = 3.0  # loss that each fitted number must shed to pay for itself
_PER_ROW = 1.0  # the same for a number that is fitted anew in each row
_ROUNDS = 4


class Claim(NamedTuple):
    """What a fault of a fitted size amounts to."""

    kind: str
    columns: Sequence[int]  # of a row: the signals to name, likeliest first
    words: str  # about the first of them
    felt: Floats | None = None  # for a command: what it acted like, in each row of the episode


class Fault(NamedTuple):
    """A fault of m sizes, which adds `effects` @ sizes to the white errors."""

    effects: Floats  # (chosen rows, states, m)
    claim: Callable[[Floats], Claim]  # for the m sizes
    weight: float = 1.0  # below 1 for a fault that can imitate simpler ones
    bounds: tuple[float, float] = (-np.inf, np.inf)  # of each size


class Cause(NamedTuple):
    """A fitted fault."""

    merit: float  # the loss that it explains, times its weight
    onset: int  # its first row
    claim: Callable[[], Claim]


def fit(episode: Episode, faults: Sequence[Fault], onset: int) -> Iterator[Cause]:
    """Fit faults that begin at row `onset`, by iteratively reweighted least squares."""
    rows = episode.since(onset)
    white = episode.white[rows]
    for count, group in groupby(faults, lambda fault: fault.effects.shape[2]):
        batch = list(group)
        effects = np.array([fault.effects[rows] for fault in batch])
        bounds = np.array([fault.bounds for fault in batch]).T
        pulls, grams = (white[:, None] @ effects)[:, :, 0], effects.swapaxes(2, 3) @ effects
        sizes, left = np.zeros((len(batch), count)), np.broadcast_to(white, effects.shape[:3])
        for _ in range(_ROUNDS):
            weights = 1 / length(left)  # the slope of the loss
            gram = np.einsum("fn,fnab->fab", weights, grams)
            sizes = _solve(gram, np.einsum("fn,fna->fa", weights, pulls), sizes, bounds)
            left = white - (effects @ sizes[:, None, :, None])[..., 0]
        gains = (loss(white) - loss(left)).sum(axis=1) - _PER_SIZE * np.count_nonzero(sizes, axis=1)
        for fault, gain, size in zip(batch, gains.tolist(), sizes, strict=True):
            yield Cause(gain * fault.weight, onset, partial(fault.claim, size))


def fit_each_row(episode: Episode, effects: Floats, onset: int) -> float:
    """Return the loss explained by one size that is free in each row; `effects` as in `Fault`."""
    rows = episode.since(onset)
    white, effects = episode.white[rows], effects[rows, :, 0]
    sizes = (effects * white).sum(axis=1) / ((effects**2).sum(axis=1) + 1e-300)
    before, after = np.maximum((loss(white), loss(white - effects * sizes[:, None])), 0)
    return float((before - after - _PER_ROW).sum())


def undo(episode: Episode, change: Floats, onset: int) -> float:
    """Return the loss explained by a fault too large for slopes, by predicting without it."""
    rows = episode.since(onset)
    left = episode.predictor.errors((episode.values - change)[rows]).white
    return float((loss(episode.white[rows]) - loss(left)).sum()) - _PER_SIZE


def _solve(gram: Floats, pull: Floats, sizes: Floats, bounds: Floats) -> Floats:
    """Minimise x gram x - 2 pull x within the bounds, for each fault, starting from `sizes`."""
    count = pull.shape[1]
    diagonal = np.einsum("faa->fa", gram) + 1e-300
    if np.isinf(bounds).all():
        ridge = 1e-3 * diagonal[:, None] * np.eye(count)
        return np.asarray(np.linalg.solve(gram + ridge, pull[..., None])[..., 0])
    for at in list(range(count)) * min(count, 3):
        step = (pull[:, at] - (gram[:, at] * sizes).sum(axis=1)) / diagonal[:, at]
        sizes[:, at] = np.clip(sizes[:, at] + step, *bounds)
    return sizes

"""Fit a fault's size to the errors, and say how much of them it explains."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import NamedTuple

import numpy as np

from ood_monitor.robot.transitions import Flags, Floats
from ood_monitor.scoring.diagnosis.episode import USUAL, Episode, length, loss
from ood_monitor.scoring.diagnosis.predictor import Indices

_PER_SIZE = 3.0  # penalty, in loss, for each fitted number
_PER_ROW = 1.0  # the same for a number that is fitted anew in each row
_ROUNDS = 4


class Claim(NamedTuple):
    """What a fault of a fitted size amounts to."""

    kind: str
    columns: Sequence[int] | Indices  # of a row: the signals to name, likeliest first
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


def fit(episode: Episode, faults: Sequence[Fault], onsets: Sequence[int]) -> Iterator[Cause]:
    """Yield each fault, fitted from the one of the `onsets` on that suits it best."""
    acting = episode.chosen >= np.array(onsets)[:, None]
    for _, group in groupby(faults, lambda fault: fault.effects.shape[2]):
        batch = list(group)
        sizes, gains = _fit_batch(episode.white, batch, acting)
        for fault, size, gain, best in zip(batch, sizes, gains, gains.argmax(axis=1), strict=True):
            yield Cause(gain[best] * fault.weight, onsets[best], partial(fault.claim, size[best]))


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


def _fit_batch(white: Floats, faults: Sequence[Fault], acting: Flags) -> tuple[Floats, Floats]:
    """Minimise the loss by iteratively reweighted least squares; `acting` is (onsets, rows).

    Return the sizes, (faults, onsets, m), and the loss that they explain, (faults, onsets).
    """
    effects = np.array([fault.effects for fault in faults])
    low, high = np.array([fault.bounds for fault in faults]).T[..., None]
    count, rows, states, m = effects.shape
    # At sizes x, a row's mean squared error is squares - 2 pulls x + x grams x.
    squares, pulls = (white**2).mean(axis=1), (white[:, None] @ effects)[:, :, 0] / states
    grams = (effects.swapaxes(2, 3) @ effects).reshape(count, rows, m * m) / states
    sizes, left = np.zeros((count, len(acting), m)), squares
    for _ in range(_ROUNDS):
        weights = acting / length(left)  # the slope of the loss
        gram = (weights @ grams).reshape(count, -1, m, m)
        sizes = _solve(gram, weights @ pulls, sizes, low, high)
        outer = (sizes[..., None] * sizes[..., None, :]).reshape(count, -1, m * m)
        left = np.maximum(
            squares - 2 * sizes @ pulls.swapaxes(1, 2) + outer @ grams.swapaxes(1, 2), 0
        )
    shed = USUAL * states * ((length(squares) - length(left)) * acting).sum(axis=2)
    return sizes, shed - _PER_SIZE * np.count_nonzero(sizes, axis=2)


def _solve(gram: Floats, pull: Floats, sizes: Floats, low: Floats, high: Floats) -> Floats:
    """Minimise x gram x - 2 pull x within the bounds, one size at a time if there are any."""
    count = pull.shape[-1]
    diagonal = np.einsum("...aa->...a", gram) + 1e-300
    if np.isinf(low).all() and np.isinf(high).all():
        ridge = 1e-3 * diagonal[..., None] * np.eye(count)
        return np.asarray(np.linalg.solve(gram + ridge, pull[..., None])[..., 0])
    for at in list(range(count)) * min(count, 3):
        step = (pull[..., at] - (gram[..., at, :] * sizes).sum(axis=-1)) / diagonal[..., at]
        sizes[..., at] = np.minimum(np.maximum(sizes[..., at] + step, low), high)
    return sizes

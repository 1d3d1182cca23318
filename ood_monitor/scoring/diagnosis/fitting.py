"""Fit a fault's size to the errors, and say how much of them it explains."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import NamedTuple

import numpy as np

from ood_monitor.robot.transitions import Floats
from ood_monitor.scoring.diagnosis.episode import Episode, loss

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
    share: float  # of the loss that there was to explain
    onset: int  # its first row
    claim: Callable[[], Claim]


def fit(episode: Episode, faults: Sequence[Fault], onset: int) -> Iterator[Cause]:
    """Fit faults that begin at row `onset`, by iteratively reweighted least squares."""
    rows = slice(int(np.searchsorted(episode.chosen, onset)), None)
    white, total = episode.white[rows], episode.unexplained(onset)
    states, squares = white.shape[1], (white**2).sum(axis=1)
    for count, group in groupby(faults, lambda fault: fault.effects.shape[2]):
        batch = list(group)
        effects = np.array([fault.effects[rows] for fault in batch])
        bounds = np.array([fault.bounds for fault in batch]).T
        # At sizes x, a row's squared error is squares - 2 pulls x + x grams x.
        pulls, grams = (white[:, None] @ effects)[:, :, 0], effects.swapaxes(2, 3) @ effects
        sizes, left = np.zeros((len(batch), count)), np.tile(squares, (len(batch), 1))
        for _ in range(_ROUNDS):
            weights = (states / 2 + left) ** -0.5  # the slope of the loss
            gram = np.einsum("fn,fnab->fab", weights, grams)
            sizes = _solve(gram, np.einsum("fn,fna->fa", weights, pulls), sizes, bounds)
            left = ((white - (effects @ sizes[:, None, :, None])[..., 0]) ** 2).sum(axis=2)
        shed = (loss(squares, states) - loss(left, states)).sum(axis=1)
        shed -= _PER_SIZE * np.count_nonzero(sizes, axis=1)
        for fault, gain, size in zip(batch, shed.tolist(), sizes, strict=True):
            yield Cause(gain * fault.weight, gain / (total + 1), onset, partial(fault.claim, size))


def fit_each_row(
    episode: Episode, effects: Floats, onset: int, weight: float, claim: Claim
) -> Cause:
    """Fit a fault whose m sizes change freely from row to row; `effects` as in `Fault`."""
    rows = episode.chosen >= onset
    white, effects, count = episode.white[rows], effects[rows], effects.shape[2]
    sizes = np.linalg.pinv(effects) @ white[..., None]
    before, after = (
        loss((errors**2).sum(axis=1), white.shape[1])
        for errors in (white, white - (effects @ sizes)[..., 0])
    )
    gain = float((np.maximum(before, 0) - np.maximum(after, 0)).sum()) - _PER_ROW * count * len(
        white
    )
    return Cause(gain * weight, gain / (episode.unexplained(onset) + 1), onset, lambda: claim)


def undo(episode: Episode, change: Floats, onset: int, claim: Claim) -> Cause:
    """Judge a fault too large for slopes: take its `change` off the taps, and predict again."""
    rows = episode.chosen >= onset
    white = episode.predictor.errors((episode.values - change)[rows]).white
    left = loss((white**2).sum(axis=1), white.shape[1])
    gain = float((episode.losses[episode.chosen[rows]] - left).sum()) - _PER_SIZE
    return Cause(gain, gain / (episode.unexplained(onset) + 1), onset, lambda: claim)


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

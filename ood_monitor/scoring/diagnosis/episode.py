"""The rows that a diagnosis looks at, their errors, and when the fault may have begun.

A *tap* is one value of a recent row that the predictor reads. *White* errors are its prediction
errors, decorrelated and scaled to about 1 in training. A fault's *onset* is its first row.
"""

import numpy as np

from ood_monitor.robot.transitions import Flags, Floats
from ood_monitor.scoring.detectors.base import Shape
from ood_monitor.scoring.diagnosis.predictor import Indices, Predictor

_EARLIER = 5  # rows before the rule's onset that may hold the true one
_CALM, _FIRST, _LAST = 10, 24, 30  # rows looked at before the onset, after it, and at the end
_MOST_SLOPES = 4_000_000  # numbers: a robot with hundreds of signals is judged on fewer rows
_JUMPS = 3
_RAISED = 2.0  # times the usual mean square
_SOFT = 0.5
USUAL = _SOFT + 1


def length(mean_squares: Floats) -> Floats:
    """Return the size of a row of white errors, softened near zero: about 1 in training."""
    return np.asarray(np.sqrt((_SOFT + mean_squares) / USUAL))


def loss(white: Floats) -> Floats:
    """Return how much worse than usual each row of white errors is.

    For small errors this is their log likelihood. For large ones it grows only in proportion, so
    that the rows of a robot that is already falling do not drown the first ones.
    """
    return np.asarray(USUAL * white.shape[-1] * (length((white**2).mean(axis=-1)) - 1))


class Episode:
    """An episode's latest `rows`. The `chosen` ones are looked at closely."""

    def __init__(self, predictor: Predictor, shape: Shape, rows: Floats, onset: int) -> None:
        self.shape, self.rows, self.states = shape, rows, predictor.states
        self.predictor = predictor
        self.taps = taps = predictor.taps
        self.all_values = taps.read_episode(rows)
        self.errors = predictor.errors(self.all_values)
        self.losses = loss(self.errors.white)

        first = max(min(onset, len(rows) - 1) - _EARLIER, 0)
        self.start, self.jumps = self._starts(first)
        jumps = self.jumps
        stride = 1 + (_FIRST + _LAST) * len(self.states) * len(taps.lags) // _MOST_SLOPES
        early, late = np.arange(_FIRST // stride), np.arange(_LAST // stride)
        near = np.concatenate((self.start - 2 + early, jumps, jumps + 1, len(rows) - 1 - late))
        calm = np.maximum(self.start - 3 - np.arange(_CALM // stride), 0)
        self.chosen: Indices = np.union1d(np.clip(near, first, len(rows) - 1), calm)
        # Onset 0 means "before these rows". Such a fault must also fit the calm rows.
        self.onsets = sorted(
            {0, self.start, max(self.start - 2, first), *jumps[jumps <= self.start + 2].tolist()}
        )

        self.values, self.white = self.all_values[self.chosen], self.errors.white[self.chosen]
        self.slopes = predictor.slopes(self.values)
        commands = shape.states + shape.actions
        is_next = taps.columns >= commands
        self.signals = np.where(is_next, taps.columns - commands, taps.columns)  # of each tap
        self.ages = np.where(is_next, 0, taps.lags + 1)  # rows before s' that it was measured

    def effects(self, changes: Floats | Flags, columns: Indices) -> Floats:
        """Return (chosen, states, columns): the errors if a signal's taps are off by `changes`."""
        return np.asarray(
            (self.slopes * changes[..., None, :]) @ (self.signals[:, None] == columns)
        )

    def unexplained(self, onset: int) -> float:
        """Return the loss that a fault from `onset` on has to account for."""
        rows = self.since(min(onset, self.start))
        return float(np.maximum(loss(self.white[rows]), 0).sum())

    def since(self, onset: int) -> slice:
        """Return the part of the chosen rows from row `onset` on."""
        return slice(int(np.searchsorted(self.chosen, onset)), None)

    def end(self, onset: int) -> int:
        """Return the row at which the errors that began at `onset` have died down, if they do."""
        losses = self.losses[onset:]
        return (
            onset + 1 + int((np.cumsum(losses) / np.sqrt(np.arange(1, len(losses) + 1))).argmax())
        )

    def _starts(self, first: int) -> tuple[int, Indices]:
        """Return the row from which the loss stays high, and the rows at which it rises most."""
        losses = self.losses[first:]
        sums = np.cumsum(losses[::-1]) / np.sqrt(np.arange(1, len(losses) + 1))
        before = np.convolve(np.append(np.full(3, self.losses[0]), self.losses), np.ones(3) / 3)
        rises = losses - before[2 + first : 2 + len(self.losses)]
        high = len(self.rows) - 1 - int(sums.argmax())
        # The largest errors come late, when the robot stumbles. The cause is in the first ones.
        squares = (self.errors.white**2).mean(axis=1)
        raised = _RAISED * max(1.0, np.median(squares[:first]) if first else 0.0)
        lead_up = np.minimum(squares[first:high][::-1] - raised, raised)
        return high - int(np.append(0, lead_up.cumsum()).argmax()), first + np.argsort(-rises)[
            :_JUMPS
        ]

"""The diagnosis's own model of the motion: a few linear ones, each for the states near a centre.

A linear model says how the motion answers to each command and reading, and goes on saying so
after a fault has driven the robot off its training data. Legs on the ground and in the air get
different ones. A smooth term that all share takes up gravity and friction.
"""

import numpy as np

from ood_monitor.robot.transitions import Floats
from ood_monitor.scoring.detectors.base import Shape
from ood_monitor.scoring.detectors.motion import Taps
from ood_monitor.scoring.diagnosis.predictor import Arrays, Errors, Indices

FILE = "diagnosis.npz"
_NEAREST = 4  # centres among which a transition may choose
_TAILS = 8.0  # degrees of freedom of the errors, when choosing


def smooth_terms(arrays: Arrays, values: Floats) -> Floats:
    """Return slow waves of the joints' angles, the signs of their speeds, the values, and 1."""
    waves = np.cos(values @ arrays["waves"] + arrays["phases"])
    return np.hstack((waves, np.tanh(values @ arrays["signs"]), values, np.ones((len(values), 1))))


def choose(arrays: Arrays, values: Floats, smooth: Floats) -> tuple[Indices, Floats, Floats]:
    """Return each row's expert, its raw errors, and their log likelihood but for a constant.

    Which of the nearest experts applies is judged by its errors, since a foot's contact is not
    among the signals.
    """
    places, centres = values @ arrays["to_place"], arrays["centres"]
    distances = (centres**2).sum(axis=1) - 2 * places @ centres.T
    nearest = np.argsort(distances, axis=1)[:, :_NEAREST]
    chosen, raw = np.zeros(len(values), np.intp), np.zeros_like(smooth)
    best, likelihood = np.full((2, len(values)), -np.inf)
    for expert in np.unique(nearest):
        rows = np.flatnonzero((nearest == expert).any(axis=1))
        errors = values[rows] @ arrays["linear"][expert] - arrays["offsets"][expert] - smooth[rows]
        whiten = arrays["whiten"][expert]
        squares = ((errors @ whiten) ** 2).sum(axis=1)
        fit = np.linalg.slogdet(whiten)[1] - (len(whiten) + _TAILS) / 2 * np.log1p(squares / _TAILS)
        better = fit - distances[rows, expert] > best[rows]
        rows, fit = rows[better], fit[better]
        chosen[rows], raw[rows], likelihood[rows] = expert, errors[better], fit
        best[rows] = fit - distances[rows, expert]
    return chosen, raw, likelihood


class Experts:
    """Predicts each transition with the expert that suits it best."""

    def __init__(self, arrays: Arrays, shape: Shape) -> None:
        self.taps = Taps(arrays, 2 * shape.states + shape.actions)
        self.states = arrays["states"]
        self._arrays = arrays

    def errors(self, values: Floats) -> Errors:
        """Return the errors for (n, taps) values."""
        chosen, raw = self._choose(values)
        white = np.empty_like(raw)
        for expert in np.unique(chosen):
            white[chosen == expert] = raw[chosen == expert] @ self._arrays["whiten"][expert]
        return Errors(white, raw, self._arrays["spreads"][chosen])

    def slopes(self, values: Floats) -> Floats:
        """Return (n, states, taps). The smooth term is too slow to matter."""
        used, chosen = np.unique(self._choose(values)[0], return_inverse=True)
        slopes = self._arrays["linear"][used] @ self._arrays["whiten"][used]
        return np.asarray(slopes.transpose(0, 2, 1)[chosen])

    def _choose(self, values: Floats) -> tuple[Indices, Floats]:
        smooth = smooth_terms(self._arrays, values) @ self._arrays["smooth"]
        return choose(self._arrays, values, smooth)[:2]

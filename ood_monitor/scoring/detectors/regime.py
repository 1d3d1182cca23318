"""Regime: whether the last seconds look like nominal ones.

A feedback controller hides a steady fault from a one-step model by moving it into the commands.
This detector sees it there, and in the vibration of each signal.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ood_monitor.model.arrays import Files, unpack
from ood_monitor.robot.transitions import Floats
from ood_monitor.scoring.detectors.base import Blame, Channel, Shape
from ood_monitor.scoring.detectors.blame import SUSPECTS
from ood_monitor.scoring.detectors.history import History, WindowSums

FILE = "regime.npz"
REACH = 12.0  # signals are clipped to this many of their own standard deviations
CALM = 0.05  # of a signal's usual roughness: anything smoother counts as this smooth
_EXPLORED = 600.0  # seconds: a shorter recording leaves many nominal states unvisited


class Summaries:
    """Each command's and state's rolling mean and log roughness, over each of `spans`.

    Signals are standardised and pass a median of three first, so that no single sample, however
    wild, changes a window. Roughness is the mean absolute step, relative to the usual one.
    """

    def __init__(self, arrays: Mapping[str, NDArray[Any]], shape: Shape) -> None:
        self.spans: list[int] = arrays["spans"].tolist()
        self.centre, self.scale = arrays["centre"][None], arrays["scale"][None]
        self._usual = arrays["roughness"][None]
        self._first, self._width = shape.states, shape.states + shape.actions
        self._raw = History(3, self._width)
        self._sums = WindowSums(self.spans, 2 * self._width)
        spans = np.array(self.spans, float)[:, None, None]
        self._to_means = np.append(np.ones(self._width), 1 / self._usual) / spans
        self._per_scale = 1 / self.scale

    def restart(self) -> None:
        """Forget all rows: until a window fills, the rest of it counts as average."""
        self._raw.restart()
        self._sums.restart()

    def extend(self, rows: Floats, weights: Floats | None = None) -> Floats:
        """Return (spans, n, 2 * signals): the means of [a, s'], then their log roughness."""
        signals = (rows[:, self._first :] - self.centre) * self._per_scale
        signals = np.minimum(np.maximum(signals, -REACH), REACH)
        raw = self._raw.extend(signals)
        old, middle, new = raw[:-2], raw[1:-1], raw[2:]
        calm = np.maximum(np.minimum(old, middle), np.minimum(np.maximum(old, middle), new))
        steps = np.abs(calm[1:] - calm[:-1]) - self._usual
        if (unsettled := 4 - (self._raw.seen - len(rows))) > 0:
            steps[:unsettled] = 0.0  # the step from the filler to the first rows is not motion
        if weights is not None:
            steps *= weights
        means = self._sums.extend(np.concatenate((calm[1:], steps), axis=1))
        means *= self._to_means
        roughness = means[..., self._width :]
        np.log(roughness + (1 + CALM), out=roughness)
        return means


class Regime:
    """Scores the Mahalanobis distance of the summaries, over a long and a short window.

    A third channel is the squared distance from s to the nearest landmark of the training states.
    The dynamics detector distrusts its errors there, so a fault that drives the robot away from
    all that it knows would otherwise hide itself.
    """

    def __init__(self, files: Files, shape: Shape) -> None:
        self._arrays, self._shape = unpack(files[FILE]), shape
        self._summaries = Summaries(self._arrays, shape)
        self.lags: tuple[int, ...] = (1,)  # the median of three is one row late
        long, short = self._summaries.spans
        self.channels: tuple[Channel, ...] = (
            Channel("long window", 0.1, long, resolution=0.05),
            Channel("short window", 0.03, short, resolution=0.05),
            Channel("unfamiliar state", 0.1, short, resolution=0.005, needs=_EXPLORED),
        )
        self._middle, self._per_range = self._arrays["ranges"][:, None]
        landmarks = self._arrays["landmarks"].astype(float)
        self._landmarks, self._lengths = -2 * landmarks.T, (landmarks**2).sum(axis=1)[None]
        self._ones = np.ones((shape.states, 1))
        self._mean = self._arrays["mean"][:, None, :]
        self._whiten = self._arrays["whiten"].astype(float)
        self._average = np.full(self._mean.shape[2], 1 / self._mean.shape[2])

    def forget(self) -> None:
        """Drop the history."""
        self._summaries.restart()

    def score(self, rows: Floats, weights: Floats | None = None) -> Floats:
        """Return the root mean square of the whitened summaries, and the distance of s."""
        white = (self._summaries.extend(rows, weights) - self._mean) @ self._whiten
        windows = np.sqrt((white * white).dot(self._average)).T
        state = (rows[:, : self._shape.states] - self._middle) * self._per_range
        nearest = np.minimum.reduce(state.dot(self._landmarks) + self._lengths, 1, keepdims=True)
        return np.concatenate((windows, nearest + (state * state).dot(self._ones)), axis=1)

    def explain(self, rows: Floats, onset: int) -> list[Blame]:
        """Blame the summaries that add most to the long window's distance."""
        summaries = Summaries(self._arrays, self._shape)
        deviation = summaries.extend(rows)[0] - self._mean[0]
        typical = deviation[onset:].mean(axis=0)
        parts = typical * (self._whiten[0] @ (typical @ self._whiten[0]))
        width = len(parts) // 2
        findings = []
        for signal in np.argsort(-(parts[:width] + parts[width:]))[:SUSPECTS].tolist():
            centre, scale = summaries.centre[0, signal], summaries.scale[0, signal]
            if parts[signal] >= parts[width + signal]:
                shift = deviation[-1, signal] * scale
                side = "higher" if shift > 0 else "lower"
                text = f"averages {abs(shift):.3g} {side} than in training"
            else:
                text = f"is {np.exp(deviation[-1, width + signal]):.2g} times as rough as usual"
            column = self._shape.states + signal
            level = np.ones(len(rows))
            findings.append(
                Blame(
                    column if signal < self._shape.actions else signal - self._shape.actions,
                    text,
                    rows[:, column],
                    level * (centre + self._mean[0, 0, signal] * scale),
                    level * scale,
                )
            )
        return findings

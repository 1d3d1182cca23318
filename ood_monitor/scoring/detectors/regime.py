"""Regime: whether the last seconds look like nominal ones.

A feedback controller hides a steady fault from a one-step model by moving it into the commands.
This detector sees it there, and in the vibration of each signal.
"""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ood_monitor.model.arrays import Files, unpack
from ood_monitor.robot.transitions import Floats
from ood_monitor.scoring.detectors.base import Blame, Channel, FusedDetector, Shape
from ood_monitor.scoring.detectors.blame import SUSPECTS
from ood_monitor.scoring.fused.program import Program
from ood_monitor.scoring.fused.values import Inputs, Value, join

FILE = "regime.npz"
REACH = 12.0  # signals are clipped to this many of their own standard deviations
CALM = 0.05  # of a signal's usual roughness: anything smoother counts as this smooth
_EXPLORED = 600.0  # seconds: a shorter recording leaves many nominal states unvisited


def summaries(inputs: Inputs, arrays: Mapping[str, NDArray[Any]]) -> list[Value]:
    """Return, for each span, the means of [a, s'] and then their log roughness.

    Signals are standardised and pass a median of three first, so that no single sample, however
    wild, changes a window. Roughness is the mean absolute step, relative to the usual one. Until a
    window fills, the rest of it counts as average.
    """
    width, usual, spans = len(arrays["centre"]), arrays["roughness"], arrays["spans"].tolist()
    raw = inputs.row.split(inputs.row.width - width)[1]
    new = ((raw - arrays["centre"]) / arrays["scale"]).clip(-REACH, REACH)
    middle, old = inputs.earlier(new, (1, 2))
    middle, old = middle * inputs.begun(1), old * inputs.begun(2)
    low, high = old.apply("minimum", middle), old.apply("maximum", middle)
    calm = low.apply("maximum", high.apply("minimum", new))
    steps = (calm - inputs.earlier(calm, [1])[0]).apply("fabs") - usual
    # The step from before the episode to its first rows is not motion.
    features = join(calm, steps * (inputs.begun(4) * inputs.weight))
    windows = []
    for sums, span in zip(inputs.window_sums(features, spans), spans, strict=True):
        levels, roughness = (sums / span).split(width)
        windows.append(join(levels, (roughness / usual + (1 + CALM)).apply("log")))
    return windows


class Regime(FusedDetector):
    """Scores the Mahalanobis distance of the summaries, over a long and a short window.

    A third channel is the squared distance from s to the nearest landmark of the training states.
    The dynamics detector distrusts its errors there, so a fault that drives the robot away from
    all that it knows would otherwise hide itself.

    A squared distance is |d @ whiten|^2. For a robot with very many signals, `whiten` holds only
    the main axes, and it is |d * ceiling|^2 - |d @ whiten|^2.
    """

    def __init__(self, files: Files, shape: Shape) -> None:
        self._arrays, self.shape = unpack(files[FILE]), shape
        self.lags: tuple[int, ...] = (1,)  # the median of three is one row late
        long, short = self._arrays["spans"].tolist()
        self.channels: tuple[Channel, ...] = (
            Channel("long window", 0.1, long, resolution=0.05),
            Channel("short window", 0.03, short, resolution=0.05),
            Channel("unfamiliar state", 0.1, short, resolution=0.005, needs=_EXPLORED),
        )

    def describe(self, inputs: Inputs) -> Value:
        """Return the root mean square of the whitened summaries, and the distance of s."""
        arrays, distances = self._arrays, []
        for span, summary in enumerate(summaries(inputs, arrays)):
            deviation = summary - arrays["mean"][span]
            squares = (deviation @ arrays["whiten"][span]).squared_length()
            if "ceiling" in arrays:
                squares = (deviation * arrays["ceiling"][span]).squared_length() - squares
            distances.append((squares / summary.width).apply("sqrt"))

        (middle, per_range), landmarks = arrays["ranges"], arrays["landmarks"].astype(float)
        state = (inputs.row.split(self.shape.states)[0] - middle) * per_range
        nearest = (state @ (-2 * landmarks.T) + (landmarks**2).sum(axis=1)).reduce("min")
        return join(*distances, nearest + state.squared_length())

    def explain(self, rows: Floats, onset: int) -> list[Blame]:
        """Blame the summaries that add most to the long window's distance."""
        arrays, mean = self._arrays, self._arrays["mean"][0]
        deviation = self._summaries.outputs(rows)[0] - mean
        typical, whiten = deviation[onset:].mean(axis=0), arrays["whiten"][0]
        parts = typical * (whiten @ (typical @ whiten))
        if "ceiling" in arrays:
            parts = (typical * arrays["ceiling"][0]) ** 2 - parts
        width = len(parts) // 2
        findings = []
        for signal in np.argsort(-(parts[:width] + parts[width:]))[:SUSPECTS].tolist():
            centre, scale = arrays["centre"][signal], arrays["scale"][signal]
            if parts[signal] >= parts[width + signal]:
                shift = deviation[-1, signal] * scale
                side = "higher" if shift > 0 else "lower"
                text = f"averages {abs(shift):.3g} {side} than in training"
            else:
                text = f"is {np.exp(deviation[-1, width + signal]):.2g} times as rough as usual"
            column = self.shape.states + signal
            level = np.ones(len(rows))
            findings.append(
                Blame(
                    column if signal < self.shape.actions else signal - self.shape.actions,
                    text,
                    rows[:, column],
                    level * (centre + mean[signal] * scale),
                    level * scale,
                )
            )
        return findings

    @cached_property
    def _summaries(self) -> Program:
        return Program(lambda inputs: summaries(inputs, self._arrays), self.shape.width)

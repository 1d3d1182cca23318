"""All that was fitted for one condition of the robot: rows in, readings and findings out."""

from bisect import bisect
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from ood_monitor.errors import MonitorError
from ood_monitor.model.folder import REMEDY, Model
from ood_monitor.robot.transitions import Floats
from ood_monitor.scoring.detectors.catalog import Detectors
from ood_monitor.scoring.diagnosis.explain import Explainer
from ood_monitor.scoring.finding import CRITICAL, DEGRADED, Explanation, Finding
from ood_monitor.scoring.history import Batch, History
from ood_monitor.scoring.rows import Shape
from ood_monitor.scoring.rule import EVIDENCE, SCORE, TIMES, WARNING, Rule, Thresholds, Windows
from ood_monitor.scoring.severity import Ranges


class Reading(NamedTuple):
    """What n rows show."""

    levels: Floats  # (n, 3): score, warning, evidence
    scores: Floats  # (n, detectors)
    means: Floats  # for `Windows.take`
    sizes: Floats


class Judge:
    """One condition's detectors, windows and thresholds."""

    def __init__(self, model: Model) -> None:
        shape = self._shape = Shape.of(model.layout)
        try:
            self.detectors = Detectors(model.manifest.detectors, model.files, shape)
            arrays = model.calibration
            self._centre, self.spikes = arrays["centre"], arrays["spikes"]
            self.tables = list(arrays["tables"])  # of p-values: the score's, then each detector's
            self._tables = arrays["tables"].tolist()
            self.windows = Windows(len(self.detectors.channels), shape.rate)
            self.rule = Rule(Thresholds(*arrays["thresholds"]), self.detectors.channels)
            self.ranges = Ranges(model)
            self._explainer = Explainer(model, self.detectors)
            self._check(model)
        except Exception as error:  # the files are no match for each other, whatever broke first
            raise MonitorError(
                f"{model.origin}: its files do not match each other ({error}). {REMEDY}"
            ) from error

    def peek(self, batch: Batch, windows: Windows | None = None) -> Reading:
        """Score `batch`, and change nothing."""
        errors, scores = self.detectors.measure(batch)
        means, sizes = (windows or self.windows).peek(errors - self._centre)
        return Reading(self.rule.read(means), scores, means, sizes)

    def p_values(self, scores: Sequence[float]) -> list[float]:
        """Look one row's scores up in `tables`, as `np.interp` would in five times as long."""
        found = []
        for score, (knots, shares) in zip(scores, self._tables, strict=True):
            at = bisect(knots, score, 1, len(knots) - 1)
            part = min(max((score - knots[at - 1]) / (knots[at] - knots[at - 1] or 1), 0.0), 1.0)
            found.append(shares[at - 1] + part * (shares[at] - shares[at - 1]))
        return found

    def afresh(self, batch: Batch) -> Floats:
        """Return the levels that `batch` gives from empty windows."""
        return self.peek(batch, Windows(len(self._centre), self._shape.rate)).levels

    def finding(self, history: History, stop: bool) -> Finding:
        """Return the stop or the warning that the windows now show."""
        level = EVIDENCE if stop else WARNING
        levels = self.rule.shares(self.windows.means[None])[0]
        # A window within its healthy reach, such as that of a gripper at work, has no part in it.
        unusual = (levels[SCORE] > 1) | (levels[level] == levels[level].max())
        shares = (levels[level] * unusual).reshape(len(TIMES), 2, -1)
        time, _, channel = map(int, np.unravel_index(shares.argmax(), shares.shape))
        symptom = f"It differs from training in {self.detectors.channels[channel].name}."
        batch, severity = history.latest(history.depth), DEGRADED if stop else ""
        if stop and self.ranges.left(batch.rows[-1:])[0]:
            symptom += f" It is critical: {self.ranges.describe(batch.rows[-1])}."
            severity = CRITICAL
        explain = partial(self._explainer.explain, batch, shares.max(axis=(0, 1)), symptom, stop)
        cause = ("drift" if time else "ood") if stop else ""
        return Finding(cause, severity, Explanation(symptom), explain)

    def _check(self, model: Model) -> None:
        arrays, actions = model.calibration, len(model.layout.action_names)
        thresholds = arrays["thresholds"]
        if not (thresholds[1:] > 0).all() or not np.isfinite(thresholds[:2]).all():
            raise ValueError("a threshold is NaN or not positive")
        if not np.isfinite(thresholds[-1]).any():
            raise ValueError("no threshold could stop the robot")
        if arrays["bounds"].shape != (3, actions) or np.isnan(arrays["bounds"]).any():
            raise ValueError("the commands' bounds are NaN, or are for other commands")
        if len(self.tables) != 1 + len(model.manifest.detectors) or not model.description.state:
            raise ValueError("the calibration is for other detectors")
        history = History(self._shape)
        history.restore(np.zeros((history.depth, self._shape.width)), history.depth, False, 0)
        batch = history.offer(np.zeros((1, self._shape.width)))
        self.ranges.left(batch.rows)
        if np.isnan(self.peek(batch).levels).any() or np.isnan(arrays["ranges"]).any():
            raise ValueError("they hold NaN")

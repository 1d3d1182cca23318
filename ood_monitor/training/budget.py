"""Share the false-stop budget between the rule's two parts, and set the limits of both."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ood_monitor.robot.transitions import Floats
from ood_monitor.scoring.rules.changes import shares
from ood_monitor.scoring.rules.cusum import Limits
from ood_monitor.training.changes.limits import Peaks
from ood_monitor.training.changes.survey import Survey
from ood_monitor.training.screen import Screen
from ood_monitor.training.thresholds import Scores, Thresholds

_WARNINGS_A_STOP = 20  # of the CUSUMs


class RuleSettings(NamedTuple):
    """All that calibration gives the rule."""

    tables: Floats
    limits: Limits
    changes: Floats | None  # the windows' limits, if the model has windows


class Budget:
    """The CUSUMs and the windows get half each, so the sum holds however they are correlated."""

    def __init__(
        self, per_hour: float, screen: Screen, scores: Scores, survey: Survey | None
    ) -> None:
        self.per_hour, self._screen, self._survey = per_hour, screen, survey
        self._part = 0.5 if survey else 1.0
        self._peaks = self._fit_peaks(None)
        # Whether the unusual stretches are too many to be accidents.
        self.expects_odd = bool(self._peaks and self._peaks.odd_runs)
        if self.expects_odd:  # a sum would stop every session that is as odd as these
            scores = replace(scores, clean=scores.clean | screen.unusual)
        self._thresholds = Thresholds(scores, self._part)
        warning = self._thresholds.share(_WARNINGS_A_STOP * per_hour, per_hour)
        self.warning_level = float(np.clip(warning, 0.5, 0.8))
        self._changes = self._peaks.limits(self._part * per_hour) if self._peaks else None

    def settings(self, without: int | None = None) -> RuleSettings:
        """Return the settings from all the data, or from all but one group of it."""
        own, peaks = self._part * self.per_hour, self._fit_peaks(without)
        return RuleSettings(
            self._thresholds.tables(without),
            self._thresholds.limits(self.per_hour, without),
            peaks.limits(own) if peaks else None,
        )

    def share(self, rate: float) -> float:
        """Return the evidence that nominal data is expected to reach `rate` times an hour."""
        level = self._thresholds.share(rate, self.per_hour)
        if not self._peaks or self._changes is None:
            return level
        windows = shares(self._peaks.stop(self._part * rate), self._changes, self.warning_level)
        return max(level, float(windows.max()))

    def _fit_peaks(self, without: int | None) -> Peaks | None:
        if not self._survey:
            return None
        chosen = self._survey.blocks.group != without
        chosen |= not chosen.any()
        return Peaks(self._survey, self._screen.origins, chosen, self._screen.left_out)

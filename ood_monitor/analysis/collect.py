"""What is kept of one recording's scored transitions: a summary, a timeline and score rows."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from ood_monitor.analysis.result import Result
from ood_monitor.analysis.scores_file import ScoreRows
from ood_monitor.analysis.summary import SummaryBuilder
from ood_monitor.analysis.timeline import TimelineBuilder
from ood_monitor.model.folder import Model
from ood_monitor.robot.transitions import Transitions
from ood_monitor.scoring.residuals import Predictor, Residuals
from ood_monitor.scoring.verdict import Trace

_LARGEST = 1e12  # keeps a score that is not finite out of the mean


class Collector:
    """Takes each scored batch, in order. With no `bins` it keeps no timeline."""

    def __init__(
        self, model: Model, bins: int, rows: ScoreRows | None = None, residuals: bool = False
    ) -> None:
        self.transitions = self._ood = 0
        self._highest = model.calibration["p_values"][0][-1]
        self._predictor = Predictor(model)
        self._summary = SummaryBuilder(self._predictor.columns, model.layout.rate)
        names = ("score", "p_value", "evidence", *model.manifest.detectors)
        self._timeline = TimelineBuilder(names, bins) if bins else None
        self._rows, self._exported = rows, residuals

    def add(self, batch: Transitions, trace: Trace, condition: str = "") -> Residuals | None:
        """Take a batch that began in `condition`. Return its residuals if they are exported."""
        changes = [(0, condition), *((row + 1, name) for row, name in trace.conditions)]
        parts = [
            self._predictor.predict(batch[first:last], name)
            for (first, name), (last, _) in pairwise([*changes, (len(batch), "")])
        ]
        residuals = Residuals(*map(np.concatenate, zip(*parts, strict=True)))
        exported = residuals if self._exported else None
        # All scores above the calibration's highest share one p-value, so add their excess.
        excess = np.fmax(np.fmin(trace.score - self._highest, _LARGEST), 0.0)
        surprise = np.log1p(excess) - np.log(np.fmax(trace.p_value, 1 / _LARGEST))
        self._summary.add(batch.times, surprise, trace.evidence, residuals.residuals)
        if self._timeline:
            columns = [trace.score, trace.p_value, trace.evidence, trace.detector_scores]
            self._timeline.add(batch.times, np.column_stack(columns))
        if self._rows:
            self._rows.add(self.transitions, batch.times, trace, exported)
        self.transitions += len(batch)
        self._ood += int(trace.ood.sum())
        return exported

    def finish(self, result: Result) -> Result:
        """Return `result` with what was gathered."""
        return replace(
            result,
            transitions=self.transitions,
            ood=self._ood,
            timeline=self._timeline.build() if self._timeline else None,
            summary=self._summary.build(),
        )

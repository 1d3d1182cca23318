"""One recording's transitions through the monitor, re-arming after each stop."""

from collections.abc import Sequence

import numpy as np

from ood_monitor.analysis.result import Stop
from ood_monitor.analysis.scores_file import ScoreRows
from ood_monitor.analysis.status_bag import StatusBag
from ood_monitor.analysis.timeline import TimelineBuilder
from ood_monitor.inputs.alignment import Step
from ood_monitor.robot.transitions import Floats, Transitions
from ood_monitor.scoring.monitor import Monitor
from ood_monitor.scoring.verdict import Alarm

SETTLE = 2.0  # seconds without new evidence after a stop: as long as a score looks back

_TIMES_KEPT = 8192


class Scoring:
    """Scores batches, and hands the results to whichever outputs are set."""

    def __init__(self, monitor: Monitor, bins: int) -> None:
        self.monitor = monitor
        self.transitions = self.ood = 0
        self.stops: list[Stop] = []
        names = ("score", "p_value", "evidence", *monitor.detectors)
        self.timeline = TimelineBuilder(names, bins) if bins else None
        self.rows: ScoreRows | None = None
        self.bag: StatusBag | None = None
        self._rate = monitor.model.layout.rate
        self._times: Floats = np.empty(0)  # of the latest transitions

    def score(self, batch: Transitions, steps: Sequence[Step] = ()) -> None:
        """Score valid transitions; `steps` are their origin, if they came from messages."""
        trace = self.monitor.replay(batch, settle=round(SETTLE * self._rate))
        self._times = np.concatenate([self._times[-_TIMES_KEPT:], batch.times])
        stops = {
            alarm.row: self._stop_for(alarm, len(batch), steps[alarm.row].frozen if steps else "")
            for alarm in trace.alarms
        }
        if self.timeline:
            columns = [trace.score, trace.p_value, trace.evidence, trace.detector_scores]
            self.timeline.add(batch.times, np.column_stack(columns))
        if self.rows:
            self.rows.add(self.transitions, batch.times, trace)
        if self.bag:
            stamps = [step.nanos for step in steps] or [0] * len(batch)
            self.bag.add(batch.times, stamps, trace, stops)
        self.stops += stops.values()
        self.transitions += len(batch)
        self.ood += int(trace.ood.sum())

    def stop(self, time: float, cause: str, detail: str, onset: float) -> None:
        """Note a stop for bad input, and re-arm."""
        self.stops.append(Stop(self.transitions, time, cause, detail, onset))
        self.monitor.reset()
        if self.bag:
            self.bag.stop(self.stops[-1])

    def _stop_for(self, alarm: Alarm, rows: int, frozen: str) -> Stop:
        times = self._times[: len(self._times) - rows + alarm.row + 1]
        length = max((len(suspect.measured) for suspect in alarm.suspects), default=0)
        # A resumed incident, or a slow drift, reaches back beyond the times that are known.
        missing = max(length, alarm.onset + 1) - len(times)
        times = np.concatenate([times[0] - np.arange(missing, 0, -1) / self._rate, times])
        step, time = self.transitions + alarm.row, float(times[-1])
        onset = max(float(times[-1 - alarm.onset]), 0.0)
        if frozen:
            return Stop(step, time, "stale", frozen, onset)
        shown = times[-length:].copy() if length else None
        return Stop(step, time, alarm.cause, alarm.detail, onset, alarm.suspects, shown)

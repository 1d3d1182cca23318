"""What the monitor does on healthy recordings: false stops, and time spent in WARNING."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ood_monitor.analysis.batches import SETTLE
from ood_monitor.progress import Report
from ood_monitor.robot.transitions import Floats, Transitions
from ood_monitor.scoring.monitor import Monitor
from ood_monitor.training.tail import count_bound


class FalseStop(NamedTuple):
    """A stop in a healthy recording."""

    path: str
    time: float
    detail: str


@dataclass(frozen=True)
class Healthy:
    """The healthy recordings' results."""

    recordings: int
    hours: float
    stops: list[FalseStop]
    warning_share: float  # of the transitions
    scores: Floats  # of every transition

    @property
    def per_hour(self) -> float:
        """The observed rate of false stops."""
        return len(self.stops) / self.hours

    @property
    def at_most_per_hour(self) -> float:
        """The 90% upper bound on that rate, if stops are independent of each other."""
        return count_bound(len(self.stops)) / self.hours


def replay_healthy(monitor: Monitor, runs: Mapping[str, Transitions], report: Report) -> Healthy:
    """Replay each run from a fresh start, re-arming after each stop as `analyze` does."""
    rate, stops, traces = monitor.model.layout.rate, [], []
    for name, run in runs.items():
        monitor.reset()
        traces.append(trace := monitor.replay(run, settle=round(SETTLE * rate), explain=False))
        stops += [
            FalseStop(name, float(run.times[a.row]), a.detail)
            for a in trace.alarms
            if not a.escalation
        ]
        report("Replaying the healthy recordings", len(traces), len(runs))
    scores = np.concatenate([trace.score for trace in traces])
    warned = sum(int(trace.warning.sum()) for trace in traces)
    return Healthy(len(runs), len(scores) / rate / 3600, stops, warned / len(scores), scores)

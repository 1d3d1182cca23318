"""What the monitor does on recordings of real faults."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ood_monitor.analysis.replay import Job, Options, analyze
from ood_monitor.analysis.result import Result, Stop
from ood_monitor.errors import MonitorError
from ood_monitor.evaluation.labels import read_labels
from ood_monitor.model.folder import Model
from ood_monitor.recordings.sources import Recording
from ood_monitor.robot.transitions import Flags, Floats

_BINS = 2**18  # scores kept of a recording; beyond that, neighbours are merged


@dataclass(frozen=True)
class Labelled:
    """One faulty recording. Times are seconds from its start."""

    path: str
    onset: float | None  # of the fault; None if no label marks one
    stop: Stop | None  # the first from the onset on
    warning: float | None  # when the first warning or stop from the onset on began
    early_stops: int  # before the onset, and so false
    auc: float | None  # the chance that a faulty transition scores above a healthy one

    @property
    def stop_delay(self) -> float | None:
        """Seconds from the onset to the stop."""
        return self.stop.time - (self.onset or 0.0) if self.stop else None

    @property
    def warning_delay(self) -> float | None:
        """Seconds from the onset to the first warning or stop."""
        return None if self.warning is None else self.warning - (self.onset or 0.0)


def score_faulty(
    recording: Recording,
    model: Model,
    label: str | None,
    healthy: Floats,
    msg_paths: Sequence[Path],
) -> Labelled:
    """Replay a recording as `analyze` does. With no `label`, it is faulty throughout.

    `healthy` holds the scores of healthy transitions, in rising order.
    """
    times, faulty = np.zeros(1), np.ones(1, bool)
    if label:
        times, faulty = read_labels(recording, label, model, msg_paths)
    job = Job(str(recording.path), recording)
    result = analyze(job, model, Options(msg_paths=msg_paths, bins=_BINS))
    if result.error:
        raise MonitorError(f"{result.path}: {result.error}")
    raised = [stop for stop in result.stops if not stop.escalation]
    if not faulty.any():
        return Labelled(result.path, None, None, None, len(raised), None)

    onset = float(times[faulty.argmax()])
    stops = [stop for stop in raised if stop.time >= onset]
    # A warning that was up before the fault began says nothing about it.
    noticed = [each.time for each in (*stops, *result.warnings) if each.time >= onset]
    return Labelled(
        result.path,
        onset,
        next(iter(stops), None),
        min(noticed, default=None),
        len(raised) - len(stops),
        _auc(result, np.append(-np.inf, times), np.append(False, faulty), healthy),
    )


def _auc(result: Result, times: Floats, faulty: Flags, healthy: Floats) -> float | None:
    """Compare the transitions whose latest label says faulty with the healthy ones."""
    if (timeline := result.timeline) is None:
        return None
    marked = faulty[np.searchsorted(times, timeline.end, side="right") - 1]
    scores = timeline.high[marked, timeline.names.index("score")]
    below, up_to = (np.searchsorted(healthy, scores, side) for side in ("left", "right"))
    return float((below + up_to).mean() / (2 * len(healthy))) if len(scores) else None

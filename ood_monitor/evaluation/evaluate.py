"""The evaluation as a whole."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ood_monitor.evaluation.faults import Signal, faults_of, list_signals
from ood_monitor.evaluation.healthy import Healthy, replay_healthy
from ood_monitor.evaluation.labelled import Labelled, score_faulty
from ood_monitor.evaluation.smallest import Smallest, find_smallest
from ood_monitor.evaluation.trials import Trials, cut_excerpts, wait_rows
from ood_monitor.model.folder import Model
from ood_monitor.progress import Report, silent
from ood_monitor.recordings.dataset import Dataset
from ood_monitor.recordings.sources import Recording
from ood_monitor.robot.transitions import Transitions
from ood_monitor.scoring.monitor import Monitor
from ood_monitor.training.nominal import fitted_on, gather

_EXCERPTS = 12
_LEAD = 20.0  # seconds of healthy running before a fault
_TRIES = ((16, 5), (64, 3))  # up to so many signals, so many places for each fault; beyond, one


@dataclass(frozen=True)
class Evaluation:
    """All that `evaluate` found."""

    model: Model
    healthy: Healthy
    signals: list[Signal]
    places: int  # in which each fault was tried
    wait: float  # seconds for which each was watched
    smallest: list[Smallest]
    faulty: list[Labelled]
    notes: list[str]

    @property
    def stopped(self) -> int:
        """The number of edited faults that stop at some size."""
        return sum(each.stops is not None for each in self.smallest)

    @property
    def blind(self) -> list[Signal]:
        """The signals on which no fault that was tried warns or stops."""
        seen = {each.fault.signal for each in self.smallest if each.warns}
        return [signal for signal in self._tried if signal not in seen]

    @property
    def warning_only(self) -> list[Signal]:
        """The signals on which some fault warns, and none stops."""
        known = {*self.blind, *(each.fault.signal for each in self.smallest if each.stops)}
        return [signal for signal in self._tried if signal not in known]

    @property
    def constant(self) -> list[Signal]:
        """The signals that never change in the recordings, so that a fault on them has no scale."""
        return [signal for signal in self.signals if not signal.spread]

    @property
    def _tried(self) -> list[Signal]:
        return list(dict.fromkeys(each.fault.signal for each in self.smallest))


def evaluate(
    model: Model,
    data: Dataset,
    faulty: Sequence[Recording] = (),
    label: str | None = None,
    msg_paths: Sequence[Path] = (),
    report: Report = silent,
) -> Evaluation:
    """Count false stops in `data`, score the `faulty` recordings, and search for small faults."""
    layout, runs, monitor = model.layout, list(data.runs.values()), Monitor(model)
    notes = [*data.notes, *_seen_before(model, runs)]
    healthy = replay_healthy(monitor, data.runs, report)

    labelled, ordered = [], np.sort(healthy.scores)
    for recording in faulty:
        labelled.append(score_faulty(recording, model, label, ordered, msg_paths))
        report("Replaying the faulty recordings", len(labelled), len(faulty))

    signals, wait = list_signals(Transitions.join(runs), layout), wait_rows(layout.rate)
    tries = next((count for most, count in _TRIES if len(signals) <= most), 1)
    trials = Trials(monitor, cut_excerpts(runs, _EXCERPTS, round(_LEAD * layout.rate), wait), tries)
    faults = [fault for signal in signals for fault in faults_of(signal, layout)]
    if not trials.count:
        faults = []
        notes.append(
            "No fault was tried: the monitor stops all through these healthy recordings. If they "
            "come from another robot, use `ood-monitor adapt`."
        )
    smallest = []
    for fault in faults:
        smallest.append(find_smallest(trials, fault))
        report("Trying faults", len(smallest), len(faults))
    return Evaluation(
        model, healthy, signals, trials.count, wait / layout.rate, smallest, labelled, notes
    )


def _seen_before(model: Model, runs: Sequence[Transitions]) -> list[str]:
    if fitted_on(model, gather(runs, model.layout)[0]):
        return [
            "Warning: the model was fitted on some of these healthy recordings, so it stops less "
            "on them than it will on the robot. Give recordings that it has not seen."
        ]
    return []

"""`evaluate`: one answer on whether to arm, from recordings that are new to the model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ood_monitor.analysis.output import duration, first_of, percent
from ood_monitor.analysis.result import ENOUGH_COVERAGE
from ood_monitor.errors import MonitorError
from ood_monitor.evaluation.outcomes import (
    FalseStop,
    Fault,
    Marked,
    Outcome,
    count_stops,
    median_delay,
)
from ood_monitor.inputs.counts import counted
from ood_monitor.model.folder import Model
from ood_monitor.progress import Report, silent
from ood_monitor.robot.transitions import Floats
from ood_monitor.training.calibration import caught, count_bound
from ood_monitor.training.nominal import fitted_on

BINS = 2**18  # scores kept of a recording; beyond that, neighbours are merged

_LISTED = 10


@dataclass
class Evaluation:
    """What a model did on the recordings. Times are in seconds."""

    model: Model
    budget: float  # false stops an hour
    recordings: int = 0  # with healthy time
    healthy: float = 0.0  # scored
    monitored: float = 0.0  # the same time, with what was not scored
    warned: float = 0.0
    holds: int = 0
    false_stops: list[FalseStop] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    _scores: list[Floats] = field(default_factory=list)  # healthy ones
    _faulty: list[tuple[dict[str, Any], Floats]] = field(default_factory=list)

    def add(self, outcome: Outcome) -> None:
        """Count a recording."""
        result = outcome.result
        times = result.run.times if result.run else np.empty(0)
        healthy = outcome.healthy(times)
        self.recordings += bool(healthy.any())
        self.healthy += (seconds := int(healthy.sum()) / self.model.layout.rate)
        self.monitored += seconds / result.coverage if result.coverage else result.duration
        for warning in result.warnings:
            first, last = np.searchsorted(times, (warning.time, warning.until))
            self.warned += int(healthy[first:last].sum()) / self.model.layout.rate
        self.false_stops += outcome.false_stops
        self.faults += outcome.faults
        self.holds += int(outcome.healthy(np.array([end for _, end in outcome.holds])).sum())
        line = result.timeline
        bins, scores = (line.times, line.scores[:, 0]) if line else (times, times)
        self._scores.append(scores[outcome.healthy(bins)])
        self._faulty += [
            (_fault(x, outcome), scores[(bins >= x.mark.span[0]) & (bins <= x.mark.span[1])])
            for x in outcome.faults
        ]

    @property
    def bound(self) -> float:
        """The upper confidence bound on the number of false stops to expect in so much time."""
        return count_bound(count_stops(self.false_stops))

    def findings(self) -> Iterator[str]:
        """Say what was seen."""
        hours, stops = self.healthy / 3600, count_stops(self.false_stops)
        yield (
            f"Healthy running: {hours:.3g} hours ({duration(self.healthy)}) in "
            f"{counted(self.recordings, 'recording')}, {percent(self.warned / self.healthy)} of it "
            "under a warning."
        )
        yield (
            f"False stops: {stops:,}. With 90% confidence that is at most "
            f"{_rate(self.bound / hours)} an hour in such work. The budget is {self.budget:g}."
        )
        lines = [
            f"{x}, {'marked fine' if x.reviewed else 'not reviewed'}" for x in self.false_stops
        ]
        yield from first_of(lines, "--json", _LISTED)
        if self.holds:
            yield f"Holds for lost or invalid input: {self.holds:,}. Each would pause the robot."
        delays = [fault.delay for fault in self.faults if fault.delay is not None]
        if not self.faults:
            yield "Marked faults: none, so nothing here shows that it catches one."
        else:
            yield f"Marked faults caught: {len(delays)} of {len(self.faults)}" + (
                f", a median of {median_delay(self.faults):.2f} s after their start, and at worst "
                f"{max(delays):.2f} s."
                if delays
                else "."
            )
        yield from first_of([f"missed: {x}" for x in self.faults if not x.stop], "--json", _LISTED)
        if known := caught(self.model):
            yield f"Of {len(known)} faults marked in calibration, it stops {sum(known.values())}."
        yield from first_of([f"note: {note}" for note in self.notes], "--json", _LISTED)

    def obstacles(self) -> Iterator[str]:
        """Say what to do before arming. With nothing, it is ready."""
        if missed := sum(not fault.stop for fault in self.faults):
            yield (
                f"It missed {counted(missed, 'marked fault')}. Teach it those with `ood-monitor "
                "calibrate --marks`, train on signals that show them, or add a hard limit. If it "
                "need not stop one, remove the mark, and leave those seconds out with --skip."
            )
        if (coverage := self.healthy / self.monitored) < ENOUGH_COVERAGE:
            yield f"Only {percent(coverage)} was scored. `ood-monitor analyze` says why."
        if (needed := 3600 * self.bound / self.budget) <= self.healthy:
            return
        if unreviewed := sum(not each.reviewed for each in self.false_stops):
            yield (
                f"Review {counted(unreviewed, 'stop')} with `ood-monitor review`, and give its "
                "--marks here: a stop counts as false until it is marked as a fault."
            )
        more = f"{duration(needed - self.healthy)} more of healthy running with no false stop"
        if 3600 * count_stops(self.false_stops) > self.budget * self.healthy:
            yield (
                "It stops more often than the budget allows. Teach it the stops that are fine with "
                f"`ood-monitor calibrate --marks`, and evaluate on new recordings. As it is, it "
                f"would take {more}."
            )
        else:
            yield (
                f"Record {more}, and evaluate all of it together. Or accept a budget of "
                f"{_rate(1.005 * 3600 * self.bound / self.healthy)} with --false-stops-per-hour."
            )

    def next_steps(self) -> list[str]:
        """Return the obstacles or, with none, how to go on."""
        staged = "Stage a fault where that is safe, and give its recording as --faulty. Then run"
        arm = f"{'Run' if self.faults else staged} the monitor with shadow mode off."
        return list(self.obstacles()) or [arm]

    @property
    def answer(self) -> str:
        """`ready to arm` or `not yet`."""
        return "not yet" if any(self.obstacles()) else "ready to arm"

    def as_json(self) -> dict[str, Any]:
        """Return all of it in a form that JSON holds."""
        hours, stops = self.healthy / 3600, count_stops(self.false_stops)
        ordered = np.sort(np.concatenate(self._scores))
        return {
            "model": self.model.hash,
            "answer": self.answer,
            "next": self.next_steps(),
            "healthy": {
                "recordings": self.recordings,
                "hours": hours,
                "false_stops": stops,
                "false_stops_per_hour": stops / hours,
                "at_most_per_hour": self.bound / hours,
                "budget_per_hour": self.budget,
                "holds": self.holds,
                "warning_share": self.warned / self.healthy,
                "stops": [
                    {"path": path, "time": x.first.time, "detail": x.first.detail, "reviewed": fine}
                    for path, x, fine in self.false_stops
                ],
            },
            "faulty": [entry | {"auc": _auc(ordered, scores)} for entry, scores in self._faulty],
            "notes": self.notes,
        }


def evaluate(
    model: Model, groups: Sequence[Marked], budget: float, report: Report = silent
) -> Evaluation:
    """Replay the recordings. Refuse any that the model has learned from."""
    found = Evaluation(model, budget)
    for group in groups:
        for outcome in group.replay(model, report, "Replaying", found.notes):
            if (run := outcome.result.run) and fitted_on(model, run):
                raise MonitorError(
                    f"{outcome.result.path}: the model was trained or calibrated on it, so it "
                    "would look better than it is. Give only recordings that are new to it."
                )
            found.add(outcome)
    if not found.healthy:
        raise MonitorError("These recordings hold no healthy running. Add some that do.")
    return found


def _fault(fault: Fault, outcome: Outcome) -> dict[str, Any]:
    (start, end), stop = fault.mark.span, fault.stop
    # A warning that was up before the fault began says nothing about it.
    noticed = [each.time - start for each in outcome.result.warnings if start <= each.time <= end]
    warning = min(noticed + ([] if fault.delay is None else [fault.delay]), default=None)
    return {
        "path": fault.path,
        "onset": start,
        "stopped": stop is not None,
        "stop_delay": fault.delay,
        "warned": warning is not None,
        "warning_delay": warning,
        "early_stops": sum(each.stretch.first.time < start for each in outcome.false_stops),
        "kind": stop and stop.kind,
        "signals": stop.signals if stop else [],
        "detail": stop and stop.detail,
    }


def _auc(healthy: Floats, faulty: Floats) -> float | None:
    """Return the chance that a faulty score is above one of the sorted healthy ones."""
    below, up_to = (np.searchsorted(healthy, faulty, side) for side in ("left", "right"))
    return float((below + up_to).mean() / (2 * len(healthy))) if len(faulty) else None


def _rate(per_hour: float) -> str:
    return f"{np.ceil(per_hour):.0f}" if per_hour >= 100 else f"{per_hour:.3g}"

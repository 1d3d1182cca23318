"""The safety core over a recording: it scores in batches, and re-arms after each stop."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from ood_monitor.analysis.collect import Collector
from ood_monitor.analysis.result import Stop
from ood_monitor.analysis.status_bag import StatusBag
from ood_monitor.inputs.events import Event, Grade, Outlook, Problem, Step
from ood_monitor.inputs.offline import as_transitions
from ood_monitor.robot.transitions import Floats, Transitions
from ood_monitor.safety.glitches import EXTREME
from ood_monitor.safety.states import State
from ood_monitor.safety.supervisor import Settings, Supervisor, blame_input
from ood_monitor.scoring.finding import Explanation, Finding
from ood_monitor.scoring.monitor import Monitor
from ood_monitor.scoring.verdict import Alarm

SETTLE = 2.0  # seconds without new evidence after a stop: as long as a score looks back

_TIMES_KEPT = 8192


class BatchSupervisor(Supervisor):
    """Lists the machine's `stops` and `warnings`, with times in seconds from `origin`."""

    def __init__(
        self, monitor: Monitor, settings: Settings | None, collector: Collector, origin: float = 0.0
    ) -> None:
        self.collector, self.origin = collector, origin
        self.bag: StatusBag | None = None
        self.stops: list[Stop] = []
        self.warnings: list[Stop] = []
        self.conditions: list[tuple[float, str]] = []  # each change: its time, and the new name
        self._layout = monitor.model.layout
        self._steps: list[Step] = []  # that wait to be scored
        self._times: Floats = np.empty(0)  # of the latest transitions
        self._state: Floats | None = None  # the first state of the latest transition
        self._step = 0  # the transition that the machine has come to
        self._warned: Finding | None = None
        self._outage: int | None = None  # index of the stop for input that is still bad
        super().__init__(monitor, settings)

    def absorb(self, events: Iterable[Event]) -> None:
        """Act on the input's events in order, scoring each stretch of transitions at once."""
        for event in events:
            steps = self._steps
            if steps and not (
                isinstance(event, Step) and not event.lost and event.mode == steps[0].mode
            ):
                self._flush()
            super().absorb((event,))
        self._flush()

    def score(self, batch: Transitions, steps: Sequence[Step] = ()) -> None:
        """Score valid transitions. `steps` are their origin, if they came from messages."""
        first, times = self.collector.transitions, batch.times
        judged = batch
        if steps:
            self._lead_up_to(steps[0])
            judged = replace(batch, starts=np.append(False, batch.starts[1:]))
        condition = self.monitor.condition
        trace = self.monitor.replay(judged, settle=round(SETTLE * self._layout.rate))
        self._times = np.concatenate([self._times[-_TIMES_KEPT:], times])
        residuals = self.collector.add(batch, trace, condition)
        self.conditions += [(float(times[row]), name) for row, name in trace.conditions]

        alarms, begun = _by_row(trace.alarms), _by_row(trace.warnings)
        extreme = (trace.score > EXTREME) & ~batch.starts
        ended = ~trace.warning & np.append(self._changed is not None, trace.warning[:-1])
        rows = {*alarms, *begun, *np.flatnonzero(extreme | ended).tolist(), len(batch) - 1}
        for row in sorted(rows):
            self._step, now = first + row, self.origin + float(times[row])
            before = batch.states[row - 1] if row else self._state
            if extreme[row] and before is not None:
                self.glitches.examine(before, batch.states[row], batch.next_states[row], now)
            if row in begun or not trace.warning[row]:
                self._changed = _finding(begun[row]) if row in begun else None
            if alarm := alarms.get(row):
                self.stop(blame_input(_finding(alarm), steps[row]) if steps else _finding(alarm))
                self._list_stop(now, *self._past(alarm, len(batch)), alarm.escalation)
            self._decide(now)
        self._step, self._state = first + len(batch), batch.states[-1]
        if self.bag:
            self.bag.add(
                times, [step.nanos for step in steps] or [0] * len(batch), trace, residuals
            )

    def finish(self, time: float) -> None:
        """End what is still open at the recording's end."""
        self._end_warning(time)
        self._end_outage(time)

    def _score(self, step: Step) -> None:
        self._steps.append(step)

    def _flush(self) -> None:
        if steps := self._steps:
            self._steps = []
            self.score(as_transitions(steps, self._layout, self.origin), steps)

    def _refuse(self, problem: Problem) -> None:
        super()._refuse(problem)
        self._end_outage(problem.time - self.origin)
        self._outage = len(self.stops)
        self._list_stop(problem.time, max(problem.since - self.origin, 0.0))
        self.monitor.reset()

    def _look(self, outlook: Outlook) -> None:
        if outlook.grade in (Grade.GOOD, Grade.PAUSED):
            self._end_outage(outlook.time - self.origin)
        super()._look(outlook)

    def _decide(self, now: float) -> None:
        super()._decide(now)
        time, machine = max(now - self.origin, 0.0), self.machine
        warning = machine.finding if machine.state is State.WARNING else None
        if warning is not self._warned:
            self._end_warning(time)
            if warning:
                self.warnings.append(self._entry(warning, time, time))
            self._warned = warning
        if self.bag:
            self.bag.state(time, machine)

    def _list_stop(
        self, now: float, onset: float, shown: Floats | None = None, escalation: bool = False
    ) -> None:
        """List the machine's stop, and re-arm."""
        assert self.machine.finding
        stop = self._entry(self.machine.finding, now - self.origin, onset)
        shown = shown if stop.suspects else None
        self.stops.append(replace(stop, suspect_times=shown, escalation=escalation))
        self._end_warning(stop.time)
        if self.bag:
            self.bag.state(stop.time, self.machine)
        self._rearm(now)

    def _entry(self, finding: Finding, time: float, onset: float) -> Stop:
        detail, kind, signals, suspects = finding.explanation
        facts = finding.cause, detail, onset, suspects, None, finding.severity, kind, signals
        return Stop(self._step, time, *facts)

    def _past(self, alarm: Alarm, rows: int) -> tuple[float, Floats | None]:
        """Return the time of an alarm's onset, and the times of its suspects' series."""
        times = self._times[: len(self._times) - rows + alarm.row + 1]
        length = max((len(suspect.measured) for suspect in alarm.suspects), default=0)
        # A resumed incident, or a slow drift, reaches back beyond the times that are known.
        missing = max(length, alarm.onset + 1) - len(times)
        times = np.concatenate([times[0] - np.arange(missing, 0, -1) / self._layout.rate, times])
        return max(float(times[-1 - alarm.onset]), 0.0), times[-length:].copy() if length else None

    def _end_warning(self, time: float) -> None:
        if self._warned:
            self.warnings[-1], self._warned = replace(self.warnings[-1], end=time), None

    def _end_outage(self, time: float) -> None:
        if self._outage is not None:
            self.stops[self._outage] = replace(self.stops[self._outage], end=time)
            self._outage = None


def _by_row(alarms: Iterable[Alarm]) -> dict[int, Alarm]:
    return {alarm.row: alarm for alarm in alarms}


def _finding(alarm: Alarm) -> Finding:
    explanation = Explanation(alarm.detail, alarm.kind, alarm.signals, alarm.suspects)
    return Finding(alarm.cause, alarm.severity, explanation)

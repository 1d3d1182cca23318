"""The safety core over a recording: it scores in batches, and re-arms after each stop."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from ood_monitor.analysis.collect import Collector
from ood_monitor.analysis.result import SETTLE, Stop
from ood_monitor.analysis.status_bag import StatusBag
from ood_monitor.inputs.events import Event, Problem, Step
from ood_monitor.inputs.offline import as_transitions
from ood_monitor.recordings.checks import check_units
from ood_monitor.robot.transitions import Floats, Transitions
from ood_monitor.safety.commands import Commands
from ood_monitor.safety.states import State
from ood_monitor.safety.supervisor import Settings, Supervisor
from ood_monitor.scoring.finding import Explanation, Finding
from ood_monitor.scoring.scorer import Scorer
from ood_monitor.scoring.verdict import Alarm

_TIMES_KEPT = 8192


class BatchSupervisor(Supervisor):
    """Lists the `stops`, with the holds among them, and the `warnings`.

    Their times are in seconds from `origin`. A hold has an `end`, and no severity.
    """

    def __init__(
        self, scorer: Scorer, settings: Settings | None, collector: Collector, origin: float = 0.0
    ) -> None:
        self.collector, self.origin = collector, origin
        self.bag: StatusBag | None = None
        self.stops: list[Stop] = []
        self.warnings: list[Stop] = []
        self.conditions: list[tuple[float, str]] = []  # each change: its time, and the new name
        self._layout = scorer.model.layout
        self._commands = Commands(scorer.model)
        self._state: Floats | None = None  # of the latest transition
        self._listed = -np.inf  # when a stop or a refusal last came
        self._steps: list[Step] = []  # that wait to be scored
        self._times: Floats = np.empty(0)  # of the latest transitions
        self._step = 0  # the transition that the machine has come to
        self._onset: float | None = None  # of what is being reported
        self._open: tuple[list[Stop], Finding] | None = None  # the hold or warning in force
        super().__init__(scorer, settings)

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
        if not first:
            model = self.scorer.model
            check_units("this recording", model.layout.encode_states(batch.states), model.scales[0])
        judged = batch
        if steps:
            self._lead_up_to(steps[0])
            judged = replace(batch, starts=np.append(False, batch.starts[1:]))
        condition = self.scorer.condition
        trace = self.scorer.replay(judged, settle=round(SETTLE * self._layout.rate))
        self._times = np.concatenate([self._times[-_TIMES_KEPT:], times])
        residuals = self.collector.add(batch, trace, condition)
        self.conditions += [(float(times[row]), name) for row, name in trace.conditions]

        found = {alarm.row: alarm for alarm in (*trace.warnings, *trace.alarms)}
        breaches = (
            {} if steps else dict(self.limits.scan(replace(batch, times=times + self.origin)))
        )
        refused = dict(self._commands.scan(batch, self._state))
        self._state = batch.states[-1]
        ended = np.flatnonzero(~trace.warning & np.append(bool(self._warning), trace.warning[:-1]))
        for row in sorted({*found, *breaches, *refused, *ended.tolist(), len(batch) - 1}):
            self._step, now = first + row, self.origin + float(times[row])
            step = steps[row] if steps else None
            if row in refused:  # a wild chunk is one stop, as is a blocked joint's growing gap
                if now > self._listed + SETTLE:
                    self.stop(refused[row], now)
                self._listed = now
            if row in breaches:
                self.report(breaches[row])
            if row in found:
                self._raise(found[row], now, step, len(batch))
            else:
                self.judge(self._warning if trace.warning[row] else None, now, step)
        self._step = first + len(batch)
        if self.bag:
            stamps = [step.nanos for step in steps] or [0] * len(batch)
            self.bag.add(times, stamps, trace, residuals)

    def report(self, problem: Problem) -> None:
        """List a broken limit or bad input, from the time when it began."""
        self._onset = max(problem.since - self.origin, 0.0)
        super().report(problem)
        self._onset = None

    def finish(self, time: float) -> None:
        """End the hold or the warning that is in force."""
        if self._open:
            entries, self._open = self._open[0], None
            entries[-1] = replace(entries[-1], end=time)

    def _score(self, step: Step) -> None:
        self._steps.append(step)

    def _flush(self) -> None:
        if steps := self._steps:
            self._steps = []
            self.score(as_transitions(steps, self._layout, self.origin), steps)

    def _raise(self, alarm: Alarm, now: float, step: Step | None, rows: int) -> None:
        times = self._times[: len(self._times) - rows + alarm.row + 1]
        length = max((len(suspect.measured) for suspect in alarm.suspects), default=0)
        # A resumed incident, or a slow drift, reaches back beyond the times that are known.
        missing = max(length, alarm.onset + 1) - len(times)
        times = np.concatenate([times[0] - np.arange(missing, 0, -1) / self._layout.rate, times])
        known = Explanation(alarm.detail, alarm.kind, alarm.signals, alarm.suspects)
        listed = len(self.stops)
        self.judge(Finding(alarm.cause, alarm.severity, known), now, step)
        if self.stops[listed:] and self.stops[listed].severity:
            self.stops[listed] = replace(
                self.stops[listed],
                onset=max(float(times[-1 - alarm.onset]), 0.0),
                suspect_times=times[-length:].copy() if length else None,
                escalation=alarm.escalation,
            )

    def _decide(self, now: float) -> None:
        super()._decide(now)
        time, machine = max(now - self.origin, 0.0), self.machine
        finding, last = machine.finding, self._open[1] if self._open else None
        still_held = machine.state is State.WAITING and finding and last and last.cause
        if finding is not last and not still_held:
            self.finish(time)
            if finding:
                self._list(finding, time)
        if self.bag:
            self.bag.state(time, machine)
        if self.stopped:
            self._listed = now
            self.rearm(now)

    def _list(self, finding: Finding, time: float) -> None:
        detail, kind, signals, suspects = finding.explanation
        onset = time if self._onset is None or not finding.cause else self._onset
        facts = finding.cause, detail, onset, suspects, None, finding.severity, kind, signals
        entries = self.stops if finding.cause else self.warnings
        entries.append(Stop(self._step, time, *facts))
        self._open = None if self.stopped else (entries, finding)

"""Many transitions at once: the same decisions as single steps, by array operations."""

import math
from dataclasses import replace

import numpy as np

from ood_monitor.robot.transitions import Flags, Floats, Transitions
from ood_monitor.scoring.detectors.base import batches
from ood_monitor.scoring.finding import CRITICAL, Explanation, Finding
from ood_monitor.scoring.tally import Tally
from ood_monitor.scoring.verdict import Alarm, Trace

_IN_FULL = 50  # alarms. Later ones have no series, and a lasting fault is not diagnosed again.


class Replay:
    """Scores a batch at once, and runs the rule over it up to each row that needs a decision."""

    def __init__(self, tally: Tally) -> None:
        self._tally, self._raised = tally, 0
        self.reset()

    def reset(self) -> None:
        """Forget the last alarm."""
        self._limits_from = 0  # the tally's count before which a limit's alarm is not repeated
        self._lasting_until = -1  # up to this count, an alarm is taken to repeat the last fault
        self._last = Finding("", "", Explanation(""))

    def run(
        self, transitions: Transitions, rows: Floats, trace: Trace, settle: int, explain: bool
    ) -> None:
        """Fill `trace` for `transitions`, which `rows` encode. See `Monitor.replay`."""
        tally, self._trace, self._settle, self._explain = self._tally, trace, settle, explain
        tally.stop = None  # a restored one; its evidence raises it again
        for batch in batches(transitions.starts):
            if transitions.starts[batch.start]:
                tally.new_episode()
            over_limit = tally.guard.update(
                transitions.next_states[batch], transitions.actions[batch]
            )
            first = batch.start
            while first < batch.stop:
                condition = tally.conditions.name
                first += self._stretch(rows[first : batch.stop], first, over_limit)
                if tally.conditions.name != condition:
                    trace.conditions.append((first - 1, tally.conditions.name))
        trace.alarms.sort(key=lambda alarm: alarm.row)

    def _stretch(self, rows: Floats, first: int, over_limit: Flags) -> int:
        """Judge `rows` until another condition takes over; return how many that was.

        They begin at the trace's row `first`, and end where the guard's `over_limit` does.
        """
        tally, judge = self._tally, self._tally.judge
        out, skipped = (
            self._trace.view(slice(first, first + len(rows))),
            len(over_limit) - len(rows),
        )
        over_limit, before = over_limit[skipped:], tally.past.before(rows)
        history = np.vstack((before, rows))
        with_previous = np.vstack((before[-1:] if len(before) else rows[:1], rows))
        values, surprise, whole = self._score(rows, out)
        sound, far, row = ~np.isnan(out.score), judge.ranges.left(rows), 0
        while row < len(rows) and judge is tally.judge:
            over_limit[row : row + max(self._limits_from - tally.count, 0)] = False
            due = over_limit[row:] | (far[row:] & bool(tally.degraded))
            due[max(tally.review_at - tally.count - 1, 0) :] = True
            ahead, warned = (
                slice(row, row + int(due.argmax()) + 1 if due.any() else None),
                judge.rule.warning,
            )
            shares, warnings = tally.weigh_some(
                with_previous[row:], values[ahead], surprise[ahead], whole[ahead]
            )
            done = slice(row, row := row + len(shares))
            out.evidence[done], out.warning[done] = shares, warnings
            recent, last = history[: len(before) + row][-tally.depth :], row - 1
            for at in np.flatnonzero(warnings & ~np.append(warned, warnings[:-1]) & (shares < 1)):
                self._report(first + done.start + int(at), tally.warning(recent))
            stop = tally.decide(recent, skipped + last if over_limit[last] else None)
            out.evidence[last], out.warning[last] = tally.evidence, tally.judge.rule.warning
            if stop:
                self._raise(first + last, stop, skipped + last)
        if not sound[:row].all():
            self._fail(first, out, values)
        return row

    def _score(self, rows: Floats, out: Trace) -> tuple[Floats, Floats, Flags]:
        """Fill in the scores. Return the channels, their surprise, and which rows are evidence."""
        judge = self._tally.judge
        values, whole = self._tally.past.values(rows)
        surprise = judge.scorer.surprise(values)
        out.score[:] = (surprise - judge.scorer.handicaps).max(axis=1)
        out.detector_scores[:] = values[:, judge.scorer.headlines]
        out.p_value[:] = judge.scorer.p_value(out.score)
        out.ood[:] = out.p_value < judge.ood_level
        return values, surprise, ~np.isnan(out.score) & (True if whole is None else whole)

    def _raise(self, row: int, stop: Finding, guard_row: int) -> None:
        tally = self._tally
        if stop.cause == "limit":
            self._limits_from = tally.count + self._settle
            self._report(row, stop, tally.guard.onset(guard_row))
        elif tally.evidence < 1:
            self._report(row, stop, escalation=True)
        else:
            lasting = tally.count <= self._lasting_until and stop.severity == self._last.severity
            if lasting and self._raised >= _IN_FULL:
                stop.take_over(self._last.known)
            self._report(row, stop, tally.judge.rule.lead().onset)
            self._last, self._lasting_until = stop, tally.count + 2 * self._settle
        tally.rearm(self._settle)

    def _fail(self, first: int, out: Trace, values: Floats) -> None:
        """Raise an alarm at the first row for which a detector gave NaN."""
        tally, broken = self._tally, np.isnan(out.score)
        row = int(broken.argmax())
        self._report(
            first + row, Finding("error", CRITICAL, Explanation(tally.judge.failure(values[row])))
        )
        out.score[broken] = out.detector_scores[broken] = math.inf
        out.p_value[broken], out.ood[broken] = tally.judge.scorer.p_value(math.inf), True
        tally.degraded = None
        tally.new_episode()

    def _report(self, row: int, found: Finding, onset: int = 0, escalation: bool = False) -> None:
        detail, kind, signals, suspects = found.explanation if self._explain else found.known
        alarm = Alarm(
            row, found.cause, detail, onset, (), found.severity, kind, signals, escalation
        )
        if not found.cause:
            self._trace.warnings.append(alarm)
            return
        self._raised += 1
        self._trace.alarms.append(
            replace(alarm, suspects=suspects) if self._raised <= _IN_FULL else alarm
        )

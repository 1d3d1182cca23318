"""The monitor: one transition in, one verdict out."""

import base64
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ood_monitor.model.folder import Model
from ood_monitor.robot.transitions import Flags, Floats, Transitions
from ood_monitor.scoring.conditions import Conditions
from ood_monitor.scoring.detectors.base import batches, longest_window, shape_of
from ood_monitor.scoring.diagnosis.explain import SHOWN
from ood_monitor.scoring.finding import CRITICAL, DEGRADED, Explanation, Finding
from ood_monitor.scoring.guard import Guard
from ood_monitor.scoring.judge import Judge
from ood_monitor.scoring.past import Past
from ood_monitor.scoring.rows import InvalidTransitionError, Rows
from ood_monitor.scoring.verdict import Alarm, Found, Trace, Verdict

_PLOTTED_ALARMS = 50  # later ones keep their words but not their series, to bound memory
_RENEWAL = 1.0  # seconds for which a warning keeps its explanation


class Monitor:
    """Scores transitions, accumulates evidence, and latches a stop. Not thread-safe.

    `load`, `save`, `step`, `new_episode` and `reset` are public. The rest serves the node and
    `analyze`.
    """

    def __init__(self, model: Model, rule: str | None = None) -> None:
        self.model = model
        self.detectors = model.manifest.detectors
        self._rows = Rows(model.layout)
        self._guard = Guard(model.description.limits, model.layout)
        self._conditions, self._mode = Conditions(model, rule), ""
        self._depth = max(longest_window(model.layout.rate), SHOWN)
        self._take_up(self._conditions.judge)
        self.lags = self._judge.scorer.lags
        self._count = self._alarms = 0  # transitions judged, and alarms raised
        self._renewal = 0.0  # the count at which the warning is explained anew
        self.reset()

    @classmethod
    def load(cls, model: str | Path, *, rule: str | None = None) -> "Monitor":
        """Open a model folder, or a shipped model by name. `rule` replaces the model's own."""
        return cls(Model.load(model), rule)

    def save(self, folder: str | Path) -> None:
        """Write the model to `folder`, for `load`, the command line and the node."""
        self.model.save(Path(folder).expanduser())

    @property
    def condition(self) -> str:
        """The accepted condition that the robot is taken to be in; empty if the model has none."""
        return self._conditions.name

    def set_mode(self, mode: str) -> None:
        """Say which condition holds from now on. Empty: the monitor finds that out itself."""
        if mode != self._mode:
            self._mode = mode
            self._conditions.tell(mode)
            self._follow_conditions()

    def step(self, state: ArrayLike, action: ArrayLike, next_state: ArrayLike) -> Verdict:
        """Judge one transition. Input that cannot be scored stops, with cause "invalid"."""
        try:
            row = self._rows.one(state, action, next_state)
        except InvalidTransitionError as error:
            return self._refuse("invalid", str(error))

        judge, scorer = self._judge, self._judge.scorer
        values, whole = self._past.values(row)
        surprise = scorer.surprise(values)[0]
        weighted = surprise - scorer.handicaps
        score = weighted.item(weighted.argmax())  # argmax finds a NaN too
        if math.isnan(score):
            return self._refuse("error", self._broken(values[0]))

        self._count += 1
        if self._held:
            self._held -= 1
        elif not self._stop and (whole is None or whole[0]):
            self._evidence = judge.rule.update(self._past.recent()[-2:], values[0], surprise)

        p_value = scorer.p_value(score).item()
        if not self._stop and (self._evidence >= 1 or self._count >= self._review_at):
            self._reconsider(self._past.recent())

        over_limit = self._guard.step(next_state, action)
        fired = self._evidence >= 1
        if self._degraded or (not self._stop and (fired or over_limit)):
            found = self._worsen(
                self._past.recent(), fired and not self._stop, 0 if over_limit else None
            )
            self._stop = found or self._stop

        return self._verdict(
            score,
            p_value,
            self._judge.rule.lead().onset,
            tuple(values.take(scorer.headlines).tolist()),
            tuple(np.exp(-surprise.take(scorer.headlines)).tolist()),
        )

    def new_episode(self) -> None:
        """Forget the history; keep the evidence and the latch."""
        self._past.restart()
        self._guard.restart()

    def lose(self, transitions: int) -> None:
        """Note that so many transitions before the next one were lost. The episode goes on."""
        self._past.lose(transitions)
        self._guard.lose(transitions)

    def reset(self) -> None:
        """Clear everything and re-arm."""
        self._conditions.reset()
        self._follow_conditions()
        self.new_episode()
        self._rearm(0)
        self._degraded: Finding | None = None  # the last stop, while it can still become critical
        self._limits_from = 0  # the count before which `replay` does not repeat a limit's alarm

    def hold(self, transitions: int) -> None:
        """Score the next `transitions` but add nothing to the evidence. Hard limits still hold."""
        self._held = transitions

    def replay(self, transitions: Transitions, settle: int = 0, explain: bool = True) -> Trace:
        """Do what `step` does for each row, in batches. Every row must be valid.

        An alarm does not latch: it clears the evidence, which is then held for `settle` rows. A
        degraded one raises a further alarm where it becomes critical. Without `explain`, alarms
        name no kind and no signals, and cost next to nothing.
        """
        rows, count = self._rows.many(transitions), len(transitions)
        trace = Trace.empty(count, len(self.detectors))
        for batch in batches(transitions.starts):
            if transitions.starts[batch.start]:
                self.new_episode()
            over_limit = self._guard.update(
                transitions.next_states[batch], transitions.actions[batch]
            )
            first = batch.start
            while first < batch.stop:  # a change of condition ends `_batch` early
                rest, before, name = slice(first, batch.stop), self._count, self.condition
                out = trace.view(rest)
                for event in self._batch(rows[rest], over_limit, out, settle):
                    alarm = self._alarm(first + event.row, event, explain)
                    (trace.alarms if alarm.cause else trace.warnings).append(alarm)
                first += self._count - before
                if self.condition != name:
                    trace.conditions.append((first - 1, self.condition))
        trace.alarms.sort(key=lambda alarm: alarm.row)
        return trace

    def snapshot(self) -> dict[str, Any]:
        """Return all that `restore` needs to give the same verdicts, in a form that JSON holds."""
        return {
            "rows": base64.b64encode(self._past.recent().astype("<f8").tobytes()).decode(),
            "missing": hex(self._past.gaps.missing),
            "rule": self._judge.rule.snapshot(),
            "conditions": self._conditions.snapshot(),
            "mode": self._mode,
            "review": self._review_at - self._count,
            "limits": self._guard.counts.tolist(),
            "evidence": self._evidence,
            "held": self._held,
            **(self._stop.snapshot() if self._stop else {"cause": ""}),
        }

    def restore(self, snapshot: dict[str, Any]) -> None:
        """Go on from a snapshot of the same model. Format 1 lacks the later keys."""
        self.reset()
        if "conditions" in snapshot:
            self._conditions.restore(snapshot["conditions"])
            self._follow_conditions()
            self._mode, self._review_at = snapshot["mode"], self._count + snapshot["review"]
        rows = np.frombuffer(base64.b64decode(snapshot["rows"]), "<f8")
        missing = int(snapshot["missing"], 16) if "missing" in snapshot else None
        self._past.restore(rows.reshape(-1, len(self._rows.labels)), missing)
        self._judge.rule.restore(snapshot["rule"])
        self._guard.counts[:] = snapshot.get("limits", 0)
        self._evidence, self._held = snapshot["evidence"], snapshot["held"]
        self._stop = Finding.restore(snapshot) if snapshot["cause"] else None
        self._degraded = self._stop if self._stop and self._stop.severity == DEGRADED else None

    def _reconsider(self, rows: Floats) -> None:
        """Let another accepted condition take over, now and then and before a stop."""
        if self._evidence >= 1:
            rows = rows[-1 - self._judge.rule.lead().onset :]
            self._conditions.excuse(rows)
        else:
            self._conditions.review(rows)
        self._follow_conditions(rows)

    def _follow_conditions(self, rows: Floats | None = None) -> None:
        self._review_at = self._count + self._conditions.period
        if self._conditions.judge is not self._judge:
            self._take_up(self._conditions.judge)
            if rows is not None:
                self._past.restore(rows, None)

    def _take_up(self, judge: Judge) -> None:
        self._judge, self._evidence = judge, 0.0
        self._past = Past(judge.scorer, shape_of(self.model.layout), self._depth)
        self._past.restart()

    def _worsen(self, rows: Floats, fired: bool, over_limit: int | None) -> Finding | None:
        """Return the stop that the last of `rows` brings, or what it makes of a degraded one."""
        ranges = self._judge.ranges
        if over_limit is not None:
            found = Finding("limit", CRITICAL, self._guard.explain(over_limit))
        elif fired:
            found = self._judge.stop(rows)
        elif self._degraded and ranges.left(rows[-1:])[0]:
            found = self._degraded.escalated(ranges.describe(rows[-1]))
        else:
            return None
        self._degraded = found if found.severity == DEGRADED else None
        return found

    def _warn(self, rows: Floats) -> Finding:
        if not self._warning or self._count >= self._renewal:
            self._warning = self._judge.warning(rows)
            self._renewal = self._count + _RENEWAL * self.model.layout.rate
        return self._warning

    def _batch(
        self, rows: Floats, over_limit: Flags, out: Trace, settle: int
    ) -> Iterator["_Event"]:
        """Score rows of one episode into `out`, and yield their stops and warnings.

        `over_limit` is the guard's whole batch, which ends with `rows`.
        """
        skipped = len(over_limit) - len(rows)
        over_limit = over_limit[skipped:]
        judge, before = self._judge, self._past.before(rows)
        history = np.vstack((before, rows))
        padded = np.vstack((before[-1:] if len(before) else rows[:1], rows))
        values, whole = self._past.values(rows)
        surprise = judge.scorer.surprise(values)
        out.score[:] = (surprise - judge.scorer.handicaps).max(axis=1)
        out.detector_scores[:] = values[:, judge.scorer.headlines]
        out.p_value[:] = judge.scorer.p_value(out.score)
        out.ood[:] = out.p_value < judge.ood_level
        sound, far, row = ~np.isnan(out.score), judge.ranges.left(rows), 0
        counted = sound if whole is None else sound & whole
        while row < len(rows) and judge is self._judge:
            over_limit[row : row + max(self._limits_from - self._count, 0)] = False
            due = over_limit[row:] | (far[row:] & bool(self._degraded))
            due[max(self._review_at - self._count - 1, 0) :] = True
            ahead = slice(row, row + int(due.argmax()) + 1 if due.any() else None)
            warned = judge.rule.warning
            shares, warnings = self._scan(
                padded[row:], values[ahead], surprise[ahead], counted[ahead]
            )
            done = slice(row, row := row + len(shares))
            out.evidence[done], out.warning[done] = shares, warnings
            self._count += len(shares)
            recent, last = history[: len(before) + row][-self._depth :], row - 1
            for at in np.flatnonzero(warnings & ~np.append(warned, warnings[:-1]) & (shares < 1)):
                yield _Event(done.start + int(at), self._warn(recent))
            if self._evidence >= 1 or self._count >= self._review_at:
                self._reconsider(recent)
                out.evidence[last], out.warning[last] = self._evidence, self._judge.rule.warning
            fired, watching = self._evidence >= 1, self._degraded is not None
            if found := self._worsen(recent, fired, skipped + last if over_limit[last] else None):
                if found.cause == "limit":
                    self._limits_from = self._count + settle
                    yield _Event(last, found, self._guard.onset(skipped + last))
                else:
                    yield _Event(
                        last, found, judge.rule.lead().onset * fired, watching and not fired
                    )
                self._rearm(settle)
        if not sound[:row].all():
            row = int(sound.argmin())
            yield _Event(row, Finding("error", CRITICAL, Explanation(self._broken(values[row]))))
            out.score[~sound] = out.detector_scores[~sound] = math.inf
            out.p_value[~sound], out.ood[~sound] = judge.scorer.p_value(math.inf), True
            self._degraded = None
            self.new_episode()

    def _scan(
        self, rows: Floats, values: Floats, surprise: Floats, counted: Flags
    ) -> tuple[Floats, Flags]:
        """Return the evidence and warning after the first rows: at least one, up to an alarm."""
        rule, held = self._judge.rule, min(self._held, len(values))
        if held or not counted[0]:
            self._held -= held
            return np.full(held or 1, self._evidence), np.full(held or 1, rule.warning)
        end = int(counted.argmin()) or len(counted)
        shares, warnings = rule.scan(rows[: end + 1], values[:end], surprise[:end])
        self._evidence = shares.item(-1)
        return shares, warnings

    def _alarm(self, row: int, event: "_Event", explain: bool) -> Alarm:
        found = event.finding
        detail, kind, signals, suspects = found.explanation if explain else found.known
        self._alarms += bool(found.cause)
        plotted = suspects if found.cause and self._alarms <= _PLOTTED_ALARMS else ()
        return Alarm(
            row,
            found.cause,
            detail,
            event.onset,
            plotted,
            found.severity,
            kind,
            signals,
            event.escalation,
        )

    def _rearm(self, held: int) -> None:
        self._conditions.clear()
        self._evidence, self._held = 0.0, held
        self._stop: Finding | None = None
        self._warning: Finding | None = None

    def _broken(self, values: Floats) -> str:
        name, channel = self._judge.scorer.channels[int(np.isnan(values).argmax())]
        return f"the monitor failed: the {name} detector ({channel.name}) gave NaN"

    def _refuse(self, cause: str, detail: str) -> Verdict:
        self.new_episode()
        if self._degraded:
            self._stop, self._degraded = self._degraded.escalated(detail), None
        self._stop = self._stop or Finding(cause, CRITICAL, Explanation(detail))
        count = len(self.detectors)
        return self._verdict(math.inf, 0.0, 0, (math.inf,) * count, (0.0,) * count)

    def _verdict(
        self,
        score: float,
        p_value: float,
        onset: int,
        scores: tuple[float, ...],
        p_values: tuple[float, ...],
    ) -> Verdict:
        warning = self._judge.rule.warning or self._evidence >= 1
        found = self._stop or (self._warn(self._past.recent()) if warning else None)
        cause, detail = (found.cause, found.known.detail) if found else ("", "")
        verdict = Verdict(
            score,
            p_value,
            p_value < self._judge.ood_level,
            cause == "drift",
            bool(cause),
            cause,
            detail,
            warning,
            self._evidence,
            onset,
            scores,
            p_values,
        )
        return Found.of(verdict, found) if found else verdict


class _Event(NamedTuple):
    row: int  # in its batch
    finding: Finding
    onset: int = 0
    escalation: bool = False

"""The scorer: transitions in, verdicts out. `step` takes one, and `replay` a batch."""

import copy
import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ood_monitor.model.folder import Model
from ood_monitor.robot.transitions import Floats, Transitions
from ood_monitor.scoring.change_point import ChangePoint
from ood_monitor.scoring.conditions import Conditions
from ood_monitor.scoring.finding import CRITICAL, DEGRADED, Explanation, Finding
from ood_monitor.scoring.glitches import Glitches
from ood_monitor.scoring.history import ROUNDING, Batch, History
from ood_monitor.scoring.judge import Judge, Reading
from ood_monitor.scoring.rows import InvalidTransitionError, Rows, Shape
from ood_monitor.scoring.rule import EVIDENCE, RANK, SCORE
from ood_monitor.scoring.verdict import Alarm, Trace, Verdict

_CALM = 0.8  # of its threshold: a warning ends under this
_RENEW = 1.0  # seconds after which a lasting warning is looked at anew
_NEARLY = 0.999  # the evidence while the change-point test is not yet sure
# Of alarms that follow within so many seconds, as a lasting fault's do, only the first few are
# explained, so that a replay's time stays in proportion.
_CLOSE, _IN_FULL = 10.0, 50


@dataclass
class _Progress:
    """What a snapshot holds besides the arrays."""

    count: int = 0  # transitions so far
    calm_at: int = 0  # the count at which the score was last under 1
    renew_at: int = 0  # and at which a warning is next looked at; 0 if there is none
    held_until: int = 0  # in a replay, up to which no further alarm is raised
    glitches: list[int] = field(default_factory=list)  # their counts


class Scorer:
    """Scores transitions, gathers evidence, and keeps a stop until `reset`. Not thread-safe."""

    _stop: Finding | None
    _warning: Finding | None

    def __init__(self, model: Model) -> None:
        self.model, self.detectors = model, model.manifest.detectors
        self._shape, self._rows = Shape.of(model.layout), Rows(model.layout)
        self._conditions, self._history = Conditions(model), History(self._shape)
        self._change, self._glitches = ChangePoint(model.manifest.rule), Glitches(model)
        self.reset()

    def step(
        self,
        state: ArrayLike,
        action: ArrayLike,
        next_state: ArrayLike,
        seconds: float | None = None,
    ) -> Verdict:
        """Judge one transition, which took `seconds`. One that cannot be scored is "invalid"."""
        try:
            row = self._rows.one(state, action, next_state)
        except InvalidTransitionError as error:
            return self._refuse("invalid", str(error))
        off = abs(seconds * self._shape.rate - 1) if seconds and seconds > 0 else 0.0
        stretch = off if ROUNDING < off < math.inf else 0.0
        judge, batch = self._judge, self._history.offer(row, stretch)
        reading = judge.peek(batch)
        score, warning, evidence = reading.levels[0].tolist()
        if math.isnan(score):
            return self._refuse("error", "the monitor failed: a detector gave NaN")

        self._take(reading, 1)
        if score < 1:
            self._now.calm_at = self._now.count
        evidence = self._decide(warning, evidence)
        scores = reading.scores[0].tolist()
        p_value, *p_values = judge.p_values((score, *scores))
        finding = self._stop or self._warning
        ood = p_value < self.model.manifest.ood_level
        facts = evidence, self._onset, tuple(scores), tuple(p_values), finding
        return Verdict(score, p_value, ood, bool(self._stop), bool(self._warning), *facts)

    def replay(self, transitions: Transitions, settle: int = 0, explain: bool = True) -> Trace:
        """Do what `step` does for each row, in batches. Every row must be valid.

        An alarm does not latch: the evidence starts afresh `settle` rows later. Until then, a
        degraded one raises a further alarm if it becomes critical. Without `explain`, alarms name
        no kind and no signals, and cost next to nothing.
        """
        trace, row = Trace.empty(len(transitions), len(self.detectors)), 0
        rows = self._rows.many(transitions)
        for batch in self._history.batches(rows, transitions.starts, transitions.seconds):
            if self._stop and self._now.count >= self._now.held_until:
                self._clear()
            judge, stop, warned = self._judge, self._stop, self._warning
            reading = judge.peek(batch)
            if np.isnan(reading.levels).any():
                raise InvalidTransitionError("a detector gave NaN")
            count = self._until_news(batch, reading)
            self._take(reading, count)
            levels, out = reading.levels[:count], slice(row, row := row + count)
            if len(calm := np.flatnonzero(levels[:, SCORE] < 1)):
                self._now.calm_at = self._now.count - count + 1 + int(calm[-1])
            if count > 1 and not stop:
                self._change.update(0.0)
            trace.score[out], trace.detector_scores[out] = levels[:, SCORE], reading.scores[:count]
            trace.p_value[out] = np.interp(levels[:, SCORE], *judge.tables[0])
            trace.warning[out], trace.evidence[out] = bool(warned), levels[:, EVIDENCE] * (not stop)
            trace.evidence[row - 1] = self._decide(*levels[-1, 1:].tolist()) * (not stop)
            trace.warning[row - 1] = bool(self._warning)

            if self._stop is not stop:
                trace.alarms.append(self._alarm(row - 1, explain, escalation=bool(stop)))
                self._now.held_until = self._now.held_until if stop else self._now.count + settle
            elif self._warning and not warned and not stop:
                trace.warnings.append(self._alarm(row - 1, explain))
            if self._judge is not judge:
                trace.conditions.append((row - 1, self.condition))
        trace.ood[:] = trace.p_value < self.model.manifest.ood_level
        return trace

    def new_episode(self) -> None:
        """Forget the latest rows; keep the evidence and a stop."""
        self._history.new_episode()

    def lose(self, transitions: int) -> None:
        """Note that so many transitions before the next one were lost. The episode goes on."""
        self._history.lose(transitions)

    def reset(self) -> None:
        """Clear everything but the mode."""
        self._now, self._glitches.warning = _Progress(), None
        self._alarms: dict[bool, tuple[int, int]] = {}  # of each kind: how many, and the last
        self._history.restore(np.empty(0), 0, False, 0)
        self._conditions.free_at = 0
        if self._conditions.automatic:
            self._conditions.active = 0
        self._clear()

    @property
    def condition(self) -> str:
        """The accepted condition that the robot is taken to be in; empty if the model has none."""
        return self._conditions.names[self._conditions.active]

    def set_mode(self, mode: str) -> None:
        """Say which condition holds from now on. Empty: the monitor finds that out itself."""
        self._conditions.set_mode(mode)

    def snapshot(self) -> dict[str, Any]:
        """Return all that `restore` needs to give the same verdicts, in a form that JSON holds."""
        history, conditions = self._history, self._conditions
        findings = self._stop, self._warning, self._glitches.warning
        rows = history.tail(self._onset + RANK).tolist()
        return {
            "progress": {**vars(self._now), "glitches": [*self._now.glitches]},
            "history": [rows, history.age, history.restarted, history.lost],
            "condition": [conditions.active, conditions.mode, conditions.free_at],
            "windows": [
                [each.windows.means.tolist(), each.windows.sizes.tolist()]
                for each in conditions.judges
            ],
            "excess": [*self._change.excess],
            "findings": [each and each.snapshot() for each in findings],
        }

    def restore(self, snapshot: dict[str, Any]) -> None:
        """Go on from a snapshot of a scorer with the same model."""
        self.reset()
        conditions, (rows, *episode) = self._conditions, snapshot["history"]
        self._now = _Progress(**copy.deepcopy(snapshot["progress"]))
        self._history.restore(np.array(rows, float), *episode)
        conditions.active, conditions.mode, conditions.free_at = snapshot["condition"]
        for judge, (means, sizes) in zip(conditions.judges, snapshot["windows"], strict=True):
            judge.windows.means = np.reshape(means, judge.windows.means.shape)
            judge.windows.sizes = np.reshape(sizes, judge.windows.sizes.shape)
        for excess in snapshot["excess"]:
            self._change.update(1 + excess)
        findings = (each and Finding.restore(each) for each in snapshot["findings"])
        self._stop, self._warning, self._glitches.warning = findings

    @property
    def _judge(self) -> Judge:
        return self._conditions.judges[self._conditions.active]

    @property
    def _onset(self) -> int:
        strange = self._now.count - self._now.calm_at
        return min(strange + RANK - 2, self._now.count - 1) if strange else 0

    def _clear(self) -> None:
        self._stop = self._warning = None
        self._now.calm_at, self._now.renew_at = self._now.count, 0
        self._change.update(0.0)
        for judge in self._conditions.judges:
            judge.windows.clear()

    def _take(self, reading: Reading, count: int) -> None:
        self._judge.windows.take(reading.means, reading.sizes, count)
        self._history.take(count)
        self._now.count += count

    def _decide(self, warning: float, evidence: float) -> float:
        """Bring the stop and the warning up to the latest row. Return its evidence."""
        now, history = self._now, self._history
        if self._stop:
            if self._stop.severity == DEGRADED:
                row = history.latest(1).rows
                if self._judge.ranges.left(row)[0]:
                    self._stop = self._stop.escalated(self._judge.ranges.describe(row[0]))
            return evidence

        if self._conditions.widened and not now.count % history.depth and warning < _CALM:
            self._conditions.leave(history.latest(history.depth))
        stop = self._change.update(evidence)
        differs = warning >= (_CALM if now.renew_at else 1)
        if stop or (differs and now.count >= now.renew_at):
            if self._conditions.automatic and self._conditions.switch(
                history.latest(self._onset + 1), now.count
            ):
                self._clear()
                return 0.0
            now.renew_at = now.count + math.ceil(_RENEW * self._shape.rate)
            self._warning = self._judge.finding(history, stop)
            self._stop = self._warning if stop else None
        glitching = self._glitches.look(self._judge, history, now.count, now.glitches)
        if not differs and not stop:
            self._warning, now.renew_at = glitching, 0
        return evidence if stop else min(evidence, _NEARLY)

    def _until_news(self, batch: Batch, reading: Reading) -> int:
        """Count the rows of `batch` up to the first at which `_decide` could change anything."""
        now, judge, (_, warning, evidence) = self._now, self._judge, reading.levels.T
        counts: Floats = now.count + np.arange(1.0, len(warning) + 1)
        if self._stop:
            news = counts >= now.held_until
            news |= judge.ranges.left(batch.rows) & (self._stop.severity == DEGRADED)
        else:
            news = (evidence >= 1) | self._glitches.due(judge, reading.sizes, counts, now.glitches)
            news |= self._conditions.widened & (counts % batch.depth == 0)
            news[0] |= not self._warning and bool(self._glitches.current(now.glitches))
            if not now.renew_at:
                news |= warning >= 1
            else:
                news |= (warning < _CALM) | (counts >= now.renew_at) & self._conditions.automatic
        return int(news.argmax()) + 1 if news.any() else len(news)

    def _alarm(self, row: int, explain: bool, escalation: bool = False) -> Alarm:
        found = self._stop or self._warning
        assert found
        number, last = self._alarms.get(bool(found.cause), (0, 0))
        number = 1 + number * (self._now.count - last < _CLOSE * self._shape.rate)
        self._alarms[bool(found.cause)] = number, self._now.count
        explain = explain and (number <= _IN_FULL or number % _IN_FULL == 0)
        detail, kind, signals, suspects = found.explanation if explain else found.known
        alarm = Alarm(row, found.cause, detail, self._onset, suspects, found.severity, kind)
        return replace(alarm, signals=signals, escalation=escalation)

    def _refuse(self, cause: str, detail: str) -> Verdict:
        """Return a stop that is about this one transition, and so is not kept."""
        self._history.lose(1)
        count, finding = (
            len(self.detectors),
            self._stop or Finding(cause, CRITICAL, Explanation(detail)),
        )
        scores = (math.inf,) * count, (0.0,) * count
        return Verdict(math.inf, 0.0, True, True, False, 0.0, 0, *scores, finding)

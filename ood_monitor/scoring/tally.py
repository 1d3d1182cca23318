"""All that a monitor carries from one transition to the next, and the decision to stop."""

import base64
from typing import Any

import numpy as np

from ood_monitor.model.folder import Model
from ood_monitor.robot.transitions import Flags, Floats
from ood_monitor.scoring.conditions import Conditions
from ood_monitor.scoring.detectors.base import longest_window, shape_of
from ood_monitor.scoring.diagnosis.explain import SHOWN
from ood_monitor.scoring.finding import CRITICAL, DEGRADED, Explanation, Finding
from ood_monitor.scoring.guard import Guard
from ood_monitor.scoring.judge import Judge
from ood_monitor.scoring.past import Past

_RENEWAL = 2.0  # seconds for which a warning keeps its explanation


class Tally:
    """Single steps and batches both go through here, which is why they agree."""

    def __init__(self, model: Model, rule: str | None) -> None:
        self._shape = shape_of(model.layout)
        self.depth = max(longest_window(model.layout.rate), SHOWN)  # rows that are kept
        self.guard = Guard(model.description.limits, model.layout)
        self.conditions, self._mode = Conditions(model, rule), ""
        self.count = 0  # transitions weighed
        self._renewal = 0.0  # the count at which a warning is explained anew
        self._take_up_condition()
        self.reset()

    def new_episode(self) -> None:
        """Forget the history; keep the evidence and the stop."""
        self.past.restart()
        self.guard.restart()

    def reset(self) -> None:
        """Clear everything."""
        self.conditions.reset()
        self._follow_conditions()
        self.new_episode()
        self.rearm(0)
        self.degraded: Finding | None = None  # the last stop, while it can still become critical

    def rearm(self, held: int) -> None:
        """Drop the evidence and the stop, and weigh nothing for `held` transitions."""
        self.conditions.clear()
        self.evidence, self.held = 0.0, held
        self.stop: Finding | None = None
        self._warning: Finding | None = None

    def set_mode(self, mode: str) -> None:
        """Say which accepted condition holds; empty to find that out."""
        if mode != self._mode:
            self._mode = mode
            self.conditions.tell(mode)
            self._follow_conditions()

    def weigh(self, values: Floats, surprise: Floats, whole: bool) -> None:
        """Add the channels of the row that `past` has just scored to the evidence."""
        self.count += 1
        if self.held:
            self.held -= 1
        elif whole and not self.stop:
            self.evidence = self.judge.rule.update(self.past.recent()[-2:], values, surprise)

    def weigh_some(
        self, rows: Floats, values: Floats, surprise: Floats, whole: Flags
    ) -> tuple[Floats, Flags]:
        """Do so for the first of n rows: one or more, up to a stop. `rows` has the one before too.

        Return the evidence after each, and whether it warns.
        """
        rule, held = self.judge.rule, min(self.held, len(values))
        if held or not whole[0]:
            self.held -= held
            shares, warnings = np.full(held or 1, self.evidence), np.full(held or 1, rule.warning)
        else:
            end = int(whole.argmin()) or len(whole)
            shares, warnings = rule.scan(rows[: end + 1], values[:end], surprise[:end])
        self.evidence = shares.item(-1)
        self.count += len(shares)
        return shares, warnings

    def decide(self, rows: Floats, over_limit: int | None) -> Finding | None:
        """Latch and return the stop that the last of `rows` brings, or that it makes critical.

        `over_limit` is its row in the guard's last update, if it breaks a limit.
        """
        if not self.stop and (self.evidence >= 1 or self.count >= self.review_at):
            self._reconsider(rows)
        if self.stop and not self.degraded:
            return None
        if over_limit is not None:
            return self._latch(Finding("limit", CRITICAL, self.guard.explain(over_limit)))
        if self.evidence >= 1 and not self.stop:
            return self._latch(self.judge.stop(rows))
        if self.degraded and self.judge.ranges.left(rows[-1:])[0]:
            return self._latch(self.degraded.escalated(self.judge.ranges.describe(rows[-1])))
        return None

    def refuse(self, cause: str, detail: str) -> None:
        """Stop for a transition that could not be scored. An earlier stop keeps its cause."""
        self.new_episode()
        if self.degraded:
            self._latch(self.degraded.escalated(detail))
        elif not self.stop:
            self._latch(Finding(cause, CRITICAL, Explanation(detail)))

    def warning(self, rows: Floats) -> Finding:
        """Return the finding of the present warning, given the episode's latest rows."""
        if not self._warning or self.count >= self._renewal:
            self._warning = self.judge.warning(rows)
            self._renewal = self.count + _RENEWAL * self._shape.rate
        return self._warning

    def snapshot(self) -> dict[str, Any]:
        """Return all that `restore` needs, in a form that JSON holds."""
        return {
            "rows": base64.b64encode(self.past.recent().astype("<f8").tobytes()).decode(),
            "missing": hex(self.past.gaps.missing),
            "rule": self.judge.rule.snapshot(),
            "conditions": self.conditions.snapshot(),
            "mode": self._mode,
            "review": self.review_at - self.count,
            "limits": self.guard.counts.tolist(),
            "evidence": self.evidence,
            "held": self.held,
            **(self.stop.snapshot() if self.stop else {"cause": ""}),
        }

    def restore(self, snapshot: dict[str, Any]) -> None:
        """Go on from a snapshot of the same model. Format 1 lacks the later keys."""
        self.reset()
        if "conditions" in snapshot:
            self.conditions.restore(snapshot["conditions"])
            self._follow_conditions()
            self._mode, self.review_at = snapshot["mode"], self.count + snapshot["review"]
        rows = np.frombuffer(base64.b64decode(snapshot["rows"]), "<f8")
        missing = int(snapshot["missing"], 16) if "missing" in snapshot else None
        self.past.restore(rows.reshape(-1, 2 * self._shape.states + self._shape.actions), missing)
        self.judge.rule.restore(snapshot["rule"])
        self.guard.counts[:] = snapshot.get("limits", 0)
        self.evidence, self.held = snapshot["evidence"], snapshot["held"]
        if snapshot["cause"]:
            self._latch(Finding.restore(snapshot))

    def _latch(self, stop: Finding) -> Finding:
        self.stop, self.degraded = stop, stop if stop.severity == DEGRADED else None
        return stop

    def _reconsider(self, rows: Floats) -> None:
        """Let another accepted condition take over, now and then and before a stop."""
        due = False
        if self.evidence >= 1:
            rows = rows[-1 - self.judge.rule.lead().onset :]
            self.conditions.excuse(rows)
        else:
            due = self.conditions.review(rows)
        self._follow_conditions(rows)
        if due:
            self.evidence = 1.0

    def _follow_conditions(self, rows: Floats | None = None) -> None:
        self.review_at = self.count + self.conditions.period
        if self.conditions.judge is not self.judge:
            self._take_up_condition()
            if rows is not None:
                self.past.restore(rows, None)

    def _take_up_condition(self) -> None:
        self.judge: Judge = self.conditions.judge
        self.evidence = 0.0
        self.past = Past(self.judge.scorer, self._shape, self.depth)
        self.past.restart()

"""The monitor: one transition in, one verdict out."""

import base64
import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ood_monitor.errors import MonitorError
from ood_monitor.model.folder import Model
from ood_monitor.robot.transitions import Floats, Transitions
from ood_monitor.scoring.detectors.base import batches, longest_window
from ood_monitor.scoring.detectors.history import History
from ood_monitor.scoring.diagnosis.explain import SHOWN, diagnose
from ood_monitor.scoring.rows import InvalidTransitionError, Rows
from ood_monitor.scoring.rules.base import RULES, Rule
from ood_monitor.scoring.rules.cusum import Cusum, Limits
from ood_monitor.scoring.rules.river_rules import RiverRule
from ood_monitor.scoring.scorer import Scorer
from ood_monitor.scoring.verdict import Alarm, Trace, Verdict

_PLOTTED_ALARMS = 50  # later ones keep their words but not their series, to bound memory


class Monitor:
    """Scores transitions, accumulates evidence, and latches a stop. Not thread-safe.

    `load`, `step`, `new_episode` and `reset` are public. The rest serves the node and `analyze`.
    """

    def __init__(self, model: Model, rule: str | None = None) -> None:
        self.model = model
        self.detectors = model.manifest.detectors
        self._rows = Rows(model.layout)
        self._scorer = Scorer(model)
        self._rule = _make_rule(rule or model.manifest.rule, model)
        self._ood_level, self._warning_level = model.manifest.ood_level, model.warning_level
        depth = max(longest_window(model.layout.rate), SHOWN)
        self._history = History(depth, len(self._rows.labels))
        self._alarms, self._cause = 0, ""
        self.reset()

    @classmethod
    def load(cls, model: str | Path, *, rule: str | None = None) -> "Monitor":
        """Open a model folder, or a shipped model by name. `rule` replaces the model's own."""
        return cls(Model.load(model), rule)

    def step(self, state: ArrayLike, action: ArrayLike, next_state: ArrayLike) -> Verdict:
        """Judge one transition. Input that cannot be scored stops, with cause "invalid"."""
        try:
            row = self._rows.one(state, action, next_state)
        except InvalidTransitionError as error:
            return self._refuse(str(error))
        self._history.extend(row)

        scorer = self._scorer
        values = scorer.values(row)
        surprise = scorer.surprise(values)[0]
        weighted = surprise - scorer.handicaps
        score = weighted.item(weighted.argmax())
        p_value = scorer.p_value(score).item()

        if self._held:
            self._held -= 1
        elif not self._cause:
            self._evidence = self._rule.update(values[0], surprise)
            if self._evidence >= 1:
                alarm = self._alarm(0)
                self._cause, self._detail = alarm.cause, alarm.detail

        return Verdict(
            score,
            p_value,
            p_value < self._ood_level,
            self._cause == "drift",
            bool(self._cause),
            self._cause,
            self._detail,
            self._evidence >= self._warning_level,
            self._evidence,
            self._rule.lead().onset,
            tuple(values.take(scorer.headlines).tolist()),
            tuple(np.exp(-surprise.take(scorer.headlines)).tolist()),
        )

    def new_episode(self) -> None:
        """Forget the history; keep the evidence and the latch."""
        self._scorer.forget()
        self._history.restart()

    def reset(self) -> None:
        """Clear everything and re-arm."""
        self.new_episode()
        self._rearm(0)

    def hold(self, transitions: int) -> None:
        """Score the next `transitions` but add nothing to the evidence."""
        self._held = transitions

    def replay(self, transitions: Transitions, settle: int = 0) -> Trace:
        """Do what `step` does for each row, in batches. Every row must be valid.

        An alarm does not latch: it clears the evidence, which is then held for `settle` rows.
        """
        rows, scorer, count = self._rows.many(transitions), self._scorer, len(transitions)
        score, evidence = np.empty(count), np.empty(count)
        headlines, alarms = np.empty((count, len(self.detectors))), []
        for batch in batches(transitions.starts):
            if transitions.starts[batch.start]:
                self.new_episode()
            values = scorer.values(rows[batch])
            surprise = scorer.surprise(values)
            score[batch] = (surprise - scorer.handicaps).max(axis=1)
            headlines[batch] = values[:, scorer.headlines]
            row = batch.start
            while row < batch.stop:
                shares = self._scan(values[row - batch.start :], surprise[row - batch.start :])
                done = slice(row, row + len(shares))
                evidence[done], row = shares, done.stop
                self._history.extend(rows[done])
                if self._evidence >= 1:
                    alarms.append(self._alarm(row - 1))
                    self._rearm(settle)
        p_value, warning = scorer.p_value(score), evidence >= self._warning_level
        return Trace(
            score, p_value, p_value < self._ood_level, evidence, warning, headlines, alarms
        )

    def snapshot(self) -> dict[str, Any]:
        """Return all that `restore` needs to give the same verdicts, in a form that JSON holds."""
        return {
            "rows": base64.b64encode(self._history.recent().astype("<f8").tobytes()).decode(),
            "rule": self._rule.snapshot(),
            "evidence": self._evidence,
            "held": self._held,
            "cause": self._cause,
            "detail": self._detail,
        }

    def restore(self, snapshot: dict[str, Any]) -> None:
        """Go on from a snapshot of a monitor with the same model."""
        self.reset()
        rows = np.frombuffer(base64.b64decode(snapshot["rows"]), "<f8")
        if len(rows := rows.reshape(-1, len(self._rows.labels))):
            self._history.extend(rows)
            self._scorer.values(rows)  # no score looks further back than these rows reach
        self._rule.restore(snapshot["rule"])
        self._evidence, self._held = snapshot["evidence"], snapshot["held"]
        self._cause, self._detail = snapshot["cause"], snapshot["detail"]

    def _scan(self, values: Floats, surprise: Floats) -> Floats:
        if held := min(self._held, len(values)):
            self._held -= held
            return np.full(held, self._evidence)
        shares = self._rule.scan(values, surprise)
        self._evidence = shares.item(-1)
        return shares

    def _alarm(self, row: int) -> Alarm:
        lead = self._rule.lead()
        detail, suspects = diagnose(self._scorer, self.model.layout, lead, self._history.recent())
        self._alarms += 1
        plotted = suspects if self._alarms <= _PLOTTED_ALARMS else ()
        return Alarm(row, lead.cause, detail, lead.onset, plotted)

    def _rearm(self, held: int) -> None:
        self._rule.clear()
        self._evidence, self._held, self._cause, self._detail = 0.0, held, "", ""

    def _refuse(self, detail: str) -> Verdict:
        self.new_episode()
        if not self._cause:
            self._cause, self._detail = "invalid", detail
        count = len(self.detectors)
        return Verdict(
            score=math.inf,
            p_value=0.0,
            ood=True,
            drift=self._cause == "drift",
            stop=True,
            cause=self._cause,
            detail=self._detail,
            warning=self._evidence >= self._warning_level,
            evidence=self._evidence,
            onset=0,
            detector_scores=(math.inf,) * count,
            detector_p_values=(0.0,) * count,
        )


def _make_rule(name: str, model: Model) -> Rule:
    if name not in RULES:
        raise MonitorError(f"rule: there is no `{name}`. Choose from: {', '.join(RULES)}.")
    if name == "cusum":
        return Cusum(Limits(*(model.calibration[field] for field in Limits._fields)))
    return RiverRule(name, model.calibration["standard"])

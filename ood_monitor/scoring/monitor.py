"""The monitor: one transition in, one verdict out."""

import base64
import math
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ood_monitor.errors import MonitorError
from ood_monitor.model.folder import Model
from ood_monitor.robot.transitions import Flags, Floats, Transitions
from ood_monitor.scoring.detectors.base import batches, longest_window, shape_of
from ood_monitor.scoring.diagnosis.explain import SHOWN, diagnose, symptom
from ood_monitor.scoring.finding import CRITICAL, Explanation, Finding
from ood_monitor.scoring.past import Past
from ood_monitor.scoring.rows import InvalidTransitionError, Rows
from ood_monitor.scoring.rules.base import RULES, Rule
from ood_monitor.scoring.rules.cusum import Cusum, Limits
from ood_monitor.scoring.rules.river_rules import RiverRule
from ood_monitor.scoring.scorer import Scorer
from ood_monitor.scoring.verdict import Alarm, Found, Trace, Verdict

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
        self._depth = max(longest_window(model.layout.rate), SHOWN)
        self._past = Past(self._scorer, shape_of(model.layout), self._depth)
        self.lags = self._scorer.lags
        self._alarms = 0
        self._stop: Finding | None = None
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
            return self._refuse("invalid", str(error))

        scorer = self._scorer
        values, whole = self._past.values(row)
        surprise = scorer.surprise(values)[0]
        weighted = surprise - scorer.handicaps
        score = weighted.item(weighted.argmax())  # argmax finds a NaN too
        if math.isnan(score):
            return self._refuse("error", self._broken(values[0]))
        p_value = scorer.p_value(score).item()

        if self._held:
            self._held -= 1
        elif not self._stop and (whole is None or whole[0]):
            self._evidence = self._rule.update(values[0], surprise)
            if self._evidence >= 1:
                self._stop = self._find(self._past.recent().copy())

        return self._verdict(
            score,
            p_value,
            self._rule.lead().onset,
            tuple(values.take(scorer.headlines).tolist()),
            tuple(np.exp(-surprise.take(scorer.headlines)).tolist()),
        )

    def new_episode(self) -> None:
        """Forget the history; keep the evidence and the latch."""
        self._past.restart()

    def lose(self, transitions: int) -> None:
        """Note that so many transitions before the next one were lost. The episode goes on."""
        self._past.lose(transitions)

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
            part = rows[batch]
            past = self._past.before(part)
            values, whole = self._past.values(part)
            surprise = scorer.surprise(values)
            score[batch] = (surprise - scorer.handicaps).max(axis=1)
            headlines[batch] = values[:, scorer.headlines]
            sound = ~np.isnan(score[batch])
            counted, row = sound if whole is None else sound & whole, 0
            while row < len(part):
                shares = self._scan(values[row:], surprise[row:], counted[row:])
                evidence[batch][row : (row := row + len(shares))] = shares
                if self._evidence >= 1:
                    finding = self._find(np.vstack((past, part[:row]))[-self._depth :])
                    alarms.append(self._alarm(batch.start + row - 1, finding))
                    self._rearm(settle)
            if not sound.all():
                row = int(sound.argmin())
                alarms.append(Alarm(batch.start + row, "error", self._broken(values[row]), 0))
                alarms.sort(key=lambda alarm: alarm.row)
                score[batch][~sound] = headlines[batch][~sound] = math.inf
                self.new_episode()
        p_value, warning = scorer.p_value(score), evidence >= self._warning_level
        return Trace(
            score, p_value, p_value < self._ood_level, evidence, warning, headlines, alarms
        )

    def snapshot(self) -> dict[str, Any]:
        """Return all that `restore` needs to give the same verdicts, in a form that JSON holds."""
        return {
            "rows": base64.b64encode(self._past.recent().astype("<f8").tobytes()).decode(),
            "missing": hex(self._past.gaps.missing),
            "rule": self._rule.snapshot(),
            "evidence": self._evidence,
            "held": self._held,
            **(self._stop.snapshot() if self._stop else {"cause": ""}),
        }

    def restore(self, snapshot: dict[str, Any]) -> None:
        """Go on from a snapshot of a monitor with the same model. Format 1 has no `missing`."""
        rows = np.frombuffer(base64.b64decode(snapshot["rows"]), "<f8")
        missing = int(snapshot["missing"], 16) if "missing" in snapshot else None
        self._past.restore(rows.reshape(-1, len(self._rows.labels)), missing)
        self._rule.restore(snapshot["rule"])
        self._evidence, self._held = snapshot["evidence"], snapshot["held"]
        self._stop = Finding.restore(snapshot) if snapshot["cause"] else None

    def _scan(self, values: Floats, surprise: Floats, counted: Flags) -> Floats:
        """Return the evidence after each of the first rows: at least one, and up to an alarm."""
        if held := min(self._held, len(values)):
            self._held -= held
            return np.full(held, self._evidence)
        if not counted[0]:
            return np.full(1, self._evidence)
        end = int(counted.argmin()) or len(counted)
        shares = self._rule.scan(values[:end], surprise[:end])
        self._evidence = shares.item(-1)
        return shares

    def _find(self, rows: Floats) -> Finding:
        """Return the rule's stop, to be explained later from the episode's latest `rows`."""
        facts = self._scorer, self.model.layout, (lead := self._rule.lead())
        known = Explanation(symptom(*facts))
        return Finding(lead.cause, CRITICAL, known, partial(diagnose, *facts, rows))

    def _alarm(self, row: int, finding: Finding) -> Alarm:
        detail, kind, signals, suspects = finding.explanation
        self._alarms += 1
        plotted = suspects if self._alarms <= _PLOTTED_ALARMS else ()
        onset = self._rule.lead().onset
        return Alarm(row, finding.cause, detail, onset, plotted, finding.severity, kind, signals)

    def _rearm(self, held: int) -> None:
        self._rule.clear()
        self._evidence, self._held, self._stop = 0.0, held, None

    def _broken(self, values: Floats) -> str:
        name, channel = self._scorer.channels[int(np.isnan(values).argmax())]
        return f"the monitor failed: the {name} detector ({channel.name}) gave NaN"

    def _refuse(self, cause: str, detail: str) -> Verdict:
        self.new_episode()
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
        stop = self._stop
        cause, detail = (stop.cause, stop.known.detail) if stop else ("", "")
        verdict = Verdict(
            score,
            p_value,
            p_value < self._ood_level,
            cause == "drift",
            stop is not None,
            cause,
            detail,
            self._evidence >= self._warning_level,
            self._evidence,
            onset,
            scores,
            p_values,
        )
        return Found.of(verdict, stop) if stop else verdict


def _make_rule(name: str, model: Model) -> Rule:
    if name not in RULES:
        raise MonitorError(f"rule: there is no `{name}`. Choose from: {', '.join(RULES)}.")
    if name == "cusum":
        return Cusum(Limits(*(model.calibration[field] for field in Limits._fields)))
    return RiverRule(name, model.calibration["standard"])

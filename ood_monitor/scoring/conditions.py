"""Which of a model's accepted conditions the robot is in.

One condition judges at a time. The others are asked about the latest rows only at a review: now
and then, and before a stop. Nothing is learned here.
"""

from typing import Any

import numpy as np

from ood_monitor.inputs.fields import as_number
from ood_monitor.model.conditions import ORIGINAL, read_conditions
from ood_monitor.model.folder import Model
from ood_monitor.robot.transitions import Floats
from ood_monitor.scoring.detectors.base import longest_window
from ood_monitor.scoring.judge import Judge

NEVER = 2**62  # transitions
# A misfit is about 1 in the right condition.
_FITS, _FITS_WELL = 3.0, 1.5
_STOPS = 5.0  # the misfit of evidence that would stop
_BETTER = 1.0  # by which another condition must beat the active one
_PROBATION = 6  # reviews, at half the usual period: longer than the rule's longest window


def mode_key(value: object) -> str:
    """Write a mode's value so that `1`, `1.0` and `true` agree, as do `Ice` and `ice`."""
    text = str(value).strip().lower()
    return text if (number := as_number(text)) is None else f"{number:.17g}"


class Conditions:
    """Holds a judge for each condition, and chooses the active one.

    Another condition may excuse a stop, on probation: if no condition fits at one of the next
    reviews, the one that wanted to stop takes over again, with its evidence. Meanwhile no stop is
    excused, so two conditions cannot pass a fault back and forth.
    """

    def __init__(self, model: Model, rule: str | None) -> None:
        accepted = read_conditions(model)
        models = [model, *(each.model for each in accepted)]
        self._names = [ORIGINAL if accepted else "", *(each.name for each in accepted)]
        self._by_mode = {
            mode_key(value): index
            for index, each in enumerate(accepted, 1)
            for value in (each.name, each.mode or each.name)
        }
        self._judges = [Judge(each, rule or model.manifest.rule) for each in models]
        self._reviewers = [Judge(each) for each in models] if accepted else []
        self._window = longest_window(model.layout.rate)
        self._told = False  # by a mode, which leaves nothing to review
        self._active = 0
        self.reset()

    @property
    def judge(self) -> Judge:
        """The active condition's judge."""
        return self._judges[self._active]

    @property
    def name(self) -> str:
        """The active condition's name; empty if the model has only one."""
        return self._names[self._active]

    @property
    def period(self) -> int:
        """Transitions from one review to the next."""
        if self._told or not self._reviewers:
            return NEVER
        return self._window if self._excused is None else max(self._window // 2, 1)

    def reset(self) -> None:
        """Drop all evidence and, unless a mode says otherwise, take up the original condition."""
        self.clear()
        self._active *= self._told

    def clear(self) -> None:
        """Drop all evidence."""
        self._excused: int | None = None  # the condition whose stop is put off
        self._probation = 0  # reviews to go until that stop is dropped
        for judge in self._judges:
            judge.rule.clear()

    def tell(self, mode: str) -> None:
        """Take up the condition that `mode` selects, or else the original. Empty: choose freely."""
        self._told = bool(mode)
        if mode:
            self._active, self._excused = self._by_mode.get(mode_key(mode), 0), None

    def excuse(self, rows: Floats) -> None:
        """Take up another condition, if it fits the `rows` on which the active one would stop."""
        if self.period == NEVER or self._excused is not None:
            return
        misfits = self._misfits(rows)
        if misfits.min() < min(_FITS, misfits[self._active] - _BETTER):
            self._excused, self._active = self._active, int(misfits.argmin())
            self._probation = _PROBATION

    def review(self, rows: Floats) -> bool:
        """Take up the condition that fits `rows`. Return whether a put-off stop is now due."""
        misfits = self._misfits(rows[-self._window :])
        if misfits.min() >= _FITS:
            due = self._excused not in (None, self._active)
            self._active = self._active if self._excused is None else self._excused
            return due
        if misfits[0] < _FITS_WELL and self._excused is None:
            self._active = 0  # an added condition may be so wide that it fits the original too
        elif misfits.min() < misfits[self._active] - _BETTER:
            self._active = int(misfits.argmin())
        self._probation = max(self._probation - 1, 0)
        if not self._probation or self._active == self._excused:
            self._excused = None
            for judge in self._judges:
                if judge is not self.judge:
                    judge.rule.clear()
        return False

    def snapshot(self) -> dict[str, Any]:
        """Return the choice and the waiting judges' evidence, in a form that JSON holds."""
        waiting = [judge.rule.snapshot() for judge in self._judges if judge is not self.judge]
        return {
            "active": self._active,
            "excused": self._excused,
            "probation": self._probation,
            "told": self._told,
            "waiting": waiting,
        }

    def restore(self, saved: dict[str, Any]) -> None:
        """Go on from a snapshot."""
        self._active, self._excused, self._told = saved["active"], saved["excused"], saved["told"]
        self._probation = saved["probation"]
        waiting = (judge for judge in self._judges if judge is not self.judge)
        for judge, evidence in zip(waiting, saved["waiting"], strict=True):
            judge.rule.restore(evidence)

    def _misfits(self, rows: Floats) -> Floats:
        return np.array([misfit(judge, rows) for judge in self._reviewers])


def misfit(judge: Judge, rows: Floats) -> float:
    """Judge `rows` as an episode of their own; return how badly they fit.

    That is their mean of -log p, or else their evidence, since a slow change shows only there.
    """
    scorer, rule = judge.scorer, judge.rule
    scorer.forget()
    rule.clear()
    values = scorer.values(rows)
    surprise = scorer.surprise(values)
    strangeness = -np.log(scorer.p_value((surprise - scorer.handicaps).max(axis=1))).mean()
    if np.isnan(strangeness):
        return np.inf
    rows, done, evidence = np.vstack((rows[:1], rows)), 0, 0.0
    while done < len(values) and evidence < 1:
        shares = rule.scan(rows[done:], values[done:], surprise[done:])[0]
        done, evidence = done + len(shares), max(evidence, shares.max())
    return float(max(strangeness, _STOPS * min(evidence, 1.0)))

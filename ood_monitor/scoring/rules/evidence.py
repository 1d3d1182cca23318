"""A model's whole rule: from each transition to the evidence for a stop, and to a warning."""

from typing import Any

import numpy as np

from ood_monitor.errors import MonitorError
from ood_monitor.model.folder import Model
from ood_monitor.robot.transitions import Flags, Floats
from ood_monitor.scoring.changes.features import FILE
from ood_monitor.scoring.rules.base import RULES, Lead, Rule
from ood_monitor.scoring.rules.changes import Changes
from ood_monitor.scoring.rules.cusum import Cusum, Limits
from ood_monitor.scoring.rules.river_rules import RiverRule


class Evidence:
    """The higher of a sequential test's evidence and, if the model has them, the windows'.

    It is a share of the stop threshold: 1 stops, and the model's warning level warns.
    """

    def __init__(self, model: Model, rule: str | None = None) -> None:
        name = rule or model.manifest.rule
        self._test = _open_test(name, model)
        self._changes = Changes(model) if name == "cusum" and FILE in model.files else None
        self._warning_level = model.warning_level
        self._tested = 0.0  # the test's own evidence
        self.warning = False  # at the latest transition

    def update(self, rows: Floats, values: Floats, surprise: Floats) -> float:
        """Take the row before and the present one, and its channels' values and surprise."""
        evidence = self._tested = self._test.update(values, surprise)
        if self._changes:
            evidence = max(evidence, self._changes.update(rows, values))
        self.warning = evidence >= self._warning_level
        return evidence

    def scan(self, rows: Floats, values: Floats, surprise: Floats) -> tuple[Floats, Flags]:
        """Do what `update` does for some of n rows; return their evidence and warnings.

        `rows` begins with the row before. It ends at a stop, or where the windows' warning begins.
        """
        if not (changes := self._changes):
            evidence = self._test.scan(values, surprise)
            self._tested = evidence.item(-1)
        else:
            saved = self._test.snapshot(), changes.state, changes.waiting.copy()
            evidence = self._scan_both(changes, rows, values, surprise)
            warnings = np.append(self.warning, evidence >= self._warning_level)
            ends = np.flatnonzero((evidence >= 1) | (warnings[1:] & ~warnings[:-1]))
            if len(ends) and (count := ends[0] + 1) < len(evidence):
                test, changes.state, changes.waiting = saved
                self._test.restore(test)
                evidence = self._scan_both(changes, rows, values[:count], surprise[:count])
        warnings = evidence >= self._warning_level
        self.warning = bool(warnings[-1])
        return evidence, warnings

    def lead(self) -> Lead:
        """Say where the evidence is highest."""
        if self._changes and self._changes.state.evidence > self._tested:
            return self._changes.lead()
        return self._test.lead()

    def clear(self) -> None:
        """Drop all evidence."""
        self._test.clear()
        if self._changes:
            self._changes.clear()
        self._tested, self.warning = 0.0, False

    def snapshot(self) -> Any:
        """Return the evidence in a form that JSON holds."""
        if not self._changes:
            return self._test.snapshot()
        return {
            "test": self._test.snapshot(),
            "tested": self._tested,
            "changes": self._changes.snapshot(),
        }

    def restore(self, snapshot: Any) -> None:
        """Go on from a snapshot."""
        if not self._changes:
            self._test.restore(snapshot)
            return
        self._test.restore(snapshot["test"])
        self._changes.restore(snapshot["changes"])
        self._tested = float(snapshot["tested"])
        self.warning = max(self._tested, self._changes.state.evidence) >= self._warning_level

    def _scan_both(
        self, changes: Changes, rows: Floats, values: Floats, surprise: Floats
    ) -> Floats:
        tested = self._test.scan(values, surprise)
        self._tested, count = tested.item(-1), len(tested)
        return np.maximum(tested, changes.scan(rows[: count + 1], values[:count]))


def _open_test(name: str, model: Model) -> Rule:
    if name not in RULES:
        raise MonitorError(f"rule: there is no `{name}`. Choose from: {', '.join(RULES)}.")
    if name == "cusum":
        return Cusum(Limits(*(model.calibration[field] for field in Limits._fields)))
    return RiverRule(name, model.calibration["standard"])

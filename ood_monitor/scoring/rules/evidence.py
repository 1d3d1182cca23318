"""A model's whole rule: from each transition to the evidence for a stop, and to a warning."""

from typing import Any

from ood_monitor.errors import MonitorError
from ood_monitor.model.folder import Model
from ood_monitor.robot.transitions import Flags, Floats
from ood_monitor.scoring.rules.base import RULES, Lead, Rule
from ood_monitor.scoring.rules.cusum import Cusum, Limits
from ood_monitor.scoring.rules.river_rules import RiverRule


class Evidence:
    """Evidence is a share of the stop threshold: 1 stops. It outlasts gaps and episodes."""

    def __init__(self, model: Model, rule: str | None = None) -> None:
        self._test = _open_test(rule or model.manifest.rule, model)
        self._warning_level = model.warning_level
        self.warning = False  # at the latest transition

    def update(self, _row: Floats, values: Floats, surprise: Floats) -> float:
        """Take a (1, width) row and its (channels,) values and surprise; return the evidence."""
        evidence = self._test.update(values, surprise)
        self.warning = evidence >= self._warning_level
        return evidence

    def scan(self, _rows: Floats, values: Floats, surprise: Floats) -> tuple[Floats, Flags]:
        """Take some of the n rows, and none after a stop; return their evidence and warnings."""
        evidence = self._test.scan(values, surprise)
        warnings = evidence >= self._warning_level
        self.warning = bool(warnings[-1])
        return evidence, warnings

    def lead(self) -> Lead:
        """Say what the present stop or warning rests on, or else the highest evidence."""
        return self._test.lead()

    def clear(self) -> None:
        """Drop all evidence."""
        self._test.clear()
        self.warning = False

    def snapshot(self) -> Any:
        """Return the evidence in a form that JSON holds."""
        return self._test.snapshot()

    def restore(self, snapshot: Any) -> None:
        """Go on from a snapshot. `warning` is right again from the next transition."""
        self._test.restore(snapshot)


def _open_test(name: str, model: Model) -> Rule:
    if name not in RULES:
        raise MonitorError(f"rule: there is no `{name}`. Choose from: {', '.join(RULES)}.")
    if name == "cusum":
        return Cusum(Limits(*(model.calibration[field] for field in Limits._fields)))
    return RiverRule(name, model.calibration["standard"])

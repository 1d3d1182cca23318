"""From the rule's evidence and the training ranges to stops and warnings."""

from functools import partial

import numpy as np

from ood_monitor.model.folder import Model
from ood_monitor.robot.transitions import Floats
from ood_monitor.scoring.diagnosis.explain import Explainer
from ood_monitor.scoring.finding import CRITICAL, DEGRADED, Explanation, Finding
from ood_monitor.scoring.rules.evidence import Evidence
from ood_monitor.scoring.scorer import Scorer
from ood_monitor.scoring.severity import Ranges


class Judge:
    """Holds all that was fitted for one condition of the robot, and makes its findings."""

    def __init__(self, model: Model, rule: str | None = None) -> None:
        self.scorer = Scorer(model)
        self.rule = Evidence(model, rule)
        self.ranges = Ranges(model)
        self.ood_level = model.manifest.ood_level
        self._explainer = Explainer(model, self.scorer)

    def stop(self, rows: Floats) -> Finding:
        """Return the stop that the rule has just reached, given the episode's latest rows."""
        if self.ranges.left(rows[-1:])[0]:
            return self._find(CRITICAL, rows, f" It is critical: {self.ranges.describe(rows[-1])}.")
        return self._find(DEGRADED if self.ranges.known else CRITICAL, rows)

    def warning(self, rows: Floats) -> Finding:
        """Return the rule's present warning."""
        return self._find("", rows)

    def failure(self, values: Floats) -> str:
        """Name the channel that is NaN among one row's `values`."""
        name, channel = self.scorer.channels[int(np.isnan(values).argmax())]
        return f"the monitor failed: the {name} detector ({channel.name}) gave NaN"

    def _find(self, severity: str, rows: Floats, remark: str = "") -> Finding:
        lead = self.rule.lead()
        symptom = self._explainer.symptom(lead) + remark
        explain = partial(self._explainer.explain, lead, rows.copy(), symptom)
        return Finding(lead.cause if severity else "", severity, Explanation(symptom), explain)

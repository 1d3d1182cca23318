"""What the monitor answers: for one transition, for a batch, and for a stop."""

from dataclasses import dataclass, field

import numpy as np

from ood_monitor.robot.transitions import Flags, Floats
from ood_monitor.scoring.finding import CRITICAL, Finding, Suspect


@dataclass(slots=True)
class Verdict:
    """The monitor's answer for one transition, or for a command."""

    score: float = 0.0  # higher is stranger; healthy runs seldom pass 1
    p_value: float = 1.0  # share of nominal transitions that score at least this high
    ood: bool = False  # p_value is under the model's level
    stop: bool = False
    warning: bool = False
    evidence: float = 0.0  # as a share of the limit: 1 stops
    onset: int = 0  # transitions since the evidence began to build
    detector_scores: tuple[float, ...] = ()  # in the order of the model's detectors
    detector_p_values: tuple[float, ...] = ()
    finding: Finding | None = None  # the stop or the warning

    @property
    def cause(self) -> str:
        """Of a stop, such as "ood", "drift" or "limit"."""
        return self.finding.cause if self.finding else ""

    @property
    def drift(self) -> bool:
        """Whether the cause is evidence that built up slowly."""
        return self.cause == "drift"

    @property
    def severity(self) -> str:
        """With a stop, "degraded" or "critical"."""
        return self.finding.severity if self.finding else ""

    @property
    def detail(self) -> str:
        """A sentence for people."""
        return self.finding.explanation.detail if self.finding else ""

    @property
    def kind(self) -> str:
        """The kind of fault, such as "weak", with a stop or a warning."""
        return self.finding.explanation.kind if self.finding else ""

    @property
    def signals(self) -> tuple[str, ...]:
        """The signals to blame, likeliest first."""
        return self.finding.explanation.signals if self.finding else ()


@dataclass(frozen=True)
class Alarm:
    """A stop within a batch or, with no cause and no severity, the start of a warning."""

    row: int
    cause: str
    detail: str
    onset: int  # transitions before `row` at which the evidence began to build
    suspects: tuple[Suspect, ...] = ()  # most to blame first
    severity: str = CRITICAL
    kind: str = "unknown"
    signals: tuple[str, ...] = ()
    escalation: bool = False  # no new stop: an earlier, degraded one has become critical


@dataclass(frozen=True)
class Trace:
    """The monitor's answers for a batch, a row a transition."""

    score: Floats
    p_value: Floats
    ood: Flags
    evidence: Floats  # as a share of the stop threshold
    warning: Flags
    detector_scores: Floats  # (n, detectors)
    alarms: list[Alarm] = field(default_factory=list)
    warnings: list[Alarm] = field(default_factory=list)
    conditions: list[tuple[int, str]] = field(default_factory=list)  # each change: row, new name

    @classmethod
    def empty(cls, count: int, detectors: int) -> "Trace":
        """Return room for `count` transitions."""
        score, p_value, evidence = np.zeros((3, count))
        ood, warning = np.zeros((2, count), bool)
        return cls(score, p_value, ood, evidence, warning, np.zeros((count, detectors)))

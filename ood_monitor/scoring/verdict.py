"""What the monitor answers: for one transition, for a batch, and for a stop."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ood_monitor.robot.transitions import Flags, Floats
from ood_monitor.scoring.finding import CRITICAL, Finding, Suspect


class Verdict(NamedTuple):
    """The monitor's answer for one transition."""

    score: float  # the detectors combined; higher is stranger
    p_value: float  # share of nominal transitions that score at least this high
    ood: bool  # p_value is under the model's level
    drift: bool  # accumulated evidence has passed its threshold
    stop: bool  # latched until a reset
    cause: str  # "", "ood", "drift", "limit", "invalid" or "error"
    detail: str
    warning: bool
    evidence: float  # as a share of the stop threshold: 1 stops
    onset: int  # transitions since the evidence began to build
    detector_scores: tuple[float, ...]  # in the order of `Monitor.detectors`
    detector_p_values: tuple[float, ...]

    # Later facts are properties, so that the tuple keeps its length.
    @property
    def finding(self) -> Finding | None:
        """The stop or the warning, if there is one."""
        return None

    @property
    def severity(self) -> str:
        """With a stop, "degraded" or "critical"."""
        return self.finding.severity if self.finding else ""

    @property
    def kind(self) -> str:
        """The kind of fault, such as "weak", with a stop or a warning."""
        return self.finding.explanation.kind if self.finding else ""

    @property
    def signals(self) -> tuple[str, ...]:
        """The signals to blame, likeliest first."""
        return self.finding.explanation.signals if self.finding else ()


class Found(Verdict):
    """A verdict with a finding. However `detail` is read, it is the finding's whole explanation."""

    finding: Finding | None = None  # `_replace` makes one without

    @classmethod
    def of(cls, verdict: Verdict, finding: Finding) -> "Found":
        """Return `verdict` with `finding`."""
        found = tuple.__new__(cls, verdict)
        found.finding = finding
        return found

    @property
    def detail(self) -> str:
        """A sentence for people."""
        return self.finding.explanation.detail if self.finding else str(self[_DETAIL])

    def _plain(self) -> Verdict:
        values = list(tuple.__iter__(self))
        if self.finding:
            values[_DETAIL] = self.finding.explanation.detail
        return Verdict._make(values)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._plain())

    def __getitem__(self, index: Any) -> Any:
        return self._plain()[index]

    def __eq__(self, other: object) -> bool:
        return self._plain() == (other._plain() if isinstance(other, Found) else other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self._plain())

    def __repr__(self) -> str:
        return repr(self._plain())


_DETAIL = Verdict._fields.index("detail")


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

    def view(self, rows: slice) -> "Trace":
        """Return some rows, without alarms. Writing to them writes to this trace."""
        arrays: dict[str, Any] = {
            name: part for name, part in vars(self).items() if isinstance(part, np.ndarray)
        }
        return Trace(**{name: array[rows] for name, array in arrays.items()})

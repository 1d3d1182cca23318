"""What the monitor answers: for one transition, for a batch, and for a stop."""

from dataclasses import dataclass, field
from typing import NamedTuple

from ood_monitor.robot.transitions import Flags, Floats


class Verdict(NamedTuple):
    """The monitor's answer for one transition."""

    score: float  # the detectors combined; higher is stranger
    p_value: float  # share of nominal transitions that score at least this high
    ood: bool  # p_value is under the model's level
    drift: bool  # accumulated evidence has passed its threshold
    stop: bool  # latched until a reset
    cause: str  # "", "ood", "drift" or "invalid"
    detail: str
    warning: bool
    evidence: float  # as a share of the stop threshold: 1 stops
    onset: int  # transitions since the evidence began to build
    detector_scores: tuple[float, ...]  # in the order of `Monitor.detectors`
    detector_p_values: tuple[float, ...]


@dataclass(frozen=True)
class Suspect:
    """A signal blamed for a stop, over the transitions up to and including the stop."""

    name: str
    kind: str  # "state" or "command"
    finding: str  # such as "acts about 20% weaker than in training"
    measured: Floats
    expected: Floats
    spread: Floats  # the nominal scale of measured - expected


@dataclass(frozen=True)
class Alarm:
    """A stop within a batch."""

    row: int
    cause: str
    detail: str
    onset: int  # transitions before `row` at which the evidence began to build
    suspects: tuple[Suspect, ...] = ()  # most to blame first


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

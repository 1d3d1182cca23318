"""What the replay of one recording found."""

from dataclasses import dataclass, field

from ood_monitor.robot.transitions import Floats, Transitions
from ood_monitor.scoring.finding import Suspect
from ood_monitor.scoring.residuals import Column

SETTLE = 2.0  # seconds after a stop in which the same fault is not listed again
ENOUGH_COVERAGE = 0.9


@dataclass(frozen=True)
class Stop:
    """One stop, hold or warning. Times are seconds from the recording's start."""

    step: int  # the transition that stopped or, for bad input, the next one
    time: float
    cause: str
    detail: str
    onset: float  # when the evidence began to build, or the input was last good
    suspects: tuple[Suspect, ...] = ()  # most to blame first; only a recording's first stops
    suspect_times: Floats | None = None  # of the longest series; all of them end at the stop
    severity: str = ""  # "degraded" or "critical"; empty for a hold or a warning
    kind: str = "unknown"  # of fault, such as "weak" or "delay"
    signals: tuple[str, ...] = ()  # to blame, likeliest first
    end: float | None = None  # when a warning was lifted, or input was good again
    escalation: bool = False  # no new stop: an earlier, degraded one has become critical

    @property
    def until(self) -> float:
        """Its `end`, or its `time` if it has none."""
        return self.time if self.end is None else self.end


@dataclass(frozen=True)
class Timeline:
    """The highest values in bins of time. A short recording has a bin for each transition."""

    times: Floats  # (bins,) of each bin's last transition
    evidence: Floats
    scores: Floats  # (bins, 1 + detectors): all detectors together, then each


@dataclass(frozen=True)
class Summary:
    """How strange a run was. Residuals are in units of their usual size."""

    strangeness: float  # the mean of -ln(p_value): about 1 for a run like those of training
    peak: float  # the highest evidence, as a share of the stop threshold
    peak_time: float
    columns: tuple[Column, ...]
    means: Floats  # (2, columns): of each residual's size ("error"), and of itself ("bias")
    standard_errors: Floats  # of `means`

    def by_signal(self) -> list[tuple[str, float, float]]:
        """Return each column's name, error and bias, largest error first."""
        names = [column.name for column in self.columns]
        return sorted(zip(names, *self.means.tolist(), strict=True), key=lambda row: -row[1])


@dataclass(frozen=True)
class Result:
    """One recording's stops and data quality, or why it could not be analysed."""

    path: str
    transitions: int = 0
    duration: float = 0.0
    stops: list[Stop] = field(default_factory=list)
    ood: int = 0  # transitions marked `ood`
    counts: dict[str, int] = field(default_factory=dict)  # such as "gaps"; none is zero
    notes: list[str] = field(default_factory=list)  # sentences; the counts are among them
    timeline: Timeline | None = None
    error: str | None = None
    warnings: list[Stop] = field(default_factory=list)  # each with its `end`
    coverage: float = 1.0  # the share of monitored time that was scored
    summary: Summary | None = None  # if anything was scored
    began: float = 0.0  # the recording's start, in seconds on its own clock
    episode: int | None = None  # its number, if it is an episode of a data set
    cautions: list[str] = field(default_factory=list)  # those notes that `coverage` does not show
    run: Transitions | None = None  # the scored transitions, if they were asked for

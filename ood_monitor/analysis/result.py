"""What the replay of one recording found."""

from dataclasses import dataclass, field

from ood_monitor.robot.transitions import Floats
from ood_monitor.scoring.finding import Suspect
from ood_monitor.scoring.residuals import Column


@dataclass(frozen=True)
class Stop:
    """One stop or warning. Times are seconds from the recording's start."""

    step: int  # the transition that stopped or, for bad input, the next one
    time: float
    cause: str
    detail: str
    onset: float  # when the evidence began to build, or the input was last good
    suspects: tuple[Suspect, ...] = ()  # most to blame first; only a recording's first stops
    suspect_times: Floats | None = None  # of the longest series; all of them end at the stop
    severity: str = ""  # "degraded" or "critical"; empty for a warning
    kind: str = "unknown"  # of fault, such as "weak" or "delay"
    signals: tuple[str, ...] = ()  # to blame, likeliest first
    end: float | None = None  # when a warning was lifted, or input was good again
    escalation: bool = False  # no new stop: an earlier, degraded one has become critical

    @property
    def length(self) -> float:
        """Seconds until its `end`, if it has one."""
        return 0.0 if self.end is None else self.end - self.time


@dataclass(frozen=True)
class Timeline:
    """Scores over time, in a bounded number of bins that keep every peak and trough.

    A short recording has a bin for each transition. Columns follow `names`.
    """

    names: tuple[str, ...]  # "score", "p_value", "evidence", then the detectors
    start: Floats  # (bins,) time of the bin's first transition
    end: Floats  # (bins,) time of its last
    low: Floats  # (bins, names)
    high: Floats  # (bins, names)


@dataclass(frozen=True)
class Summary:
    """How strange a run was. Residuals are in units of their usual size."""

    strangeness: float  # mainly the mean of -ln(p_value): about 1 for a run like those of training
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

"""What was flagged in a recording, as stretches of time.

The replay re-arms after each stop, so a fault that lasts stops it again every few seconds. Those
stops are one stretch. A warning that led to no stop is a stretch too.
"""

from dataclasses import dataclass

import numpy as np

from ood_monitor.analysis.result import SETTLE, Result, Stop
from ood_monitor.scoring.finding import CRITICAL

_QUIET = SETTLE + 3.0  # seconds without evidence that end a stretch
_NAMED = 3
_FAILURES = {"stale": "lost input", "invalid": "invalid input", "error": "monitor failure"}
_KINDS = {
    "weak": "weak {}",
    "strong": "too strong {}",
    "stuck": "stuck {}",
    "blocked": "blocked {}",
    "command": "bad command to {}",
    "delay": "late commands",
    "bias": "offset in {}",
    "noise": "noisy {}",
    "load": "changed load",
    "push": "push",
    "timing": "bad timing",
    "limit": "{} past its limit",
}


@dataclass(frozen=True)
class Stretch:
    """Stops with no recovery between them, or one warning."""

    stops: list[Stop]
    end: float  # the last moment at which it is known to have lasted

    @property
    def first(self) -> Stop:
        """The stop that an armed robot would have had. It gives the stretch its time and words."""
        return self.stops[0]

    @property
    def length(self) -> float:
        """Seconds from the first stop to the end."""
        return self.end - self.first.time

    @property
    def critical(self) -> Stop | None:
        """The first critical stop."""
        return next((stop for stop in self.stops if stop.severity == CRITICAL), None)

    @property
    def severity(self) -> str:
        """The worst of the stops'."""
        return (self.critical or self.first).severity

    @property
    def of_input(self) -> bool:
        """Whether the input or the monitor failed, and not the robot."""
        return self.first.cause in _FAILURES

    @property
    def level(self) -> str:
        """`critical`, `degraded`, `held` or `warning`."""
        return self.severity or ("held" if self.first.cause else "warning")


def label(stop: Stop) -> str:
    """Name a stop or a warning in a few words, such as `weak knee`."""
    if not (stop.cause or stop.signals):
        return "warning"
    signal = stop.signals[0] if stop.signals else "motion"
    signal = signal.removeprefix("observation.state.").removeprefix("action.")  # LeRobot's
    return _FAILURES.get(stop.cause) or _KINDS.get(stop.kind, "unusual {}").format(signal)


def causes(stretches: list[Stretch]) -> str:
    """Name the first few different faults."""
    names = list(dict.fromkeys(label(stretch.first) for stretch in stretches))
    return ", ".join(names[:_NAMED]) + f" and {len(names) - _NAMED} more" * (len(names) > _NAMED)


def verb(stretches: list[Stretch]) -> str:
    """Return `held` if only the input failed, and else `stopped`."""
    return "held" if all(each.of_input for each in stretches) else "stopped"


def stopped(result: Result) -> list[Stretch]:
    """Group a recording's stops. A failure of the input is never part of a fault of the robot."""
    warnings = np.array([(each.time, each.until) for each in result.warnings]).reshape(-1, 2)
    groups: list[list[Stop]] = []
    latest: dict[str | None, list[Stop]] = {}
    for stop in result.stops:
        failure = _FAILURES.get(stop.cause)
        # A warning that runs up to the evidence shows that the fault was there before it.
        at = np.searchsorted(warnings[:, 1], stop.onset - _QUIET)
        since = stop.onset if failure or at == len(warnings) else min(stop.onset, warnings[at, 0])
        if failure not in latest or since > latest[failure][-1].until + _QUIET:
            latest[failure] = []
            groups.append(latest[failure])
        latest[failure].append(stop)
    return [Stretch(stops, _last_known(stops, result.duration)) for stops in groups]


def warned(result: Result) -> list[Stretch]:
    """Return the warnings that neither lead into a stop nor lie between those of one stretch."""
    spans = [(stretch.first.onset, stretch.end) for stretch in stopped(result)]
    starts, ends = np.array(sorted(spans)).reshape(-1, 2).T
    reach = np.maximum.accumulate(np.append(-np.inf, ends))  # of the stretches begun so far
    return [
        Stretch([warning], warning.until)
        for warning in result.warnings
        if reach[np.searchsorted(starts, warning.until, side="right")] < warning.time
    ]


def _last_known(stops: list[Stop], duration: float) -> float:
    """Let a stretch last to the recording's end if that came before its next stop was due."""
    last = stops[-1]
    longest = np.diff([stop.time for stop in stops]).max(initial=SETTLE)
    return duration if last.end is None and 0 < duration - last.time <= longest else last.until

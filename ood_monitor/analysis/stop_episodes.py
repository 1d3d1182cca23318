"""The stops that one lasting fault caused, as one episode with a length and a name.

The replay re-arms after each stop, so a fault that lasts stops it again every few seconds.
"""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from ood_monitor.analysis.batches import SETTLE
from ood_monitor.analysis.result import Result, Stop
from ood_monitor.scoring.finding import CRITICAL

_QUIET = SETTLE + 3.0  # seconds without evidence that end an episode
_NAMED = 3
_FAILURES = {"stale": "lost input", "invalid": "invalid input", "error": "monitor failure"}
_KINDS = {
    "weak": "weak {}",
    "strong": "too strong {}",
    "stuck": "stuck {}",
    "delay": "late commands",
    "bias": "offset in {}",
    "noise": "noisy {}",
    "load": "changed load",
    "push": "push",
    "timing": "bad timing",
    "limit": "{} past its limit",
}


@dataclass(frozen=True)
class StopEpisode:
    """Stops with no recovery between them."""

    stops: list[Stop]
    end: float  # the last moment at which the fault is known to have lasted

    @property
    def length(self) -> float:
        """Seconds from the first stop to the end."""
        return self.end - self.stops[0].time

    @property
    def critical(self) -> Stop | None:
        """The first critical stop."""
        return next((stop for stop in self.stops if stop.severity == CRITICAL), None)

    @property
    def severity(self) -> str:
        """The worst of the stops'."""
        return (self.critical or self.stops[0]).severity

    @property
    def typical(self) -> Stop:
        """The first stop with the commonest diagnosis.

        Stops after the first critical one do not count: they explain a fall, and not its cause.
        """
        critical = self.critical
        early = [stop for stop in self.stops if not critical or stop.time <= critical.time]
        known = [stop for stop in early if stop.kind != "unknown"] or early
        votes = Counter(map(label, known))
        return max(known, key=lambda stop: votes[label(stop)])


def label(stop: Stop) -> str:
    """Name a stop or a warning in a few words, such as `weak knee`."""
    if not (stop.cause or stop.signals):  # a warning that blames no signal is about the input
        return "low coverage"
    signal = stop.signals[0] if stop.signals else "motion"
    return _FAILURES.get(stop.cause) or _KINDS.get(stop.kind, "unusual {}").format(signal)


def causes(episodes: list[StopEpisode]) -> str:
    """Name the first few different faults."""
    names = list(dict.fromkeys(label(episode.typical) for episode in episodes))
    return ", ".join(names[:_NAMED]) + f" and {len(names) - _NAMED} more" * (len(names) > _NAMED)


def stop_episodes(result: Result) -> list[StopEpisode]:
    """Group a recording's stops. A failure of the input is never part of a fault of the robot."""
    warned = np.array([(warning.time, _end(warning)) for warning in result.warnings]).reshape(-1, 2)
    groups: list[list[Stop]] = []
    latest: dict[str | None, list[Stop]] = {}
    for stop in result.stops:
        failure = _FAILURES.get(stop.cause)
        # A warning that runs up to the evidence shows that the fault was there before it.
        at = np.searchsorted(warned[:, 1], stop.onset - _QUIET)
        since = stop.onset if failure or at == len(warned) else min(stop.onset, warned[at, 0])
        if failure not in latest or since > _end(latest[failure][-1]) + _QUIET:
            latest[failure] = []
            groups.append(latest[failure])
        latest[failure].append(stop)
    return [StopEpisode(stops, _last_known(stops, result.duration)) for stops in groups]


def lone_warnings(result: Result, episodes: list[StopEpisode]) -> list[Stop]:
    """Return the warnings that neither lead into an episode nor lie within one."""
    spans = [(episode.stops[0].onset, episode.end) for episode in episodes]
    starts, ends = np.array(sorted(spans)).reshape(-1, 2).T
    reach = np.maximum.accumulate(np.append(-np.inf, ends))  # of the episodes begun so far
    return [
        warning
        for warning in result.warnings
        if reach[np.searchsorted(starts, _end(warning), side="right")] < warning.time
    ]


def _end(stop: Stop) -> float:
    return stop.time + stop.length


def _last_known(stops: list[Stop], duration: float) -> float:
    """Let an episode last to the recording's end if that came before its next stop was due."""
    last = stops[-1]
    longest = np.diff([stop.time for stop in stops]).max(initial=SETTLE)
    return duration if last.end is None and 0 < duration - last.time <= longest else _end(last)

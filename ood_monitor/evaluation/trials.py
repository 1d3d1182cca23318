"""Trying a fault: where in the healthy recordings it starts, and whether the monitor notices."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median
from typing import Any, NamedTuple

import numpy as np

from ood_monitor.evaluation.faults import Fault
from ood_monitor.robot.transitions import Flags, Transitions
from ood_monitor.scoring.monitor import Monitor

WAIT = 5.0  # seconds within which a fault must be noticed
_LONGEST_WAIT = 1000  # transitions
_FIRST_LOOK = 0.2  # share of the wait to score first; a gross fault stops by then, which saves time


class Excerpt(NamedTuple):
    """A piece of a healthy recording. A fault starts at the row `onset`."""

    run: Transitions
    onset: int


class Outcome(NamedTuple):
    """Seconds from a fault's start to the first warning or stop, and to the stop; None: never."""

    warns: float | None
    stops: float | None


def wait_rows(rate: float) -> int:
    """Return the number of transitions for which a fault is watched."""
    return max(1, min(round(WAIT * rate), _LONGEST_WAIT))


def cut_excerpts(runs: Sequence[Transitions], count: int, lead: int, wait: int) -> list[Excerpt]:
    """Spread `count` onsets evenly over the runs, each with up to `lead` rows before it."""
    ends = np.cumsum([len(run) for run in runs])
    onsets = set()
    for position in (np.arange(count) + 0.5) / count * ends[-1]:
        index = int(np.searchsorted(ends, position))
        length = len(runs[index])
        earliest = min(lead, length // 4)
        latest = max(earliest, length - wait)
        share = 1 - (ends[index] - position) / length
        onsets.add((index, earliest + int(share * (latest - earliest))))
    return [
        Excerpt(runs[index][max(onset - lead, 0) : onset + wait], min(onset, lead))
        for index, onset in sorted(onsets)
    ]


@dataclass(frozen=True)
class _Place:
    before: dict[str, Any]  # the monitor's snapshot at the onset
    after: Transitions
    warned: Flags  # where the healthy recording warns by itself


class Trials:
    """Tries faults in up to `tries` of the excerpts, and takes the majority's outcome."""

    def __init__(self, monitor: Monitor, excerpts: Sequence[Excerpt], tries: int) -> None:
        self._monitor, self._tries = monitor, tries
        self.rate = monitor.model.layout.rate
        places = [place for excerpt in excerpts if (place := self._prepare(excerpt))]
        quiet = [place for place in places if not place.warned.any()]
        self._places = quiet if len(quiet) >= tries else places

    @property
    def count(self) -> int:
        """The number of places in which each fault is tried: none if the monitor stops in all."""
        return min(self._tries, len(self._places))

    def outcome(self, fault: Fault, amount: float) -> Outcome:
        """Return the median times, if most places give one. Ends once the majority is known."""
        needed, outcomes = self.count // 2 + 1, []
        for place in self._choose(fault):
            outcomes.append(self._try(place, fault, amount))
            found = [[time for time in level if time] for level in zip(*outcomes, strict=True)]
            left = self.count - len(outcomes)
            if all(len(times) >= needed or len(times) + left < needed for times in found):
                break
        return Outcome(*(median(times) if len(times) >= needed else None for times in found))

    def _choose(self, fault: Fault) -> list[_Place]:
        if fault.kind.needs_motion:
            return sorted(self._places, key=lambda place: -fault.motion(place.after))[: self.count]
        picks = (np.arange(self.count) + 0.5) * len(self._places) / self.count
        return [self._places[int(pick)] for pick in picks]

    def _prepare(self, excerpt: Excerpt) -> _Place | None:
        """Run the unedited excerpt. One that stops by itself can show nothing."""
        monitor, after = self._monitor, excerpt.run[excerpt.onset :]
        monitor.reset()
        if monitor.replay(excerpt.run[: excerpt.onset], excerpt.onset, explain=False).alarms:
            return None
        before = monitor.snapshot()
        trace = monitor.replay(after, len(after), explain=False)
        return None if trace.alarms else _Place(before, after, trace.warning)

    def _try(self, place: _Place, fault: Fault, amount: float) -> Outcome:
        run, warning = fault.inject(place.after, amount, self.rate), np.zeros_like(place.warned)
        self._monitor.restore(place.before)
        stop, cut = None, int(_FIRST_LOOK * len(run))
        for rows in (slice(0, cut), slice(cut, len(run))):
            trace = self._monitor.replay(run[rows], len(run), explain=False)
            warning[rows] = trace.warning & ~place.warned[rows]
            if trace.alarms:
                stop = rows.start + trace.alarms[0].row
                warning[stop] = True
                break
        return Outcome(
            (int(warning.argmax()) + 1) / self.rate if warning.any() else None,
            None if stop is None else (stop + 1) / self.rate,
        )

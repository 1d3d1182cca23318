"""Replayed recordings beside their marks: what is healthy, what stops falsely, what is caught."""

import hashlib
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np

from ood_monitor.analysis.replay import Job, Options, analyze
from ood_monitor.analysis.result import Result, Stop
from ood_monitor.analysis.stretches import Stretch, label, stopped
from ood_monitor.errors import MonitorError
from ood_monitor.model.folder import Model
from ood_monitor.progress import Report
from ood_monitor.recordings.sources import Recording
from ood_monitor.review.marks import EARLY, Mark, Names, mark_of, read_marks
from ood_monitor.robot.transitions import Flags, Floats
from ood_monitor.training import settings, stretches

Span = tuple[float, float]

LATE = 2.0  # seconds after a fault's end in which a stop still catches it
_AFTERMATH = 30.0  # seconds after a fault in which a robot is not known to be healthy
_REPEAT = 10.0  # seconds: a false stop that lasts would stop the robot again after each reset


class Fault(NamedTuple):
    """A marked fault, and what the monitor made of it."""

    path: str
    mark: Mark
    stop: Stop | None

    @property
    def delay(self) -> float | None:
        """Seconds from the mark's start to the stop."""
        return None if self.stop is None else max(self.stop.time - self.mark.span[0], 0.0)

    def __str__(self) -> str:
        since = f" from {self.mark.start:g} s" if self.mark.start else ""
        return f"{self.path}{since}" + f" ({self.mark.note})" * bool(self.mark.note)


class FalseStop(NamedTuple):
    """A stretch of stops that is no marked fault."""

    path: str
    stretch: Stretch
    reviewed: bool  # it is marked fine

    def __str__(self) -> str:
        first = self.stretch.first
        return f"{self.path}, {first.onset:.1f} to {self.stretch.end:.1f} s: {label(first)}"


@dataclass(frozen=True)
class Outcome:
    """One recording."""

    result: Result
    marks: Sequence[Mark]
    skips: Sequence[Span]

    @cached_property
    def faults(self) -> list[Fault]:
        """Its marked faults."""
        found = []
        for mark in dict.fromkeys(mark for mark in self.marks if mark.mark == "fault"):
            start, end = mark.span
            stops = (x for x in self.result.stops if start - EARLY <= x.time <= end + LATE)
            found.append(Fault(self.result.path, mark, next(stops, None)))
        return found

    @cached_property
    def false_stops(self) -> list[FalseStop]:
        """Its stops while the robot was healthy, as far as the marks say."""
        stops = [stop for stop in self.result.stops if stop.severity]
        healthy = self.healthy(np.array([stop.time for stop in stops]))
        rest = replace(self.result, stops=[x for x, y in zip(stops, healthy, strict=True) if y])
        fine = [mark for mark in self.marks if mark.mark == "fine"]
        return [FalseStop(rest.path, each, bool(mark_of(each, fine))) for each in stopped(rest)]

    @property
    def holds(self) -> list[Span]:
        """When its input was lost or invalid. Those end by themselves, and are no false stops."""
        return [(stop.onset, stop.until) for stop in self.result.stops if not stop.severity]

    def healthy(self, times: Floats, doubts: Sequence[Span] = (), lead: float = EARLY) -> Flags:
        """Say which times are clear of faults and `doubts`, from `lead` seconds before each.

        The rest of a failed roll-out is not healthy either, but for seconds that are marked fine.
        """
        bad = [*(fault.mark.span for fault in self.faults), *doubts]
        after = _AFTERMATH if self.result.episode is None else math.inf
        near = within(times, ((start - lead, end + after) for start, end in bad))
        fine = within(times, (x.span for x in self.marks if x.mark == "fine" and not x.whole))
        return ~((near & ~fine) | within(times, (*bad, *self.skips)))


@dataclass(frozen=True)
class Marked:
    """Recordings, and all that the user said about them."""

    recordings: Sequence[Recording]
    options: Options
    marks: dict[str, list[Mark]]
    skips: dict[str, list[Span]] = field(default_factory=dict)

    @classmethod
    def read(
        cls,
        found: Sequence[Recording],
        options: Options,
        file: Path | None,
        skips: list[str] | None,
    ) -> "Marked":
        """Match a file of marks, and each `--skip`, to the recordings."""
        found = list({each.path.resolve(): each for each in found}.values())
        for each in (each for each in found if each.problem):
            raise MonitorError(f"{each.path}: {each.problem}")
        marks = Names(found, file).assign(read_marks(file)) if file and found else {}
        spans: dict[str, list[Span]] = {}
        for skip in map(stretches.Stretch.parse, skips or ()):
            if not (paths := Names(found, Path("--skip")).find(skip.recording)):
                raise MonitorError(f"--skip {skip}: that is not among the recordings.")
            for path in paths:
                spans.setdefault(path, []).append((skip.start, skip.end))
        return cls(found, options, marks, spans)

    def replay(
        self, model: Model, report: Report, stage: str, notes: list[str]
    ) -> Iterator[Outcome]:
        """Replay each recording as `analyze` does. A copy would count twice, so it is left out."""
        seen: dict[bytes, str] = {}
        for done, recording in enumerate(self.recordings):
            report(stage, done, len(self.recordings))
            path = str(recording.path)
            result = analyze(Job(path, recording), model, replace(self.options, keep=True))
            marks = self.marks.get(path, [])
            if result.error:
                if (
                    recording.episode is None
                    or marks
                    or (not seen and recording is self.recordings[-1])
                ):
                    raise MonitorError(f"{path}: {result.error}")
                notes.append(f"{path} is left out: {result.error}")
                continue
            content = result.run.next_states.tobytes() if result.run else path.encode()
            if (first := seen.setdefault(hashlib.sha256(content).digest(), path)) != path:
                if marks or self.marks.get(first):
                    raise MonitorError(f"{path} is a copy of {first}. Give only the marked one.")
                notes.append(f"{path} is left out: it is a copy of {first}.")
                continue
            for mark in (mark for mark in marks if mark.mark == "fault" and not self.options.end):
                if mark.span[0] > result.duration + EARLY:
                    raise MonitorError(
                        f"{path}: a fault is marked at {mark.start:g} s, but it is only "
                        f"{result.duration:.1f} s long. Give seconds from the recording's start."
                    )
            notes += [f"{path}: {note}" for note in result.cautions]
            yield Outcome(result, marks, self.skips.get(path, []))
        report(stage, 1, 1)


def check_budget(given: float | None, model: Model) -> float:
    """Return the budget that was given, or else the model's."""
    if given is not None:
        settings.check_budget(given)
    return given or model.manifest.calibration.false_stops_per_hour


def count_stops(false_stops: Iterable[FalseStop]) -> int:
    """Return how often these would have stopped an armed robot."""
    return sum(1 + int(each.stretch.length // _REPEAT) for each in false_stops)


def median_delay(faults: Iterable[Fault]) -> float | None:
    """Return the median delay of those that were caught."""
    delays = [fault.delay for fault in faults if fault.delay is not None]
    return median(delays) if delays else None


def within(times: Floats, spans: Iterable[Span]) -> Flags:
    """Say which times lie in any of the spans."""
    inside = np.zeros(len(times), bool)
    for start, end in spans:
        inside |= (times >= start) & (times <= end)
    return inside

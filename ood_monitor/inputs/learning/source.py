"""A first reading of training data: what each source's messages hold, and when they come."""

from array import array
from collections import Counter
from functools import cached_property
from math import nan
from operator import attrgetter
from typing import Any

import numpy as np

from ood_monitor.errors import MonitorError
from ood_monitor.inputs.counts import CHECK_TIMES
from ood_monitor.inputs.fields import joint_field, stamp_path
from ood_monitor.inputs.learning.selection import is_trajectory, joint_names, listing, select
from ood_monitor.inputs.learning.timing import is_steady, timeout_for, usual_longest, usual_period
from ood_monitor.robot.field_paths import type_name
from ood_monitor.robot.layout import Selection, SourceLayout
from ood_monitor.robot.schema import Condition, Source
from ood_monitor.robot.transitions import Floats

_EXAMINED = 50  # messages of each recording, since the first few may be incomplete
_REPEATS_EXAMINED = 200
_MAX_JOINT_NAMES = 4096


class UnheardError(MonitorError):
    """A source has no message in any recording."""


class SourceSurvey:
    """One source over all training recordings."""

    def __init__(self, feed: Source | Condition, is_command: bool) -> None:
        self.feed = feed
        self.joints = feed.joints if isinstance(feed, Source) else ()
        self.runs: list[tuple[array[float], array[float]]] = []  # arrivals, stamps
        self.is_command = is_command
        self._example: Any = None
        self._shapes: Counter[tuple[Selection, ...]] = Counter()
        self._error: MonitorError | None = None
        self._examined = 0
        self._stamp: Any = None
        self._last: Any = None
        self._repeats: list[bool] = []  # for stamps that came twice: was it a mere duplicate?
        self._named: dict[str, None] = {}
        self._joint_heard: dict[str, float] = {}
        self._joint_gaps = array("d")  # of joints that come in messages of their own

    def begin(self) -> None:
        """Start on the next recording."""
        self.runs.append((array("d"), array("d")))
        self._examined, self._joint_heard = 0, {}

    def add(self, arrival: float, body: Any) -> None:
        """Note one message."""
        if self._example is None:
            self._example = body
            self._stamp = attrgetter(path) if (path := stamp_path(body)) else None
        if self.joints and not self._has_joints(arrival, body):
            return
        if self._examined < _EXAMINED:
            self._examined += 1
            try:
                self._shapes[select(self.feed, body)] += 1
            except MonitorError as error:
                self._error = self._error or error
        time = self._stamp(body) if self._stamp else None
        stamp = (time.sec + time.nanosec * 1e-9 or nan) if time else nan
        stamp = stamp if self.feed.topic else arrival
        arrivals, stamps = self.runs[-1]
        if stamps and stamp == stamps[-1] and len(self._repeats) < _REPEATS_EXAMINED:
            self._repeats.append(repr(body) == repr(self._last))
        arrivals.append(arrival)
        stamps.append(stamp)
        self._last = body

    def _has_joints(self, arrival: float, body: Any) -> bool:
        names = joint_names(self.feed.key, body)
        if len(self._named) < _MAX_JOINT_NAMES:
            self._named.update(dict.fromkeys(names))
        present = set(names).intersection(self.joints)
        if self.joints[0] not in present or len(present) < len(self.joints):
            self._joint_gaps.extend({arrival - self._joint_heard.get(j, arrival) for j in present})
        self._joint_heard.update(dict.fromkeys(present, arrival))
        return bool(present) if self.is_command else self.joints[0] in present

    @property
    def trajectory(self) -> bool:
        """Whether its messages are trajectories."""
        return self.is_command and is_trajectory(self.feed) and hasattr(self._example, "points")

    @cached_property
    def stamped(self) -> bool:
        """Whether the stamps tell messages apart. A trajectory's say when it starts instead."""
        steps = np.concatenate([np.diff(stamps) for _, stamps in self.runs])
        coarse = np.mean(steps == 0) > 0.2 if len(steps) else False
        return not (self.trajectory if self.is_command else coarse and np.mean(self._repeats) < 0.5)

    @cached_property
    def timed_by_stamp(self) -> bool:
        """Whether its messages were ordered by their stamps."""
        advancing = sum(np.sum(np.diff(stamps) > 0) for _, stamps in self.runs)
        enough = advancing > 0.25 * sum(len(stamps) for _, stamps in self.runs)
        return bool(
            self.stamped and enough and (self.feed.clock != "arrival" or not self.feed.topic)
        )

    def gaps(self, by_stamp: bool) -> list[Floats]:
        """Give each recording's gaps, less those of duplicates, late messages and jumps back."""
        runs = []
        for arrivals, stamps in self.runs:
            gaps = np.diff(stamps if by_stamp else arrivals)
            fresh = np.diff(stamps) > 0 if self.timed_by_stamp else gaps >= 0
            runs.append(gaps[fresh & (gaps >= 0)])
        return runs

    def times(self, by_stamp: bool) -> list[Floats]:
        """Give each recording's stamps or arrival times, less those that go back."""
        runs = (np.asarray(run[by_stamp]) for run in self.runs)
        return [times[times >= np.fmax.accumulate(times)] for times in runs]

    def layout(self) -> SourceLayout:
        """Settle the source's shape and timing."""
        selections = self._selections()
        arrival_gaps = np.concatenate(self.gaps(by_stamp=False))
        gaps = np.concatenate(self.gaps(by_stamp=self.timed_by_stamp))
        may_idle = self.feed.idle is not None or self.trajectory
        if not (gaps.any() or may_idle):
            on_change = "If it is sent only on change, give it `idle: hold`."
            raise MonitorError(
                f"{self.feed.key} has no two messages at different times, so its rate is unknown. "
                + (on_change if self.feed.topic else CHECK_TIMES)
            )
        period = usual_period(gaps, may_idle) if gaps.any() else 1.0
        every_gap = np.concatenate([gaps, arrival_gaps, self._joint_gaps])
        timeout = self.feed.timeout or timeout_for(every_gap, period, may_idle)
        hold = max(1.25 * period, 1.1 * usual_longest(gaps, timeout))
        joint_hold = max([hold, *(gap for gap in self._joint_gaps if gap <= timeout)])
        return SourceLayout(
            topic=self.feed.key,
            message_type=type_name(self._example) if self.feed.topic else "",
            selections=selections,
            joints=self.joints,
            joint_field=joint_field(self._example) if self.joints else "",
            width=sum(len(self.joints) or s.length or 1 for s in selections),
            rate=float(f"{1 / period:.4g}"),
            timeout=timeout,
            hold=None if may_idle or isinstance(self.feed, Condition) else hold,
            joint_hold=joint_hold if self.joints and not may_idle else None,
            stamp_path=stamp_path(self._example),
            stamped=self.stamped,
            trajectory=self.trajectory,
            steady=is_steady(self.times(self.timed_by_stamp), period),
            spacing=0.8 * float(np.quantile(gaps, 0.001)) if len(gaps) else 0.0,
        )

    def _selections(self) -> tuple[Selection, ...]:
        if self._example is None:
            raise UnheardError(f"{self.feed.key} has no message")
        if missing := [joint for joint in self.joints if joint not in self._named]:
            raise MonitorError(
                f"{self.feed.key} has no joint `{missing[0]}`. "
                f"Its joints are: {listing(self._named)}."
            )
        if self._error and not self._shapes:
            raise self._error
        return self._shapes.most_common(1)[0][0]

    def skew_from(self, lead: "SourceSurvey") -> float:
        """Give the median of how far its stamps run ahead of the lead's; NaN without stamps."""
        skews = [np.empty(0)]
        for (arrivals, stamps), (lead_arrivals, lead_stamps) in zip(
            self.runs, lead.runs, strict=True
        ):
            if lead_arrivals:
                offsets = np.subtract(lead_stamps, lead_arrivals)
                own = np.subtract(stamps, arrivals)
                skews.append(own - np.interp(arrivals, lead_arrivals, offsets))
        known = np.concatenate(skews)
        known = known[np.isfinite(known)]
        return float(np.median(known)) if len(known) else nan

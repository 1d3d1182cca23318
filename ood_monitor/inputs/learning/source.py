"""A first reading of training data: what each source's messages hold, and when they come."""

from array import array
from collections import Counter
from functools import cached_property
from math import nan
from typing import Any

import numpy as np

from ood_monitor.errors import MonitorError
from ood_monitor.inputs.fields import joint_field, stamp_of, stamp_path
from ood_monitor.inputs.learning.selection import is_trajectory, joint_names, listing, select
from ood_monitor.inputs.learning.timing import Times
from ood_monitor.robot.field_paths import type_name
from ood_monitor.robot.layout import Selection, SourceLayout
from ood_monitor.robot.schema import Condition, Source

_EXAMINED = 50  # messages of each recording, since the first few may be incomplete
_REPEATS_EXAMINED = 200
_MAX_JOINT_NAMES = 4096


class UnheardError(MonitorError):
    """A source has no message in any recording."""


class SourceSurvey:
    """One source over all training recordings."""

    def __init__(self, feed: Source | Condition, is_command: bool) -> None:
        self.feed, self.is_command = feed, is_command
        self._joints = feed.joints if isinstance(feed, Source) else ()
        self._runs: list[array[float]] = []  # arrival, stamp, arrival, ...
        self._last: Any = None
        self._shapes: Counter[tuple[Selection, ...]] = Counter()
        self._error: MonitorError | None = None
        self._repeats: list[bool] = []  # for stamps that came twice: was it a mere duplicate?
        self._named: dict[str, None] = {}
        self._joint_heard: dict[str, float] = {}
        self._joint_gaps = array("d")  # of joints that come in messages of their own

    def begin(self) -> None:
        """Start on the next recording."""
        self._runs.append(array("d"))
        self._joint_heard = {}

    def add(self, arrival: float, body: Any) -> None:
        """Note one message."""
        run, last, self._last = self._runs[-1], self._last, body
        if self._joints and not self._has_joints(arrival, body):
            return
        if len(run) < 2 * _EXAMINED:
            try:
                self._shapes[select(self.feed, body)] += 1
            except MonitorError as error:
                self._error = self._error or error
        stamp = arrival
        if self.feed.topic:
            stamp = (sent.sec + sent.nanosec * 1e-9 or nan) if (sent := stamp_of(body)) else nan
        if run and stamp == run[-1] and len(self._repeats) < _REPEATS_EXAMINED:
            self._repeats.append(repr(body) == repr(last))
        run.extend((arrival, stamp))

    def _has_joints(self, arrival: float, body: Any) -> bool:
        names = joint_names(self.feed.key, body)
        if len(self._named) < _MAX_JOINT_NAMES:
            self._named.update(dict.fromkeys(names))
        present = set(names).intersection(self._joints)
        if len(present) < len(self._joints):
            self._joint_gaps.extend({arrival - self._joint_heard.get(j, arrival) for j in present})
        self._joint_heard.update(dict.fromkeys(present, arrival))
        return bool(present) if self.is_command else self._joints[0] in present

    @property
    def _trajectory(self) -> bool:
        return self.is_command and is_trajectory(self.feed) and hasattr(self._last, "points")

    @cached_property
    def _stamped(self) -> bool:
        """Whether the stamps tell messages apart. A trajectory's say when it starts instead."""
        same = np.concatenate([np.diff(run[1::2]) == 0 for run in self._runs])
        coarse = same.sum() > 0.2 * len(same) and np.mean(self._repeats) < 0.5
        return not (self._trajectory if self.is_command else coarse)

    @cached_property
    def times(self) -> Times:
        """When its messages came."""
        usable = self._stamped and (self.feed.clock != "arrival" or not self.feed.topic)
        may_idle = self.feed.idle is not None or self._trajectory
        return Times(self.feed, [np.reshape(run, (-1, 2)) for run in self._runs], usable, may_idle)

    def layout(self) -> SourceLayout:
        """Settle the source's shape and timing."""
        feed, joints, example = self.feed, self._joints, self._last
        if example is None:
            raise UnheardError(f"{feed.key} has no message")
        if missing := [joint for joint in joints if joint not in self._named]:
            raise MonitorError(
                f"{feed.key} has no joint `{missing[0]}`. Its joints are: {listing(self._named)}."
            )
        if self._error and not self._shapes:
            raise self._error
        times, [(selections, _)] = self.times, self._shapes.most_common(1)
        timeout = feed.timeout or times.timeout(self._joint_gaps)
        hold = max(1.25 * times.period, 1.1 * times.usual_longest(timeout))
        joint_hold = max([hold, *(gap for gap in self._joint_gaps if gap <= timeout)])
        return SourceLayout(
            topic=feed.key,
            message_type=type_name(example) if feed.topic else "",
            selections=selections,
            joints=joints,
            joint_field=joint_field(example) if joints else "",
            width=sum(len(joints) or s.length or 1 for s in selections),
            rate=float(f"{1 / times.period:.4g}"),
            timeout=timeout,
            hold=None if times.may_idle or isinstance(feed, Condition) else hold,
            joint_hold=joint_hold if joints and not times.may_idle else None,
            stamp_path=stamp_path(example),
            stamped=self._stamped,
            trajectory=self._trajectory,
            steady=times.steady,
        )

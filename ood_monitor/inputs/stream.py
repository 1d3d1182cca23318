"""One source as it runs: its checked samples, in order and on its clock, and how fresh they are."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import cycle
from math import hypot, inf, isinf, isnan
from operator import attrgetter, mul
from typing import Any

from ood_monitor.errors import MonitorError, printable
from ood_monitor.inputs import fields
from ood_monitor.inputs.clock import Clock, Sample
from ood_monitor.inputs.events import Values
from ood_monitor.inputs.trajectory import read_points
from ood_monitor.robot.description import Description
from ood_monitor.robot.field_paths import Getter, type_name
from ood_monitor.robot.layout import Layout
from ood_monitor.robot.schema import Condition
from ood_monitor.robot.sizes import MAX_MAGNITUDE

NO_STAMP = -inf

# What `Stream.take` did with a message. The last three are also the names of counts.
ACCEPTED, JUMPED, OTHERS = "accepted", "backward_jumps", "others"
INVALID, LATE, DUPLICATE = "invalid", "late", "duplicates"

_MAX_SAMPLES = 8192
_LATE_IN_A_ROW = 3  # this many late messages with rising stamps mean that the clock has gone back


@dataclass
class StreamState:
    """What a stream remembers."""

    clock: Clock
    samples: list[Sample] = field(default_factory=list)
    values: Values = ()  # of the last sample
    heard: float = -inf  # its arrival
    stamp: float = NO_STAMP  # its stamp, if that can order messages
    stepped: float = -inf  # when its clock began, or last leapt while the messages went on
    late: tuple[float, ...] = ()  # stamps of the late messages since the last sample
    fault: str = ""  # why the last message was invalid
    rejected: float = -inf  # its arrival


class Stream(StreamState):
    """Checks the messages of `description.feeds[index]`, and keeps the samples still needed."""

    def __init__(self, description: Description, layout: Layout, index: int) -> None:
        self.index = index
        self.feed = feed = description.feeds[index]
        self.layout = source = layout.sources[index]
        super().__init__(Clock(1 / source.rate, source.is_steady))
        self.first = sum(each.width for each in layout.sources[:index])  # in states, then actions
        self.is_condition = isinstance(feed, Condition)
        self.is_command = index >= len(description.state) and not self.is_condition
        shares_clock = feed.clock == "stamp" or (feed.clock == "auto" and source.by_stamp)
        self.by_stamp = shares_clock or index == layout.pace.lead
        self.idle = feed.idle or ("hold" if source.trajectory else None)
        self.timeout = feed.timeout or source.timeout
        table = f"the table {feed.file or ''}".strip()
        self.label = printable(
            feed.topic or (f"`{feed.cells[0]}` in {table}" if feed.sparse else table)
        )
        names = (*layout.state_names, *layout.action_names, source.selections[0].path)
        self.names = names[self.first : self.first + source.width]
        self._nullable = {i - self.first for i in layout.nullable} & set(range(source.width))
        self._period, self._tabular = 1 / source.rate, feed.topic is None
        self._ordered = source.stamped and (self._tabular or feed.clock != "arrival")
        self._stamp: Getter | None = attrgetter(source.stamp_path) if source.stamp_path else None
        if not (self._tabular or source.message_type):  # the model was trained without this topic
            self._stamp = fields.stamp_of
        self._scale = () if isinstance(feed, Condition) or source.trajectory else feed.scale
        self.joints = None
        if isinstance(feed, Condition):
            self._read = fields.read_condition(feed)
        elif source.trajectory:
            self._read = lambda body: read_points(body, source)
        elif source.joints:
            self.joints = fields.JointReader(source, self.is_command, bool(self._nullable))
        else:
            self._read = fields.read_selections(source.selections, self._tabular)

    def take(self, body: Any, arrival: float, now: float) -> str:
        """Take in a message. `now` is its `arrival` on a clock that never goes back."""
        stamp, nanos = arrival if self._tabular and self._ordered else NO_STAMP, 0
        try:
            values = self.joints.read(body, now) if self.joints else self._read(body)
            if values is None:
                return OTHERS
            if not (hypot(*values) < MAX_MAGNITUDE or self.layout.trajectory):
                values = self._checked(values)
            if self._stamp and (sent := self._stamp(body)):
                nanos = sent.sec * 1_000_000_000 + sent.nanosec
                # Zero means "not set", except in the first message with `clock: stamp`.
                if self._ordered and (nanos or (self.feed.clock == "stamp" and not self.values)):
                    stamp = nanos * 1e-9
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            self.fault, self.rejected = f"{self.label}: {self._misfit(body, error)}", now
            return INVALID
        if self._scale:
            values = self._scaled(values)
        gap, outcome, samples = stamp - self.stamp, ACCEPTED, self.samples
        if self.late or not 0.75 < gap / self._period < 1.25:
            outcome = self._order(stamp, now, values)
            if outcome in (LATE, DUPLICATE):
                return outcome
            self._follow_step(outcome == JUMPED or self.heard == -inf, gap, now)
        if len(samples) >= _MAX_SAMPLES:
            del samples[: _MAX_SAMPLES // 2]
        raw = stamp if self.by_stamp and stamp != NO_STAMP else now
        samples.append(Sample(values, now, nanos, raw, raw))
        self.clock.read(samples)
        self.values, self.heard, self.stamp, self.fault, self.late = values, now, stamp, "", ()
        return outcome

    def news(self) -> list[tuple[int, Values]]:
        """Give the signals that the last message brought, in runs, each with its first column."""
        if self.joints and len(self.joints.slots) < len(self.joints.joints):
            values, count = self.joints.values, len(self.joints.joints)
            columns = (i for slot in self.joints.slots for i in range(slot, len(values), count))
            return [(self.first + i, self._scaled(values)[i : i + 1]) for i in columns]
        return [] if self.is_condition or self.layout.trajectory else [(self.first, self.values)]

    def postpone(self, seconds: float) -> None:
        """Leave `seconds` out of this source's silence; -inf makes it one never heard."""
        self.heard += seconds
        if self.joints:
            self.joints.heard = [heard + seconds for heard in self.joints.heard]
        if seconds == -inf:
            self.samples, self.values, self.stamp = [], (), NO_STAMP
            self.clock.late = 0

    def oldest(self) -> float:
        """Say when the least fresh part was last heard; -inf for never."""
        return min(self.heard, *self.joints.heard) if self.joints else self.heard

    def silent_part(self) -> tuple[str, tuple[str, ...]]:
        """Name the silent part and its signals: the missing joints, or else the whole source."""
        missing = self.joints.missing(self.timeout / 2) if self.joints else []
        if not (self.joints and missing):
            return self.label, self.names
        joints = self.joints.joints
        signals = (name for name, joint in zip(self.names, cycle(joints)) if joint in missing)
        part = f"joint {', '.join(f'`{joint}`' for joint in missing)} on {self.label}"
        if len(missing) == len(joints) and self.joints.names:
            part += f" (its joints are {', '.join(self.joints.names[:12])})"
        return printable(part), tuple(signals)

    def _scaled(self, values: Values) -> Values:
        return list(map(mul, values, cycle(self._scale))) if self._scale else values

    def _follow_step(self, afresh: bool, gap: float, now: float) -> None:
        if afresh:
            self.clock.settle(self.samples)
            self.clock.time = -inf
        elif self.stamp == NO_STAMP or not (self.clock.steady and self.by_stamp):
            return
        # A leap in the stamps of punctual messages is their clock's: a delay would show in both.
        if afresh or (
            self.heard - self.stamp - self.clock.age < self._period / 4
            and 2 * abs(now - self.heard - self._period) < abs(gap - self._period)
        ):
            self.stepped = now
            self.clock.forget_ages()

    def _checked(self, values: Values) -> Values:
        """Refuse what is not finite, and bring the rest into the range that can be scored."""
        for i, (name, value) in enumerate(zip(self.names, values, strict=True)):
            if isinf(value) or (isnan(value) and i not in self._nullable):
                raise fields.BadValueError(f"`{name}` is {value:g}")
        return [min(max(value, -MAX_MAGNITUDE), MAX_MAGNITUDE) for value in values]

    def _misfit(self, body: Any, error: Exception) -> str:
        if isinstance(error, fields.BadValueError):
            return str(error)
        found, trained = type_name(body), self.layout.message_type
        reason = f"no field `{error.name}`" if isinstance(error, AttributeError) else error
        types = f" (it is a {found}, and was a {trained})" if trained not in ("", found) else ""
        return f"not the trained layout: {reason}{types}"

    def _order(self, stamp: float, now: float, values: Values) -> str:
        """Decide about a message whose stamp is not simply a period after the last."""
        if self.heard == -inf:
            return ACCEPTED
        if (stamp == NO_STAMP) != (self.stamp == NO_STAMP):
            return JUMPED
        if stamp < self.stamp:
            self.late = (*self.late, stamp) if self.late and stamp > self.late[-1] else (stamp,)
            stays = self.stamp - stamp > self.timeout or len(self.late) >= _LATE_IN_A_ROW
            return JUMPED if stays else LATE
        if self.late and now - self.heard > stamp - self.stamp + self._period / 2:
            return JUMPED  # the skipped messages were not late: the clock had stepped back
        repeated = stamp == self.stamp and (stamp != NO_STAMP or now == self.heard)
        if repeated and list(values) == list(self.values):
            if self.is_command:  # it is still being sent
                self.heard, self.fault = now, ""
            return DUPLICATE
        return ACCEPTED


def open_streams(
    description: Description, layout: Layout, timeouts: Mapping[str, float]
) -> list[Stream]:
    """Make a stream for each of `description.feeds`. `timeouts` overrides those of topics."""
    if unknown := sorted(set(timeouts) - set(description.topics)):
        raise MonitorError(
            f"a timeout is set for {unknown[0]}, which the model does not read. "
            f"It reads: {', '.join(description.topics)}."
        )
    streams = [Stream(description, layout, i) for i in range(len(layout.sources))]
    for stream in streams:
        stream.timeout = timeouts.get(stream.feed.key, stream.timeout)
    return streams

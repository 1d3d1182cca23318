"""One source as it runs: its checked samples, in order, and how fresh they are."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from math import hypot, inf, isfinite, isnan
from operator import attrgetter
from typing import Any

from ood_monitor.errors import MonitorError, printable
from ood_monitor.inputs.events import Values
from ood_monitor.inputs.fields import JointReader, WrongLengthError, read_condition, read_selections
from ood_monitor.robot.description import Description
from ood_monitor.robot.field_paths import type_name
from ood_monitor.robot.layout import Layout, SourceLayout
from ood_monitor.robot.schema import Condition, Source
from ood_monitor.robot.sizes import MAX_MAGNITUDE

NO_STAMP = -inf

# What `Stream.take` did with a message. JUMPED is a sample too, but on a new clock.
SKIPPED, ACCEPTED, JUMPED, REJECTED = range(4)

_MAX_SAMPLES = 8192
_LATE_IN_A_ROW = 3  # this many late messages with rising stamps mean that the clock has gone back


@dataclass(slots=True)
class Sample:
    """One message's values. A `Clock` fills in the fields from `time` on."""

    stamp: float
    arrival: float
    values: Values
    nanos: int = 0  # the stamp as it was sent; 0 if there is none
    time: float = 0.0  # when it was measured, on the clock of its stamps or else of its arrival
    after_loss: bool = False
    sure: bool = True
    due: float = 0.0  # for the lead: when it would have arrived on an idle computer


class Stream:
    """Checks one source's messages, and keeps the samples that alignment may still need."""

    def __init__(
        self,
        feed: Source | Condition,
        layout: SourceLayout,
        names: Sequence[str],
        nullable: Sequence[int],
        is_command: bool,
        oddities: set[str],
    ) -> None:
        self.feed, self.layout, self.names, self.is_command = feed, layout, names, is_command
        table = f"the table {feed.file or ''}".strip()
        self.label = printable(
            feed.topic or (f"`{feed.cells[0]}` in {table}" if feed.sparse else table)
        )
        self.timeout = layout.timeout
        self.samples: list[Sample] = []
        self.heard = -inf  # arrival of the last sample
        self.stamp = NO_STAMP  # its stamp, if that can order messages
        self.gap = 0.0  # from the stamp before that
        self.fault = ""  # why the last message was invalid
        self.rejected = -inf  # its arrival
        self.glitched = -inf  # arrival of the last huge value
        self.glitch = ""  # its signal
        self.late: Sequence[float] = ()  # stamps of the late messages since the last sample
        self.joints = JointReader(layout, is_command, bool(nullable)) if layout.joints else None
        self._nullable, self._oddities = frozenset(nullable), oddities
        self._tabular = feed.topic is None
        self._read = (
            read_condition(feed)
            if isinstance(feed, Condition)
            else read_selections(layout.selections, self._tabular)
        )
        self._time: Callable[[Any], Any] | None = (
            attrgetter(layout.stamp_path) if layout.stamp_path else None
        )
        self._ordered = layout.stamped and (self._tabular or feed.clock != "arrival")

    def take(self, body: Any, arrival: float, now: float) -> int:
        """Take in a message. `now` is its `arrival` on a clock that never jumps."""
        stamp, nanos = NO_STAMP, 0
        try:
            values = self.joints.read(body, now) if self.joints else self._read(body)
            if values is None:
                return SKIPPED
            if not hypot(*values) < MAX_MAGNITUDE and not self._acceptable(values, now):
                return self._reject(now)
            if self._time:
                time = self._time(body)
                nanos = time.sec * 1_000_000_000 + time.nanosec
                if self._ordered:
                    stamp = time.sec + time.nanosec * 1e-9 or self._zero_stamp()
            elif self._tabular and self._ordered:
                stamp = arrival
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            self.fault = f"{self.label}: {self._misfit(body, error)}"
            return self._reject(now)
        advances = stamp > self.stamp > NO_STAMP and not self.late
        outcome = ACCEPTED if advances else self._judge_order(stamp, now, values)
        if outcome:
            if len(self.samples) >= _MAX_SAMPLES:
                del self.samples[: _MAX_SAMPLES // 2]
            self.samples.append(Sample(stamp, now, values, nanos))
            self.gap, self.heard, self.stamp = stamp - self.stamp, now, stamp
            self.fault, self.late = "", ()
        return outcome

    def forget(self) -> None:
        """Become a source that has not been heard yet."""
        self.samples, self.heard, self.stamp = [], -inf, NO_STAMP
        if self.joints:
            self.joints.heard = [-inf] * len(self.joints.heard)

    def oldest(self) -> float:
        """Say when the least fresh part was last heard; -inf for never."""
        return min(self.heard, *self.joints.heard) if self.joints else self.heard

    def silent_part(self) -> tuple[str, tuple[str, ...]]:
        """Name the silent part and its signals: the missing joints, or else the whole source."""
        missing = self.joints.missing(self.timeout / 2) if self.joints else []
        if not (self.joints and missing):
            return self.label, tuple(self.names)
        joints = self.joints.joints
        signals = (name for i, name in enumerate(self.names) if joints[i % len(joints)] in missing)
        part = f"joint {', '.join(f'`{joint}`' for joint in missing)} on {self.label}"
        if len(missing) == len(joints) and self.joints.names:
            part += f" (its joints are {', '.join(self.joints.names[:12])})"
        return printable(part), tuple(signals)

    def _misfit(self, body: Any, error: Exception) -> str:
        if isinstance(error, WrongLengthError):
            return str(error)
        found, trained = type_name(body), self.layout.message_type
        field = error.name if isinstance(error, AttributeError) else None
        reason = f"no field `{field}`" if field else error
        types = f" (it is a {found}, and was a {trained})" if trained not in ("", found) else ""
        return f"not the trained layout: {reason}{types}"

    def _zero_stamp(self) -> float:
        # A zero stamp means "not set", except in the first message of a source with `clock: stamp`.
        return 0.0 if self.feed.clock == "stamp" and self.heard == -inf else NO_STAMP

    def _judge_order(self, stamp: float, now: float, values: Values) -> int:
        """Decide about a message whose stamp does not simply advance."""
        if self.heard == -inf:
            return ACCEPTED
        if (stamp == NO_STAMP) != (self.stamp == NO_STAMP):
            return JUMPED
        if stamp < self.stamp:
            self.late = (*self.late, stamp) if self.late and stamp > self.late[-1] else (stamp,)
            if self.stamp - stamp > self.timeout or len(self.late) >= _LATE_IN_A_ROW:
                return JUMPED
            self._oddities.add("late")
            return SKIPPED
        if self.late and (now - self.heard) > (stamp - self.stamp) + 0.5 / self.layout.rate:
            return JUMPED  # the skipped messages were not late: the clock had stepped back
        repeated = stamp == self.stamp and (stamp != NO_STAMP or now == self.heard)
        if repeated and self.samples and list(values) == list(self.samples[-1].values):
            self._oddities.add("duplicates")
            if self.is_command:  # it is still being sent
                self.heard, self.fault = now, ""
            return SKIPPED
        return ACCEPTED

    def _acceptable(self, values: Values, now: float) -> bool:
        bad = [
            (name, value)
            for i, (name, value) in enumerate(zip(self.names, values, strict=True))
            if not (abs(value) < MAX_MAGNITUDE or (isnan(value) and i in self._nullable))
        ]
        if not bad:
            return True
        name, value = next((pair for pair in bad if not isfinite(pair[1])), bad[0])
        # One finite glitch is dropped, and never stops the robot.
        if not isfinite(value) or now - self.glitched <= self.timeout:
            self.fault = f"{self.label}: `{name}` is {value:g}"
        self.glitched, self.glitch = now, name
        return False

    def _reject(self, now: float) -> int:
        self.rejected = now
        self._oddities.add("invalid")
        return REJECTED


def open_streams(
    description: Description, layout: Layout, timeouts: Mapping[str, float], oddities: set[str]
) -> list[Stream]:
    """Make a stream for each of `description.feeds`. `timeouts` overrides those of topics.

    The streams add to `oddities` the names under which a message is to be counted.
    """
    if unknown := sorted(set(timeouts) - set(description.topics)):
        raise MonitorError(
            f"a timeout is set for {unknown[0]}, which the model does not read. "
            f"It reads: {', '.join(description.topics)}."
        )
    when = description.monitor_when
    names = (*layout.state_names, *layout.action_names, str(when and (when.field or when.column)))
    states = len(layout.state_names)
    nullable = {*layout.state_encoding.nullable}
    nullable.update(states + i for i in layout.action_encoding.nullable)
    streams: list[Stream] = []
    first = 0
    for feed, source in zip(description.feeds, layout.sources, strict=True):
        columns = range(first, first + source.width)
        is_command = isinstance(feed, Source) and len(streams) >= len(description.state)
        own_names = [names[i] for i in columns]
        own_nullable = [i - first for i in columns if i in nullable]
        stream = Stream(feed, source, own_names, own_nullable, is_command, oddities)
        stream.timeout = timeouts.get(feed.key) or feed.timeout or source.timeout
        streams.append(stream)
        first += source.width
    return streams

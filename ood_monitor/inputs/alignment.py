"""Samples of several sources to transitions: a pure function of their stamps and arrival times.

A frame is one of the lead source's samples, chosen by the pacer. It waits, for a bounded time,
until the other states at its time and the command in force at the frame before it are known.
Two frames in a row make a transition.
"""

from collections import Counter
from collections.abc import Sequence
from math import inf
from typing import Any, NamedTuple

from ood_monitor.inputs.fields import Values
from ood_monitor.inputs.memory import Resumable
from ood_monitor.inputs.pacing import GAP, Pacer
from ood_monitor.inputs.pairing import Follower
from ood_monitor.inputs.stream import Stream
from ood_monitor.robot.description import Description
from ood_monitor.robot.layout import Layout

_CONDITION_WAIT = 5.0  # seconds


class Step(NamedTuple):
    """One transition, in raw values."""

    state: Values
    action: Values
    next_state: Values
    arrival: float  # of the lead source's message with the next state
    nanos: int  # that message's stamp; 0 if it has none
    start: bool  # it does not continue the step before
    monitored: bool  # the description's condition held at both states
    frozen: str = ""  # set if a source has begun to look frozen: the likely reason for any alarm


# stamp, arrival, the lead's values, its stamp in nanoseconds, whether it follows the frame before
Frame = tuple[float, float, Values, int, bool]


class Aligner(Resumable):
    """Turns the streams' samples into `steps`, which the caller takes away."""

    REMEMBERS = (
        *("pacer", "followers", "waiting", "previous", "follows", "chained"),
        *("due", "lost", "lost_since", "began"),
    )

    def __init__(
        self,
        description: Description,
        layout: Layout,
        streams: Sequence[Stream],
        counts: Counter[str],
    ) -> None:
        self.lead = streams[layout.pace.lead]
        self.pacer = Pacer(layout, counts)
        paired = [None if stream is self.lead else Follower(stream, layout) for stream in streams]
        self.followers = [follower for follower in paired if follower]
        self.steps: list[Step] = []
        self.waiting: list[Frame] = []
        self.previous: Any = None  # stamp, arrival, state and condition of the last whole frame
        self.follows = False  # the next frame follows the last one
        self.chained = False  # the next step continues the last one
        self.due = inf  # when the first waiting frame stops waiting
        self.lost = 0  # frames in a row that could not be joined to the one before
        self.lost_since = 0.0
        self.began = inf  # arrival of the first frame that lacked the condition
        self._counts = counts
        self._states = paired[: len(description.state)]
        self._commands = [f for f in self.followers if f.stream.is_command]
        self._sensors = [f for f in self.followers if not f.stream.is_command]
        self._condition = paired[-1] if description.monitor_when else None

    def add_frame(self, now: float) -> None:
        """Consider the lead source's newest sample."""
        samples, time = self.lead.samples, self.lead.time
        stamp, arrival, values = samples[-1]
        del samples[:-1]
        kind = self.pacer.offer(stamp, arrival)
        if not kind:
            return
        for follower in self.followers:
            follower.compare_clocks(stamp, arrival)
        nanos = time.sec * 1_000_000_000 + time.nanosec if time else 0
        self.waiting.append((stamp, arrival, values, nanos, self.follows and kind != GAP))
        self.follows = True
        self.release(now)

    def release(self, now: float) -> None:
        """Finish the frames that have nothing left to wait for."""
        waiting = self.waiting
        while waiting:
            frame, previous = waiting[0], self.previous
            for follower in self._sensors:
                if (due := follower.settled_at(frame[0], frame[1])) >= now:
                    self.due = due
                    return
            for follower in self._commands if frame[4] and previous else ():
                if (due := follower.settled_at(previous[0], previous[1])) >= now:
                    self.due = due
                    return
            del waiting[0]
            self._finish(frame)
        self.due = inf

    def interrupt(self) -> None:
        """Finish all frames with what is known, and score nothing across this moment."""
        self.release(inf)
        self.follows = False

    def cut(self) -> None:
        """Begin an episode with the next sample."""
        self.follows, self.lost = False, 0
        self.pacer.restart()

    def restart(self) -> None:
        """Start again on a clock that has jumped."""
        self.interrupt()
        self.pacer.restart()
        for follower in self.followers:
            follower.restart()

    def _finish(self, frame: Frame) -> None:
        stamp, arrival, own, nanos, follows = frame
        previous, self.previous = self.previous, None
        chained, self.chained = self.chained, False
        state: list[float] = []
        for follower in self._states:
            values = follower.value_at(stamp, arrival) if follower else own
            if values is None:
                self._counts["unpaired"] += 1
                self._lose(arrival)
                return
            state += values
        monitored = not self._condition or self._holds(self._condition, stamp, arrival)
        self.previous = stamp, arrival, state, monitored
        if not (follows and previous):
            self._lose(arrival)
            return
        self.lost = 0
        action: list[float] = []
        for follower in self._commands:
            values = follower.value_at(previous[0], previous[1])
            if values is None:
                self._counts["uncommanded"] += 1
                return
            action += values
        self.chained = monitored = monitored and previous[3]
        fields = previous[2], action, state, arrival, nanos, not chained, monitored, ""
        self.steps.append(tuple.__new__(Step, fields))  # a third of the cost of `Step(...)`

    def _holds(self, condition: Follower, stamp: float, arrival: float) -> bool:
        if values := condition.value_at(stamp, arrival):
            return values[0] == 1
        # Its first message may be on its way. If none comes, the robot must not go unwatched.
        self.began = min(self.began, arrival)
        return arrival > self.began + min(condition.stream.timeout, _CONDITION_WAIT)

    def _lose(self, arrival: float) -> None:
        if not self.lost:
            self.lost_since = arrival
        self.lost += 1

"""Samples of several sources to transitions: a pure function of their stamps and arrival times.

The *lead* is the state source that sets the pace, and the other sources are its *followers*. A
*frame* is a sample of the lead that is picked for scoring. It waits, for a bounded time, until the
other states at its time and the command in force at the frame before it are known. Two frames in a
row make a transition.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from math import inf

from ood_monitor.inputs.events import Step, Values
from ood_monitor.inputs.pacing import Frame, Pacer
from ood_monitor.inputs.pairing import Follower
from ood_monitor.inputs.stream import Sample, Stream
from ood_monitor.robot.description import Description
from ood_monitor.robot.layout import Layout

_CONDITION_WAIT = 5.0  # seconds to wait for the first message of `monitor_when`
_LONGEST_LOSS = 0.5  # seconds; after a longer one, a new episode begins


@dataclass(slots=True)
class Moment:
    """The robot's whole state at a frame."""

    sample: Sample
    state: Values
    monitored: bool


class Aligner:
    """Turns the streams' samples into `steps`, which the caller takes away."""

    def __init__(
        self,
        description: Description,
        layout: Layout,
        streams: Sequence[Stream],
        counts: Counter[str],
    ) -> None:
        self.lead = streams[layout.pace.lead]
        paired = [None if stream is self.lead else Follower(stream, layout) for stream in streams]
        self.followers = [follower for follower in paired if follower]
        self.pacer = Pacer(layout, counts, any(each.times_arrivals for each in self.followers))
        self.steps: list[Step] = []
        self.waiting: list[Frame] = []
        self.previous: Moment | None = None
        self.lost: int | None = None  # transitions lost since the last step; None: a new episode
        self.due = inf  # when the first waiting frame stops waiting
        self.began = inf  # arrival of the first frame that lacked the condition
        self.obstacle = "", ""  # why most transitions were lately lost, and the source to blame
        self.votes = 0.0  # transitions by which that reason leads the others
        self.erratic = ""  # names a source whose clock is erratic, if there is one
        self.mode = ""
        self._counts, self._most_lost = counts, max(2, _LONGEST_LOSS * layout.rate)
        self._follower_of = {follower.stream: follower for follower in self.followers}
        self._states = paired[: len(description.state)]
        self._commands = [f for f in self.followers if f.stream.is_command]
        self._sensors = [f for f in self.followers if not f.stream.is_command]
        self._condition = paired[-1] if description.monitor_when else None

    def add(self, stream: Stream, now: float, jumped: bool = False) -> None:
        """Take a stream's newest sample. `jumped`: its clock has stepped."""
        if stream is not self.lead:
            follower = self._follower_of[stream]
            follower.add(jumped)
            follower.compare_clocks(self.lead, stream, jumped, self.pacer.real_time)
        else:
            if jumped:
                self.cut("mistimed")
            for follower in self.followers:
                follower.compare_clocks(stream, stream, jumped, self.pacer.real_time)
            del stream.samples[:-1]
            frames = self.pacer.add(stream.samples[0])
            if not frames and self.pacer.thinned:
                self._blame("mistimed")
            self.waiting += frames
        if self.waiting or self.pacer.unplaced:
            self.release(now)

    def release(self, now: float) -> None:
        """Finish the frames that have nothing left to wait for."""
        if now > self.pacer.due:
            self.waiting += self.pacer.decide()
        waiting, real_time = self.waiting, self.pacer.real_time
        while waiting:
            frame, previous = waiting[0], self.previous
            for follower in self._sensors:
                if (due := follower.settled_at(frame.sample, real_time)) >= now:
                    self.due = min(due, self.pacer.due)
                    return
            if previous and not frame.obstacle:
                for follower in self._commands:
                    if (due := follower.settled_at(previous.sample, real_time)) >= now:
                        self.due = min(due, self.pacer.due)
                        return
            del waiting[0]
            self._finish(frame, real_time)
        self.due = self.pacer.due

    def cut(self, reason: str) -> None:
        """Make no transition across this moment."""
        self.waiting += self.pacer.restart()
        self._blame(reason)

    def interrupt(self) -> None:
        """Cut here, and finish all waiting frames with what is known."""
        self.cut("unready")
        self.release(inf)

    def awaits_condition(self, now: float) -> bool:
        """Say whether the condition has not been heard yet, and may still be on its way."""
        if not self._condition or self._condition.stream.samples:
            return False
        return now <= self.began + min(self._condition.stream.timeout, _CONDITION_WAIT)

    def _finish(self, frame: Frame, real_time: bool) -> None:
        sample, previous, self.previous = frame.sample, self.previous, None
        if not frame.steps:
            self.lost = None
        if not sample.sure:
            return self._lose(frame, frame.obstacle or "mistimed")
        state: list[float] = []
        for follower in self._states:
            values = follower.value_at(sample, real_time) if follower else sample.values
            if values is None:
                return self._lose(frame, "unpaired", follower)
            state += values
        monitored = not self._condition or self._holds(self._condition, sample, real_time)
        self.previous = Moment(sample, state, monitored)
        if frame.obstacle or not previous:
            return self._lose(frame, frame.obstacle)
        action: list[float] = []
        for follower in self._commands:
            values = follower.value_at(previous.sample, real_time)
            if values is None:
                return self._lose(frame, "uncommanded", follower)
            action += values
        lost, monitored = self.lost, monitored and previous.monitored
        self.lost = 0 if monitored else None
        if self.erratic or lost != 0:
            clocks = (self.pacer.clock, self.lead), *((f.clock, f.stream) for f in self.followers)
            self.erratic = next((stream.label for clock, stream in clocks if clock.erratic), "")
        about = sample.arrival, sample.nanos, lost != 0, monitored, lost or 0
        fields = previous.state, action, state, *about, "", self.erratic, self.mode
        # `tuple.__new__` takes a third of the time of `Step(...)`.
        return self.steps.append(tuple.__new__(Step, fields))

    def _holds(self, condition: Follower, frame: Sample, real_time: bool) -> bool:
        values = condition.value_at(frame, real_time)
        if not values and (samples := condition.stream.samples):
            values = samples[-1].values  # a condition changes rarely, so the newest will do
        if values:
            return values[0] == 1
        # Wait a while for the condition's first message. Then monitor anyway, to be safe.
        self.began = min(self.began, frame.arrival)
        return not self.awaits_condition(frame.arrival)

    def _lose(self, frame: Frame, obstacle: str, culprit: Follower | None = None) -> None:
        if self.lost is not None:
            lost = self.lost + frame.steps
            self.lost = lost if lost <= self._most_lost else None
        if obstacle not in ("", "start"):
            self._counts[obstacle] += 1
            if frame.obstacle == "gaps":  # these were lost whether or not the frame is paired
                self._blame("gaps", transitions=frame.steps)
            else:
                self._blame(obstacle, culprit.stream.label if culprit else "")

    def _blame(self, reason: str, source: str = "", transitions: int = 1) -> None:
        """Keep a running majority vote, with a lead small enough for a new reason to overturn."""
        votes = self.votes + (transitions if (reason, source) == self.obstacle else -transitions)
        if votes < 0:
            self.obstacle = reason, source
        self.votes = min(abs(votes), self._most_lost)

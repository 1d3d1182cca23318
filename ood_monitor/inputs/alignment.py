"""Samples of several sources to transitions: a pure function of their stamps and arrival times.

The *lead* is the state source that sets the pace, and the other sources are its *followers*. A
frame waits, for a bounded time, until the other states at its time and the command in force at the
frame before it are known. Two frames in a row make a transition.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from math import inf

from ood_monitor.inputs.events import Step
from ood_monitor.inputs.frames import Frame, Frames
from ood_monitor.inputs.pairing import Follower, TrajectoryFollower
from ood_monitor.inputs.stream import Stream
from ood_monitor.robot.layout import Layout

_CONDITION_WAIT = 5.0  # seconds to wait for the first message of `monitor_when`
_LONGEST_LOSS = 0.5  # seconds; after a longer one, a new episode begins
_ERRATIC = 0.1  # a clock's jitter with which a loss cannot be told from a delay


@dataclass
class AlignerState:
    """What is remembered between frames."""

    done: int = 0  # 1 once the first of the frames is a finished one
    lost: int | None = None  # transitions lost since the last step; None: a new episode
    due: float = inf  # when the first waiting frame stops waiting
    began: float = inf  # arrival of the first frame that lacked the condition
    obstacle: tuple[str, str] = "gaps", ""  # why most were lately lost, and whose fault
    votes: float = 0.0  # transitions by which that reason leads the others
    losses: float = 0.0  # among about the last hundred transitions


class Aligner(AlignerState):
    """Turns the streams' samples into `steps`, which the caller takes away."""

    def __init__(self, layout: Layout, streams: Sequence[Stream], counts: Counter[str]) -> None:
        super().__init__()
        self.lead = streams[layout.pace.lead]
        self.pacer = Frames(self.lead, layout, counts)
        self.followers = [
            TrajectoryFollower(stream, self.pacer, layout)
            if stream.layout.trajectory
            else Follower(stream, self.pacer)
            for stream in streams
            if stream is not self.lead
        ]
        self.steps: list[Step] = []
        self._counts, self._most_lost = counts, max(2, _LONGEST_LOSS * layout.rate)
        self._streams, self._speeds = streams, layout.velocities[len(layout.state_names) :]
        self._commands = [each for each in self.followers if each.stream.is_command]
        self._sensors = [each for each in self.followers if not each.stream.is_command]
        self._states: list[Follower | None] = [
            each for each in self._sensors if not each.stream.is_condition
        ]
        self._states.insert(layout.pace.lead, None)
        self._condition = self._sensors[-1] if streams[-1].is_condition else None

    def add(self, stream: Stream, now: float, jumped: bool) -> None:
        """Take a stream's newest sample. `jumped`: its clock has gone back."""
        pacer = self.pacer
        if stream is self.lead:
            if jumped:
                self.cut("mistimed", newest=True)
            pacer.advance()
            if pacer.thinned and now - pacer.frames[-1].sample.arrival > 2 * pacer.step:
                self._blame("mistimed")
        elif jumped:
            del stream.samples[:-1]  # their times are on the old clock
        framed = stream is self.lead and pacer.framed == pacer.time
        if framed or stream.stepped == now:
            for follower in self.followers:
                follower.compare_clocks()
        if len(pacer.frames) > self.done or self.lead.samples:
            self.release(now)

    def release(self, now: float) -> None:
        """Finish the frames that have nothing left to wait for."""
        pacer, frames = self.pacer, self.pacer.frames
        if now > pacer.due:
            self.lead.clock.settle(self.lead.samples)
            pacer.advance()
        self.due = pacer.due
        while len(frames) > self.done:
            frame = frames[self.done]
            previous = frames[0] if self.done and frames[0].state and not frame.obstacle else None
            for follower in self.followers:
                asked = previous if follower.stream.is_command else frame
                if asked and (due := follower.settled_at(asked)) >= now:
                    self.due = min(self.due, due)
                    return
            del frames[: self.done]
            self.done = 1
            self._finish(frame, previous)

    def cut(self, reason: str, newest: bool = False) -> None:
        """Make no transition across this moment, or with `newest` up to the lead's last sample."""
        self.pacer.restart(newest)
        self._blame(reason)

    def interrupt(self) -> None:
        """Cut here, and finish all waiting frames with what is known."""
        self.pacer.restart()
        self.release(inf)

    def awaits_condition(self, now: float) -> bool:
        """Say whether the condition has not been heard yet, and may still be on its way."""
        if not self._condition or self._condition.stream.values:
            return False
        return now <= self.began + min(self._condition.stream.timeout, _CONDITION_WAIT)

    def _finish(self, frame: Frame, previous: Frame | None) -> None:
        sample = frame.sample
        if not sample.sure:
            return self._lose(frame, frame.obstacle or "mistimed")
        state: list[float] = []
        for follower in self._states:
            values = follower.value_at(frame) if follower else sample.values
            if values is None:
                return self._lose(frame, "unpaired", follower)
            state += values
        frame.state = state
        if condition := self._condition:
            # A condition changes rarely, so the newest will do. With none, monitor, to be safe.
            values = condition.value_at(frame) or condition.stream.values
            self.began = min(self.began, sample.arrival)
            frame.monitored = (
                values[0] == 1 if values else not self.awaits_condition(sample.arrival)
            )
        if not previous:
            return self._lose(frame, frame.obstacle)
        action: list[float] = []
        for follower in self._commands:
            if (values := follower.value_at(previous)) is None:
                return self._lose(frame, "uncommanded", follower)
            action += values
        if previous.speed != 1:
            pairs = zip(action, self._speeds, strict=True)
            action = [value * previous.speed if slowed else value for value, slowed in pairs]
        lost, monitored = self.lost, frame.monitored and previous.monitored
        self.lost, self.losses = 0 if monitored else None, 0.99 * self.losses + bool(lost)
        erratic = ""
        if self.losses > 3:
            erratic = next((s.label for s in self._streams if s.clock.jitter > _ERRATIC), "")
        about = sample.arrival, sample.nanos, lost != 0, monitored, lost or 0
        fields = previous.state, action, state, *about, "", erratic, frame.mode, frame.seconds
        # `tuple.__new__` takes a third of the time of `Step(...)`.
        return self.steps.append(tuple.__new__(Step, fields))

    def _lose(self, frame: Frame, obstacle: str, culprit: Follower | None = None) -> None:
        steps = max(1, round(frame.seconds / self.pacer.step))
        goes_on = self.lost is not None and frame.seconds and self.lost + steps <= self._most_lost
        self.lost = (self.lost or 0) + steps if goes_on else None
        if obstacle not in ("", "start"):
            self._counts[obstacle] += 1
            if frame.obstacle == "gaps":  # these were lost whether or not the frame is paired
                self._blame("gaps", transitions=steps)
            else:
                self._blame(obstacle, culprit.stream.label if culprit else "")

    def _blame(self, reason: str, source: str = "", transitions: int = 1) -> None:
        """Keep a running majority vote, with a lead small enough for a new reason to overturn."""
        votes = self.votes + (transitions if (reason, source) == self.obstacle else -transitions)
        if votes < 0:
            self.obstacle = reason, source
        self.votes = min(abs(votes), self._most_lost)

"""Turns messages and time into the events of `events.py`. Start reading at `receive`."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from math import inf
from operator import itemgetter
from typing import Any

from ood_monitor.inputs.alignment import Aligner
from ood_monitor.inputs.coverage import Coverage, explain
from ood_monitor.inputs.events import Event, Glitch, Grade, Outlook, Problem, Values
from ood_monitor.inputs.health import Health
from ood_monitor.inputs.messages import Message
from ood_monitor.inputs.motion import SLOWEST, Motion, Scales, rough_scales
from ood_monitor.inputs.stream import JUMPED, REJECTED, SKIPPED, Stream, open_streams
from ood_monitor.inputs.timeline import Timeline
from ood_monitor.robot.description import Description
from ood_monitor.robot.field_paths import Getter, compile_path
from ood_monitor.robot.layout import Layout

_FALSE = ("False", "false", "0", "0.0")


class Inputs:
    """Checks and aligns a robot's messages, and appends to `events`, which the caller empties.

    A problem is raised once for each time that the input stops being good. `lags` and `scales`
    come from the model. For a recording, whose clock may step, set `timeline`.
    """

    def __init__(
        self,
        description: Description,
        layout: Layout,
        timeouts: Mapping[str, float] | None = None,
        lags: Iterable[int] = (),
        scales: Scales | None = None,
    ) -> None:
        self.events: list[Event] = []
        self.counts: Counter[str] = Counter()
        self._oddities: set[str] = set()  # a message counts once, however many sources read it
        self.streams = open_streams(description, layout, timeouts or {}, self._oddities)
        self._states = self.streams[: len(description.state)]
        self.aligner = Aligner(description, layout, self.streams, self.counts)
        self.health = Health(layout, self._states, self.streams)
        self.coverage = Coverage(layout.rate, lags)
        self.motion = Motion(layout, scales or rough_scales(layout))
        self.timeline: Timeline | None = None
        self.check: Callable[[int, Values, float], Problem | None] | None = None  # of each sample
        self.now = -inf
        self.deadline = inf  # no source can turn stale before this
        self.ready = False  # every state source is fresh and valid, and nothing is wrong
        self.episode: str | None = None
        self.outlook = Outlook(-inf, Grade.UNREADY)

        self._routes: dict[str, list[Stream]] = {}
        # The lead goes last, so that its frame sees what else came in the same message.
        for stream in sorted(self.streams, key=lambda stream: stream is self.aligner.lead):
            self._routes.setdefault(stream.feed.key, []).append(stream)
        self._condition = self.streams[-1] if description.monitor_when else None
        getter = itemgetter if description.tabular else compile_path
        marks = (description.episode, description.no_transition)
        self._marked = self.streams[0] if any(marks) else None
        self._marks: list[Getter | None] = [getter(mark) if mark else None for mark in marks]
        mode = description.mode
        self._mode = (mode.key, getter(mode.field or mode.column or "")) if mode else None
        self._speeds = list(zip(layout.velocities, layout.material, strict=False))
        self._calm = False  # the outlook is good, so `receive` can skip `_look_out`
        self.review()

    def receive(self, message: Message) -> None:
        """Take in the next message, in order of arrival. Unread topics only advance the time."""
        topic, arrival, body = message
        now, aligner = self.timeline.place(arrival) if self.timeline else arrival, self.aligner
        if self.now <= now <= self.deadline and now <= aligner.due:
            self.now = now
        else:
            self.tick(now)
        if self._mode and topic == self._mode[0]:
            mode = str(self._mode[1](body))
            aligner.mode = aligner.mode if mode == "nan" else mode  # a table's blank cell
        for stream in self._routes.get(topic, ()):
            outcome = stream.take(body, arrival, self.now)
            if outcome == REJECTED:
                self._reject(stream)
            elif outcome != SKIPPED:
                self._accept(stream, body, outcome == JUMPED)
        while self._oddities:
            self.counts[self._oddities.pop()] += 1
        if aligner.steps:
            self._pass_on()
        if not self.ready:
            self.review()
        elif not self._calm or self.coverage.low:
            self._look_out()

    def tick(self, now: float) -> None:
        """Let time pass, on the clock of the arrival times."""
        self.now = max(self.now, now)
        if self.now > self.aligner.due:
            self.aligner.release(self.now)
            self._pass_on()
        if self.now > self.deadline:
            self.review()

    def finish(self) -> None:
        """End a recording: release what was waiting. Its end is not a problem."""
        self.aligner.interrupt()
        self._pass_on()

    def excuse_commands(self, until: float, culprit: int | None = None) -> None:
        """Let commands stay silent until then, except for the source `culprit`."""
        self.health.excuse(until, culprit)
        self.review()

    def begin_again(self) -> None:
        """Forget silent commands and unscored time, as a person's reset does."""
        self.health.started = False
        self.coverage.clear()
        self.review()

    def objection(self) -> str:
        """Say why the input is not ready; nothing if it is."""
        if problem := self.health.problem(self.now):
            return problem.detail
        unheard = self.health.unheard(commands=False)
        return f"no message yet from {', '.join(unheard)}" if unheard else ""

    def review(self) -> None:
        """Check every source now."""
        problem = self.health.problem(self.now)
        if problem and self.ready:
            self.aligner.interrupt()
            self._pass_on()
            if self.ready:
                self.events.append(problem)
        self.ready = not (problem or self.health.unheard(commands=False))
        self.health.started = self.health.started or self.ready
        self.deadline = self.health.next_expiry(self.now)
        self._look_out()

    def _accept(self, stream: Stream, body: Any, jumped: bool) -> None:
        aligner = self.aligner
        if self.check and stream is not self._condition:
            first = sum(each.layout.width for each in self.streams[: self.streams.index(stream)])
            if problem := self.check(first, stream.samples[-1].values, self.now):
                self.events.append(problem)
        if stream is aligner.lead:
            if self.timeline:
                self._settle_doubt(self.timeline, stream)
            if jumped:
                self.counts["backward_jumps"] += 1
            monitored = self.ready and not (self._paused or aligner.awaits_condition(self.now))
            self.coverage.elapse(self.now, monitored, self._shows_motion)
        if stream is self._marked:
            self._read_marks(body)
        aligner.add(stream, self.now, jumped)
        self._calm = self._calm and stream is not self._condition
        if self.deadline > self.now + stream.timeout:
            self.deadline = self.now + stream.timeout

    def _reject(self, stream: Stream) -> None:
        self.aligner.interrupt()
        self._pass_on()
        if stream.fault:
            self.review()
            stream.samples.clear()
        else:
            self.events.append(Glitch(self.now, stream.glitch))

    def _settle_doubt(self, timeline: Timeline, lead: Stream) -> None:
        """Decide whether a jump in log time was a clock step or a silence. Let a silence elapse."""
        doubted, sample = timeline.doubt, lead.samples[-1]
        if silence := timeline.silence_before(sample.values):
            self.coverage.watched += silence * (not self._paused)
            self.tick(self.now + silence)
            self.coverage.time = lead.heard = sample.arrival = self.now
            if lead.joints:
                lead.joints.heard = [heard + silence for heard in lead.joints.heard]
        elif doubted:
            self.counts["clock_steps"] += 1

    def _read_marks(self, body: Any) -> None:
        episode, flag = (str(get(body)) if get else None for get in self._marks)
        halted = flag is not None and flag not in _FALSE
        if halted or episode != self.episode:
            self.aligner.cut("halted" if halted else "episode")
        self.episode = episode
        if halted:
            for watcher in self.health.watchers:
                watcher.thaw()
            self.excuse_commands(self.now)

    def _pass_on(self) -> None:
        steps, self.aligner.steps = self.aligner.steps, []
        froze = False
        for step in steps:
            for watcher in self.health.watchers:
                if watcher.watch(step):
                    froze = froze or watcher.frozen
                    if watcher.suspect:
                        step = step._replace(frozen=self.health.frozen_detail(watcher))
            if not self.ready:
                self.counts["unready"] += 1
                self.aligner.lost = None
                continue
            if step.monitored:
                self.coverage.repay(step)
            else:
                self.counts["paused"] += 1
            self.events.append(step)
        if froze:
            self.review()

    @property
    def _paused(self) -> bool:
        samples = self._condition.samples if self._condition else []
        return bool(samples) and samples[-1].values[0] == 0

    def _shows_motion(self, afresh: bool) -> bool:
        """Say whether the newest states show motion, or a fresh command asks for a speed."""
        if afresh:
            self.motion.forget()
        state: list[float] = []
        first = 0
        for stream in self.streams:
            values = stream.samples[-1].values if stream.samples else [0.0] * stream.layout.width
            speeds = zip(values, self._speeds[first : (first := first + len(values))], strict=False)
            if stream in self._states:
                state += values
            elif self.now - stream.heard < stream.timeout and any(
                is_velocity and 0 < size * SLOWEST < abs(value)
                for value, (is_velocity, size) in speeds
            ):
                return True
        return self.motion.shows_in(state)

    def _look_out(self) -> None:
        """Grade the input, and raise the problem of too little coverage."""
        coverage, grade, detail, kind = self.coverage, Grade.GOOD, "", "unknown"
        unheard = ", ".join(self.health.unheard(commands=True))
        if not self.ready:
            grade, detail = Grade.UNREADY, self.objection()
        elif self._paused:
            grade, detail = Grade.PAUSED, "the condition for monitoring is false"
        elif coverage.low:
            obstacle, source = ("unheard", unheard) if unheard else self.aligner.obstacle
            reason, kind = explain(obstacle, self.aligner.lead.label, source)
            grade, detail = Grade.PATCHY, f"low coverage: the robot moves unscored, as {reason}"
            if coverage.debt >= coverage.limit and not coverage.overdrawn:
                coverage.overdrawn, coverage.stops = True, coverage.stops + 1
                share = f"{coverage.recent_scored / coverage.recent:.0%}"
                text = f"{detail}; {share} of the last {coverage.recent:.2g} s was scored"
                since = self.now - coverage.recent
                self.events.append(Problem("stale", text, self.now, since, None, kind))
        elif unheard:
            detail = f"not scoring: no command yet on {unheard}"
        self._calm = not detail
        if (grade, detail) != self.outlook[1:3]:
            self.outlook = Outlook(self.now, grade, detail, kind)
            self.events.append(self.outlook)

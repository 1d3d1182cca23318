"""Messages and time in; transitions and problems out. The node and `analyze` both drive this."""

from collections import Counter
from collections.abc import Mapping
from math import inf
from operator import itemgetter
from typing import Any

from ood_monitor.inputs.alignment import Aligner, Step
from ood_monitor.inputs.health import Health, Problem
from ood_monitor.inputs.memory import Resumable
from ood_monitor.inputs.messages import Message
from ood_monitor.inputs.stream import ACCEPTED, JUMPED, REJECTED, Stream, open_streams
from ood_monitor.robot.description import Description
from ood_monitor.robot.field_paths import Getter, compile_path
from ood_monitor.robot.layout import Layout

_CLOCK_JUMP = 0.5  # seconds by which arrival times go back before they count as a new clock


class Inputs(Resumable):
    """Checks and aligns a robot's messages.

    The caller empties `steps` and `raised` after each call; of what one call adds, the steps came
    first. A problem is raised once for each time that the input stops being good.
    """

    REMEMBERS = (
        *("streams", "aligner", "health", "now", "shift", "last_shift"),
        *("deadline", "ready", "episode", "jumped"),
    )

    def __init__(
        self, description: Description, layout: Layout, timeouts: Mapping[str, float] | None = None
    ) -> None:
        self.steps: list[Step] = []
        self.raised: list[Problem] = []
        self.counts: Counter[str] = Counter()
        self._oddities: set[str] = set()  # a message counts once, however many sources read it
        self.streams = open_streams(description, layout, timeouts or {}, self._oddities)
        self.aligner = Aligner(description, layout, self.streams, self.counts)
        self.health = Health(
            layout, self.streams[: len(description.state)], self.streams, self.aligner
        )
        self.now = -inf  # arrival time plus `shift`, which keeps it from going back
        self.shift = self.last_shift = 0.0
        self.deadline = inf  # no source can turn stale before this
        self.ready = False  # every state source is fresh and valid, and nothing is wrong
        self.episode: Any = None
        self.jumped = -inf  # when time last went back
        self._routes: dict[str, list[Stream]] = {}
        # The lead goes last, so that its frame sees what else came in the same message.
        for stream in sorted(self.streams, key=lambda stream: stream is self.aligner.lead):
            self._routes.setdefault(stream.feed.key, []).append(stream)
        self._condition = self.streams[-1] if description.monitor_when else None
        getter = itemgetter if description.tabular else compile_path
        marks = (description.episode, description.no_transition)
        self._marked = description.state[0].key if any(marks) else None
        self._marks: list[Getter | None] = [getter(mark) if mark else None for mark in marks]

    def receive(self, message: Message) -> None:
        """Take in the next message, in order of arrival. Other topics only tell the time."""
        topic, arrival, body = message
        now, aligner = arrival + self.shift, self.aligner
        if self.now <= now <= self.deadline and now <= aligner.due:
            self.now = now
        else:
            now = self._advance(arrival)
        for stream in self._routes.get(topic, ()):
            outcome = stream.take(body, arrival, now)
            if outcome != ACCEPTED and not self._unusual(stream, outcome):
                continue
            if topic == self._marked and stream is self.streams[0]:
                self._read_marks(body)
            if stream is aligner.lead:
                aligner.add_frame(now)
            elif aligner.waiting:
                aligner.release(now)
            if self.deadline > now + stream.timeout:
                self.deadline = now + stream.timeout
        while self._oddities:
            self.counts[self._oddities.pop()] += 1
        if aligner.steps:
            self._pass_on()
        if not self.ready or aligner.lost:
            self._review()

    def tick(self, now: float) -> None:
        """Let time pass, on the clock of the arrival times."""
        self._advance(now)

    def finish(self) -> None:
        """End a recording: release what was waiting. Its end is not a problem."""
        self.aligner.interrupt()
        self._pass_on()

    def excuse_commands(self, until: float, culprit: int | None = None) -> None:
        """Let commands stay silent until then, except for the source `culprit`."""
        self.health.excuse(until, culprit)
        self._review()

    @property
    def paused(self) -> bool:
        """Whether the description's condition is known and false."""
        samples = self._condition.samples if self._condition else []
        return bool(samples) and samples[-1][2][0] == 0

    def objection(self) -> str:
        """Say why the input is not ready; nothing if it is."""
        if problem := self.health.problem(self.now):
            return problem.detail
        unheard = self.health.unheard(commands=False)
        return f"no message yet from {', '.join(unheard)}" if unheard else ""

    def _advance(self, arrival: float) -> float:
        # A looping bag starts a new clock; after a single stray row, the old one is back.
        if (
            abs(arrival + self.last_shift - self.now)
            < _CLOCK_JUMP
            < arrival + self.shift - self.now
        ):
            self.shift = self.last_shift
        elif arrival + self.shift < self.now - _CLOCK_JUMP:
            self.last_shift, self.shift = self.shift, self.now - arrival
        self.now = max(self.now, arrival + self.shift)
        if self.now > self.aligner.due:
            self.aligner.release(self.now)
            self._pass_on()
        if self.now > self.deadline:
            self._review()
        return self.now

    def _unusual(self, stream: Stream, outcome: int) -> bool:
        """Handle a message that is not simply the next sample; say whether it is a sample."""
        if outcome == REJECTED:
            self.aligner.interrupt()
            if stream.fault:
                self._review()
                stream.samples.clear()
        elif outcome == JUMPED:
            sample = stream.samples.pop()
            self.aligner.restart()
            stream.samples[:] = [sample]
            if self.now - self.jumped > _CLOCK_JUMP:  # all sources jump together
                self.counts["backward_jumps"] += 1
            self.jumped = self.now
        return outcome == JUMPED

    def _read_marks(self, body: Any) -> None:
        episode, halted = (str(get(body)) if get else None for get in self._marks)
        halted_now = halted not in (None, "False", "0", "0.0")
        if halted_now or episode != self.episode:
            self.aligner.cut()
        self.episode = episode
        if halted_now:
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
                self.aligner.chained = False
                continue
            if not step.monitored:
                self.counts["paused"] += 1
            self.steps.append(step)
        if froze:
            self._review()

    def _review(self) -> None:
        problem = self.health.problem(self.now)
        if problem and self.ready:
            self.aligner.interrupt()
            self._pass_on()
            if self.ready:
                self.raised.append(problem)
        self.ready = not (problem or self.health.unheard(commands=False))
        self.health.started = self.health.started or self.ready
        self.deadline = self.health.next_expiry(self.now)

"""Turns messages and time into the events of `events.py`. Start reading at `receive`."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from math import inf
from operator import itemgetter
from typing import Any

from ood_monitor.inputs import saved
from ood_monitor.inputs.alignment import Aligner
from ood_monitor.inputs.coverage import Coverage, Scales, explain
from ood_monitor.inputs.events import Event, Grade, Outlook, Problem, Values
from ood_monitor.inputs.health import Health, unheard
from ood_monitor.inputs.messages import Message
from ood_monitor.inputs.stream import ACCEPTED, INVALID, JUMPED, OTHERS, Stream, open_streams
from ood_monitor.robot.description import Description
from ood_monitor.robot.field_paths import compile_path
from ood_monitor.robot.layout import MOST_SPEED, Layout

_FALSE = ("False", "false", "0", "0.0", "nan", "", "None")


@dataclass
class InputsState:
    """What is remembered of the input as a whole."""

    now: float = -inf
    ready: bool = False  # every source is fresh and valid
    episode: str = "None"
    halted: bool = False  # `no_transition` is true


class Inputs(InputsState):
    """Checks and aligns a robot's messages, and appends to `events`, which the caller empties.

    A problem is raised once for each time that the input stops being good. If `check` is set, it
    sees every state and command sample: (its first column in states + actions, its values, now).
    """

    def __init__(
        self,
        description: Description,
        layout: Layout,
        timeouts: Mapping[str, float] | None = None,
        scales: Scales | None = None,
    ) -> None:
        super().__init__()
        self.events: list[Event] = []
        self.counts: Counter[str] = Counter()
        self.check: Callable[[int, Values, float], Problem | None] | None = None
        self.outlook = Outlook(-inf, Grade.UNREADY)
        self.streams = streams = open_streams(description, layout, timeouts or {})
        self.aligner = Aligner(layout, streams, self.counts)
        self.coverage, self.health = Coverage(layout, scales), Health(layout, streams)
        self._layout, self._states = layout, streams[: len(description.state)]
        self.commands = [stream for stream in streams if stream.is_command]
        self._trajectories = [stream for stream in streams if stream.layout.trajectory]
        self._routes: dict[str, list[Stream]] = {}
        # The lead goes last, so that its frame sees what else came in the same message.
        for stream in sorted(streams, key=lambda stream: stream is self.aligner.lead):
            self._routes.setdefault(stream.feed.key, []).append(stream)
        getter = itemgetter if description.tabular else compile_path
        marks = (description.episode, description.no_transition)
        self._marked = streams[0] if any(marks) else None
        self._marks = [getter(mark) if mark else lambda _: None for mark in marks]
        self._mode, self._slider = (
            (each.key, getter(each.field or each.column or "")) if each else (None, str)
            for each in (description.mode, description.speed_scale)
        )
        self._review()

    def receive(self, message: Message) -> None:
        """Take in the next message, in order of arrival. Unread topics only advance the time."""
        topic, arrival, body = message
        aligner, odd = self.aligner, ""
        if self.now <= arrival <= self.health.expiry and arrival <= aligner.due:
            self.now = arrival
        else:
            self.tick(arrival)
        if topic in (self._mode[0], self._slider[0]):
            self._read_settings(topic, body)
        for stream in self._routes.get(topic, ()):
            outcome = stream.take(body, arrival, self.now)
            if self.check and outcome in (ACCEPTED, JUMPED, OTHERS):
                for first, values in stream.news():
                    self._check(first, values)
            if outcome in (ACCEPTED, JUMPED):
                self._accept(stream, body, outcome == JUMPED)
            elif outcome != OTHERS and odd != INVALID:
                odd = outcome  # a message counts once, however many sources read it
        if odd:
            self.counts[odd] += 1
            if odd == INVALID:
                self.skip()
        if aligner.steps:
            self._pass_on()
        if odd == INVALID or not self.ready or self.now > self.health.expiry:
            self._review()

    def tick(self, now: float) -> None:
        """Let time pass, on the clock of the arrival times."""
        self.now = max(self.now, now)
        if self.now > self.aligner.due:
            self.aligner.release(self.now)
            self._pass_on()
        if self.now > self.health.expiry:
            self._review()

    def skip(self, seconds: float = 0.0) -> None:
        """Pass time of which nothing is known, as at a recording's end. It is nobody's silence."""
        self.aligner.interrupt()
        self._pass_on()
        self.now += seconds
        self.coverage.time += seconds
        for stream in self.streams:
            stream.postpone(seconds)

    def begin_again(self) -> None:
        """Forget the debt and any silent commands, as a person has found the robot sound."""
        self.coverage.debt, self.coverage.blind = 0.0, ""
        self._review(await_commands=True)

    @property
    def deadline(self) -> float:
        """The arrival time after which `tick` next has work to do."""
        return min(self.health.expiry, self.aligner.due)

    @property
    def idle(self) -> bool:
        """Whether nothing commands the robot."""
        silent = (self.now - each.heard > each.timeout for each in self.commands)
        held = any(each.values for each in self._trajectories)
        return bool(self.commands) and all(silent) and not held

    def snapshot(self) -> dict[str, Any]:
        """Copy the running state, ready for `json.dumps`."""
        return saved.snapshot(self._parts())

    def restore(self, snapshot: dict[str, Any]) -> None:
        """Continue from a snapshot of inputs with the same description and layout."""
        saved.restore(self._parts(), snapshot)
        self._review()

    def _parts(self) -> list[Any]:
        aligner, joints = self.aligner, filter(None, (each.joints for each in self.streams))
        whole = self, aligner, aligner.pacer, self.coverage
        return [*whole, *self.streams, *joints, *aligner.followers, *self.health.watchers]

    def _read_settings(self, topic: str, body: Any) -> None:
        pacer = self.aligner.pacer  # NaN, below, is a table's blank cell
        if topic == self._mode[0] and (mode := str(self._mode[1](body))) != "nan":
            pacer.mode = mode
        if topic == self._slider[0] and 0 <= (speed := float(self._slider[1](body))) < inf:
            pacer.speed = speed / (100 if speed > MOST_SPEED else self._layout.full_speed)

    def _accept(self, stream: Stream, body: Any, jumped: bool) -> None:
        now, aligner = self.now, self.aligner
        if stream is self._marked:
            episode, flag = (str(get(body)) for get in self._marks)
            self.halted = flag not in _FALSE
            if self.halted or episode != self.episode:
                aligner.cut("halted" if self.halted else "episode", stream is aligner.lead)
            self.episode = episode
            for watcher in self.health.watchers if self.halted else ():
                watcher.thaw()
        if stream is aligner.lead:
            if jumped:
                self.counts[JUMPED] += 1
            if now - self.coverage.time >= self.coverage.interval:
                self._elapse()
        elif stream.is_condition and self.ready:
            self._look_out()
        aligner.add(stream, now, jumped)
        if self.health.expiry > now + stream.timeout:
            self.health.expiry = now + stream.timeout

    def _check(self, first: int, values: Values) -> None:
        if self.check and (problem := self.check(first, values, self.now)):
            self.events.append(problem)

    def _pass_on(self) -> None:
        steps, self.aligner.steps = self.aligner.steps, []
        for step in map(self.health.watch, steps):
            for stream in self._trajectories:
                first = stream.first - len(step.state)
                self._check(stream.first, step.action[first : first + stream.layout.width])
            if not self.ready:
                self.counts["unready"] += 1
                self.aligner.lost = None
                continue
            if step.monitored:
                self.coverage.repay(step)
            else:
                self.counts["paused"] += 1
            self.events.append(step)

    def _elapse(self) -> None:
        """Count the time up to the lead's newest sample against the coverage."""
        coverage = self.coverage
        moving = (coverage.noticed or not self.ready) and coverage.moves(self.streams, self.now)
        waits = self._paused or self.aligner.awaits_condition(self.now)
        coverage.elapse(self.now, self.ready and not waits, moving)
        if self.ready and (coverage.noticed or self.outlook.detail):
            self._look_out()

    @property
    def _paused(self) -> bool:
        return self.streams[-1].is_condition and list(self.streams[-1].values) == [0]

    def _review(self, await_commands: bool = False) -> None:
        """Check every source now."""
        missing = unheard(self._states)
        await_commands = await_commands or bool(missing) or self.halted or self.coverage.resting
        problem = self.health.problem(self.now, await_commands)
        if problem and self.ready:
            self.skip()
            self.events.append(problem)
        self.ready = not (problem or missing)
        if self.ready:
            self._look_out()
        else:
            self._say(
                Grade.UNREADY, problem.detail if problem else f"no message yet from {missing}"
            )

    def _look_out(self) -> None:
        """Grade input whose sources are all good, and raise the problem of too little coverage."""
        missing, grade = unheard(self.commands), Grade.GOOD
        detail, kind = missing and f"not scoring: no command yet on {missing}", "unknown"
        obstacle, source = ("unheard", missing) if missing else self.aligner.obstacle
        was_blind = self.coverage.blind
        if self._paused:
            grade, detail = Grade.PAUSED, "the condition for monitoring is false"
        elif self.coverage.is_low(obstacle):
            grade = Grade.UNREADY if self.coverage.blind else Grade.PATCHY
            detail, kind = explain(obstacle, self.aligner.lead.label, source)
        if self.coverage.blind and not was_blind:
            since = self.now - self.coverage.limit
            self.events.append(Problem("stale", detail, self.now, since, None, kind))
        self._say(grade, detail, kind)

    def _say(self, grade: Grade, detail: str, kind: str = "unknown") -> None:
        if (grade, detail) != self.outlook[1:3]:
            self.outlook = Outlook(self.now, grade, detail, kind)
            self.events.append(self.outlook)

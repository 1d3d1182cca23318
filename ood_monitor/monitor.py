"""`Monitor`: the safety core, for a control loop in Python. Start reading at `step`."""

import math
from dataclasses import replace
from datetime import datetime, timezone
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from ood_monitor.errors import MonitorError
from ood_monitor.history import History
from ood_monitor.loop import Clock, Signals, is_dropout
from ood_monitor.model.folder import Model
from ood_monitor.robot.transitions import Floats
from ood_monitor.safety.commands import Commands
from ood_monitor.safety.guard import Guard
from ood_monitor.safety.latch import Latch
from ood_monitor.safety.states import Cause, trouble
from ood_monitor.scoring.finding import DEGRADED, Explanation, Finding
from ood_monitor.scoring.history import BRIEF
from ood_monitor.scoring.scorer import Scorer
from ood_monitor.scoring.verdict import Verdict

AnyPath = str | PathLike[str]

_ZEROS = "every state reads exactly zero, as from a bus that timed out. Check the cable."
_MANY = 20  # brief episodes in a row
_TOO_SHORT = f"episodes of under {BRIEF:g} s are too short to show any but a gross fault."


class Monitor:
    """Judges commands before they are sent, and the robot's response afterwards. Not thread-safe.

    In `shadow` mode it reports everything, but `stop` is never true. With a `state_dir`, a stop
    outlives the program, and incidents and resets are saved there. A step that takes more than
    `timeout` seconds is a stalled loop.
    """

    def __init__(
        self,
        model: Model,
        *,
        shadow: bool = False,
        state_dir: AnyPath | None = None,
        timeout: float | None = None,
    ) -> None:
        layout = model.layout
        if timeout is not None and not timeout > 1 / layout.rate:
            raise MonitorError(f"`timeout` is {timeout}. Give more seconds than one step takes.")
        self.model, self.shadow, self.timeout = model, shadow, timeout or max(1.0, 4 / layout.rate)
        self.history: History | None = History(layout) if state_dir else None
        self._guard, self._commands = Guard(Scorer(model)), Commands(model)
        self._states = Signals("state", layout.state_names, layout.state_encoding.nullable)
        self._actions = Signals("command", layout.action_names, layout.action_encoding.nullable)
        self._clock = Clock(layout.rate, self.timeout)
        motion = dict(zip(layout.state_features, model.scales[1], strict=True))
        self._motion = np.array([motion.get(name, math.inf) for name in layout.state_names])
        self._last: tuple[Floats, Floats] | None = None  # the last state and next state
        self._good: Floats | None = None  # the last reading that was no dropout
        self._began, self._brief = 0.0, 0  # of this episode; and brief ones in a row before it
        self._latch = Latch(Path(state_dir).expanduser()) if state_dir else None
        self._kept = self._latch.stop if self._latch and not shadow else None  # the stop on disk
        if self._kept:
            self._guard.stop(self._kept, 0.0)

    @classmethod
    def load(
        cls,
        model: AnyPath,
        *,
        shadow: bool = False,
        state_dir: AnyPath | None = None,
        timeout: float | None = None,
    ) -> "Monitor":
        """Open a model folder, or a shipped model by name."""
        name = model if isinstance(model, str) else Path(model)
        return cls(Model.load(name), shadow=shadow, state_dir=state_dir, timeout=timeout)

    def save(self, folder: AnyPath) -> None:
        """Write the model to `folder`, for `load`, the command line and the node."""
        self.model.save(Path(folder).expanduser())

    def check(self, state: Any, action: Any) -> Verdict:
        """Judge one action, or a chunk of them, before it is sent. This changes nothing."""
        if self._guard.stopped and not self.shadow:
            return self.verdict
        try:
            reading, actions = self._states.row(state), self._actions.rows(action)
            self._states.check_finite(reading)
        except MonitorError as error:
            return self._answer(Verdict(), _invalid(error))
        if self._good is not None and is_dropout(reading, self._good, self._motion):
            reading = self._good
        refusal = self._commands.refusal(reading, actions)
        if refusal and self._last and np.array_equal(reading, self._last[1]):
            refusal = self._commands.refusal(reading, actions, earlier=self._last[0])
        return self._answer(Verdict(), refusal) if refusal else Verdict()

    def step(self, state: Any, action: Any, next_state: Any, time: float | None = None) -> Verdict:
        """Judge one transition. `time` is when `next_state` was read, in seconds on any clock."""
        guard, scored = self._guard, None
        try:
            before, command, after = self._read(state, action, next_state)
            seconds = self._clock.advance(_seconds(time))
            if self.history:
                self.history.add((before, command, after), seconds, guard.scorer)
            self._states.check_finite(before)
            self._actions.check_finite(command)
            self._states.check_finite(after)
        except MonitorError as error:
            guard.stop(_invalid(error), self._clock.now)
        else:
            scored = self._judge(before, command, after, seconds)
        self._keep_stop()
        finding = guard.machine.finding
        if not finding and self._brief >= _MANY and self._clock.now - self._began < BRIEF:
            finding = Finding("", "", Explanation(_TOO_SHORT))
        return self._answer(scored or Verdict(), finding)

    def halt(self, verdict: Verdict) -> None:
        """Latch the stop that `check` has returned, as if `step` had."""
        if verdict.finding and verdict.finding.severity:
            self._guard.stop(verdict.finding, self._clock.now)
            self._keep_stop()

    def new_episode(self) -> None:
        """Say that the robot was moved or restarted. The evidence and any stop stay."""
        self._guard.scorer.new_episode()
        self._clock.restart()
        if seconds := self._clock.now - self._began:
            self._began, self._brief = self._clock.now, (self._brief + 1) * (seconds < BRIEF)
        self._last = self._good = None
        if self.history:
            self.history.cut()

    def reset(self, reason: str = "none given") -> None:
        """Clear the evidence and any stop. With a `state_dir`, the `reason` is logged."""
        if self._latch and self._latch.stop and not self.shadow:
            self._latch.clear(reason)
            self._latch.flush()
        self.new_episode()
        self._guard.clear(self._clock.now)
        self._kept, self._brief = None, 0
        if self.history:
            self.history.clear()

    @property
    def verdict(self) -> Verdict:
        """The stop that is latched, if any, as a verdict with no scores."""
        return self._answer(Verdict(), self._guard.machine.finding if self._guard.stopped else None)

    @property
    def condition(self) -> str:
        """The accepted condition that the robot is taken to be in; empty if the model has none."""
        return self._guard.scorer.condition

    def set_mode(self, mode: str) -> None:
        """Say which condition holds from now on. Empty: the monitor finds that out itself."""
        self._guard.scorer.set_mode(mode)

    def _read(self, state: Any, action: Any, next_state: Any) -> tuple[Floats, Floats, Floats]:
        before, after = self._states.row(state), self._states.row(next_state)
        if self._last and before.tobytes() == after.tobytes() and _one(state, next_state):
            before = self._last[1]  # the loop has read the next state into the state's buffer
        self._last = before, after
        return before, self._actions.row(action), after

    def _judge(
        self, before: Floats, command: Floats, after: Floats, seconds: float | None
    ) -> Verdict | None:
        guard, now = self._guard, self._clock.now
        good = before if self._good is None else self._good
        dropped = is_dropout(after, good, self._motion)
        self._good = good if dropped else after
        if not dropped and guard.limits.bounds:
            breach = guard.limits.transition(after.tolist(), command.tolist(), now)
            if breach:
                guard.report(breach)
        if dropped or is_dropout(before, good, self._motion):
            guard.scorer.lose(1)
            guard.miss(trouble(Cause.INVALID, _ZEROS), now)
            return None
        if problem := self._clock.problem(seconds):
            guard.scorer.new_episode()
            if self.history:
                self.history.drop_last()
            guard.hold(trouble(Cause.STALE, problem, "timing"), now, seconds=0.0)
            return None
        if verdict := guard.weigh(before, command, after, seconds, now):
            guard.judge(verdict.finding, now)
        return verdict

    def _keep_stop(self) -> None:
        """Store a new stop, without waiting for the disk."""
        stop = self._guard.machine.finding
        if not (stop and self._guard.stopped) or stop is self._kept:
            return
        first, self._kept = self._kept is None, stop
        if self.history and first:
            self.history.stopped(stop)
        if not (latch := self._latch):
            return
        if not self.shadow:
            latch.set(stop)
        if self.history and first and (incident := self.history.incident(self.model)):
            name = f"{datetime.now(timezone.utc):%Y-%m-%d_%H-%M-%S.%f}"[:-3]
            path = latch.folder / "incidents" / f"incident_{name}_{stop.cause}.npz"
            latch.later(lambda: incident(path))
            latch.save()  # with the explanation, which the incident has worked out

    def _answer(self, scores: Verdict, finding: Finding | None) -> Verdict:
        """Return `scores` with `finding`, which may be a limit's, a hold's or a refusal's."""
        if finding is scores.finding and not (self.shadow and scores.stop):
            return scores
        cause = finding.cause if finding else ""
        stop = bool(cause) and not self.shadow
        warning = scores.warning or (finding is not None and not stop)
        return replace(scores, stop=stop, warning=warning, finding=finding)


def _invalid(error: MonitorError) -> Finding:
    """Return a stop, not a hold: it is the program that is wrong, and a person must see that."""
    return Finding(Cause.INVALID.value, DEGRADED, Explanation(str(error)))


def _seconds(time: Any) -> float | None:
    try:
        if time is None or math.isfinite(time := float(time)):
            return time  # type: ignore[no-any-return]
    except (TypeError, ValueError):
        pass
    raise MonitorError(f"`time` is {time!r}. Give seconds, such as time.monotonic()")


def _one(first: Any, second: Any) -> bool:
    """Say whether two arrays, lists or tensors are the same memory."""
    if hasattr(first, "data_ptr") and hasattr(second, "data_ptr"):
        return bool(first.data_ptr() == second.data_ptr())
    return first is second or bool(
        isinstance(first, np.ndarray) and np.shares_memory(first, second)
    )

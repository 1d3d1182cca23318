"""The safety state: messages and time in, "may the robot move?" out. No I/O and no ROS."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from ood_monitor.inputs.alignment import Step
from ood_monitor.inputs.intake import Inputs
from ood_monitor.inputs.messages import Message
from ood_monitor.robot.schema import Seconds
from ood_monitor.scoring.monitor import Monitor
from ood_monitor.scoring.verdict import Verdict

WAITING, NOMINAL, WARNING, PAUSED, STOPPED = "WAITING", "NOMINAL", "WARNING", "PAUSED", "STOPPED"


class Settings(BaseModel):
    """How a supervisor behaves. Times are in seconds."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    shadow: bool = False  # report everything, and never ask for a stop
    settle_time: float = Field(default=2.0, ge=0, le=60)  # after a reset, no evidence builds
    max_lag: Seconds = 0.5  # for which a message may wait to be scored
    timeouts: dict[str, Seconds] = {}  # by topic, in place of the model's


class Status(NamedTuple):
    """The safety state."""

    state: str
    cause: str  # when STOPPED: "ood", "drift", "stale", "invalid" or "error"
    detail: str
    safe_stop: bool


class Scored(NamedTuple):
    """One transition's verdict."""

    verdict: Verdict
    stamp: int  # nanoseconds, of the message with the next state; 0 if it has none
    arrival: float


class Supervisor:
    """Checks the input, scores its transitions, and latches the first reason to stop.

    Scoring goes on while it is stopped, so that people can see what the robot is doing.
    """

    def __init__(self, monitor: Monitor, settings: Settings | None = None) -> None:
        self.monitor, self.settings = monitor, settings or Settings()
        model = monitor.model
        self._inputs = Inputs(model.description, model.layout, self.settings.timeouts)
        self._scored: list[Scored] = []
        self._stop: tuple[str, str] | None = None  # cause, detail
        self._culprit: int | None = None  # the source whose problem is the stop
        self._warning = False
        self._overdue = ""

    def receive(self, message: Message) -> None:
        """Take in the next message, in order of arrival."""
        try:
            self._inputs.receive(message)
            self._drain()
        except Exception as error:
            self._crash(error)

    def tick(self, now: float, lag: float = 0.0) -> None:
        """Let time pass up to `now`. The oldest message still to come has waited `lag` seconds."""
        self._overdue = ""
        if not lag <= self.settings.max_lag:
            self._overdue = (
                f"scoring is {lag:.3g} s behind the input, "
                f"and the limit is {self.settings.max_lag:g} s"
            )
            if self._inputs.health.started:
                self.fail(self._overdue)
        self._advance(now)

    def reset(self, now: float) -> tuple[bool, str]:
        """Clear a stop, unless the input is still bad. Say whether it was cleared, and why."""
        stopped = self._stop
        self._advance(now)
        if not stopped:  # otherwise repeated resets could keep evidence from ever building
            return self._nothing_to_clear()
        inputs, settle = self._inputs, self.settings.settle_time
        inputs.excuse_commands(inputs.now + settle, self._culprit)
        if objection := self._overdue or inputs.objection() or inputs.health.suspicion():
            return False, f"refused: {objection}"
        self.monitor.reset()
        self.monitor.hold(round(settle * self.monitor.model.layout.rate))
        self._stop, self._culprit, self._warning = None, None, False
        return True, f"re-armed; evidence builds again after {settle:g} s"

    def _nothing_to_clear(self) -> tuple[bool, str]:
        if objection := self._overdue or self._inputs.objection():
            return False, f"refused: {objection}"
        return True, "not stopped, so nothing was cleared"

    def latch(self, cause: str, detail: str) -> None:
        """Stop until a reset. The first reason stands."""
        self._stop = self._stop or (cause, detail)

    def fail(self, detail: str) -> None:
        """Stop because the monitor itself has failed."""
        self.latch("error", detail)

    @property
    def status(self) -> Status:
        """The state now."""
        inputs, acts = self._inputs, not self.settings.shadow
        if self._stop:
            return Status(STOPPED, *self._stop, acts)
        if self._overdue or not inputs.ready:
            return Status(WAITING, "", f"waiting: {self._overdue or inputs.objection()}", acts)
        if inputs.paused:
            return Status(PAUSED, "", "the condition for monitoring is false", False)
        if self._warning:
            return Status(WARNING, "", "evidence is building toward a stop", False)
        if not inputs.aligner.chained and (silent := inputs.health.unheard(commands=True)):
            return Status(NOMINAL, "", f"not scoring: no command yet on {', '.join(silent)}", False)
        return _NOMINAL

    @property
    def counts(self) -> Mapping[str, int]:
        """How many gaps, duplicates, late messages and the like there have been."""
        return self._inputs.counts

    @property
    def deadline(self) -> float:
        """The arrival time after which `tick` next has work to do."""
        return min(self._inputs.deadline, self._inputs.aligner.due) - self._inputs.shift

    def take_scored(self) -> list[Scored]:
        """Hand over the verdicts since the last call."""
        scored, self._scored = self._scored, []
        return scored

    def snapshot(self) -> dict[str, Any]:
        """Copy the running state, ready for `json.dumps`."""
        return {
            "inputs": self._inputs.snapshot(),
            "monitor": self.monitor.snapshot(),
            "latch": [self._stop, self._culprit, self._warning],
        }

    def restore(self, snapshot: dict[str, Any]) -> None:
        """Continue from a snapshot taken with the same model and settings."""
        self._inputs.restore(snapshot["inputs"])
        self.monitor.restore(snapshot["monitor"])
        stop, self._culprit, self._warning = snapshot["latch"]
        self._stop = (stop[0], stop[1]) if stop else None

    def _advance(self, now: float) -> None:
        try:
            self._inputs.tick(now)
            self._drain()
        except Exception as error:
            self._crash(error)

    def _drain(self) -> None:
        inputs = self._inputs
        for step in inputs.steps:
            if step.monitored:
                self._score(step)
        inputs.steps.clear()
        if inputs.raised:
            if not self._stop:
                problem = inputs.raised[0]
                self._stop, self._culprit = (problem.cause, problem.detail), problem.source
            inputs.raised.clear()

    def _score(self, step: Step) -> None:
        if step.start:
            self.monitor.new_episode()
        verdict = self.monitor.step(step.state, step.action, step.next_state)
        self._scored.append(Scored(verdict, step.nanos, step.arrival))
        self._warning = verdict.warning
        if verdict.stop and step.frozen:
            self.latch("stale", step.frozen)
        elif verdict.stop:
            self.latch(verdict.cause, verdict.detail)

    def _crash(self, error: Exception) -> None:
        self.fail(f"the monitor failed: {type(error).__name__}: {error}")
        self._inputs.steps.clear()
        self._inputs.raised.clear()


_NOMINAL = Status(NOMINAL, "", "", False)

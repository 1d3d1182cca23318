"""The safety core, fed with a robot's messages. Start reading at `receive`.

The node drives a `Supervisor` message by message. `analyze` drives a subclass that scores in
batches.
"""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from pydantic import BaseModel, ConfigDict

from ood_monitor.errors import MonitorError
from ood_monitor.inputs.events import Event, Grade, Outlook, Problem, Step
from ood_monitor.inputs.intake import Inputs
from ood_monitor.inputs.messages import Message
from ood_monitor.robot.schema import Seconds
from ood_monitor.safety.guard import Guard
from ood_monitor.safety.states import Cause, State, trouble
from ood_monitor.scoring.finding import CRITICAL, Finding
from ood_monitor.scoring.scorer import Scorer
from ood_monitor.scoring.verdict import Verdict


class Settings(BaseModel):
    """How a supervisor behaves. Times are in seconds."""

    model_config = ConfigDict(frozen=True)

    shadow: bool = False  # report everything, and never ask for a stop
    max_lag: Seconds = 0.5  # the longest that a message may wait to be scored
    timeouts: dict[str, Seconds] = {}  # by topic, in place of the model's


class Saved(BaseModel):
    """A supervisor's running state."""

    inputs: dict[str, Any]
    scorer: dict[str, Any]
    limits: list[float | None]


class Judged(NamedTuple):
    """A transition and its verdict."""

    step: Step
    verdict: Verdict


class Supervisor(Guard):
    """Turns messages into the input's events, and those into the safety state."""

    def __init__(self, scorer: Scorer, settings: Settings | None = None) -> None:
        self.settings = settings or Settings()
        super().__init__(scorer, self.settings.shadow)
        model, timeouts = scorer.model, self.settings.timeouts
        self.inputs = Inputs(model.description, model.layout, timeouts, model.scales)
        self.inputs.check = self.limits.sample if self.limits.bounds else None
        self._judged: list[Judged] = []
        self._doubt = ""  # the bad input that was blamed for an alarm, while it lasts
        self.look(self.inputs.outlook)

    def receive(self, message: Message) -> None:
        """Take in the next message, in order of arrival."""
        self._run(self.inputs.receive, message)

    def tick(self, now: float, lag: float = 0.0, halted_clock: str = "") -> None:
        """Let time pass up to `now`. The oldest message still to come has waited `lag` seconds.

        `halted_clock` says why time stands still, if it does.
        """
        limit = self.settings.max_lag
        if not lag <= limit:
            detail = f"scoring is {lag:.3g} s behind the input, and the limit is {limit:g} s"
            self.hold(trouble(Cause.ERROR, detail, "timing"), now)
        elif halted_clock:
            self.hold(trouble(Cause.STALE, halted_clock, "timing"), now, seconds=0.01)
        elif self._trouble:
            self._decide(now)
        self._run(self.inputs.tick, now)

    def reset(self, now: float) -> tuple[bool, str]:
        """Clear a stop, unless the robot could not go at once. Say whether it can, and why."""
        self._run(self.inputs.tick, now)
        if self.machine.state in (State.STOPPED, State.WAITING):
            self._run(lambda _: self.inputs.begin_again(), None)
        # Were it accepted now, the robot would start by itself at some later time.
        if self._trouble:
            return False, f"refused: {self._trouble.known.detail}"
        if self._outlook.grade is Grade.UNREADY:
            return False, f"refused: {self._outlook.detail}"
        if not self.stopped:  # otherwise repeated resets could keep evidence from ever building
            return True, "not stopped, so nothing was cleared"
        if self.limits.breach:
            return False, f"refused: {self.limits.breach} Bring it back within its limit first."
        self.clear(now)
        return True, "the stop is cleared"

    @property
    def idle(self) -> bool:
        """Whether nothing is commanding the robot."""
        return self.inputs.idle or self._outlook.grade is Grade.PAUSED

    @property
    def deadline(self) -> float:
        """The arrival time after which the input next needs a `tick`."""
        return self.inputs.deadline

    def take_judged(self) -> list[Judged]:
        """Hand over the verdicts since the last call."""
        judged, self._judged = self._judged, []
        return judged

    def snapshot(self) -> dict[str, Any]:
        """Copy the running state, ready for `json.dumps`."""
        inputs, limits = self.inputs.snapshot(), self.limits.snapshot()
        return dict(Saved(inputs=inputs, scorer=self.scorer.snapshot(), limits=limits))

    def restore(self, snapshot: dict[str, Any]) -> None:
        """Continue from a snapshot taken with the same model and settings."""
        state = Saved.model_validate(snapshot)
        self.inputs.restore(state.inputs)
        self.scorer.restore(state.scorer)
        self.limits.restore(state.limits)

    def absorb(self, events: Iterable[Event]) -> None:
        """Act on the input's events, in order."""
        for event in events:
            if isinstance(event, Step):
                if event.monitored:
                    self._score(event)
                if problem := self.limits.tracking(event.next_state, event.action, event.arrival):
                    self.absorb([problem])
            elif isinstance(event, Problem):
                self.report(event)
            elif isinstance(event, Outlook):
                self.look(event)

    def judge(self, finding: Finding | None, now: float, step: Step | None = None) -> None:
        """Act on a finding, unless the input at that `step` is the likelier cause."""
        alarm = finding is not None and bool(finding.cause) and not self.stopped
        falling = alarm and finding is not None and finding.severity == CRITICAL
        doubt = step.frozen or (_erratic(step) if not falling else "") if step else ""
        self._doubt = doubt if alarm or self._doubt else ""
        if not self._doubt:
            super().judge(finding, now)
            return
        if alarm:
            self.scorer.reset()
        self.hold(trouble(Cause.STALE, doubt, "stuck" if step and step.frozen else "timing"), now)

    def _run(self, advance: Callable[[Any], None], argument: Any) -> None:
        events = self.inputs.events
        try:
            try:
                advance(argument)
            finally:  # a broken limit may be among them
                if events:
                    self.absorb(events)
        except Exception as error:  # whatever it was, the robot must not go on unscored
            self.fail(error, self.inputs.now)
        events.clear()

    def _score(self, step: Step) -> None:
        try:
            self._lead_up_to(step)
        except MonitorError as error:  # a mode that the model does not know
            self.hold(trouble(Cause.INVALID, str(error)), step.arrival)
            return
        verdict = self.weigh(step.state, step.action, step.next_state, step.seconds, step.arrival)
        if verdict:
            self._judged.append(Judged(step, verdict))
            self.judge(verdict.finding, step.arrival, step)

    def _lead_up_to(self, step: Step) -> None:
        """Tell the scorer what lies between the last step and this one."""
        if step.lost:
            self.scorer.lose(step.lost)
        elif step.start:
            self.scorer.new_episode()
        self.scorer.set_mode(step.mode)


def _erratic(step: Step) -> str:
    return step.erratic and (
        f"the timing of {step.erratic} is too erratic to judge the robot: its delays cannot be "
        "told from its losses"
    )

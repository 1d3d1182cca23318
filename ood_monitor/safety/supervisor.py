"""The safety core: messages and time in, "may the robot move?" out. No I/O and no ROS.

The node drives a `Supervisor` message by message. `analyze` drives a subclass that scores in
batches. Start reading at `receive`.
"""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from ood_monitor.inputs import saved
from ood_monitor.inputs.events import Event, Glitch, Grade, Outlook, Problem, Step
from ood_monitor.inputs.intake import Inputs
from ood_monitor.inputs.messages import Message
from ood_monitor.inputs.motion import Scales, rough_scales
from ood_monitor.model.arrays import unpack
from ood_monitor.model.folder import Model
from ood_monitor.robot.schema import Seconds
from ood_monitor.safety.glitches import EXTREME, Glitches
from ood_monitor.safety.states import Cause, Machine, State, Status, Trigger, critical
from ood_monitor.scoring.detectors import regime
from ood_monitor.scoring.finding import CRITICAL, Explanation, Finding
from ood_monitor.scoring.monitor import Monitor
from ood_monitor.scoring.verdict import Verdict

_START_UP = 1.5  # seconds of timely scoring that end start-up. From then on, lag is a stop.


class Settings(BaseModel):
    """How a supervisor behaves. Times are in seconds."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    shadow: bool = False  # report everything, and never ask for a stop
    settle_time: float = Field(default=2.0, ge=0, le=60)  # without evidence, after a reset
    max_lag: Seconds = 0.5  # the longest that a message may wait to be scored
    timeouts: dict[str, Seconds] = {}  # by topic, in place of the model's


class Judged(NamedTuple):
    """A transition and its verdict."""

    step: Step
    verdict: Verdict


class Supervisor:
    """Turns the input's events, and the verdicts on its transitions, into the safety state.

    Scoring goes on while it is stopped, so that a degraded stop can become critical.
    """

    def __init__(self, monitor: Monitor, settings: Settings | None = None) -> None:
        self.monitor, self.settings = monitor, settings or Settings()
        model, timeouts = monitor.model, self.settings.timeouts
        scales = _scales(model)
        self.inputs = Inputs(model.description, model.layout, timeouts, monitor.lags, scales)
        self.machine = Machine(self.settings.shadow)
        self.glitches = Glitches(model.layout, scales)
        self._judged: list[Judged] = []
        self._last: Step | None = None
        self._outlook = self.inputs.outlook
        self._patchy: Finding | None = None  # the warning that coverage is low
        self._changed: Finding | None = None  # the warning that the robot differs from training
        self._excuse = ""  # why the monitor cannot judge, though the input may be good
        self._culprit: int | None = None  # the source whose problem is the stop
        self._start_up = self._starting = round(_START_UP * model.layout.rate)  # transitions
        self._decide(self.inputs.now)

    def receive(self, message: Message) -> None:
        """Take in the next message, in order of arrival."""
        self._run(self.inputs.receive, message)

    def tick(self, now: float, lag: float = 0.0, halted_clock: str = "") -> None:
        """Let time pass up to `now`. The oldest message still to come has waited `lag` seconds.

        `halted_clock` says why time stands still, if it does.
        """
        excuse, limit = halted_clock, self.settings.max_lag
        if not lag <= limit:
            excuse = f"scoring is {lag:.3g} s behind the input, and the limit is {limit:g} s"
            if self._starting > 0:  # lag is normal while nodes start, so wait instead of stopping
                self._starting = self._start_up
            else:
                self.fail(excuse)
        if excuse != self._excuse:
            self._excuse = excuse
            self._decide(now)
        self._run(self.inputs.tick, now)

    def reset(self, now: float) -> tuple[bool, str]:
        """Clear a stop, unless the input is still bad. Say whether it was cleared, and why."""
        inputs, settle = self.inputs, self.settings.settle_time
        stopped = self.machine.state is State.STOPPED
        self._run(inputs.tick, now)
        if stopped:
            inputs.excuse_commands(inputs.now + settle, self._culprit)
            self._run(inputs.tick, now)
        objection = self._excuse or inputs.objection()
        if stopped and not objection:
            blind = inputs.coverage.low and inputs.coverage.moving
            objection = self._outlook.detail if blind else inputs.health.suspicion()
        if objection:
            return False, f"refused: {objection}"
        self._starting = 0
        if not stopped:  # otherwise repeated resets could keep evidence from ever building
            return True, "not stopped, so nothing was cleared"
        self.monitor.reset()
        self.monitor.hold(round(settle * self.monitor.model.layout.rate))
        inputs.coverage.clear()
        inputs.review()
        self._rearm(now)
        self._run(inputs.tick, now)
        return True, f"re-armed; evidence builds again after {settle:g} s"

    def fail(self, detail: str) -> None:
        """Stop because the monitor itself has failed."""
        self.stop(critical(Cause.ERROR, detail))

    def stop(self, finding: Finding) -> None:
        """Stop until a reset."""
        self.machine.on(Trigger.STOP, finding)

    @property
    def status(self) -> Status:
        """The state now."""
        return self.machine.status

    @property
    def deadline(self) -> float:
        """The arrival time after which `tick` next has work to do."""
        return min(self.inputs.deadline, self.inputs.aligner.due)

    def take_judged(self) -> list[Judged]:
        """Hand over the verdicts since the last call."""
        judged, self._judged = self._judged, []
        return judged

    def snapshot(self) -> dict[str, Any]:
        """Copy the state of the input and of the scoring, ready for `json.dumps`."""
        return {"inputs": saved.snapshot(self.inputs), "monitor": self.monitor.snapshot()}

    def restore(self, snapshot: dict[str, Any]) -> None:
        """Continue from a snapshot taken with the same model and settings."""
        saved.restore(self.inputs, snapshot["inputs"])
        self.monitor.restore(snapshot["monitor"])
        self._starting = 0

    def absorb(self, events: Iterable[Event]) -> None:
        """Act on the input's events, in order."""
        for event in events:
            if isinstance(event, Step):
                if event.monitored:
                    self._score(event)
            elif isinstance(event, Problem):
                self._refuse(event)
            elif isinstance(event, Glitch):
                self.glitches.note(event.time, (event.signal,))
                self._decide(event.time)
            else:
                self._look(event)

    def _run(self, advance: Callable[[Any], None], argument: Any) -> None:
        events = self.inputs.events
        try:
            advance(argument)
            if events:
                self.absorb(events)
        except Exception as error:  # whatever it was, the robot must stop
            self.fail(f"the monitor failed: {type(error).__name__}: {error}")
        events.clear()

    def _score(self, step: Step) -> None:
        self._lead_up_to(step)
        verdict = self.monitor.step(step.state, step.action, step.next_state)
        self._judged.append(Judged(step, verdict))
        if verdict.score > EXTREME and self._last and not step.start:
            self.glitches.examine(self._last.state, step.state, step.next_state, step.arrival)
        self._last, self._starting = step, self._starting - (not self._excuse)
        if not verdict.stop:
            self._changed = verdict.finding
            self._decide(step.arrival)
        elif verdict.finding:
            self.stop(blame_input(verdict.finding, step))

    def _lead_up_to(self, step: Step) -> None:
        """Tell the monitor what lies between the last step and this one."""
        if step.lost:
            self.monitor.lose(step.lost)
        elif step.start:
            self.monitor.new_episode()
        self.monitor.set_mode(step.mode)

    def _refuse(self, problem: Problem) -> None:
        if self.machine.state is not State.STOPPED:
            self._culprit = problem.source
        known = Explanation(problem.detail, problem.kind, problem.signals)
        self.stop(Finding(problem.cause, CRITICAL, known))

    def _look(self, outlook: Outlook) -> None:
        self._outlook, self._patchy = outlook, None
        if outlook.grade is Grade.PATCHY:
            self._patchy = Finding("", "", Explanation(outlook.detail, outlook.kind))
        self._decide(outlook.time)

    def _rearm(self, now: float) -> None:
        self._culprit = self._changed = None
        self.machine.on(Trigger.RESET)
        self._decide(now)

    def _decide(self, now: float) -> None:
        """Give the machine the trigger that holds now. It ignores them all while stopped."""
        _, grade, detail, _ = self._outlook
        if self._excuse or grade is Grade.UNREADY:
            self.machine.on(Trigger.WAIT, note=f"waiting: {self._excuse or detail}")
        elif grade is Grade.PAUSED:
            self.machine.on(Trigger.PAUSE, note=detail)
        elif warning := self._patchy or self.glitches.warning(now) or self._changed:
            self.machine.on(Trigger.WARN, warning)
        else:
            self.machine.on(Trigger.GO, note=detail)


def blame_input(finding: Finding, step: Step) -> Finding:
    """Blame an alarm on the input if a source looked frozen or erratic at that step."""
    if finding.cause not in (Cause.OOD, Cause.DRIFT):
        return finding
    if step.frozen:
        return Finding(Cause.STALE.value, CRITICAL, Explanation(step.frozen, "stuck"))
    if step.erratic:
        detail = (
            f"the timing of {step.erratic} is too erratic to judge the robot: its delays cannot be "
            f"told from its losses. {finding.known.detail}"
        )
        return Finding(finding.cause, finding.severity, Explanation(detail, "timing"))
    return finding


def _scales(model: Model) -> Scales:
    if regime.FILE not in model.files:
        return rough_scales(model.layout)
    arrays, states = unpack(model.files[regime.FILE]), len(model.layout.state_features)
    spread = arrays["scale"][-states:]
    return Scales(spread, spread * arrays["roughness"][-states:])

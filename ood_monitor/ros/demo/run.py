"""The bridge, the monitor and perhaps a gate as processes, narrated from their topics."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from ood_monitor.msg import DriftStatus, Finding, GymVector, MonitorStatus, OodStatus
from ood_monitor.robot.description import GYM_ACTION, GYM_STATE
from ood_monitor.ros.children import Sandbox, sandbox
from ood_monitor.ros.demo.hold import HoldWatch
from ood_monitor.ros.graph import latched
from ood_monitor.ros.process import spin
from ood_monitor.sim.environments import Environment

PATIENCE = 20.0  # seconds of the robot's time in which the stop must come
_START_UP = 120.0  # seconds
_SLACK = 5.0  # seconds of timeout: on a busy laptop the simulator stalls now and then
_EXPLAINING = 10.0  # seconds to wait for a stop's explanation
_LINE_PERIOD = 0.5  # seconds of the robot's time


@dataclass(frozen=True)
class Scenario:
    """What the demo runs."""

    environment: Environment
    fault: str
    fault_at: int
    seed: int
    gate: Mapping[str, str] | None = None  # the parameters of a gate that holds the joints


class _Narrator:
    def __init__(self, box: Sandbox, scenario: Scenario, say: Callable[[str], None]) -> None:
        self._scenario, self._say = scenario, say
        self._rate = scenario.environment.rate
        self._episode: int | None = None
        self._verdict: OodStatus | None = None
        self._evidence = 0.0
        self._finding = Finding()
        self.status = MonitorStatus()
        self.steps = 0
        self.halted = False
        node = box.node
        node.create_subscription(GymVector, "gym/state", self._on_state, latched(1000))
        node.create_subscription(OodStatus, "ood_monitor/ood", self._on_verdict, 100)
        node.create_subscription(DriftStatus, "ood_monitor/drift", self._on_drift, latched())
        node.create_subscription(MonitorStatus, "ood_monitor/status", self._on_status, latched())
        node.create_subscription(Finding, "ood_monitor/finding", self._on_finding, latched())

    def stopped(self) -> bool:
        return bool(self.status.state == MonitorStatus.STOPPED)

    def explaining(self) -> bool:
        """Whether the status is a stop with only its first, short detail."""
        finding = self._finding
        return self.stopped() and not (finding.kind and finding.detail == self.status.detail)

    def line(self) -> None:
        if verdict := self._verdict:
            bar = "#" * round(20 * min(self._evidence, 1.0))
            self._say(
                f"step {self.steps:4}  score {verdict.score:7.2f}  p {verdict.p_value:<8.2g}"
                f"  evidence [{bar:<20}]  {self.status.state}"
            )

    def _on_state(self, state: GymVector) -> None:
        stepped = state.episode == self._episode and not state.no_transition
        self._episode = state.episode
        self.halted = state.no_transition and self.stopped()
        if not stepped or (self._scenario.gate and self.stopped()):
            return
        if self.steps == self._scenario.fault_at:
            self._say(f"--- Fault injected at step {self.steps}: {self._scenario.fault}")
        self.steps += 1
        if self.steps % round(_LINE_PERIOD * self._rate) == 0:
            self.line()

    def _on_verdict(self, verdict: OodStatus) -> None:
        self._verdict = verdict

    def _on_drift(self, drift: DriftStatus) -> None:
        self._evidence = drift.evidence

    def _on_status(self, status: MonitorStatus) -> None:
        self.status = status

    def _on_finding(self, finding: Finding) -> None:
        self._finding = finding


def run_demo(scenario: Scenario, say: Callable[[str], None]) -> bool:
    """Narrate a nominal run, the fault and the stop. Return whether the fault caused a stop."""
    environment = scenario.environment
    last_step = scenario.fault_at + PATIENCE * environment.rate
    deadline = time.monotonic() + _START_UP + 10 * last_step / environment.rate
    with sandbox() as box:
        say(f"Starting the monitor and a simulated {environment.id} in {box.namespace}.")
        narrator = _Narrator(box, scenario, say)
        # Steps are counted from the states, so those sent before discovery must be kept.
        keep = f"qos_overrides.{box.namespace}/gym/state.publisher.durability"
        options = {"fault": scenario.fault, "fault-at": scenario.fault_at, "seed": scenario.seed}
        timeouts = [f"{topic}={_SLACK}" for topic in (GYM_STATE, GYM_ACTION)]
        children = [
            box.start_monitor(environment.name, timeouts=timeouts, max_lag=_SLACK),
            box.start(
                *("ood_monitor", "bridge", environment.name),
                *(f"--{name}={value}" for name, value in options.items()),
                wait_for_monitor="true",
                **{keep: "transient_local"},
            ),
        ]
        hold = None
        if scenario.gate:
            children.append(box.start("ood_monitor", "gate", timeout=_SLACK, **scenario.gate))
            hold = HoldWatch(box.node, scenario.gate, environment.rate, narrator.stopped)

        def over() -> bool:
            if box.interrupted.is_set():
                raise KeyboardInterrupt
            for child in children:
                child.check()
            ended = hold.complete if hold else narrator.halted
            return ended or narrator.steps >= last_step or time.monotonic() > deadline

        spin(box.node, over)
        narrator.line()
        given_up = time.monotonic() + _EXPLAINING
        spin(box.node, lambda: not narrator.explaining() or time.monotonic() > given_up)
    stopped = conclude(scenario, narrator.status, narrator.steps, say)
    return stopped and (hold is None or hold.conclude(say))


def conclude(
    scenario: Scenario, status: MonitorStatus, steps: int, say: Callable[[str], None]
) -> bool:
    """Judge a demo that ended with this status after so many steps."""
    delay = steps - scenario.fault_at
    if status.state != MonitorStatus.STOPPED:
        say(f"FAILED: no stop in {steps} steps. {status.detail}".strip())
        return False
    say(f"--- STOPPED after step {steps}, cause `{status.cause}`: {status.detail}")
    if delay <= 0 or status.cause not in ("ood", "drift"):
        say(
            "FAILED: the stop came early." if delay <= 0 else "FAILED: the fault was not the cause."
        )
        return False
    seconds = delay / scenario.environment.rate
    say(f"Delay from the fault to the halt: {delay} steps ({seconds:.2f} s).")
    return True

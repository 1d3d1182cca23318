"""The fault drill's rig, and the outcomes that docs/safety.md promises."""

import re
from pathlib import Path

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Twist
from support.failure_table import outcomes
from support.gate import Repeater, command, wait_for_speed
from support.ros import ros_args, wait_for
from support.ros_arm import RATE, TOPICS, save_arm_model
from support.ros_monitor import GO, Observer

TESTS = Path(__file__).resolve().parents[1]
TABLE = outcomes("Failures")
SLACK = 1.5  # seconds of timeout, so that a busy machine is no fault


class Rig:
    """The arm, a monitor, and a gate that passes a steady command."""

    def __init__(self, graph, arm):
        self.graph, self.arm = graph, arm
        self.model = save_arm_model(graph.folder / "model")
        self.observer = Observer(graph)
        self.diagnostics = graph.listen(DiagnosticArray, "/diagnostics")
        self.wheels = graph.listen(Twist, "/cmd_vel")
        Repeater(graph, Twist, "/cmd_vel_in").message = command(Twist, 1.0)
        graph.start("gate", *ros_args(ramp_time=0, timeout=SLACK))
        self.monitor = self._parameters = None

    def start_monitor(self, **parameters):
        """Replace the monitor, unless it is running with these parameters."""
        if self.monitor and self.monitor.poll() is None:
            if parameters == self._parameters:
                return
            self.monitor.interrupt()
        timeouts = [f"{topic}={SLACK}" for topic in TOPICS]
        usual = {"timeouts": timeouts, "max_lag": 30, "settle_time": 0.2, "incident_quota_mb": 0}
        script = TESTS / "support" / "ros_sabotage.py"
        self.monitor = self.graph.python(script, "run", self.model, *ros_args(**usual | parameters))
        self._parameters = parameters
        wait_for(lambda: "[ood_monitor]" in self.monitor.output, lambda: self.monitor.output)

    def recover(self, fault=None, **parameters):
        """Mend the robot, reset, and wait until it drives and evidence counts again."""
        self.arm.fault = fault
        self.start_monitor(**parameters)
        self.observer.wait_for_verdicts(3)
        self.observer.rearm()
        self.observer.wait_for(*GO)
        self.observer.wait_for_verdicts(15)
        wait_for_speed(self.wheels, 1.0, count=1)
        self.begin()

    def begin(self):
        """Make `expect` look only at what the monitor says from now on."""
        self._since = len(self.observer.statuses)

    def expect(self, fault, steps=RATE // 2):
        """Check that the robot does what the table says, and return the monitor's last status."""
        outcome, observer = TABLE[fault], self.observer
        if outcome == "carries on":
            self.arm.wait_for_steps(steps)
            observer.wait_for_verdicts(5)
            assert {each.state for each in observer.statuses[self._since :]} <= set(GO)
            wait_for_speed(self.wheels, 1.0, count=1)
            return observer.statuses[-1]
        status = None
        if outcome != "the gate stops it":
            state, cause = re.fullmatch(r"(\w+)(?:, `(\w+)`)?", outcome).groups("")
            status = observer.wait_for(state, "STOPPED", since=self._since)
            assert (status.state, status.cause) == (state, cause), status.detail
            observer.wait_for_safe_stop(True)
        wait_for_speed(self.wheels, 0.0, count=1)
        return status

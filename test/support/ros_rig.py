"""The fault drill's rig, and the outcomes that the manual promises."""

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
TABLE = outcomes("When input or software fails")
LONG = 30  # seconds of timeout, so that a busy machine is no fault


class Rig:
    """The arm, a monitor, and a gate that passes a steady command."""

    def __init__(self, graph, arm):
        self.graph, self.arm = graph, arm
        self.model = save_arm_model(graph.folder / "model")
        self.observer = Observer(graph)
        self.diagnostics = graph.listen(DiagnosticArray, "/diagnostics")
        self.wheels = graph.listen(Twist, "/cmd_vel")
        Repeater(graph, Twist, "/cmd_vel_in").message = command(Twist, 1.0)
        graph.start("gate", *ros_args(ramp_time=0, timeout=3))
        self.monitor = self._parameters = None

    def start_monitor(self, timeout=LONG, **parameters):
        """Replace the monitor, unless it is running with these parameters."""
        parameters["timeouts"] = [f"{topic}={timeout}" for topic in TOPICS]
        if self.monitor and self.monitor.poll() is None:
            if parameters == self._parameters:
                return
            self.monitor.interrupt()
        usual = {"max_lag": LONG, "incident_before": 60, "incident_after": 0}
        script = TESTS / "support" / "ros_sabotage.py"
        known = {each.header.frame_id for each in self.observer.statuses[:]}
        self.monitor = self.graph.python(script, "run", self.model, *ros_args(**usual | parameters))
        self._parameters, statuses = parameters, self.observer.statuses
        wait_for(lambda: statuses and statuses[-1].header.frame_id not in known, "the monitor")

    def drive(self, fault=None, **parameters):
        """Mend the robot, clear any stop, and wait until the robot drives."""
        self.arm.fault = fault
        self.start_monitor(**parameters)
        self.observer.wait_for_verdicts(3)
        self.observer.rearm()
        self.observer.wait_for(*GO)
        wait_for_speed(self.wheels, 1.0, count=1)
        self._since = len(self.observer.statuses)

    @property
    def said(self):
        """The statuses since the robot began to drive."""
        return self.observer.statuses[self._since :]

    def expect(self, fault, words="", steps=RATE // 2):
        """Check that the robot does what the table says, and that the monitor says `words`."""
        if TABLE[fault] == "carries on":
            self.arm.wait_for_steps(steps)
            self.observer.wait_for_verdicts(5)
            self.observer.wait_for_heartbeats(2)
            assert {each.state for each in self.said} <= set(GO), self.said[-1]
            wait_for_speed(self.wheels, 1.0, count=1)
            return
        verb, cause = re.fullmatch(r"(\w+), `(\w+)`", TABLE[fault]).groups()
        wanted = {"holds": "WAITING", "stops": "STOPPED"}[verb], cause
        wait_for(
            lambda: any((s.state, s.cause) == wanted and words in s.detail for s in self.said),
            lambda: f"{wanted} with `{words}`, not {self.said[-1:]}",
        )
        wait_for_speed(self.wheels, 0.0, count=1)

    def expect_recovery(self):
        """Check that the robot drives again, with no reset, and was never stopped."""

        def stops():
            return [each for each in self.said if each.state == "STOPPED"]

        wait_for(lambda: self.wheels[-1].linear.x == 1 or stops(), lambda: f"go: {self.said[-1]}")
        assert not stops(), stops()[-1]

"""A monitor process as its users see it: topics, services and parameters."""

import json
import subprocess
import sys

from lifecycle_msgs.srv import ChangeState
from mcap.reader import make_reader
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from rclpy.serialization import deserialize_message
from std_msgs.msg import Bool
from std_srvs.srv import Trigger
from support.ros import wait_for

from ood_monitor.msg import Finding, MonitorStatus, OodStatus
from ood_monitor.ros.graph import latched

GO = ("NOMINAL", "WARNING")
# For tests that are not about time: no load on the machine may look like a fault.
PATIENT = {"max_lag": 30, "timeouts": ["/gym/state=30", "/gym/action=30"]}


class Observer:
    """Everything that the node `name` has said. It outlives the node's restarts."""

    def __init__(self, graph, name="/ood_monitor"):
        self._graph, self.name = graph, name
        self.statuses = graph.listen(MonitorStatus, f"{name}/status", latched(1000))
        self.safe_stops = graph.listen(Bool, f"{name}/safe_stop", latched(1000))
        self.verdicts = graph.listen(OodStatus, f"{name}/ood")
        self._refusals = graph.publisher(Finding, f"{name}/refused")

    def wait_for(self, *states, since=None):
        """Return a status in one of `states` that comes after status number `since`, or now."""
        since = len(self.statuses) if since is None else since
        return wait_for(
            lambda: next((each for each in self.statuses[since:] if each.state in states), None),
            lambda: f"{states}, not {self.statuses[-1:]}",
        )

    def wait_for_heartbeats(self, count):
        """Return the next `count` statuses."""
        since = len(self.statuses)
        wait_for(lambda: len(self.statuses) >= since + count, "heartbeats")
        return self.statuses[since:]

    def wait_for_verdicts(self, count):
        """Return the next `count` verdicts."""
        since = len(self.verdicts)
        wait_for(
            lambda: len(self.verdicts) >= since + count,
            lambda: f"verdicts, with the status {self.statuses[-1:]}",
        )
        return self.verdicts[since:]

    def wait_for_safe_stop(self, value):
        wait_for(lambda: self.safe_stops and self.safe_stops[-1].data is value, f"stop={value}")

    def refuse(self, detail):
        """Say that a command was refused until the monitor has stopped, as a gate does."""
        refusal = Finding(cause="command", kind="command", severity="degraded", detail=detail)
        timer = self._graph.node.create_timer(0.05, lambda: self._refusals.publish(refusal))
        stop = self.wait_for("STOPPED")
        timer.cancel()
        self.wait_for_heartbeats(3)
        return stop

    def reset(self):
        return self._graph.call(Trigger, f"{self.name}/reset")

    def rearm(self):
        """Reset until it is accepted."""
        wait_for(lambda: self.reset().success, lambda: f"a reset: {self.reset().message}")

    def transition(self, label):
        change = ChangeState.Request().transition
        change.label = label
        return self._graph.call(ChangeState, f"{self.name}/change_state", transition=change).success

    def set(self, name, value):
        parameters = [Parameter(name, value=value).to_parameter_msg()]
        service = f"{self.name}/set_parameters"
        return self._graph.call(SetParameters, service, parameters=parameters).results[0]


def nanoseconds(stamp):
    return stamp.sec * 10**9 + stamp.nanosec


def analyze(model, recording, folder):
    """Run `analyze`; return the recording's stops, and its scores."""
    table = folder / "scores.csv"
    command = ["analyze", model, recording, "--json", "--scores", table]
    done = subprocess.run(
        [sys.executable, "-m", "ood_monitor", *map(str, command)],
        capture_output=True,
        text=True,
        cwd=folder,
    )
    assert done.returncode in (0, 1), done.stderr
    heading, *rows = (line.split(",") for line in table.read_text().splitlines())
    scores = [float(row[heading.index("score")]) for row in rows]
    return json.loads(done.stdout)["recordings"][0]["stops"], scores


def recorded_scores(bag):
    """Return the live scores that an incident holds."""
    with bag.open("rb") as file:
        messages = make_reader(file).iter_messages(topics=["/ood_monitor/ood"])
        return [deserialize_message(each.data, OodStatus).score for _, _, each in messages]

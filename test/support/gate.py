"""What surrounds a gate: a controller, a base, and the status of a monitor."""

from geometry_msgs.msg import Twist, TwistStamped
from std_msgs.msg import Header
from support.ros import wait_for

from ood_monitor.msg import Finding, MonitorStatus
from ood_monitor.ros.graph import latched


def twist_of(message):
    return getattr(message, "twist", message)


def command(kind, speed, turn=0.0):
    message = kind()
    twist_of(message).linear.x, twist_of(message).angular.z = speed, turn
    if kind is TwistStamped:
        message.header.frame_id, message.header.stamp.sec = "base_link", 7
    return message


class Repeater:
    """Publishes `message` 20 times a second, unless it is None."""

    def __init__(self, graph, kind, topic, qos=10):
        self.message = None
        self._publisher = graph.publisher(kind, topic, qos)
        graph.node.create_timer(0.05, self._publish)

    def _publish(self):
        if (message := self.message) is not None:
            self._publisher.publish(message)


class Heartbeat(Repeater):
    """A status of the test's choosing, from the monitor with the id `name`."""

    def __init__(self, graph, namespace="", name=""):
        self._header, self._finding = Header(frame_id=name), None
        self._findings = graph.publisher(Finding, f"{namespace}/ood_monitor/finding", latched())
        super().__init__(graph, MonitorStatus, f"{namespace}/ood_monitor/status", latched())

    def say(self, state, severity=None):
        stop = state in ("WAITING", "STOPPED")
        self._finding = severity and Finding(header=self._header, state=state, severity=severity)
        self.message = MonitorStatus(header=self._header, state=state, safe_stop=stop)

    def _publish(self):
        message, finding = self.message, self._finding
        if message and finding:
            self._findings.publish(finding)
        if message:
            self._publisher.publish(message)


def wait_for_speed(heard, speed, count=3):
    """Wait until the last `count` commands are all new and all `speed`."""
    first = len(heard)

    def last():
        return [twist_of(each).linear.x for each in heard[first:][-count:]]

    wait_for(lambda: last() == [speed] * count, lambda: f"speed {speed}, not {last()}")


def is_zero(message):
    return twist_of(message) == Twist()

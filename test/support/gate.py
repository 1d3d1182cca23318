"""What surrounds a gate: a controller, a base, and the status of a monitor."""

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Twist, TwistStamped
from std_msgs.msg import Header
from support.ros import wait_for

from ood_monitor.msg import MonitorStatus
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
        self.message, self._sent = None, 0
        self._publisher = graph.publisher(kind, topic, qos)
        graph.node.create_timer(0.05, self._publish)

    def wait_for_sent(self, count):
        last = self._sent + count
        wait_for(lambda: self._sent >= last, "messages to be sent")

    def _publish(self):
        if (message := self.message) is not None:
            self._publisher.publish(message)
            self._sent += 1


class Heartbeat(Repeater):
    """A status of the test's choosing, from the monitor with the id `name`."""

    def __init__(self, graph, namespace="", name="a"):
        self._header = Header(frame_id=name)
        super().__init__(graph, MonitorStatus, f"{namespace}/ood_monitor/status", latched())

    def say(self, state, severity="", **fields):
        stop = state in ("WAITING", "STOPPED") and not fields.get("shadow")
        self.message = MonitorStatus(
            header=self._header, state=state, safe_stop=stop, severity=severity, **fields
        )


def serve(graph, kind, name, reply=lambda _: {"success": True}):
    """Offer a service that answers its nth call with `reply(n)`, and return its requests."""
    requests = []

    def answer(request, _):
        requests.append(request)
        return kind.Response(**reply(len(requests)))

    graph.node.create_service(kind, name, answer)
    return requests


class Reports:
    """What a gate says on /diagnostics."""

    def __init__(self, graph):
        self._heard = graph.listen(DiagnosticArray, "/diagnostics")

    def wait_for(self, *words, level=None):
        """Wait for a new report that has all these words, and return its text."""
        first = len(self._heard)

        def texts():
            for status in (report.status[0] for report in self._heard[first:]):
                if status.name.endswith(": gate") and level in (None, status.level):
                    yield "\n".join([status.message, *(each.value for each in status.values)])

        return wait_for(
            lambda: next((text for text in texts() if all(w in text for w in words)), None),
            lambda: f"{words}, not {self._heard[-1:]}",
        )


def wait_for_speed(heard, speed, count=3):
    """Wait until the last `count` commands are all new and all `speed`."""
    first = len(heard)

    def last():
        return [twist_of(each).linear.x for each in heard[first:][-count:]]

    wait_for(lambda: last() == [speed] * count, lambda: f"speed {speed}, not {last()}")


def is_zero(message):
    return twist_of(message) == Twist()

"""What is wrong around the gate: in its log, and on /diagnostics, where `doctor` reads it."""

from collections.abc import Mapping, Sequence

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node


class Diagnostics:
    """One component, `gate`. Its values are facts, and `problem 1`, `problem 2` and so on."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._problems: Sequence[str] = ()

    def note(self, problems: Sequence[str]) -> None:
        """Take the present problems, and log the new ones."""
        for problem in problems:
            if problem not in self._problems:
                self._node.get_logger().warning(problem)
        self._problems = problems

    def publish(self, headline: str, facts: Mapping[str, str], failures: Sequence[str]) -> None:
        """Publish. `failures` are reactions that are due, and have not succeeded."""
        problems = [*failures, *self._problems]
        values = {**facts, **{f"problem {n}": text for n, text in enumerate(problems, 1)}}
        level = DiagnosticStatus.WARN if problems else DiagnosticStatus.OK
        name = self._node.get_fully_qualified_name()
        status = DiagnosticStatus(
            level=DiagnosticStatus.ERROR if failures else level,
            name=f"{name}: gate",
            hardware_id=name,
            message=" ".join([headline, *problems[:1]]),
            values=[KeyValue(key=key, value=value) for key, value in values.items()],
        )
        report = DiagnosticArray(status=[status])
        report.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(report)

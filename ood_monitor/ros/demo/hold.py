"""Watches whether the arm stands still after a stop, while its controller asks it to move on."""

from collections.abc import Callable, Mapping

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import JointState

_BRAKING, _WATCHED = 0.5, 3.0  # seconds of the robot's time
_STILL = 0.01  # rad


class HoldWatch:
    """Keeps the arm's positions, and the targets that go into the gate, while `stopped()`."""

    def __init__(
        self, node: Node, gate: Mapping[str, str], rate: float, stopped: Callable[[], bool]
    ) -> None:
        self._braking, self._needed = round(_BRAKING * rate), round((_BRAKING + _WATCHED) * rate)
        self._positions: list[list[float]] = []
        self._wishes: list[list[float]] = []

        def keep(topic: str, rows: list[list[float]]) -> None:
            def hear(message: JointState) -> None:
                if stopped():
                    rows.append(list(message.position))

            node.create_subscription(JointState, topic, hear, 100)

        keep(gate["joint_states"], self._positions)
        keep(gate["command_in"], self._wishes)

    @property
    def complete(self) -> bool:
        """Whether it has watched for long enough."""
        return min(len(self._positions), len(self._wishes)) >= self._needed

    def conclude(self, say: Callable[[str], None]) -> bool:
        """Say how far the arm moved, and return whether that counts as standing still."""
        if not self.complete:
            say("FAILED: the arm did not run through the gate.")
            return False
        asked, moved = (
            np.ptp(rows[self._braking : self._needed], axis=0).max()
            for rows in (self._wishes, self._positions)
        )
        say(
            f"From {_BRAKING:g} s after the stop, for {_WATCHED:g} s, the controller asked for a "
            f"move of {asked:.2f} rad, and the arm moved {moved:.3f} rad."
        )
        say("The gate holds the arm still." if moved < _STILL else "FAILED: the arm moved on.")
        return bool(moved < _STILL)

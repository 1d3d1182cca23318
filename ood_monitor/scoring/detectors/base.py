"""What a detector is: rows of [s, a, s'] in, errors out. It keeps no state."""

from typing import NamedTuple, Protocol

from ood_monitor.robot.transitions import Floats
from ood_monitor.scoring.history import Batch


class Channel(NamedTuple):
    """One error of a detector, and how the rule is to weigh it."""

    name: str  # for people: completes "it differs from training in ..."
    column: int | None = None  # of a row: its signal, in s for a state and in a for a command
    warn: float = 1.0  # how many times its healthy reach makes a warning
    stop: float | None = None  # and a stop. None: it cannot tell a fault from a new motion.
    doubt: float = 0.0  # the power of the novelty by which its windows are divided, for a stop
    least: float = 0.0  # no window under this stops the robot
    effect: float = 0.0  # the least error that matters


NOVELTY = Channel("where it moves, or what it is told to do", warn=2.0, effect=1.0)


class Detector(Protocol):
    """Scores transitions. Deterministic, and the same however the rows are batched."""

    channels: tuple[Channel, ...]

    def measure(self, batch: Batch) -> tuple[Floats, Floats]:
        """Return the (n, channels) errors, and the (n,) score that the detector publishes."""

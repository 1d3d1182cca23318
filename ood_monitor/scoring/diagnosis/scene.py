"""What a diagnosis looks at: an episode's latest rows, their errors, and when those began."""

from typing import NamedTuple

import numpy as np

from ood_monitor.robot.transitions import Floats
from ood_monitor.scoring.detectors.dynamics import Dynamics
from ood_monitor.scoring.history import Batch
from ood_monitor.scoring.rows import Shape


class Cause(NamedTuple):
    """A fault that may be the cause."""

    kind: str
    columns: list[int]  # of a row: the signals to name, likeliest first
    words: str  # about the first of them
    share: float = 1.0  # of the errors that it explains
    series: tuple[Floats, Floats] | None = None  # what shows it, if not that signal's prediction
    labels: tuple[str, str] = ("measured", "expected")


class Scene:
    """`lead` is the state whose window is highest."""

    def __init__(self, dynamics: Dynamics, shape: Shape, batch: Batch, lead: int) -> None:
        self.dynamics, self.shape, self.batch, self.lead = dynamics, shape, batch, lead
        self.states, self.actions, self.readings = shape.split(batch.rows)
        self.expected, self.spread = dynamics.expect(batch)
        self.errors = (self.readings - self.expected) / self.spread  # the model's, for all states
        sizes = np.abs(dynamics.measure(batch)[0][:, lead])
        # The last stretch in which the leading error is mostly high: the cause is at its start.
        raised = max(np.sort(sizes)[-min(4, len(sizes))] / 6, 1.5 * np.quantile(sizes, 0.25))
        gains = np.minimum(sizes - raised, raised)
        self.onset = len(sizes) - 1 - int(gains[::-1].cumsum().argmax())

    def angle(self, command: int) -> int | None:
        """Return the state that a command is a target for, if it is one."""
        servos = self.dynamics.servos
        pairs = {int(a): int(s) for a, s in zip(servos.commands, servos.states, strict=True)}
        # A soft servo lags too far to count as a follower, but has its place among those that do.
        offsets = {column - state for column, state in pairs.items()}
        if (
            len(pairs) > 1
            and len(offsets) == 1
            and command - min(offsets) in range(self.shape.states)
        ):
            return command - min(offsets)
        return pairs.get(command)

    def change(self, table: Floats) -> Floats:
        """Return the errors that there would be if the robot had really gone through `table`."""
        other = self.batch._replace(table=table)
        moved = self.shape.split(other.rows)[2] - self.readings
        return np.asarray((self.dynamics.expect(other)[0] - self.expected - moved) / self.spread)

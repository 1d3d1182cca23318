"""Servos: how far a state that follows a command lies outside that command's recent values.

This needs no model of the motion, so it holds for manoeuvres that training never saw.
"""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ood_monitor.robot.transitions import Floats
from ood_monitor.scoring.history import Batch
from ood_monitor.scoring.rows import Shape

_CATCH_UP = 2.0  # spans within which a joint that is on its way would close the gap
_LATE = 4  # spans by which a moving joint may lag
_FORGIVEN = 2 / 3  # of a gap that has lasted


class Servos(NamedTuple):
    """An entry for each state that follows a command."""

    commands: NDArray[np.intp]  # columns of a row
    states: NDArray[np.intp]
    span: int  # rows for which a target counts as recent
    sag: Floats  # the state less its target, as it usually is
    unit: Floats  # of the gap, in the state's own
    brisk: Floats  # a joint that moves so far in a span is not held up, however far it has to go
    joints: bool  # most commands are such targets: the robot is driven by position or by speed

    def gaps(self, batch: Batch, shape: Shape) -> Floats:
        """Return (n, servos): the signed distance from the range of the recent targets."""
        table, depth, span = batch.table, batch.depth, self.span
        longest = min(_LATE * span, depth) if self.joints else span
        targets = table[depth - longest + 1 :, self.commands] + self.sag
        if batch.age < longest and not batch.restarted:  # it was wherever it had been sent
            targets[: longest - 1 - batch.age] = table[depth - batch.age, self.states]
        now = batch.rows[:, self.states + (shape.states + shape.actions)]
        gaps = _outside(now, targets[longest - span :], span)
        if not self.joints:
            return np.asarray(gaps / self.unit)

        sign, size = np.sign(gaps), np.abs(gaps)
        path = _windows(table[depth - span + 1 :, self.states], span)
        enough = np.minimum(size / _CATCH_UP, self.brisk) + 1e-12
        # A joint that moves may merely be late, and one that closes the gap is on its way.
        moving = np.minimum((path.max(1) - path.min(1)) / enough, 1.0)
        size += moving * (np.abs(_outside(now, targets, longest)) - size)
        size *= 1 - np.minimum(np.maximum((path[:, 0] - now) * sign / enough, 0.0), 1.0)
        # A gap that has been there all along is sag or play, not something that has just happened.
        before = np.array([batch.earlier(depth // part) for part in (1, 2, 4)])
        lasting = ((before[..., self.states] - before[..., self.commands] - self.sag) * sign).min(0)
        size -= _FORGIVEN * np.minimum(np.maximum(lasting, 0.0), size)
        return np.asarray(size * sign / self.unit)


def _outside(values: Floats, targets: Floats, span: int) -> Floats:
    recent = _windows(targets, span)
    return np.asarray(values - np.minimum(np.maximum(values, recent.min(1)), recent.max(1)))


def _windows(values: Floats, span: int) -> Floats:
    """Return (n, span, columns): the last `span` rows at each of n."""
    if len(values) == span:
        return values[None]
    return sliding_window_view(values, span, axis=0).swapaxes(1, 2)

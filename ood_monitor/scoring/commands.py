"""The check before sending, which refuses a command that is far outside anything in training."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ood_monitor.model.conditions import read_conditions
from ood_monitor.model.folder import Model
from ood_monitor.robot.layout import Layout
from ood_monitor.robot.transitions import Floats
from ood_monitor.scoring.finding import Explanation


class Bound(NamedTuple):
    """What one command may be, in its own unit. Infinite where training says nothing."""

    follower: str | None  # the state whose target it is
    jump: float  # the furthest from that state or, without one, from the command before
    low: float  # only where that state is not known: a target may lead anywhere smoothly
    high: float
    turn: float = 0.0  # a full turn, if it is an angle that wraps


def turns(layout: Layout, followers: NDArray[np.intp]) -> Floats:
    """Return a full turn for each command that is, or leads, an angle that wraps; else 0."""

    def turn(at: int, angles: tuple[int, ...], degrees: tuple[int, ...]) -> float:
        return (360.0 if at in degrees else 2 * np.pi) * (at in angles)

    states, actions = layout.state_encoding, layout.action_encoding
    return np.array(
        [
            turn(at, actions.angles, actions.degrees) or turn(state, states.angles, states.degrees)
            for at, state in enumerate(followers.tolist())
        ]
    )


def distances(first: Floats, second: Floats, turn: Floats) -> Floats:
    """Return how far apart they are, the short way round where `turn` is not 0."""
    apart = first - second
    return np.asarray(np.abs(apart - turn * np.round(apart / np.where(turn, turn, np.inf))))


class CommandCheck:
    """Holds each command to the bounds that calibration set, under any accepted condition."""

    def __init__(self, model: Model) -> None:
        layout = self._layout = model.layout
        models = model, *(each.model for each in read_conditions(model))
        jumps, lows, highs = np.array([each.calibration["bounds"] for each in models]).swapaxes(
            0, 1
        )
        self._jump, self._low, self._high = jumps.max(axis=0), lows.min(axis=0), highs.max(axis=0)
        self._followers = model.calibration["followers"]  # -1 for none
        self._turn = turns(layout, self._followers)
        self._wraps, self._followed = bool(self._turn.any()), self._followers >= 0
        self.bounds = {
            name: Bound(layout.state_names[state] if state >= 0 else None, *map(float, limits))
            for name, state, *limits in zip(
                *(layout.action_names, self._followers, self._jump),
                *(self._low, self._high, self._turn),
                strict=True,
            )
        }

    def refusal(self, state: Floats, actions: Floats) -> Explanation | None:
        """Say what is wrong with a chunk of (n, actions) that is to be sent in `state`.

        The first action is measured from the state, and each later one from the one before it.
        """
        start = np.where(self._followed, state[self._followers], actions[0])
        before = start[None] if len(actions) == 1 else np.vstack((start, actions[:-1]))
        moves = distances(actions, before, self._turn) if self._wraps else np.abs(actions - before)
        outside = (actions < self._low) | (actions > self._high)
        wrong = (moves > self._jump) | (outside & ~self._followed)
        if not wrong.any():
            return None
        row = int(wrong.any(axis=1).argmax())
        names = [self._layout.action_names[at] for at in np.flatnonzero(wrong[row])]
        at, bound = int(wrong[row].argmax()), self.bounds[names[0]]
        place = f" in action {row + 1} of {len(actions)}" * (len(actions) > 1)
        if moves[row, at] > bound.jump:
            origin = "the action before it" if row else f"state `{bound.follower}`"
            fact = f"jumps {moves[row, at]:.3g} from {origin}; training allows {bound.jump:.3g}"
        else:
            fact = f"is {actions[row, at]:.4g}; training allows {bound.low:.3g} to {bound.high:.3g}"
        return Explanation(f"command `{names[0]}`{place}: {fact}.", "command", tuple(names))

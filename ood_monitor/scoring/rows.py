"""From the user's states and actions to the rows that detectors read."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ood_monitor.robot.encoding import Encoding
from ood_monitor.robot.layout import Layout
from ood_monitor.robot.sizes import MAX_MAGNITUDE
from ood_monitor.robot.transitions import Floats, Transitions


class Shape(NamedTuple):
    """The columns of a row: `states` of s, `actions` of a, then `states` of s'."""

    states: int
    actions: int
    discrete: bool
    rate: float  # transitions a second

    @classmethod
    def of(cls, layout: Layout) -> "Shape":
        """Return the columns that the detectors see."""
        states, actions = len(layout.state_features), len(layout.action_features)
        return cls(states, actions, layout.discrete, layout.rate)

    @property
    def width(self) -> int:
        """The number of columns."""
        return 2 * self.states + self.actions

    def split(self, rows: Floats) -> tuple[Floats, Floats, Floats]:
        """Return views of s, a and s'."""
        end = self.states + self.actions
        return rows[..., : self.states], rows[..., self.states : end], rows[..., end:]


class InvalidTransitionError(ValueError):
    """A transition that cannot be scored. The message is the stop's detail."""


class Rows:
    """Encodes and checks [s, a, s']."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._sizes = (len(layout.state_names), len(layout.action_names), len(layout.state_names))
        self._plain = layout.state_encoding == layout.action_encoding == Encoding()
        states = [f"state `{name}`" for name in layout.state_features]
        self.labels = (*states, *(f"command `{name}`" for name in layout.action_features), *states)

    def one(self, state: ArrayLike, action: ArrayLike, next_state: ArrayLike) -> Floats:
        """Return a (1, width) row, or raise `InvalidTransitionError`."""
        try:
            parts = [np.asarray(part, float).ravel() for part in (state, action, next_state)]
        except (TypeError, ValueError, OverflowError) as error:
            raise InvalidTransitionError(f"the transition is not numbers: {error}") from error
        if (sizes := tuple(map(len, parts))) != self._sizes:
            raise InvalidTransitionError(
                f"state, action and next state have {sizes} values; the model takes {self._sizes}"
            )
        row = np.concatenate(parts if self._plain else self._encode(*parts))
        magnitudes = np.abs(row)
        if magnitudes.item(magnitudes.argmax()) <= MAX_MAGNITUDE:  # argmax finds a NaN too
            return row[None]
        return self._tamed([part[None] for part in parts])

    def many(self, transitions: Transitions) -> Floats:
        """Return (n, width) rows, or raise `InvalidTransitionError`."""
        return self._tamed([transitions.states, transitions.actions, transitions.next_states])

    def _tamed(self, parts: list[Floats]) -> Floats:
        """Clip finite values that would overflow: such a one is a glitch like any other."""
        parts = [np.where(np.isinf(x), x, x.clip(-MAX_MAGNITUDE, MAX_MAGNITUDE)) for x in parts]
        rows = np.concatenate(self._encode(*parts), axis=1, dtype=float)
        if not (valid := np.isfinite(rows).all(axis=1)).all():
            raise self._invalid(rows[valid.argmin()])
        return rows

    def _encode(self, states: Floats, actions: Floats, next_states: Floats) -> list[Floats]:
        encode = self._layout.encode_states
        return [encode(states), self._layout.encode_actions(actions), encode(next_states)]

    def _invalid(self, row: Floats) -> InvalidTransitionError:
        column = int(np.abs(row).argmax())
        return InvalidTransitionError(f"{self.labels[column]} is {row[column]:g}")

"""Transitions (s, a, s') as arrays: what every reader produces and every detector consumes."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class Transitions:
    """Consecutive transitions, a row each. A discrete action is one column of whole numbers."""

    states: Floats  # (n, states)
    actions: Floats  # (n, actions)
    next_states: Floats  # (n, states)
    times: Floats  # (n,) seconds from the recording's start, at the next state
    starts: Flags  # (n,) true where a row does not continue the one before: episode, gap, pause

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, rows: slice) -> "Transitions":
        return Transitions(*(getattr(self, field.name)[rows] for field in fields(self)))

    @classmethod
    def join(cls, parts: Sequence["Transitions"]) -> "Transitions":
        """Put `parts` end to end, with their `starts` as they are."""
        columns = ([getattr(part, field.name) for part in parts] for field in fields(cls))
        return cls(*map(np.concatenate, columns))

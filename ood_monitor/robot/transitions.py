"""Transitions (s, a, s') as arrays: what every reader produces and every detector consumes."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields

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
    # (n,) how long each really took; NaN where that is taken to be the model's step
    seconds: Floats = field(default_factory=lambda: np.empty(0))

    def __post_init__(self) -> None:
        if len(self.seconds) != len(self.times):
            object.__setattr__(self, "seconds", np.full(len(self.times), np.nan))

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, rows: slice) -> "Transitions":
        return Transitions(*(getattr(self, each.name)[rows] for each in fields(self)))

    @classmethod
    def join(cls, parts: Sequence["Transitions"]) -> "Transitions":
        """Put `parts` end to end, with their `starts` as they are."""
        columns = ([getattr(part, each.name) for part in parts] for each in fields(cls))
        return cls(*map(np.concatenate, columns))

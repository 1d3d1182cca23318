"""The check of a command before it is sent, for Python's `Monitor` and for the gate."""

from collections.abc import Iterator

import numpy as np

from ood_monitor.model.folder import Model
from ood_monitor.robot.sizes import MAX_MAGNITUDE
from ood_monitor.robot.transitions import Floats, Transitions
from ood_monitor.safety.limits import Limits
from ood_monitor.safety.states import Cause
from ood_monitor.scoring.commands import CommandCheck
from ood_monitor.scoring.finding import DEGRADED, Explanation, Finding


class Commands:
    """Refuses what is not finite, passes a hard limit, or jumps far more than any in training."""

    def __init__(self, model: Model) -> None:
        layout, self._learnt = model.layout, CommandCheck(model)
        self._names, self._states = layout.action_names, len(layout.state_names)
        self._state_names = layout.state_names
        self._nullable = list(layout.action_encoding.nullable)
        # A limit that may be passed for some seconds cannot be judged from one command.
        bounds = [b for b in Limits(model.description.limits, layout).bounds if not b.limit.seconds]
        self._ranges = [bound for bound in bounds if not bound.measured]
        self._gaps = [bound for bound in bounds if bound.command is not None]
        self._low, self._high = np.full((2, len(self._names)), [[-MAX_MAGNITUDE], [MAX_MAGNITUDE]])
        for bound in self._ranges:
            at = bound.column - self._states
            self._low[at] = max(self._low[at], bound.low)
            self._high[at] = min(self._high[at], bound.high)

    def refusal(
        self, state: Floats, actions: Floats, earlier: Floats | None = None
    ) -> Finding | None:
        """Judge `actions`, of shape (n, actions), to be sent in turn from `state`.

        If they are fine from the reading just before it, `earlier`, then `state` may be a glitch.
        """
        if not actions.size:
            return None
        why = self._out_of_range(actions) or self._too_far(state, actions)
        if why and earlier is not None and not self.refusal(earlier, actions):
            return None
        return why and Finding(Cause.COMMAND.value, DEGRADED, why._replace(kind="command"))

    def scan(self, run: Transitions, earlier: Floats | None) -> Iterator[tuple[int, Finding]]:
        """Yield each recorded command that training does not allow, and its row."""
        bounds, actions = self._learnt.bounds.values(), run.actions
        likely = np.zeros(len(run), bool)  # spares most rows the check itself
        for column, bound in zip(actions.T, bounds, strict=True):
            likely |= (column < bound.low) | (column > bound.high)
            if bound.follower is not None:
                follower = run.states[:, self._state_names.index(bound.follower)]
                likely |= np.abs(column - follower) > bound.jump
        for row in np.flatnonzero(likely & run.states.any(axis=1)).tolist():  # zeros: a dead bus
            before = None if run.starts[row] else run.states[row - 1] if row else earlier
            state, action = run.states[row], actions[row : row + 1]
            if self._learnt.refusal(state, action) and (why := self.refusal(state, action, before)):
                yield row, why

    def _out_of_range(self, actions: Floats) -> Explanation | None:
        allowed = (actions >= self._low) & (actions <= self._high)
        if self._nullable:
            allowed[:, self._nullable] |= np.isnan(actions[:, self._nullable])
        if allowed.all():
            return None
        row, column = np.argwhere(~allowed)[0]
        name, value = self._names[column], actions[row, column]
        own = (bound for bound in self._ranges if bound.column - self._states == column)
        bound = next((bound for bound in own if bound.passed(value)), None)
        detail = bound.describe(value) if bound else f"command `{name}`: is {value:g}."
        place = f" That is action {row + 1} of {len(actions)}." * (len(actions) > 1)
        return Explanation(detail + place, signals=(name,))

    def _too_far(self, state: Floats, actions: Floats) -> Explanation | None:
        for bound in self._gaps:
            if bound.passed(gap := bound.gap(state.tolist(), actions[0].tolist())):
                return Explanation(bound.describe(gap), signals=(str(bound.limit.command),))
        return self._learnt.refusal(state, actions)

"""A Gymnasium wrapper that judges every step."""

from pathlib import Path
from typing import Any, SupportsFloat

import gymnasium
import numpy as np
from gymnasium import spaces

from ood_monitor.errors import MonitorError
from ood_monitor.model.folder import Model
from ood_monitor.recorder import Recorder
from ood_monitor.scoring.monitor import Monitor

__all__ = ["MonitorWrapper"]


class MonitorWrapper(gymnasium.Wrapper[Any, Any, Any, Any], gymnasium.utils.RecordConstructorArgs):
    """Puts each step's `Verdict` in `info["ood"]`. With `truncate`, a stop ends the episode.

    `reset()` begins an episode, and keeps the evidence and any stop. With a seed it clears those
    too, so that a seed always gives the same verdicts.
    """

    def __init__(
        self,
        env: gymnasium.Env[Any, Any],
        monitor: Monitor | Recorder | Model | str | Path,
        truncate: bool = False,
    ) -> None:
        if not isinstance(monitor, Monitor | Recorder):
            monitor = Monitor(monitor) if isinstance(monitor, Model) else Monitor.load(monitor)
        model = (monitor.monitor if isinstance(monitor, Recorder) else monitor).model
        # An environment that is made again from its spec gets a monitor of its own.
        gymnasium.utils.RecordConstructorArgs.__init__(self, monitor=model, truncate=truncate)
        gymnasium.Wrapper.__init__(self, env)
        self.monitor, self._truncate = monitor, truncate
        self._state: Any = None
        self._acts = bool(model.layout.action_names)
        found = _size(env.observation_space), _size(env.action_space) * self._acts
        wanted = len(model.layout.state_names), len(model.layout.action_names)
        if found != wanted:
            raise MonitorError(
                f"The environment's states and actions have {found} values, but the model takes "
                f"{wanted}. Use a model of this environment."
            )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Begin an episode."""
        observation, info = self.env.reset(seed=seed, options=options)
        if seed is None:
            self.monitor.new_episode()
        else:
            self.monitor.reset()
        self._state = _flat(self.observation_space, observation)
        return observation, info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        """Step the environment, and judge the transition."""
        command = _flat(self.action_space, action) if self._acts else ()
        observation, reward, terminated, truncated, info = self.env.step(action)
        state, self._state = self._state, _flat(self.observation_space, observation)
        verdict = self.monitor.step(state, command, self._state)
        truncated = truncated or (self._truncate and verdict.stop)
        return observation, reward, terminated, truncated, {**info, "ood": verdict}


def _flat(space: spaces.Space[Any], value: Any) -> Any:
    """Copy a value into one row. Unlike `spaces.flatten`, a discrete choice stays one number."""
    if isinstance(space, spaces.Dict):
        return np.concatenate([_flat(part, value[key]) for key, part in space.items()])
    if isinstance(space, spaces.Tuple):
        return np.concatenate(list(map(_flat, space, value)))
    return np.array(value, dtype=float).ravel()


def _size(space: spaces.Space[Any]) -> int:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        return sum(map(_size, space.values() if isinstance(space, spaces.Dict) else space))
    return int(np.prod(space.shape or ()))

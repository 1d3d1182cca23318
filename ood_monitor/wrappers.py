"""Gymnasium wrappers that judge every step."""

import weakref
from pathlib import Path
from typing import Any, SupportsFloat

import gymnasium
import numpy as np
from gymnasium.vector.utils import iterate

from ood_monitor.errors import MonitorError
from ood_monitor.model.folder import Model
from ood_monitor.monitor import Monitor
from ood_monitor.recorder import Recorder
from ood_monitor.scoring.verdict import Verdict
from ood_monitor.spaces import Flattener

__all__ = ["MonitorWrapper", "VectorMonitorWrapper"]

AnyMonitor = Monitor | Recorder | Model | str | Path

_FOLLOWERS: "weakref.WeakSet[_Follower]" = weakref.WeakSet()  # of the open environments


class _Origin(str):
    """A model in an environment's spec: JSON shows its folder, and `gymnasium.make` needs none."""

    model: Model
    options: dict[str, Any]


class _Follower:
    """Follows one environment. A monitor that follows another already is copied."""

    core: Monitor

    def __init__(self, given: AnyMonitor, observations: Any, actions: Any) -> None:
        if isinstance(given, _Origin):
            given = Monitor(given.model, **given.options)
        elif not isinstance(given, Monitor | Recorder):
            given = Monitor(given) if isinstance(given, Model) else Monitor.load(given)
        core = given.monitor if isinstance(given, Recorder) else given
        self.origin = _Origin(core.model.origin)
        self.origin.model, self.origin.options = core.model, {"shadow": core.shadow}
        if any(other.core is core for other in _FOLLOWERS):
            core = Monitor(core.model, shadow=core.shadow)
            given = Recorder(core, given.seconds) if isinstance(given, Recorder) else core
        self.monitor, self.core, layout = given, core, core.model.layout
        self._states = Flattener(observations, layout.state_names, "observations")
        self._actions = Flattener(actions, layout.action_names, "actions")
        self._state: Any = None
        self._ended = False
        self._seeds: set[int] = set()
        _FOLLOWERS.add(self)

    def begin(self, observation: Any, seed: int | None = None) -> Verdict:
        if seed in self._seeds and not self.core.verdict.cause:
            self.core.reset()  # the same episode again is no new evidence
        self._seeds.update({seed} if seed is not None else ())
        self.core.new_episode()
        self._state, self._ended = self._states(observation), False
        return self.core.verdict

    def command(self, action: Any) -> Any:
        """Copy an action, before the environment can change it."""
        return self._actions(action)

    def step(self, command: Any, observation: Any, ended: bool, final: Any = None) -> Verdict:
        """Judge a step. If it also reset the environment, `final` is the episode's last state."""
        if self._ended and not ended:  # this step was an automatic reset
            return self.begin(observation)
        state, self._state = self._state, self._states(observation if final is None else final)
        verdict, self._ended = self.core.step(state, command, self._state), ended
        if final is not None:
            self.begin(observation)
        return verdict


class MonitorWrapper(gymnasium.Wrapper[Any, Any, Any, Any], gymnasium.utils.RecordConstructorArgs):
    """Puts each step's `Verdict` in `info["ood"]`. With `truncate`, a stop ends the episode.

    `reset()` begins an episode and keeps any stop; `monitor.reset()` clears it. Given a vector
    environment, this makes a `VectorMonitorWrapper`.
    """

    def __new__(cls, env: Any = None, *arguments: Any, **options: Any) -> Any:
        """Choose the wrapper that fits `env`."""
        if isinstance(env, gymnasium.vector.VectorEnv):
            return VectorMonitorWrapper(env, *arguments, **options)
        return super().__new__(cls)

    def __init__(
        self, env: gymnasium.Env[Any, Any], monitor: AnyMonitor, truncate: bool = False
    ) -> None:
        self._follower = _Follower(monitor, env.observation_space, env.action_space)
        self.monitor, self._truncate = self._follower.monitor, truncate
        origin = self._follower.origin
        gymnasium.utils.RecordConstructorArgs.__init__(self, monitor=origin, truncate=truncate)
        gymnasium.Wrapper.__init__(self, env)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Begin an episode."""
        observation, info = self.env.reset(seed=seed, options=options)
        return observation, {**info, "ood": self._follower.begin(observation, seed)}

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        """Step the environment, and judge the transition."""
        command = self._follower.command(action)
        observation, reward, terminated, truncated, info = self.env.step(action)
        ended = bool(terminated or truncated)
        final = info.get("final_obs", info.get("final_observation")) if ended else None
        verdict = self._follower.step(command, observation, ended, final)
        truncated = truncated or (self._truncate and verdict.stop)
        return observation, reward, terminated, truncated, {**info, "ood": verdict}

    def close(self) -> None:
        """Close the environment, and let its monitor follow another."""
        _FOLLOWERS.discard(self._follower)
        self.env.close()


class VectorMonitorWrapper(gymnasium.vector.VectorWrapper):
    """Puts a `Verdict` for each environment in `info["ood"]`, from one of `monitors` each."""

    def __init__(self, env: Any, monitor: AnyMonitor, truncate: bool = False) -> None:
        super().__init__(env)
        if truncate:
            raise MonitorError(
                "A wrapper cannot end one episode of a vector environment. For `truncate`, wrap "
                "each environment in it instead."
            )
        spaces = env.single_observation_space, env.single_action_space
        first = _Follower(monitor, *spaces)
        self._followers = [
            first,
            *(_Follower(first.monitor, *spaces) for _ in range(env.num_envs - 1)),
        ]
        self.monitors = [follower.monitor for follower in self._followers]

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Begin an episode in each environment, or in those of the option `reset_mask`."""
        chosen = (options or {}).get("reset_mask", [True] * self.num_envs)
        observations, info = self.env.reset(seed=seed, options=options)
        each = zip(
            self._followers, iterate(self.observation_space, observations), chosen, strict=True
        )
        verdicts = [one.begin(seen) if begun else one.core.verdict for one, seen, begun in each]
        return observations, self._with(info, verdicts)

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        """Step the environments, and judge each one's transition."""
        sent = zip(self._followers, iterate(self.action_space, actions), strict=True)
        commands = [follower.command(action) for follower, action in sent]
        observations, rewards, terminated, truncated, info = self.env.step(actions)
        seen = iterate(self.observation_space, observations)
        finals = info.get("final_obs", [None] * self.num_envs)
        steps = zip(self._followers, commands, seen, terminated | truncated, finals, strict=True)
        verdicts = [follower.step(*step) for follower, *step in steps]
        return observations, rewards, terminated, truncated, self._with(info, verdicts)

    def _with(self, info: dict[str, Any], verdicts: list[Verdict]) -> dict[str, Any]:
        array = np.fromiter(verdicts, dtype=object)
        return {**info, "ood": array, "_ood": np.ones(len(array), dtype=bool)}

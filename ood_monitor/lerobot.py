"""Guards a robot that has LeRobot's interface. The plugin in `plugins/` registers it there."""

import logging
import time
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ood_monitor.errors import MonitorError
from ood_monitor.monitor import Monitor
from ood_monitor.scoring.verdict import Verdict

_DUE = 0.8  # of the trained period, from one judged reading to the next
_TORQUE_OFF = "disable_torque_on_disconnect"

_log = logging.getLogger("ood_monitor")


class StoppedError(MonitorError):
    """The monitor has stopped the robot, which now holds its position."""


class GuardedArm:
    """Checks each command before `robot` gets it, and judges each reading.

    After a stop, `send_action` holds the arm and raises `StoppedError`. That ends LeRobot's loop,
    so no frames are recorded of an arm that ignores its commands, and it ends the drive home too.
    """

    def __init__(self, robot: Any, monitor: Monitor) -> None:
        self.robot, self.monitor = robot, monitor
        layout = monitor.model.layout
        self._period = 1 / layout.rate
        self._state_keys = _keys(layout.state_names, robot.observation_features, "reading")
        self._action_keys = _keys(layout.action_names, robot.action_features, "command")
        self._seen: dict[str, Any] = {}  # the newest sound reading
        self._fresh = False  # no command has been sent since the last reading
        self._judged: tuple[float, list[float]] | None = None  # when, and the state
        self._asked: dict[str, Any] = {}  # the commands in force, before any clipping
        self._hold: dict[str, Any] | None = None
        self._held, self._said = False, ""

    def get_observation(self) -> dict[str, Any]:
        """Read the robot, and judge its response to the commands in force."""
        now, observation = time.perf_counter(), dict(self.robot.get_observation())
        state = [float(observation[key]) for key in self._state_keys]
        if np.isfinite(state).all() and (any(state) or not self._seen):
            self._seen = observation
        self._fresh, last = True, self._judged
        if last is None or not self._asked:
            self._judged = now, state
        elif now - last[0] >= _DUE * self._period:  # an interpolating loop reads more often
            self._judged = now, state
            # Data sets hold the action from before clipping, so that is what the model knows.
            verdict = self.monitor.step(last[1], self._command(self._asked), state, time=now)
            self._held = verdict.stop
            if verdict.stop and verdict.severity:
                self._stop()
            self._report(verdict)
        return observation

    def send_action(self, action: Mapping[str, Any]) -> dict[str, Any]:
        """Send `action`, unless it is refused or the robot must not move."""
        due = self._judged is None or time.perf_counter() - self._judged[0] >= self._period
        if due and not self._fresh:  # the drive home sends commands without reading
            self.get_observation()
        self._fresh, wanted = False, self._asked | dict(action)
        state = [self._seen.get(key, np.nan) for key in self._state_keys]
        verdict = self.monitor.check(state, self._command(wanted))
        self.monitor.halt(verdict)
        if verdict.stop:
            self._stop()
            self._report(verdict)
            raise StoppedError(f"Stopped: {verdict.detail} The arm holds its position.")
        if verdict.cause:
            self._report(verdict)
        self._hold = None
        if self._held and not self.monitor.shadow:  # the last targets stay in force
            wanted = {key: 0.0 if _is_speed(key) else value for key, value in self._asked.items()}
            action = wanted
        self._asked = wanted
        return dict(self.robot.send_action(dict(action)))

    def disconnect(self) -> None:
        """Disconnect. A stopped arm keeps its torque, or it would fall."""
        if self._hold is not None:
            for part in (self.robot, *vars(self.robot).values()):  # two arms are two parts
                if hasattr(config := getattr(part, "config", None), _TORQUE_OFF):
                    setattr(config, _TORQUE_OFF, False)
            _log.warning("The arm's torque stays on. Support the arm before you cut its power.")
        self.robot.disconnect()

    def _command(self, commands: Mapping[str, Any]) -> list[Any]:
        """Return the model's action. A joint that has had no command stays where it is."""
        return [commands.get(key, self._seen.get(key, 0.0)) for key in self._action_keys]

    def _stop(self) -> None:
        """Aim each joint at where it is, once: to aim anew at each step would let the arm sag."""
        if self._hold is None:
            here = {key: self._seen[key] for key in self.robot.action_features if key in self._seen}
            speeds = {key: 0.0 for key in self.robot.action_features if _is_speed(key)}
            # A gripper holds its load by aiming past where it is.
            grips = {key: value for key, value in self._asked.items() if "gripper" in key}
            self._hold = self._asked | here | grips | speeds
            self.robot.send_action(dict(self._hold))
            blamed = zip(self._state_keys + self._action_keys, self._names, strict=True)
            signals = self.monitor.verdict.signals[:1] * (self.monitor.verdict.cause != "command")
            self._hold |= {
                key: here[key] for key, name in blamed if name in signals and key in grips
            }
            self._asked = dict(self._hold)
        self.robot.send_action(dict(self._hold))

    @property
    def _names(self) -> tuple[str, ...]:
        layout = self.monitor.model.layout
        return layout.state_names + layout.action_names

    def _report(self, verdict: Verdict) -> None:
        said, self._said = self._said, verdict.cause or "warning" * verdict.warning
        if self._said in ("", said):
            return
        if not verdict.cause:  # its explanation takes several steps' time, so it is not read
            _log.warning("The robot differs a little from training.")
        else:
            verb = "stop" if verdict.severity else "hold"
            would = "In shadow mode, this would be a" if self.monitor.shadow else "This is a"
            _log.error("%s %s: %s", would, verb, verdict.detail)


def _is_speed(key: str) -> bool:
    return key.endswith(".vel")


def _keys(names: Sequence[str], features: Iterable[str], noun: str) -> list[str]:
    """Find the robot's key for each of a model's names, such as `action.elbow_flex.pos`."""
    keys = []
    for name in names:
        # Early data sets call `elbow_flex.pos` `main_elbow_flex`.
        spellings = f".{name}", f".{name.replace('main_', '')}.pos"
        found = [key for key in features if any(each.endswith(f".{key}") for each in spellings)]
        if not found:
            raise MonitorError(
                f"The model watches the {noun} `{name}`, which this robot does not have. It has: "
                f"{', '.join(features)}. Train on a data set of this robot."
            )
        keys.append(max(found, key=len))
    return keys

"""Gives each robot type that LeRobot knows a guarded twin, such as `guarded_so101_follower`.

The twin takes the robot's own flags, and those of `Guarding`.
"""

import dataclasses
import importlib
import pkgutil
from contextlib import suppress
from typing import Any

import lerobot.robots
from lerobot.robots import Robot, RobotConfig, make_robot_from_config
from lerobot.utils.import_utils import register_third_party_plugins

from ood_monitor import Monitor
from ood_monitor.lerobot import GuardedArm


@dataclasses.dataclass(kw_only=True)
class Guarding:
    """The flags that a guarded robot adds."""

    # The model folder that `ood-monitor train` wrote
    monitor: str
    # Report everything, and never stop the robot
    shadow: bool = False
    # Where incidents are saved
    state_dir: str = "outputs/ood_monitor"
    # Seconds that one step may take, inference included
    stall_timeout: float | None = None


def _passed_on(name: str) -> property:
    return property(lambda self: getattr(self.robot, name))


class GuardedRobot(Robot):
    """Wraps a robot. Its name, its id and so its calibration stay those of that robot."""

    def __init__(self, config: Any) -> None:
        plain = type(config).__bases__[-1]
        flags = {
            each.name: getattr(config, each.name) for each in dataclasses.fields(plain) if each.init
        }
        monitor = Monitor.load(
            config.monitor,
            shadow=config.shadow,
            state_dir=config.state_dir,
            timeout=config.stall_timeout,
        )
        monitor.reset("a person started LeRobot again")
        self.robot = make_robot_from_config(plain(**flags))
        self.guard = GuardedArm(self.robot, monitor)

    observation_features = _passed_on("observation_features")
    action_features = _passed_on("action_features")
    is_connected = _passed_on("is_connected")
    is_calibrated = _passed_on("is_calibrated")
    connect = _passed_on("connect")
    calibrate = _passed_on("calibrate")
    configure = _passed_on("configure")

    def __getattr__(self, name: str) -> Any:
        """Pass on whatever else the robot has, such as its cameras."""
        if name == "robot":
            raise AttributeError(name)
        return getattr(self.robot, name)

    def get_observation(self) -> dict[str, Any]:
        """Read the robot, and judge the reading."""
        return self.guard.get_observation()

    def send_action(self, action: dict[str, Any]) -> dict[str, Any]:
        """Check the action, and send it."""
        return self.guard.send_action(action)

    def disconnect(self) -> None:
        """Disconnect, and keep a stopped arm's torque on."""
        self.guard.disconnect()


def _register() -> None:
    for module in pkgutil.iter_modules(lerobot.robots.__path__, "lerobot.robots."):
        with suppress(ImportError):  # a robot whose driver is not installed
            importlib.import_module(module.name)
    register_third_party_plugins()  # those that LeRobot would import after this one
    for name, plain in list(RobotConfig.get_known_choices().items()):
        # LeRobot finds `GuardedRobot` by this class's name and module.
        twin = dataclasses.make_dataclass(
            "GuardedRobotConfig", [], bases=(Guarding, plain), module=__name__
        )
        RobotConfig.register_subclass(f"guarded_{name}", twin)


_register()

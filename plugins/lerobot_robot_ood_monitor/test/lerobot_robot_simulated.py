"""A LeRobot robot, leader and policy, on the simulated arm. The simulation owns the clock.

The robot writes what happened to it to `arm.json` when it disconnects.
"""

import json
import threading
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import torch
from lerobot.configs.policies import PreTrainedConfig
from lerobot.policies.pretrained import PreTrainedPolicy
from lerobot.robots import Robot, RobotConfig
from lerobot.teleoperators import Teleoperator, TeleoperatorConfig

from ood_monitor.sim import pick
from ood_monitor.sim.pick_arm import SCALE, Arm

KEYS = [f"{name}.pos" for name in pick.NAMES]
SEED, FAULT_AT = 99, 150  # of the motion that is played, and the step of any fault


@cache
def motion():
    return pick.demo(SEED)


def command(step):
    actions = motion().actions
    return actions[min(step, len(actions) - 1)].copy()


class Device:
    is_connected, is_calibrated = False, True
    action_features = observation_features = dict.fromkeys(KEYS, float)
    feedback_features = None

    def connect(self, calibrate=True):
        self.is_connected = True

    def disconnect(self):
        self.is_connected = False

    def calibrate(self):
        pass

    configure = send_feedback = calibrate


@RobotConfig.register_subclass("simulated")
@dataclass
class SimulatedConfig(RobotConfig):
    port: str
    disable_torque_on_disconnect: bool = True
    stall: bool = False


class Simulated(Device, Robot):
    name, config_class = "simulated", SimulatedConfig

    def __init__(self, config):
        super().__init__(config)
        self.config, self.cameras, self.sent = config, {}, []
        self.arm = Arm(np.random.default_rng(SEED), motion().cube)
        self.arm.data.ctrl[:] = command(0) / SCALE
        self.arm.wait(1)

    def connect(self, calibrate=True):
        super().connect()
        sleep, main = time.sleep, threading.main_thread()
        time.perf_counter = lambda: self.arm.data.time
        time.sleep = lambda s: self.pass_time(s) if threading.current_thread() is main else sleep(s)

    def pass_time(self, seconds):
        self.arm.wait(max(seconds, 0.002))

    def get_observation(self):
        return dict(zip(KEYS, self.arm.read()[0].tolist(), strict=True))

    def send_action(self, action):
        self.sent.append([float(action[key]) for key in KEYS])
        if self.config.stall and len(self.sent) == FAULT_AT:
            self.arm.damage("stall")
        self.arm.wait(0.01)  # the bus
        self.arm.data.ctrl[:] = self.sent[-1] / SCALE
        return action

    def disconnect(self):
        super().disconnect()
        facts = {"sent": self.sent, "state": self.arm.read()[0].tolist()}
        facts |= {"torque": not self.config.disable_torque_on_disconnect, "id": self.id}
        Path("arm.json").write_text(json.dumps(facts))


@TeleoperatorConfig.register_subclass("person")
@dataclass
class PersonConfig(TeleoperatorConfig):
    pass


class Person(Device, Teleoperator):
    name, config_class, step = "person", PersonConfig, -1

    def get_action(self):
        self.step += 1
        return dict(zip(KEYS, command(self.step).tolist(), strict=True))


@PreTrainedConfig.register_subclass("played")
@dataclass
class PlayedConfig(PreTrainedConfig):
    wild: bool = False
    observation_delta_indices = action_delta_indices = reward_delta_indices = None

    def validate_features(self):
        pass

    get_optimizer_preset = get_scheduler_preset = validate_features


class PlayedPolicy(PreTrainedPolicy):
    """Plays one demonstration that the monitor has not seen, and pauses every 30 steps."""

    name, config_class = "played", PlayedConfig

    def __init__(self, config, **_):
        super().__init__(config)
        self.weight, self.step = torch.nn.Parameter(torch.zeros(1)), -1

    def select_action(self, batch, **_):
        self.step += 1
        if self.step % 30 == 0:
            time.sleep(0.1)
        action = command(self.step)
        action[1] += 40 * (self.config.wild and self.step >= FAULT_AT)
        return torch.tensor(action[None], dtype=torch.float32)

    def reset(self):
        pass

    forward = predict_action_chunk = get_optim_params = reset

"""Twelve servo joints that report at 1 kHz and take targets at 50 Hz: as bags, or live."""

import array
import itertools
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import JointState
from std_msgs.msg import Bool

import ood_monitor
from benchmarks.rigs.echo import STATES, TARGETS
from ood_monitor.recordings.mcap_writer import stamp, write_bag
from ood_monitor.ros.children import Child, Sandbox
from ood_monitor.ros.monitor.inbox import Inbox

RATE, EVERY = 1000, 20  # states a second, and for each target
_NAMES = [f"joint_{number}" for number in range(12)]
_LAG = 0.05  # seconds
_DESCRIPTION = f"""\
rate: {RATE // EVERY}
state: [{{topic: {STATES}, joints: {_NAMES}, fields: [position, velocity]}}]
action: [{{topic: {TARGETS}, joints: {_NAMES}, fields: [position]}}]
"""


def ticks(seed: int) -> Iterator[dict[str, dict[str, Any]]]:
    """Yield each millisecond's messages: their arrays, by topic."""
    random = np.random.default_rng(seed)
    position, target, stride = np.zeros((3, len(_NAMES)))
    for tick in itertools.count():
        commands = {}
        if tick % EVERY == 0:
            stride = 0.9 * stride - 0.01 * target + random.uniform(-0.01, 0.01, len(_NAMES))
            target = target + stride  # a smooth wander about zero
            commands = {TARGETS: {"position": target}}
        velocity = (target - position) / _LAG
        position = position + velocity / RATE
        noise = random.normal(size=(2, len(_NAMES)))
        readings = {"position": position + 0.001 * noise[0], "velocity": velocity + 0.02 * noise[1]}
        yield {STATES: readings, **commands}


def train(folder: Path, bags: int = 10, seconds: int = 12) -> Path:
    """Write bags into `folder`, and return the default model of them."""
    paths = [folder / f"{seed}.mcap" for seed in range(bags)]
    for seed, path in enumerate(paths):
        first = seed * EVERY // bags  # a recording may begin anywhere between two targets
        with write_bag(path) as bag:
            for tick, messages in enumerate(itertools.islice(ticks(seed), first, seconds * RATE)):
                now = 1e9 + tick / RATE
                for topic, arrays in messages.items():
                    fields = {"header": {"stamp": stamp(now)}, "name": _NAMES, **arrays}
                    bag.write(topic, "sensor_msgs/msg/JointState", now, fields)
    (folder / "robot.yaml").write_text(_DESCRIPTION)
    ood_monitor.train(paths, config=folder / "robot.yaml").save(folder / "model")
    return folder / "model"


class Publisher:
    """Publishes the joints in real time. `held` says whether a monitor has asked for a stop."""

    def __init__(self, box: Sandbox) -> None:
        self._topics = {
            topic: (box.node.create_publisher(JointState, topic, 1000), JointState(name=_NAMES))
            for topic in (STATES, TARGETS)
        }
        self._inbox = Inbox(box.node, {"ood_monitor/safe_stop": "std_msgs/msg/Bool"})
        self._ticks, self._due = ticks(seed=1000), time.time()
        self.held = False

    def await_listener(self, node: Child) -> None:
        """Play until `node` listens and, if it is a monitor, has let the robot go."""
        for _ in range(30):
            node.check()
            listening = self._topics[STATES][0].get_subscription_count()
            self.play(2)
            if listening and not self.held:
                return
        raise RuntimeError(f"The node is not ready. It last said: {node.last_line}")

    def play(self, seconds: float) -> None:
        """Publish for that long."""
        self.held = False
        for messages in itertools.islice(self._ticks, round(seconds * RATE)):
            self._due += 1 / RATE
            time.sleep(max(self._due - time.time(), 0))
            for topic, arrays in messages.items():
                publisher, message = self._topics[topic]
                header = message.header
                header.stamp.sec, header.stamp.nanosec = stamp(self._due).values()
                for name, values in arrays.items():
                    setattr(message, name, array.array("d", values.tobytes()))
                publisher.publish(message)
            if TARGETS in messages:
                said = (deserialize_message(each.data, Bool).data for each in self._inbox.take(0))
                self.held |= any(said)

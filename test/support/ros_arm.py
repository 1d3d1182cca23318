"""A robot for the fault drill: CartPole's numbers on the topics of an arm with a gripper.

Dressed like this, the shipped model reads ordinary messages, and the drill needs no training.
"""

import itertools
import threading
import time
from dataclasses import dataclass

import numpy as np
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from support.models import with_arrays
from support.ros import wait_for

from ood_monitor.inputs.learning.layout import learn_layout
from ood_monitor.inputs.messages import Message
from ood_monitor.model.folder import CALIBRATION, DESCRIPTION, Model, digest
from ood_monitor.robot.description import parse_description
from ood_monitor.ros.graph import best_effort
from ood_monitor.sim.environments import find_environment
from ood_monitor.sim.rollout import rollout

RATE = 50
JOINTS = ["shoulder", "elbow", "gripper"]
TOPICS = {"/command": Float64MultiArray, "/tilt": Float64MultiArray, "/joint_states": JointState}
ROBOT_YAML = b"""
state:
  - {topic: /joint_states, joints: [shoulder, elbow, gripper], fields: [velocity]}
  - {topic: /tilt, fields: [data]}
action:
  - {topic: /command, fields: [data], discrete: true}
episode: header.frame_id
"""


@dataclass
class Frame:
    """What the robot is about to publish. A fault edits it."""

    stamp: int
    episode: int
    joints: list  # a mapping from joint to value for each message
    tilt: list | None
    command: list | None

    def messages(self):
        # The joints go last: they set the pace, and the unstamped others pair by arrival.
        for topic, data in (("/command", self.command), ("/tilt", self.tilt)):
            if data is not None:
                yield topic, Float64MultiArray(data=data)
        for joints in self.joints:
            message = JointState(name=list(joints), velocity=list(joints.values()))
            message.header.stamp.sec, message.header.stamp.nanosec = divmod(self.stamp, 10**9)
            message.header.frame_id = str(self.episode)
            yield "/joint_states", message


def nominal_frames():
    """Yield frames for ever."""
    run, episode = rollout(find_environment("cartpole"), 2000, seed=7), 0
    for step, row in enumerate(itertools.cycle(range(len(run)))):
        episode += int(run.starts[row])
        *joints, tilt = run.states[row].tolist()
        stamp = 10**12 + step * 10**9 // RATE
        joints = [dict(zip(JOINTS, joints, strict=True))]
        yield Frame(stamp, episode, joints, [tilt], run.actions[row].tolist())


def save_arm_model(folder):
    """Save the shipped CartPole model with the arm's description."""
    messages = [
        Message(topic, frame.stamp / 1e9 + order * 1e-4, body)
        for frame in itertools.islice(nominal_frames(), 400)
        for order, (topic, body) in enumerate(frame.messages())
    ]
    layout = learn_layout(parse_description(ROBOT_YAML), {"arm": lambda: messages}).layout
    shipped = Model.load("cartpole")
    hashes = shipped.manifest.files | {DESCRIPTION: digest(ROBOT_YAML)}
    manifest = shipped.manifest.model_copy(update={"layout": layout, "files": hashes})
    # CartPole has no noise. On a busy machine, a few samples that pair late would stop it.
    thresholds = shipped.calibration["thresholds"] * np.reshape([1, 1, 1, 1e4], (4, 1, 1))
    model = Model(manifest, {**shipped.files, DESCRIPTION: ROBOT_YAML})
    with_arrays(model, CALIBRATION, thresholds=thresholds).save(folder)
    return folder


class Arm:
    """Publishes in real time, best-effort. `fault(frame)` edits a frame, or returns several."""

    def __init__(self, graph):
        self.fault = None
        self.steps = 0
        self._publishers = {
            topic: graph.publisher(kind, topic, best_effort(100)) for topic, kind in TOPICS.items()
        }
        self._frames = nominal_frames()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def wait_for_steps(self, count):
        last = self.steps + count
        wait_for(lambda: self.steps >= last, "the arm")

    def close(self):
        self._closing.set()
        self._thread.join()

    def _run(self):
        due = time.monotonic()
        for frame in self._frames:
            fault = self.fault
            frames = (fault and fault(frame)) or [frame]
            for each in frames:
                for topic, message in each.messages():
                    self._publishers[topic].publish(message)
                due = max(due + 1 / RATE / len(frames), time.monotonic() - 1 / RATE)
                if self._closing.wait(max(due - time.monotonic(), 0)):
                    return
            self.steps += 1

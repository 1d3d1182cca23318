"""A small two-wheeled robot, as messages, and ways to damage them."""

from functools import cache

import numpy as np
from rosbags.typesys import Stores, get_typestore

from ood_monitor.inputs.events import Problem, Step
from ood_monitor.inputs.intake import Inputs
from ood_monitor.inputs.learning.layout import learn_layout
from ood_monitor.inputs.messages import Message
from ood_monitor.inputs.offline import batches
from ood_monitor.recordings.mcap_writer import BagWriter, write_bag
from ood_monitor.robot.description import parse_description

STORE = get_typestore(Stores.ROS2_HUMBLE)
RATE, EPOCH = 50, 1000.0
YAML = """
state:
  - {topic: /joints, joints: [left, right], fields: [velocity]}
  - {topic: /body, fields: [twist.angular.z]}
action:
  - {topic: /cmd, fields: [twist.linear.x, twist.angular.z]}
"""


def make(type_name, *fields):
    return STORE.types[type_name.replace("/", "/msg/")](*fields)


def header(seconds):
    time = make("builtin_interfaces/Time", *divmod(round(seconds * 1e9), 10**9))
    return make("std_msgs/Header", time, "")


def joints(seconds, **velocities):
    empty, values = np.empty(0), np.array(list(velocities.values()), dtype=float)
    return make("sensor_msgs/JointState", header(seconds), list(velocities), empty, values, empty)


def twist(seconds, x=0.0, z=0.0):
    vectors = make("geometry_msgs/Vector3", x, 0.0, 0.0), make("geometry_msgs/Vector3", 0.0, 0.0, z)
    return make(
        "geometry_msgs/TwistStamped", header(seconds), make("geometry_msgs/Twist", *vectors)
    )


def vector(*values):
    layout = make("std_msgs/MultiArrayLayout", [], 0)
    return make("std_msgs/Float64MultiArray", layout, np.array(values, dtype=float))


def drive(seconds, seed=0, rate=RATE, weak_from=np.inf):
    """Wheels that follow wandering commands. Each tick sends /joints, /body and then /cmd."""
    random, wheels, messages = np.random.default_rng(seed), np.zeros(2), []
    phases = random.uniform(0, 6, 2)
    for tick in range(round(seconds * rate)):
        t = tick / rate
        forward, turn = 1 + 0.5 * np.sin(1.3 * t + phases[0]), 0.5 * np.sin(2.9 * t + phases[1])
        if not tick:
            wheels = np.array([forward - turn, forward + turn])
        left, right = wheels + random.normal(0, 0.002, 2)
        now = EPOCH + t
        messages += [
            Message("/joints", now + 1e-5, joints(now, left=left, right=right)),
            Message(
                "/body", now + 2e-5, twist(now, z=(right - left) / 2 + random.normal(0, 0.002))
            ),
            Message("/cmd", now + 3e-5, twist(now, forward, turn)),
        ]
        target = np.array([(forward - turn) * (0.5 if t >= weak_from else 1), forward + turn])
        wheels += (target - wheels) * 15 / rate
    return messages


def edit(messages, change, topic=None, start=0.0, end=np.inf):
    """Replace a span's messages by `change(message)`: one, a list, or None. Order by arrival."""
    edited = []
    for message in messages:
        chosen = topic in (None, message.topic) and start <= message.arrival - EPOCH < end
        new = change(message) if chosen else message
        edited += [new] if isinstance(new, Message) else new or []
    return sorted(edited, key=lambda message: message.arrival)


def drop(_message):
    return None


def stamp_of(message):
    return message.body.header.stamp.sec + message.body.header.stamp.nanosec / 1e9


def restamp(message, seconds):
    body = type(message.body)(**{**fields_of(message.body), "header": header(seconds)})
    return message._replace(body=body)


def fields_of(body):
    return {name: getattr(body, name) for name, _ in STORE.fielddefs[body.__msgtype__][1]}


def with_joints(**velocities):
    return lambda message: message._replace(body=joints(stamp_of(message), **velocities))


def survey(text, *runs):
    description = parse_description(text)
    recordings = {str(i): run.__iter__ for i, run in enumerate(runs)}
    return description, learn_layout(description, recordings)


@cache
def robot(text=YAML):
    description, found = survey(text, drive(10))
    return description, found.layout


def feed(messages, setup=None, **options):
    """Give the steps, the problems and the counts."""
    inputs = Inputs(*(setup or robot()), **options)
    events = [event for batch in batches(inputs, messages) for event in batch]
    return only(Step, events), only(Problem, events), +inputs.counts


def only(kind, events):
    return [event for event in events if isinstance(event, kind)]


def values(steps):
    return [(list(step.state), list(step.action), list(step.next_state)) for step in steps]


@cache
def robot_model():
    from support.models import tiny_model

    description, found = survey(YAML, *(drive(20, seed) for seed in range(1, 5)))
    runs = [run.transitions for run in found.runs.values()]
    return tiny_model(runs, description, found.layout, false_stops_per_hour=10)


def write_messages(path, messages):
    with write_bag(path) as bag:
        for message in messages:
            write_message(bag, message)
    return path


def write_message(bag: BagWriter, message):
    topic, arrival, body = message
    data = bytes(STORE.serialize_cdr(body, body.__msgtype__))
    bag.write_serialized(topic, body.__msgtype__, arrival, data)

"""A real robot's bag, live over DDS. It tests the wiring, and says nothing of generalisation."""

import statistics
import subprocess
import sys
import time
from importlib.util import find_spec

import pytest
from mcap.reader import make_reader
from rclpy.serialization import deserialize_message, serialize_message
from support.ros import ros_args, wait_for
from support.ros_monitor import Observer, analyze, nanoseconds

from ood_monitor.msg import DriftStatus
from ood_monitor.recordings.mcap_writer import write_bag
from ood_monitor.ros.graph import latched, message_class

pytestmark = pytest.mark.skipif(not find_spec("torch"), reason="training needs the `train` extra")

# At eight times its speed, a busy machine's delays would look like a clock that has moved.
ROBOT_YAML = """
rate: 20
state:
  - {topic: /joint_states, joints: [wheel_left_joint, wheel_right_joint], fields: [velocity]}
  - {topic: /odom, fields: [twist.twist.linear.x, twist.twist.angular.z], clock: stamp}
action:
  - {topic: /cmd_vel, fields: [twist.linear.x, twist.angular.z], clock: stamp}
"""
TOPICS = ["/joint_states", "/odom", "/cmd_vel"]
BAG = "restamped.mcap"
SECONDS, FAULT_AT, SPEED = 40, 25, 8


@pytest.fixture(scope="module")
def model(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("turtlebot3")
    (folder / "robot.yaml").write_text(ROBOT_YAML)
    with write_bag(folder / BAG) as bag:
        for stamp, topic, message in restamped(data)[1]:
            kind = bag.declare(type(message))
            bag.write_serialized(topic, kind, stamp / 1e9, serialize_message(message))
    train = ["train", BAG, "-o", "model", "--config", "robot.yaml"]
    subprocess.run([sys.executable, "-m", "ood_monitor", *train], cwd=folder, check=True)
    return folder / "model"


def restamped(data):
    """Return the bag's start, and (stamp, topic, message) on the recorder's clock, in order."""
    with next((data / "bags" / "turtlebot3").rglob("*.mcap")).open("rb") as file:
        reader = make_reader(file)
        start = reader.get_summary().statistics.message_start_time
        logged = [e for e in reader.iter_messages(TOPICS) if e[2].log_time < start + SECONDS * 1e9]
    messages = []
    for topic in TOPICS:
        own = [
            (record.log_time, deserialize_message(record.data, message_class(schema.name)))
            for schema, channel, record in logged
            if channel.topic == topic
        ]
        skew = statistics.median_low(nanoseconds(m.header.stamp) - at for at, m in own)
        for _, message in own:
            stamp = nanoseconds(message.header.stamp) - skew
            message.header.stamp.sec, message.header.stamp.nanosec = divmod(stamp, 10**9)
            messages.append((stamp, topic, message))
    return start, sorted(messages, key=lambda each: each[0])


def halve(topic, message):
    if topic == "/joint_states":
        message.velocity = [value / 2 for value in message.velocity]
    if topic == "/odom":
        message.twist.twist.linear.x /= 2
        message.twist.twist.angular.z /= 2


def play(graph, model, messages):
    """Publish `messages` to a new monitor. Stamps decide the pairing, so it may be quick."""
    observer = Observer(graph)
    kinds = {topic: type(message) for _, topic, message in messages}
    publishers = {topic: graph.publisher(kind, topic) for topic, kind in kinds.items()}
    patient = ros_args(max_lag=30, timeouts=[f"{topic}=30" for topic in TOPICS])
    graph.start("run", model, *patient)
    wait_for(lambda: all(each.get_subscription_count() for each in publishers.values()))
    observer.wait_for_heartbeats(10)  # the monitor's side of discovery
    previous = messages[0][0]
    for stamp, topic, message in messages:
        time.sleep((stamp - previous) / 1e9 / SPEED)
        publishers[topic].publish(message)
        previous = stamp
    return observer


def test_live_scores_match_those_of_analyze_and_nothing_stops(graph, model, data):
    _, messages = restamped(data)
    assert min(m.twist.twist.angular.z for _, topic, m in messages if topic == "/odom") < -100
    stops, scores = analyze(model, model.with_name(BAG), graph.folder)
    assert not stops
    assert len(scores) > 0.9 * SECONDS * 20

    # DDS may deliver two topics in the other order, and a jittered sample is then paired otherwise.
    # The drill checks for equal scores, on incidents, which keep the order.
    observer, count = play(graph, model, messages), round(0.98 * len(scores))
    wait_for(lambda: len(observer.verdicts) >= count, lambda: f"not {len(observer.verdicts)}")
    live = [each.score for each in observer.verdicts[:count]]
    assert statistics.quantiles(live) == pytest.approx(statistics.quantiles(scores), abs=0.03)
    assert "STOPPED" not in {each.state for each in observer.statuses}


def test_halved_wheel_speeds_stop_it_within_three_seconds(graph, model, data):
    start, messages = restamped(data)
    onset = start + FAULT_AT * 10**9
    for stamp, topic, message in messages:
        if stamp >= onset:
            halve(topic, message)
    drifts = graph.listen(DriftStatus, "/ood_monitor/drift", latched(1000))
    observer = play(graph, model, [each for each in messages if each[0] < onset + 3.5e9])
    assert observer.wait_for("STOPPED", since=0).cause in ("ood", "drift")
    stop = wait_for(lambda: next((each for each in drifts if each.evidence >= 1), None))
    assert 0 <= nanoseconds(stop.header.stamp) - onset <= 3e9

"""Cyclone DDS gives the time of the take as `received_timestamp`, so nothing may rest on it."""

import ast
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import rclpy
from rclpy.parameter import Parameter
from rclpy.serialization import deserialize_message
from std_msgs.msg import Float64
from support.ros import wait_for

import ood_monitor
from ood_monitor.ros.monitor.inbox import Inbox


def test_no_code_reads_the_time_of_reception():
    for path in Path(ood_monitor.__file__).with_name("ros").rglob("*.py"):
        nodes = ast.walk(ast.parse(path.read_text()))
        words = {getattr(node, "value", 0) for node in nodes if isinstance(node, ast.Constant)}
        assert "received_timestamp" not in words, path


def test_one_take_gives_a_whole_backlog_in_order_and_with_its_times(graph):
    topics = dict.fromkeys(("/a", "/b"), "std_msgs/msg/Float64")
    with closing(Inbox(graph.node, topics)) as inbox:
        publishers = [graph.publisher(Float64, topic) for topic in topics]
        wait_for(lambda: all(each.get_subscription_count() for each in publishers), "discovery")
        inbox.take(0)
        spans = []
        for number, which in enumerate(np.random.default_rng(0).integers(2, size=40)):
            before = inbox.clock.read()
            publishers[which].publish(Float64(data=float(number)))
            spans.append((before, inbox.clock.read()))
            time.sleep(0.005)
        time.sleep(0.3)
        backlog = inbox.take(0)
    assert [deserialize_message(each.data, Float64).data for each in backlog] == [*range(40)]
    for each, (before, after) in zip(backlog, spans, strict=True):
        assert before - 0.05 < each.time < after + 0.05


def test_messages_that_come_late_do_not_move_a_paused_clock(graph):
    simulated = [Parameter("use_sim_time", value=True)]
    node = rclpy.create_node("paused", context=graph.context, parameter_overrides=simulated)
    with closing(Inbox(node, {"/a": "std_msgs/msg/Float64"})) as inbox:
        publisher, start = graph.publisher(Float64, "/a"), inbox.horizon
        wait_for(publisher.get_subscription_count, "discovery")
        for _ in range(20):
            publisher.publish(Float64())
            time.sleep(0.01)
            inbox._wall = time.time_ns()  # as if the last take had just missed it
            inbox.take(0)
    assert inbox.counts["/a"] > 10
    assert inbox.horizon - start < 0.001

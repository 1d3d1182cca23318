"""Input without an executor. These fail when the private API of rclpy changes."""

import ast
import re
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import rclpy
from rclpy.parameter import Parameter
from rclpy.serialization import deserialize_message
from std_msgs.msg import Float64
from std_srvs.srv import Trigger
from support.ros import wait_for

import ood_monitor
from ood_monitor.ros.monitor.inbox import Inbox
from ood_monitor.ros.monitor.polling import Waiter, take


def test_one_file_uses_the_private_api():
    files = Path(ood_monitor.__file__).parent.rglob("*.py")
    private = re.compile(r"rclpy\.impl|_rclpy|\.handle\b")
    assert [path.name for path in files if private.search(path.read_text())] == ["polling.py"]


def test_a_waiter_sees_a_request_and_a_message_with_the_time_of_its_sending(graph):
    node = rclpy.create_node("polled", context=graph.context, start_parameter_services=False)
    subscription = node.create_subscription(Float64, "/a", lambda _: None, 10)
    service = node.create_service(Trigger, "/b", lambda _, reply: reply)
    publisher, client = graph.publisher(Float64, "/a"), graph.node.create_client(Trigger, "/b")
    wait_for(lambda: publisher.get_subscription_count() and client.service_is_ready(), "discovery")
    with closing(Waiter(node, [subscription], [service])) as waiter:
        assert not waiter.ready()
        before = time.time_ns()
        publisher.publish(Float64(data=7.0))
        wait_for(waiter.ready, "the message")
        sent, data = take(subscription)
        assert before <= sent <= time.time_ns()
        assert deserialize_message(data, Float64).data == 7
        assert (take(subscription), waiter.ready()) == (None, False)
        client.call_async(Trigger.Request())
        wait_for(waiter.ready, "the request")


def test_no_code_reads_the_time_of_reception():
    """Cyclone DDS gives the time of the take as `received_timestamp`."""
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

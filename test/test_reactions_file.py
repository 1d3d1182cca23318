"""Reading the file needs no ROS. Its fields are checked in ros/test_reaction_fields.py."""

import math

import pytest

from ood_monitor.errors import MonitorError
from ood_monitor.paths import share_dir
from ood_monitor.robot.description import load_description
from ood_monitor.ros.reactions.file import read_reactions

READY = sorted((share_dir() / "config/robots").glob("*.reactions.yaml"))


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "r.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_reactions(str(tmp_path / "r.yaml")).lists

    return read


@pytest.mark.parametrize(
    "text",
    [
        "on_stop: [{service: /halt, request: {data: true}}]",
        "On_Stop:\r\n  Service: /halt\r\n  Request: {Data: True}\r\non_degraded:\r\n",
        "\ufeffON_STOP:\t# a\tcomment\n- {SERVICE: /halt, request: {data: TRUE}}",
        'on_stop:\n- service: /halt\n  request: "{data: yes}"\n',
        "on_resume: &a {service: /halt, request: {data: 0}}\non_stop: {<<: *a, request: {data: 1}}",
        "on_stop: [{service: /halt, request: {data: true}}]".encode("utf-16"),
    ],
)
def test_spellings_of_one_call(read, text):
    lists = read(text)
    (call,) = lists["on_stop"]
    assert (call.kind, call.target.text()) == ("service", "/halt")
    assert call.fields.data["data"].scalar(bool) is True
    assert "on_degraded" not in lists


@pytest.mark.parametrize(
    ("keys", "rate", "times"),
    [("", 0, 1), ("rate: 5", 5, math.inf), ("times: 3", 1, 3), ("rate: 5, times: 3", 5, 3)],
)
def test_repeats(read, keys, rate, times):
    (message,) = read(f"on_stop: [{{topic: a, {keys}}}]")["on_stop"]
    assert (message.rate, message.times) == (rate, times)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "no reaction here"),
        ("on_stop: []", "no reaction here"),
        ("- {service: a}", "line 1: write a reactions file as"),
        ("\non_stp: [{service: a}]", "line 2: .* Did you mean `on_stop`"),
        ("on_degraded: [{service: a}]", "a critical one has none"),
        ("on_stop:\n- {service: a}\n- /halt", "line 3: a reaction names either"),
        ("on_stop:\n- {service: a, topic: b}", "line 2: a reaction names either"),
        ("on_stop:\n- service: a\n  rate: 1", "line 3: a service reaction has no 'rate'"),
        ("on_stop:\n- topic: a\n  type: Twist", "line 3: write `type` as"),
        ("on_stop:\n- topic: a\n  rate: fast", "line 3: `rate` takes a number"),
        ("on_stop:\n- topic: a\n  rate: .nan", "line 3: `rate` is from"),
        ("on_stop:\n- topic: a\n  times: 0", "line 3: `times` is at least 1"),
        ("on_stop: [{service: a}]\non_stop: []", "line 2: `on_stop` is given twice"),
        ("on_stop: [{service: a}]\nescalate_after: -1", "line 2: `escalate_after` is a number"),
        ("on_stop: [{service: a}]\nmode: {topic: a}", "line 2: `mode` needs"),
        ("on_stop: [" + "{service: a}," * 33 + "]", "at most 32"),
        ("on_stop: " + "[" * 500, "levels deep"),
        ("on_stop: &a [*a]", "levels deep"),
    ],
)
def test_a_mistake_is_named(read, text, words):
    with pytest.raises(MonitorError, match=f"r.yaml: .*{words}"):
        read(text)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(MonitorError, match=r"none\.yaml: .* No such file"):
        read_reactions(str(tmp_path / "none.yaml"))


@pytest.mark.parametrize("file", READY, ids=lambda file: file.name)
def test_each_ready_file_names_its_types_and_has_a_description(file):
    lists = read_reactions(str(file)).lists
    assert lists["on_stop"]
    assert all(each.type_name for reactions in lists.values() for each in reactions)
    assert load_description(file.with_name(file.name.replace(".reactions", ""))).state


def test_a_number_may_be_hexadecimal_as_for_ros2_topic_pub(tmp_path):
    (tmp_path / "r.yaml").write_text("on_stop: [{topic: /a, message: {head: [0xFE, 239]}}]")
    (reaction,) = read_reactions(str(tmp_path / "r.yaml")).lists["on_stop"]
    assert [each.scalar(int) for each in reaction.fields.data["head"].items()] == [254, 239]


def test_a_tilde_that_names_no_user_is_a_missing_file():
    with pytest.raises(MonitorError, match="cannot be read"):
        read_reactions("~reactions.yaml")

"""A model that was trained from a data set, read from topics."""

import numpy as np
import pytest
from support.signals import EPOCH, feed, joints, vector

from ood_monitor.errors import MonitorError
from ood_monitor.inputs.learning.topics import layout_for_topics
from ood_monitor.inputs.messages import Message
from ood_monitor.robot.description import parse_description
from ood_monitor.robot.layout import gym_layout

TRAINED = gym_layout(["pan.vel", "lift.vel"], ["u0", "u1"], False, 30)
TOPICS = """
state: {topic: /joints, joints: [pan, lift], fields: velocity, scale: 10}
action: {topic: /cmd, fields: data, names: [u0, u1]}
"""


@pytest.mark.parametrize("faster", [1, 10])
def test_each_state_gets_the_command_that_answers_it_at_the_models_rate(faster):
    messages = []
    for k in range(60 * faster):
        time = EPOCH + k / 30 / faster
        messages.append(Message("/joints", time, joints(time, lift=1, pan=k / faster)))
        if k % faster == 0:
            messages.append(Message("/cmd", time + 0.002, vector(k / faster, 0)))
    description = parse_description(TOPICS)
    steps, problems, _ = feed(messages, (description, layout_for_topics(TRAINED, description)))
    assert (len(steps) >= 58, problems) == (True, [])
    for step in steps:
        k = step.action[0]
        assert np.array([step.state, step.next_state]) / 10 == pytest.approx(
            np.array([[k, 1], [k + 1, 1]])
        )


@pytest.mark.parametrize(
    ("old", "new"),
    [("pan, lift", "lift, pan"), ("pan, lift", "pan"), ("pan,", "yaw,"), (", names: [u0, u1]", "")],
)
def test_signals_that_are_not_the_models_are_refused(old, new):
    with pytest.raises(MonitorError, match=r"but the model has (pan.vel, lift.vel|u0, u1)"):
        layout_for_topics(TRAINED, parse_description(TOPICS.replace(old, new)))

"""Bags of the Gymnasium bridge's topics, which need no robot description."""

import json
import math
from itertools import islice

import numpy as np

from ood_monitor.errors import MonitorError
from ood_monitor.recordings.mcap_writer import GYM_NAMES
from ood_monitor.recordings.npz import RATE_TOLERANCE, numbered
from ood_monitor.recordings.reader import Signals
from ood_monitor.recordings.topics import TopicReader
from ood_monitor.robot.description import GYM_ACTION, GYM_STATE

_SAMPLE = 2000  # messages


def gym_signals(bag: TopicReader, rate: float | None) -> Signals | None:
    """Read the names that `record` stored or, for a bag of the live bridge, infer the rest."""
    if bag.missing([GYM_STATE]):
        return None
    found = _sampled(bag)
    if rate and not math.isclose(rate, found.rate, rel_tol=RATE_TOLERANCE):
        raise MonitorError(f"{bag.path}: it runs at {found.rate:g} Hz. Leave out --rate.")
    return found


def _sampled(bag: TopicReader) -> Signals:
    sample = list(islice(bag.messages([GYM_STATE, GYM_ACTION, GYM_NAMES]), _SAMPLE))
    states, actions, names = (
        [message.body for message in sample if message.topic == topic]
        for topic in (GYM_STATE, GYM_ACTION, GYM_NAMES)
    )
    try:
        if names:
            return Signals(**json.loads(names[0].data))
        stamps = [state.header.stamp.sec + state.header.stamp.nanosec / 1e9 for state in states]
        commands = np.array([action.data for action in actions])
        width = len(actions[0].data)
        return Signals(
            numbered("state", len(states[1].data)),
            numbered("action", width),
            discrete=width == 1 and bool((commands == commands.round()).all()),
            rate=float(f"{1 / float(np.median(np.diff(stamps))):.4g}"),
        )
    except (ValueError, TypeError, LookupError, AttributeError, ZeroDivisionError) as error:
        raise MonitorError(
            f"{bag.path}: {GYM_STATE} and {GYM_ACTION} hold no usable transition."
        ) from error

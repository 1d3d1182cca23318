"""What busy computers, networks and clocks do to messages. Each takes (messages, random)."""

import numpy as np
from support.signals import EPOCH, RATE, edit, restamp, stamp_of

TOPICS = ("/joints", "/body", "/cmd")


def _delayed(messages, delays, stamps=True):
    """Delay each topic's n-th message by `delays[topic][n]`. A backlog comes in a burst."""
    result, last = [], dict.fromkeys(TOPICS, -np.inf)
    for message in messages:
        tick = round((message.arrival - EPOCH) * RATE)
        arrival = message.arrival + delays[message.topic][tick % len(delays[message.topic])]
        last[message.topic] = arrival = max(arrival, last[message.topic] + 3e-4)
        if stamps and stamp_of(message):
            message = restamp(message, stamp_of(message) + arrival - message.arrival)
        result.append(message._replace(arrival=arrival))
    return sorted(result, key=lambda message: message.arrival)


def jitter(messages, random):
    return _delayed(messages, dict.fromkeys(TOPICS, random.exponential(0.005, 4000)))


def separate_jitter(messages, random):
    return _delayed(messages, {topic: random.exponential(0.005, 4000) for topic in TOPICS})


def stalls(messages, random):
    return _delayed(messages, dict.fromkeys(TOPICS, 0.06 * (random.random(4000) < 0.015)))


def one_driver_stalls(messages, random):
    delays = {topic: [0.0] for topic in TOPICS}
    return _delayed(messages, delays | {random.choice(TOPICS): 0.06 * (random.random(4000) < 0.02)})


def bursts(messages, random):
    delays = np.roll([2 / RATE, 1 / RATE, 0], random.integers(3))
    chosen = TOPICS[: random.choice([1, 3])]
    return _delayed(messages, {topic: delays if topic in chosen else [0.0] for topic in TOPICS})


def slow_network(messages, random):
    return _delayed(messages, {t: random.uniform(0, 0.04, 4000) for t in TOPICS}, stamps=False)


def loss(messages, random):
    return [message for message in messages if random.random() > 0.1]


def lost_states(messages, random):
    return [each for each in messages if each.topic != "/joints" or random.random() > 0.1]


def offset(messages, random):
    seconds = random.choice([-1, 1]) * random.uniform(0.03, 0.2)
    return edit(messages, lambda m: restamp(m, stamp_of(m) + seconds), random.choice(TOPICS[:2]))


def slide(messages, random):
    rate = random.choice([-1, 1]) * random.uniform(0.002, 0.008)
    return edit(messages, lambda m: restamp(m, stamp_of(m) + rate * (m.arrival - EPOCH)), "/body")


def _step(random):
    return random.choice([-1, 1]) * 10 ** random.uniform(-2.3, 2.5), EPOCH + random.uniform(1, 3)


def clock_step(messages, random):
    """As a node sees it: its arrival times are on a steady clock."""
    seconds, at = _step(random)
    return [restamp(m, stamp_of(m) + seconds) if stamp_of(m) > at else m for m in messages]


def recorded_clock_step(messages, random):
    """As a bag holds it: its log times step too."""
    seconds, at = _step(random)
    return [
        restamp(m, stamp_of(m) + seconds)._replace(arrival=m.arrival + seconds)
        if m.arrival > at
        else m
        for m in messages
    ]


def late_start(messages, random):
    return messages[random.integers(10, 100) :]


TROUBLES = {
    "All stamps are late by 5 ms on average": jitter,
    "Each topic's stamps are late by amounts of their own": separate_jitter,
    "The computer stalls for 60 ms, about once a second": stalls,
    "One driver stalls like that": one_driver_stalls,
    "Samples come in bursts of three": bursts,
    "The network delays stamped messages by up to 40 ms": slow_network,
    "A tenth of all messages is lost": loss,
    "A tenth of one topic's messages is lost": lost_states,
    "A sensor's clock is 30 to 200 ms off": offset,
    "A sensor's clock slides away": slide,
    "The system clock steps, either way, by 5 ms to 5 minutes": clock_step,
    "It does so while a bag is recorded": recorded_clock_step,
    "The monitor starts while the robot moves": late_start,
}

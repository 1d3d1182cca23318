"""The monitor node beside a bare rclpy echo node: each on one core, fed from another."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil

from ood_monitor.errors import MonitorError
from ood_monitor.model.folder import Model, find_model
from ood_monitor.progress import Report, silent
from ood_monitor.robot.transitions import Floats, Transitions
from ood_monitor.ros.children import Child, Sandbox, sandbox
from ood_monitor.ros.rigs.player import Player

LATENCY_RATE = 100.0  # states a second while latency is measured
CPU_RATE = 50.0

_RATES = tuple(125 * 2 ** (step / 4) for step in range(29))  # up to 16 kHz, a fifth apart
_KEPT_UP = 0.05  # seconds of median latency, over the last tenth of a trial
_SETTLING = 4.0  # seconds in which silence becomes a stop, and its incident is saved


@dataclass(frozen=True)
class NodeSpeed:
    """One node's figures."""

    latency_median: float  # seconds from a state published to its verdict received
    latency_p99: float
    highest_rate: float  # states a second with no stop, no verdict lost and no queue building up
    cpu: float  # share of a core, at `CPU_RATE`
    memory: float  # resident MB, after the latency run
    time_to_ready: float  # seconds from the process's start to its first verdict
    idle_cpu: float  # share of a core, with no input


def measure_node(
    model: Path, run: Transitions, seconds: float = 3.0, report: Report = silent
) -> tuple[NodeSpeed, NodeSpeed]:
    """Return the figures of the monitor, then of the echo node.

    `model` listens to the bridge's topics, and `run` is nominal for it. Each rate, and idleness,
    is tried for `seconds`; latency and CPU are measured for five times as long.
    """
    trained_rate = Model.load(model).layout.rate
    nodes: dict[str, Callable[[Sandbox], Child]] = {
        "Monitor node": lambda box: box.start_monitor(str(find_model(model).resolve())),
        "Echo node": lambda box: box.start("ood_monitor.ros.rigs.echo"),
    }
    figures = []
    for name, start in nodes.items():
        report(name, 0, 1)
        cores = sorted(os.sched_getaffinity(0))
        with _pinned(cores[0]), sandbox() as box:
            player = Player(box, run, trained_rate)
            with _pinned(cores[-1]):  # the child inherits it
                started, node = time.monotonic(), start(box)
            figures.append(_measure(player, node, started, seconds))
        report(name, 1, 1)
    return figures[0], figures[1]


def _measure(player: Player, node: Child, started: float, seconds: float) -> NodeSpeed:
    player.await_verdict(node)
    ready = time.monotonic() - started
    process = psutil.Process(node.pid)
    cpu = _cpu_share(process, lambda: _play_unstopped(player, CPU_RATE, 5 * seconds))
    latencies = _play_unstopped(player, LATENCY_RATE, 5 * seconds)
    median, p99 = np.percentile(latencies, [50, 99])
    memory = process.memory_info().rss / 1e6
    highest = _highest_rate(player, seconds)
    time.sleep(_SETTLING)
    idle = _cpu_share(process, lambda: time.sleep(seconds))
    return NodeSpeed(float(median), float(p99), highest, cpu, memory, ready, idle)


def _play_unstopped(player: Player, rate: float, seconds: float) -> Floats:
    played = player.play(rate, seconds)
    if played.stopped:
        raise MonitorError(
            f"the monitor stopped at {rate:g} Hz, so its times would not be those of a running "
            "one. Use a quieter machine, or a smaller robot."
        )
    return played.latencies


def _cpu_share(process: psutil.Process, wait: Callable[[], object]) -> float:
    began, busy = time.monotonic(), sum(process.cpu_times()[:2])
    wait()
    return float(sum(process.cpu_times()[:2]) - busy) / (time.monotonic() - began)


def _highest_rate(player: Player, seconds: float) -> float:
    highest = 0.0
    for rate in _RATES:
        played = player.play(rate, seconds)
        # The queues hold a thousand messages, which would hide a short overload.
        last = played.latencies[-max(len(played.latencies) // 10, 1) :]
        if played.lost or played.stopped or np.median(last) > _KEPT_UP:
            break
        highest = max(highest, played.rate)
    return highest


@contextmanager
def _pinned(core: int) -> Iterator[None]:
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {core})
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)

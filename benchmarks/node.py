"""The monitor node beside a bare rclpy node. Each runs on one core, and is fed from another.

The bare node, `rigs/echo.py`, answers each of a simulated robot's states and computes nothing.
*Latency* is the median from publishing a state to receiving its verdict, at 100 Hz. *CPU* is the
node's share of a core at 50 Hz. In the last row, 12 joints publish a `JointState` at 1 kHz, which
the monitor scores at 50 Hz and the bare node only receives. Both nodes hear the commands too.

The nodes take turns, and each figure is the median of the turns. Use a quiet machine.
"""

import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import typer

from benchmarks.common import show, simulate, trained
from benchmarks.rigs import echo, fast_joints
from benchmarks.rigs.player import Player
from ood_monitor.robot.transitions import Transitions
from ood_monitor.ros.children import Child, Sandbox, sandbox
from ood_monitor.sim.environments import find_environment

Start = Callable[[Sandbox], Child]


@contextmanager
def running(start: Start) -> Iterator[tuple[Sandbox, Child]]:
    """Start a node on the last core, and move this process to the first."""
    cores = os.sched_getaffinity(0)
    try:
        os.sched_setaffinity(0, {min(cores)})
        with sandbox() as box:
            os.sched_setaffinity(0, {max(cores)})  # the child inherits it
            node = start(box)
            os.sched_setaffinity(0, {min(cores)})
            yield box, node
    finally:
        os.sched_setaffinity(0, cores)


def cpu_share(node: Child, work: Callable[[], object]) -> float:
    """Return the share of a core that `node` takes during `work`."""
    process = psutil.Process(node.pid)
    began, busy = time.monotonic(), sum(process.cpu_times()[:2])
    work()
    return float(sum(process.cpu_times()[:2]) - busy) / (time.monotonic() - began)


def gym_figures(run: Transitions, rate: float, seconds: float, start: Start) -> list[float]:
    """Return a node's latency in µs, and its CPU in percent."""
    with running(start) as (box, node):
        player = Player(box, run, rate)
        player.await_verdict(node)
        cpu = cpu_share(node, lambda: player.play(50, seconds))
        played = player.play(100, seconds)
    if played.stopped or played.lost:
        raise RuntimeError("The monitor stopped or fell behind, so these are not a running one's.")
    return [1e6 * float(np.median(played.latencies)), 100 * cpu]


def fast_figures(seconds: float, start: Start) -> list[float]:
    """Return a node's CPU in percent, under a 1 kHz topic."""
    with running(start) as (box, node):
        joints = fast_joints.Publisher(box)
        joints.await_listener(node)
        cpu = cpu_share(node, lambda: joints.play(seconds))
    if joints.held:
        raise RuntimeError("The monitor held or stopped, so these are not a running one's.")
    return [100 * cpu]


def compare(
    measure: Callable[[Start], list[float]], model: Path, bare: str, turns: int
) -> Iterator[list[str]]:
    """Yield, for each figure of `measure`: the monitor's, the bare node's, and their ratio."""
    starts: list[Start] = [
        lambda box: box.start_monitor(str(model)),
        lambda box: box.start(echo.__name__, bare),
    ]
    figures = np.median([[measure(start) for start in starts] for _ in range(turns)], axis=0)
    for ours, theirs in figures.T:
        yield [f"{ours:,.1f}", f"{theirs:,.1f}", f"{ours / theirs:.2f}"]


def rows(seconds: float, turns: int) -> Iterator[list[str]]:
    """Yield the table's rows."""
    for robot in map(find_environment, ("g1", "humanoid")):
        measure = partial(gym_figures, simulate(robot, 3000, seed=1000), robot.rate, seconds)
        latency, cpu = compare(measure, trained(robot), "gym", turns)
        yield [f"{robot.name}, latency in µs", *latency]
        yield [f"{robot.name}, CPU in %", *cpu]
    with tempfile.TemporaryDirectory() as folder:
        model = fast_joints.train(Path(folder))
        (cpu,) = compare(partial(fast_figures, seconds), model, "joints", turns)
    yield ["1 kHz scored at 50 Hz, CPU in %", *cpu]


def main(seconds: float = 8, turns: int = 3) -> None:
    """Print each figure, measured for so many `seconds` in each of the `turns`."""
    show(("Measure", "Monitor", "Bare node", "Ratio"), rows(seconds, turns))


if __name__ == "__main__":
    typer.run(main)

"""How fast a default gate holds the robot when the monitor dies, and whether the monitor lasts.

The time is from the signal that kills or freezes the monitor to the gate's first zero command. Its
bound is the gate's timeout plus one of its periods. The soak then feeds a CartPole monitor healthy
transitions at 500 Hz. Use a quiet machine.
"""

import random
import signal
import time
from collections.abc import Iterator

import numpy as np
import psutil
import typer

from benchmarks.common import show
from benchmarks.rigs.gate_timing import Driver
from benchmarks.rigs.player import Player
from ood_monitor.ros.children import sandbox
from ood_monitor.safety.gate_settings import GateSettings
from ood_monitor.sim.environments import find_environment
from ood_monitor.sim.rollout import rollout

_ROBOT = find_environment("cartpole")
_SOAK_RATE = 500
_WARM_UP = 30  # seconds in which the incident recorder's buffers fill


def deaths(trials: int) -> Iterator[list[str]]:
    """Yield a row for a killed monitor, and one for a frozen one."""
    rng, gate = random.Random(0), GateSettings.model_validate({})
    with sandbox() as box:
        driver = Driver(box, Player(box, rollout(_ROBOT, 5000, seed=1000), _ROBOT.rate))
        for name, death in ("killed", signal.SIGKILL), ("frozen", signal.SIGSTOP):
            seconds = [driver.time_to_zero(_ROBOT.name, death, rng) for _ in range(trials)]
            yield [
                f"Monitor {name}, to the first zero command, {trials} trials",
                f"median {np.median(seconds):.3f} s, worst {max(seconds):.3f} s",
                f"{gate.timeout + 1 / gate.rate:.2f} s",
            ]


def soak(minutes: float) -> Iterator[list[str]]:
    """Yield a row for the lost verdicts, and one for the memory."""
    with sandbox() as box:
        player = Player(box, rollout(_ROBOT, 20_000, seed=1000), _ROBOT.rate)
        monitor = box.start_monitor(_ROBOT.name)
        player.await_verdict(monitor)
        process, memory, start = psutil.Process(monitor.pid), list[float](), time.monotonic()

        def sample() -> None:
            if time.monotonic() - start >= len(memory):
                monitor.check()
                memory.append(process.memory_info().rss / 1e6)

        played = player.play(_SOAK_RATE, 60 * minutes, sample)
    lost = f"{played.lost:,} of {played.lost + len(played.latencies):,}"
    yield [f"Verdicts lost in {minutes:g} minutes at {played.rate:.0f} Hz", lost, "none"]
    peaks = f"{max(memory[:_WARM_UP]):.1f} MB, {max(memory):.1f} MB"
    yield [f"Peak memory in the first {_WARM_UP} s, and in all", peaks, "flat"]


def main(trials: int = 10, minutes: float = 2) -> None:
    """Print the time to a hold over so many `trials`, and the result of a soak."""
    show(("Measure", "Result", "Bound"), (*deaths(trials), *soak(minutes)))


if __name__ == "__main__":
    typer.run(main)

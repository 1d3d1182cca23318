"""How fast the robot stops when the monitor dies, and whether the monitor lasts."""

import random
import signal
import time
from dataclasses import dataclass

import psutil

from ood_monitor.progress import Report, silent
from ood_monitor.robot.transitions import Transitions
from ood_monitor.ros.children import sandbox
from ood_monitor.ros.rigs.gate_timing import Driver
from ood_monitor.ros.rigs.player import Played, Player
from ood_monitor.safety.gate import GateSettings
from ood_monitor.sim.environments import find_environment
from ood_monitor.sim.rollout import rollout

SOAK_RATE = 500.0
FLAT = 2.0  # MB of growth that still count as flat memory

_ENVIRONMENT = find_environment("cartpole")
_DEATHS = {"killed": signal.SIGKILL, "frozen": signal.SIGSTOP}
WARM_UP = 30  # seconds in which the incident recorder's buffers fill


@dataclass(frozen=True)
class Soak:
    """A long run. Memory is the monitor's resident set, in MB."""

    played: Played
    memory_warm: float  # its peak during the warm-up
    memory_peak: float  # its peak over the whole run

    @property
    def passed(self) -> bool:
        """No verdict was lost, and memory stayed flat."""
        return not self.played.lost and self.memory_peak - self.memory_warm <= FLAT


def death_bound() -> float:
    """Return the seconds within which a default gate must send zero: its timeout and a period."""
    gate = GateSettings.model_validate({})
    return gate.timeout + 1 / gate.rate


def measure_deaths(trials: int, report: Report = silent) -> dict[str, list[float]]:
    """Return the seconds from each death of a monitor to the gate's first zero command."""
    rng, seconds = random.Random(0), dict[str, list[float]]()
    with sandbox() as box:
        driver = Driver(box, Player(box, _nominal_run(5_000), _ENVIRONMENT.rate))
        for name, death in _DEATHS.items():
            seconds[name] = []
            for trial in range(trials):
                seconds[name].append(driver.time_to_zero(_ENVIRONMENT.name, death, rng))
                report(f"Monitor {name}", trial + 1, trials)
    return seconds


def soak(minutes: float, report: Report = silent) -> Soak:
    """Feed a default monitor nominal transitions at `SOAK_RATE`."""
    seconds = minutes * 60
    with sandbox() as box:
        player = Player(box, _nominal_run(20_000), _ENVIRONMENT.rate)
        monitor = box.start_monitor(_ENVIRONMENT.name)
        player.await_verdict(monitor)
        process, memory, start = psutil.Process(monitor.pid), list[float](), time.monotonic()

        def sample() -> None:
            if time.monotonic() - start >= len(memory):
                monitor.check()
                memory.append(process.memory_info().rss / 1e6)
                report("Soak", len(memory), seconds)

        played = player.play(SOAK_RATE, seconds, sample)
    return Soak(played, max(memory[:WARM_UP]), max(memory))


def _nominal_run(steps: int) -> Transitions:
    return rollout(_ENVIRONMENT, steps, seed=2024)

"""The time that `Monitor.step` takes on healthy transitions, with a default model.

The yardstick is the robot's control period. Use a quiet machine.
"""

import time
from typing import Annotated

import numpy as np
import typer

from benchmarks.common import show, simulate, trained
from ood_monitor import Monitor
from ood_monitor.robot.transitions import Transitions
from ood_monitor.sim.environments import find_environment


def time_steps(monitor: Monitor, run: Transitions) -> list[float]:
    """Return the seconds of each step."""
    seconds = []
    rows = zip(run.states, run.actions, run.next_states, run.starts, strict=True)
    for state, action, next_state, start in rows:
        if start:
            monitor.new_episode()
        began = time.perf_counter()
        verdict = monitor.step(state, action, next_state)
        seconds.append(time.perf_counter() - began)
        if verdict.stop:  # a stopped monitor does less, and would seem faster
            monitor.reset()
    return seconds


def main(
    robots: Annotated[list[str] | None, typer.Argument(help="Default: g1, humanoid.")] = None,
    steps: int = 20_000,
) -> None:
    """Print the median, the mean and the 99.9th percentile of a step."""

    def row(name: str) -> list[str]:
        robot = find_environment(name)
        seconds = time_steps(Monitor.load(trained(robot)), simulate(robot, steps, seed=1000))
        figures = np.median(seconds), np.mean(seconds), np.quantile(seconds, 0.999)
        share = f"{np.mean(seconds) * robot.rate:.1%}"
        return [name, *(f"{each * 1e6:,.0f} µs" for each in figures), share]

    header = "Robot", "Median", "Mean", "99.9th percentile", "Mean, of the control period"
    show(header, map(row, robots or ("g1", "humanoid")))


if __name__ == "__main__":
    typer.run(main)

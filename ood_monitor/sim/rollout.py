"""Whole runs of a simulation, as transitions."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ood_monitor.progress import Report, silent
from ood_monitor.robot.transitions import Transitions
from ood_monitor.sim.environments import Environment
from ood_monitor.sim.faults import Fault
from ood_monitor.sim.simulation import Simulation


def rollout(
    environment: Environment,
    steps: int,
    seed: int,
    policy: Path | None = None,
    fault: Fault | str | None = None,
    fault_at: int = 0,
    report: Report = silent,
) -> Transitions:
    """Run for `steps` steps, over as many episodes as that takes."""
    return advance(Simulation(environment, policy, seed, fault, fault_at), steps, report=report)


def episode(
    environment: Environment,
    seed: int,
    policy: Path | None = None,
    fault: Fault | str | None = None,
    start: Mapping[str, float] | None = None,
) -> Transitions:
    """Run one episode, with `fault` throughout, from the velocities in `start`."""
    simulation = Simulation(environment, policy, seed, fault, start=start)
    return advance(simulation, environment.episode_steps, one_episode=True)


def trial(
    environment: Environment,
    steps: int,
    seed: int,
    fault: Fault | str | None = None,
    fault_at: int = 0,
    policy: Path | None = None,
) -> tuple[Transitions, float | None]:
    """Run one episode for at most `steps` steps; also return the time of its fall, if it fell."""
    simulation = Simulation(environment, policy, seed, fault, fault_at)
    run = advance(simulation, steps, one_episode=True)
    return run, simulation.falls[0] if simulation.fell else None


def advance(
    simulation: Simulation, steps: int, *, one_episode: bool = False, report: Report = silent
) -> Transitions:
    """Record the next `steps` steps. Calls in turn give one long run, a piece at a time."""
    environment, first = simulation.environment, simulation.steps
    states, next_states = (np.empty((steps, len(environment.state_names))) for _ in range(2))
    actions = np.empty((steps, len(environment.action_names)))
    starts = np.zeros(steps, bool)
    stage = f"Simulating {environment.name}"
    for row in range(steps):
        if row % 1000 == 0:
            report(stage, row, steps)
        starts[row] = simulation.done or simulation.steps == 0
        if simulation.done:
            simulation.new_episode()
        states[row], actions[row] = simulation.state, simulation.action
        simulation.step()
        next_states[row] = simulation.state
        if one_episode and simulation.done:
            break
    report(stage, steps, steps)
    times = np.arange(first + 1, first + steps + 1) / environment.rate
    return Transitions(states, actions, next_states, times, starts)[: simulation.steps - first]


def play(environment: Environment, seed: int, policy: Path | None = None) -> tuple[float, int]:
    """Return the total reward and the length of one nominal episode."""
    simulation = Simulation(environment, policy, seed)
    while not simulation.done:
        simulation.step()
    return simulation.episode_return, simulation.steps

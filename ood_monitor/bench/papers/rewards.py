"""Runs with their rewards: for the baselines that estimate values, and for EDSVM's Table 1."""

import math

import numpy as np
from scipy.signal import lfilter

from ood_monitor.robot.transitions import Floats, Transitions
from ood_monitor.sim.rollout import advance
from ood_monitor.sim.simulation import Simulation

_DISCOUNT = 0.99


def rewarded(simulation: Simulation, steps: int) -> tuple[Transitions, Floats]:
    """Record `steps` steps and the reward of each."""
    parts, rewards = [], []
    for _ in range(steps):
        before = 0.0 if simulation.done else simulation.episode_return
        parts.append(advance(simulation, 1))
        rewards.append(_reward(simulation, before))
    return Transitions.join(parts), np.array(rewards)


def episode_return(simulation: Simulation) -> float:
    """Finish the episode; return the sum of its rewards."""
    total = 0.0
    while not simulation.done:
        before = simulation.episode_return
        simulation.step()
        total += _reward(simulation, before)
    return total


def discounted_returns(run: Transitions, rewards: Floats, time_limit: int) -> Floats:
    """Return each row's discounted return.

    An episode that was cut off, by the time limit or the run's end, goes on at its mean reward.
    """
    episodes = np.split(rewards, np.flatnonzero(run.starts[1:]) + 1)
    values = []
    for episode in episodes:
        cut = len(episode) == time_limit or episode is episodes[-1]
        backwards = np.append(episode.mean() / (1 - _DISCOUNT) if cut else 0.0, episode[::-1])
        values.append(lfilter([1.0], [1.0, -_DISCOUNT], backwards)[:0:-1])
    return np.concatenate(values)


def _reward(simulation: Simulation, before: float) -> float:
    """Return the last step's reward. CartPole's is always 1, so EDSVM takes the pole's cosine."""
    environment = simulation.environment
    if environment.name == "cartpole":
        return math.cos(simulation.state[environment.state_names.index("pole_angle")])
    return simulation.episode_return - before

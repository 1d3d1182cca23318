"""Which state follows which command, as a joint's angle follows its target."""

import numpy as np

from ood_monitor.robot.transitions import Floats

_CLOSE = 0.25  # mean squared distance, over the sum of the two variances; 1 for unrelated signals


def followers(states: Floats, actions: Floats) -> dict[int, int]:
    """Map the index of each command that a state stays close to, to the index of that state."""
    finite = np.isfinite(states).all(axis=1) & np.isfinite(actions).all(axis=1)
    if finite.sum() < 2 or not actions.size:
        return {}
    states, actions = states[finite], actions[finite]
    state_mean, action_mean = states.mean(axis=0), actions.mean(axis=0)
    variance = actions.var(axis=0)[:, None] + states.var(axis=0)
    covariance = (actions - action_mean).T @ (states - state_mean) / len(states)
    squared = variance - 2 * covariance + (action_mean[:, None] - state_mean) ** 2
    distance = np.divide(squared, variance, out=np.full_like(squared, np.inf), where=covariance > 0)
    return {
        command: int(state)
        for command, state in enumerate(distance.argmin(axis=1))
        if distance[command, state] < _CLOSE and distance[:, state].argmin() == command
    }

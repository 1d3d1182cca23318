"""Guard a plain control loop: train on healthy runs, stop on a fault, and keep the incident.

Run it with `python examples/plain_loop.py`. It writes `model/` and `incident.npz`.
"""

# ruff: noqa: ANN001, ANN201, T201
import numpy as np

import ood_monitor

RATE = 50  # steps a second
random = np.random.default_rng(0)


def policy(state, step):
    """Follow a slowly moving target."""
    target = np.sin(step / 40) + 0.5 * np.sin(step / 17)
    return np.array([20 * (target - state[0]) - 5 * state[1] + random.normal()])


def robot(state, action, strength=1.0):
    """Move one joint, whose state is its angle and speed."""
    speed = state[1] + (strength * action[0] - state[1]) / RATE + random.normal(scale=0.005)
    return np.array([state[0] + speed / RATE, speed])


def record(steps):
    """Return one healthy episode: `steps` actions, and one state more."""
    states, actions = [np.zeros(2)], []
    for step in range(steps):
        actions.append(policy(states[-1], step))
        states.append(robot(states[-1], actions[-1]))
    return states, actions


monitor = ood_monitor.train(
    [record(20 * RATE) for _ in range(4)],
    rate=RATE,
    state_names=["angle", "speed"],
    action_names=["torque"],
    false_stops_per_hour=1,
)
monitor.save("model")

guard = ood_monitor.Recorder(monitor)
state = np.zeros(2)
for step in range(20 * RATE):
    action = policy(state, step)
    verdict = guard.check(state, action)
    if not verdict.stop:
        next_state = robot(state, action, strength=1.0 if step < 10 * RATE else 0.4)
        verdict = guard.step(state, action, next_state)
    if verdict.stop:
        print(f"Stopped at {step / RATE:.2f} s: {verdict.detail}")
        guard.save("incident.npz")
        break
    state = next_state

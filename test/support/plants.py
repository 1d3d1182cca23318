"""Small made-up robots, for tests of detection that need no simulator."""

import numpy as np

from ood_monitor.robot.description import gym_description
from ood_monitor.robot.layout import gym_layout
from ood_monitor.robot.transitions import Transitions


def signals(states, actions, rate, discrete=False):
    """The description and layout of a robot with these signal names."""
    return (make(states, actions, discrete, rate) for make in (gym_description, gym_layout))


def transitions(states, actions, rate):
    count = len(actions)
    times, starts = np.arange(1, count + 1) / rate, np.arange(count) == 0
    return Transitions(states[:-1], np.asarray(actions, float), states[1:], times, starts)


def parts(run):
    """Copies of the n + 1 states and the n actions of one episode."""
    return np.vstack((run.states, run.next_states[-1])), run.actions.copy()


def wander(random, steps, width, smooth):
    """Unit noise that changes over about `smooth` steps."""
    kernel = np.hanning(2 * smooth + 1)
    noise = random.normal(size=(width, steps + 2 * smooth))
    return np.array([np.convolve(row, kernel, "valid") for row in noise]).T / np.linalg.norm(kernel)


CART = ("speed", "turn", "tilt"), ("left", "right"), 20.0


def cart(steps, seed, delay=0, at=None, gain=(1, 1), late=0, bias=(0, 0, 0), stuck=None):
    """Two motors whose commands act `delay` steps late. The rest are faults from `at`."""
    random = np.random.default_rng(seed)
    commands, states = wander(random, steps, 2, 3), np.zeros((steps + 1, 3))
    at = steps if at is None else at
    for step in range(steps):
        lag, scale = (delay + late, gain) if step >= at else (delay, 1)
        left, right = commands[max(step - lag, 0)] * scale
        push = np.array([left + right, left - right, np.tanh(states[step, 0])])
        states[step + 1] = 0.8 * states[step] + 0.2 * push + random.normal(0, 0.005, 3)
    states[at + 1 :] += bias
    if stuck is not None:
        states[at:, stuck] = states[at, stuck]
    return transitions(states, commands, CART[2])


ARM = ("shoulder", "elbow"), ("shoulder_target", "elbow_target"), 50.0


def arm(steps, seed, payload=0.0):
    """A stiff position servo that reports only angles. A payload makes it sag by milliradians."""
    random = np.random.default_rng(seed)
    targets, angles = 0.5 * wander(random, steps, 2, 60), np.zeros((steps + 1, 2))
    angle, speed = targets[0].copy(), np.zeros(2)
    angles[0] = angle
    for step in range(steps):
        for _ in range(4):
            reach = np.cos(angle.cumsum())
            gravity = (1 + payload) * np.array([10 * reach[0] + 5 * reach[1], 5 * reach[1]])
            speed += (2500 * (targets[step] - angle) - 100 * speed - gravity) / 200
            angle += speed / 200
        angles[step + 1] = angle + random.normal(0, 2e-4, 2)
    return transitions(angles, targets, ARM[2])

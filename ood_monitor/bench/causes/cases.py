"""The faults of `bench causes`, with sizes and joints drawn at random."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ood_monitor.robot.transitions import Transitions
from ood_monitor.sim.environments import Environment

FLOOR = "floor"  # no kind names a slippery floor, so the right answer is `unknown`
_GAIN, _BIAS = 0.7, 0.5  # a weak actuator; a sensor's error in its own standard deviations


class Case(NamedTuple):
    """A fault, and what a right answer says about it."""

    kind: str
    fault: str
    signals: tuple[str, ...] = ()  # one of these must come first; none if the fault is everywhere


def servo_cases(environment: Environment, random: np.random.Generator) -> Iterator[Case]:
    """Yield one round of faults for the G1 or the arm."""
    walks = environment.name == "g1"

    def pick(options: Sequence[str]) -> str:
        return options[int(random.integers(len(options)))]

    def size(low: float, high: float, *, signed: bool = False) -> str:
        return f"{pick(('', '-')) if signed else ''}{random.uniform(low, high):.3g}"

    def at_a_joint(kind: str, fault: str) -> Case:
        joint = pick(environment.action_names)
        signals = joint, *(name for name in environment.state_names if name.startswith(f"{joint}_"))
        return Case(kind, fault.format(joint), signals)

    for _ in range(2):
        yield at_a_joint("weak", f"gain:{{}}={size(0.15, 0.8)}")
        yield at_a_joint("stuck", "jam:{}")
        yield Case("delay", f"latency={size(0.015, 0.06)}")
        newtons = size(100, 400, signed=True) if walks else size(20, 80, signed=True)
        yield Case("push", f"push={newtons},for={10 if walks else 50}")
        yield Case("load", f"payload={size(4, 15) if walks else size(0.5, 3)}")
    yield at_a_joint("bias", f"bias:{{}}_angle={size(0.05, 0.15, signed=True)}")
    yield at_a_joint("bias", f"offset:{{}}={size(0.05, 0.15, signed=True)}")
    yield Case("noise", f"sensor_noise={size(3, 8)}")
    if walks:
        knee, gyro = pick(("left_knee", "right_knee")), f"gyro_{pick('xyz')}"
        axis, seen_in = pick(("pitch x", "roll y")).split()
        yield Case("weak", f"gain:{knee}={size(0.15, 0.8)}", (knee, f"{knee}_angle"))
        yield Case("bias", f"bias:{gyro}={size(0.15, 0.4, signed=True)}", (gyro,))
        yield Case("bias", f"imu_{axis}={size(0.05, 0.15, signed=True)}", (f"gravity_{seen_in}",))
        yield Case(FLOOR, f"friction={size(0.03, 0.2)}")


def torque_cases(
    environment: Environment, nominal: Transitions, random: np.random.Generator
) -> Iterator[Case]:
    """Yield each actuator at 70%, and each sensor off by half of its standard deviation."""
    for name in environment.action_names:
        yield Case("weak", f"gain:{name}={_GAIN}", (name,))
    # Contact forces are zero most of the time: they are no sensor with a level to bias.
    for at in np.flatnonzero((nominal.states != nominal.next_states).mean(axis=0) > 0.9):
        size = random.choice((-1, 1)) * _BIAS * nominal.states[:, at].std()
        yield Case("bias", f"bias:{at}={size:.4g}", (environment.state_names[at],))

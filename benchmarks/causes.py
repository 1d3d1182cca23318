"""Whether a stop names the right fault, and whether the G1's falls are called critical in time.

The model has default settings, and is trained on ten runs of a minute. Each fresh run has one fault
from `cases`, which starts after 2 to 4 s; the run ends 5 s later, or with a fall. Only the first
stop counts, and none that comes before its fault. *Right* is the right kind and the right first
signal, where any of a joint's signals stands for that joint. A delay, push, load or noise has no
single signal. A jammed joint may be called `stuck` or `blocked`. *Wrong* is any other answer but
`unknown`. No kind names a slippery floor, so `unknown` is the best answer to that.
"""

from collections.abc import Iterator, Sequence
from typing import Annotated, NamedTuple

import numpy as np
import typer

from benchmarks.common import show, trained
from ood_monitor.model.folder import Model
from ood_monitor.scoring.finding import CRITICAL
from ood_monitor.scoring.scorer import Scorer
from ood_monitor.scoring.verdict import Alarm
from ood_monitor.sim.environments import Environment, find_environment
from ood_monitor.sim.rollout import trial

FLOOR = "floor"
LEAD = 0.15  # seconds by which a critical stop should come before a fall
_TRAINING_STEPS, _FAULTY_STEPS = 30_000, 250


class Case(NamedTuple):
    """A fault, and what a right answer says about it."""

    kind: str
    fault: str
    signals: tuple[str, ...] = ()  # one of these must come first; none if the fault is everywhere


def cases(environment: Environment, random: np.random.Generator) -> Iterator[Case]:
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


class Outcome(NamedTuple):
    """What happened in one faulty run. Times are seconds."""

    case: Case
    stop: Alarm | None
    critical_at: float | None = None
    fell_at: float | None = None
    early: bool = False  # stopped before its fault

    @property
    def answer(self) -> str:
        """`right`, `unknown` or `wrong`; empty with no stop."""
        if not self.stop:
            return ""
        if self.stop.kind == "unknown":
            return "unknown"
        kinds = ("stuck", "blocked") if self.case.kind == "stuck" else (self.case.kind,)
        located = not self.case.signals or set(self.stop.signals[:1]) & set(self.case.signals)
        return "right" if located and self.stop.kind in kinds else "wrong"


def measure(robot: Environment, model: Model, rounds: int, seed: int) -> Iterator[Outcome]:
    """Yield the outcomes of so many `rounds` of faults."""
    scorer, random = Scorer(model), np.random.default_rng(seed)
    drawn = [case for _ in range(rounds) for case in cases(robot, random)]
    for own_seed, case in enumerate(drawn, 10_000 * (seed + 1)):
        at = int(random.integers(100, 200))
        run, fell_at = trial(robot, at + _FAULTY_STEPS, own_seed, case.fault, at)
        scorer.reset()
        alarms = scorer.replay(run, settle=len(run)).alarms
        if alarms and alarms[0].row < at:
            yield Outcome(case, None, None, fell_at, early=True)
            continue
        critical = (float(run.times[each.row]) for each in alarms if each.severity == CRITICAL)
        yield Outcome(case, next(iter(alarms), None), next(critical, None), fell_at)


def cause_rows(outcomes: Sequence[Outcome]) -> Iterator[list[object]]:
    """Yield how each kind of fault was explained, then all of them."""
    for kind in (*dict.fromkeys(each.case.kind for each in outcomes), "all"):
        answers = [each.answer for each in outcomes if kind in (each.case.kind, "all")]
        stopped = f"{len(answers) - answers.count('')} of {len(answers)}"
        yield [kind, stopped, *map(answers.count, ("right", "unknown", "wrong"))]


def severity_row(outcomes: Sequence[Outcome]) -> list[str]:
    """Return the falls that were stopped and critical in time, and the false critical stops."""
    falls = [(each, each.fell_at) for each in outcomes if each.fell_at]
    leads = [fell_at - (each.critical_at or fell_at) for each, fell_at in falls]
    walked = [each.critical_at is not None for each in outcomes if not each.fell_at]
    return [
        f"{sum(each.stop is not None for each, _ in falls)} of {len(falls)}",
        f"{sum(lead >= LEAD for lead in leads)} of {len(falls)}",
        f"{min(leads):.2f} s" if leads else "",
        f"{sum(walked)} of {len(walked)}",
    ]


def main(
    robots: Annotated[list[str] | None, typer.Argument(help="Default: g1 and arm.")] = None,
    rounds: int = 8,
    seed: int = 11,
) -> None:
    """Print the causes named on each robot, and the G1's severity."""
    for robot in map(find_environment, robots or ("g1", "arm")):
        outcomes = list(measure(robot, Model.load(trained(robot, _TRAINING_STEPS)), rounds, seed))
        show((robot.name, "Stopped", "Right", "Unknown", "Wrong"), cause_rows(outcomes))
        print(f"Stopped before the fault: {sum(each.early for each in outcomes)}\n")
        if robot.name == "g1":
            header = "Falls stopped", f"Critical {LEAD} s before", "Least time left"
            show((*header, "Critical, but walked on"), [severity_row(outcomes)])


if __name__ == "__main__":
    typer.run(main)

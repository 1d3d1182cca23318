"""From demonstrations to a policy, on the simulated arm of `sim/pick.py`.

The model has default settings, and is trained on 50 demonstrations of two days, as a LeRobot data
set. Each roll-out is from one of four other days, and is given to `Monitor.check` and `step` in
turn. A delay runs from the first contact, or else from when the fault began.
"""

import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import typer

import ood_monitor
from benchmarks.common import cached, show
from ood_monitor import Monitor, Verdict
from ood_monitor.sim import pick

_NEW_GOAL = np.array([0.12, -0.19])
HEALTHY: dict[str, dict[str, Any]] = {
    "Chunks of 10": {"size": 10},
    "Chunks of 30": {"size": 30},
    "Chunks of 10, pauses of 0.1 s, 24 to 30 Hz": {"size": 10, "pause": 0.1, "hz": (24, 30)},
    "Chunks of 30, pauses of 0.1 s, 24 to 30 Hz": {"size": 30, "pause": 0.1, "hz": (24, 30)},
    "The same, on a new task": {"size": 30, "pause": 0.1, "hz": (24, 30), "goal": _NEW_GOAL},
}


class Outcome(NamedTuple):
    """What the monitor made of one roll-out."""

    stop: Verdict | None
    delay: float  # seconds; NaN with no stop or no fault
    refused: bool  # the stop came before the command was sent
    warned: bool


def guard(monitor: Monitor, run: pick.Run) -> Outcome:
    """Follow a roll-out up to its first stop."""
    monitor.reset()
    warned, began = False, np.nan if run.onset is None else run.times[run.onset]
    for step, action in enumerate(run.actions):
        if (verdict := monitor.check(run.states[step], action)).stop:
            return Outcome(verdict, run.times[step] - began, refused=True, warned=warned)
        time = run.times[step + 1]
        if (verdict := monitor.step(run.states[step], action, run.states[step + 1], time)).stop:
            return Outcome(verdict, time - began, refused=False, warned=warned)
        warned |= verdict.warning
    return Outcome(None, np.nan, refused=False, warned=warned)


def train(demos: Sequence[pick.Run]) -> Monitor:
    """Train on the demonstrations as LeRobot would have stored them."""
    with tempfile.TemporaryDirectory() as folder:
        pick.write(folder, demos)
        return ood_monitor.train(folder)


def after_marks(model: Path, policy: pick.Policy) -> Monitor:
    """Calibrate on two days, each of 20 healthy roll-outs and 4 failed. The first has marks."""
    faults = ["miss", "miss", "drop", "drop", *[None] * 20]
    with tempfile.TemporaryDirectory() as folder:
        marks = (f"- {{recording: day1@{at}, mark: fault}}\n" for at in range(4))
        Path(folder, "marks.yaml").write_text("".join(marks))
        for day, words in (1, [str(model), "--marks", "marks.yaml", "-o", "new"]), (2, ["new"]):
            runs = (
                pick.rollout(policy, 1000 * day + n, day, size=30, fault=x)
                for n, x in enumerate(faults)
            )
            pick.write(Path(folder, f"day{day}"), [*runs])
            command = [sys.executable, "-m", "ood_monitor", "calibrate", *words, f"day{day}"]
            subprocess.run(command, cwd=folder, capture_output=True, check=True)
        return Monitor.load(Path(folder, "new"))


def row(name: str, outcomes: Sequence[Outcome]) -> list[object]:
    """Sum up the roll-outs of one kind."""
    stops = [each.stop for each in outcomes if each.stop]
    delays = [each.delay for each in outcomes if np.isfinite(each.delay)]
    kinds = Counter(each.kind for each in stops).most_common()
    return [
        *(name, f"{len(stops)} of {len(outcomes)}", sum(each.refused for each in outcomes)),
        sum(each.warned and not each.stop for each in outcomes),
        f"{np.median(delays):.2f} s, {max(delays):.2f} s" if delays else "",
        ", ".join(f"{count} {kind}" for kind, count in kinds),
    ]


def main(healthy: int = 40, faulty: int = 12, seed: int = 70_000, marks: bool = False) -> None:
    """Print stops, delays and the kinds that were named. Sizes are roll-outs of each kind.

    With --marks, the model is first calibrated on roll-outs, among them marked failures.
    """
    demos = [pick.demo(number, number % 2) for number in range(50)]
    model, policy = cached("pick", (), lambda: train(demos)), pick.Policy(demos)
    monitor = after_marks(model, policy) if marks else Monitor.load(model)
    other = pick.Policy([pick.demo(100 + number, 2, _NEW_GOAL) for number in range(15)])

    def rows() -> Iterator[list[object]]:
        kinds = [(name, healthy, options) for name, options in HEALTHY.items()]
        kinds += [(f"`{name}`", faulty, {"size": 30, "fault": name}) for name in pick.FAULTS]
        for at, (name, count, options) in enumerate(kinds):
            chosen, first = other if "goal" in options else policy, seed + 1000 * at
            runs = (pick.rollout(chosen, first + n, 2 + n % 4, **options) for n in range(count))
            acted = (run for run in runs if run.onset is not None or "fault" not in options)
            yield row(name, [guard(monitor, run) for run in acted])

    header = "Roll-outs", "Stopped", "Before sending", "Only warned", "Delay: median, most", "Named"
    show(header, rows())


if __name__ == "__main__":
    typer.run(main)

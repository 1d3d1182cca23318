"""The cost of a step and of offline scoring, beside their yardsticks in one run."""

import time
from typing import NamedTuple

import numpy as np

from ood_monitor.bench.speed.plain import PlainPapers
from ood_monitor.bench.speed.stepper import time_steps
from ood_monitor.bench.speed.versions import Stepper
from ood_monitor.model.folder import Model
from ood_monitor.robot.transitions import Transitions
from ood_monitor.scoring.detectors.edsvm import FILE
from ood_monitor.scoring.monitor import Monitor

_ROUNDS = 20  # turns that the rivals take, so that a slow spell of the machine hits them all
_PLAIN_STEPS = 100  # a round


class StepSpeed(NamedTuple):
    """Seconds for each transition."""

    median: float
    mean: float  # with the rule's windows, which most steps leave alone
    tail: float  # the 99.9th percentile
    plain: float  # the median
    offline: float
    difference: float  # the largest between a step's score and the offline one
    other: tuple[float, float] | None  # another version's median and mean


def measure_step(model: Model, run: Transitions, other: Stepper | None) -> StepSpeed:
    """Time `Monitor.step` on a nominal run."""
    plain = PlainPapers(model.files[FILE], run.states.shape[1])
    live, offline = Monitor(model), Monitor(model)
    ours, others, plains, batches, difference = [], [], [], [], 0.0
    for rows in np.array_split(np.arange(len(run)), _ROUNDS):
        first, end = int(rows[0]), int(rows[-1]) + 1
        seconds, scores = time_steps(live, vars(run), first, end)
        ours += seconds
        others += other(first, end) if other else []
        for row in rows[:_PLAIN_STEPS]:
            began = time.perf_counter()
            plain.step(run.states[row], run.actions[row], run.next_states[row])
            plains.append(time.perf_counter() - began)
        began = time.perf_counter()
        trace = offline.replay(run[first:end])
        batches.append((time.perf_counter() - began) / len(rows))
        difference = max(difference, float(np.abs(trace.score - scores).max()))
    return StepSpeed(
        *_median_and_mean(ours),
        float(np.percentile(ours, 99.9)),
        float(np.median(plains)),
        float(np.median(batches)),
        difference,
        _median_and_mean(others) if other else None,
    )


def _median_and_mean(seconds: list[float]) -> tuple[float, float]:
    return float(np.median(seconds)), float(np.mean(seconds))

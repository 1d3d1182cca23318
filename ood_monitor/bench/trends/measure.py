"""Series of runs of a simulated robot, healthy or with one joint that weakens from run to run."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ood_monitor.analysis.collect import SummaryBuilder
from ood_monitor.analysis.result import Summary
from ood_monitor.analysis.trends import find_trends
from ood_monitor.model.folder import Model
from ood_monitor.recordings.npz import read_npz, write_npz
from ood_monitor.scoring.residuals import Predictor
from ood_monitor.sim.environments import Environment
from ood_monitor.sim.rollout import rollout

WEAR = 0.03  # of a joint's torque, lost from each run to the next
_FIRST_SEED = 10_000  # far from the seeds of training
_SEEDS_A_SERIES = 100


@dataclass(frozen=True)
class Series:
    """Runs of one robot. The first is healthy, and with no `joint` all are."""

    number: int  # chooses the seeds
    runs: int
    joint: str = ""

    def record(self, robot: Environment, steps: int, cache: Path) -> list[Path]:
        """Simulate the runs that `cache` lacks, and return them all."""
        paths = []
        for run in range(self.runs):
            seed = _FIRST_SEED + _SEEDS_A_SERIES * self.number + run
            fault = f"gain:{self.joint}={1 - WEAR * run:.2f}" if self.joint and run else None
            paths.append(cache / f"{robot.name}-{steps}-{seed}-{self.joint or 'healthy'}.npz")
            if not paths[-1].is_file():
                signals = robot.state_names, robot.action_names, robot.discrete, robot.rate
                write_npz(paths[-1], rollout(robot, steps, seed, None, fault), *signals)
        return paths


def first_named(model: Model, paths: Sequence[Path]) -> list[str]:
    """Return the first trend's signal, or nothing, as each run is added to those before it."""
    runs: list[Summary] = []
    for path in paths:
        run, predictor = read_npz(path).transitions, Predictor(model)
        builder, unscored = SummaryBuilder(predictor.columns, model.layout.rate), np.ones(len(run))
        # Trends read the residuals alone, and scoring a faulty run takes far longer.
        builder.add(run.times, unscored, unscored, predictor.predict(run).residuals)
        runs += filter(None, [builder.build()])
    trends = (find_trends(runs[:count]) for count in range(1, len(runs) + 1))
    return [found[0].signal if found else "" for found in trends]


def rows(named: dict[Series, list[str]]) -> Iterator[tuple[str, int, int, int | str]]:
    """Count the series of each kind, those with a trend, and those with the worn joint first."""
    kinds: dict[str, list[Series]] = {}
    for series in named:
        kind = series.joint.removeprefix("left_").removeprefix("right_")
        kinds.setdefault(kind, []).append(series)
    for kind, each in kinds.items():
        if kind:
            found = sum(bool(named[series][-1]) for series in each)
            right = sum(named[series][-1].startswith(series.joint) for series in each)
            yield (
                f"Wearing {kind.replace('_', ' ')}, at run {each[0].runs}",
                len(each),
                found,
                right,
            )
        else:
            found = sum(any(named[series]) for series in each)
            yield f"Healthy, at any run up to {each[0].runs}", len(each), found, ""

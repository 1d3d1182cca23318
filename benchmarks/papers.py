"""Each paper's detector alone, on that paper's test, beside the figure that it reports.

**EDSVM** (Fang and Zdun, ECAI 2025): the AUC over steps, on the runs of `detection.py`. The
synthetic examples have the paper's noise. The paper's SVM has 28,000 rows, which takes hours.
Humanoid's is the only policy that is not the authors'. It has two thirds of its commands at the
motors' limit, where the semantic fault, a gain of 1 to 1.2, changes nothing.

**COTD** (Prashant, Easwaran, Das and Yuhas, arXiv 2503.05238, Table 3): the AUC over episodes that
start in a rare state, have other physics, or have noisy actions, against healthy ones. *Overall*
gives the first half of the weight. The paper leaves three things open, so its figures are only
a guide. Our choices:

- An episode's score is that of its highest transition. One ordinary event, the lander's touchdown
  or the ant's first step, can set that in every episode, and so hide a smaller fault.
- Action noise is 10% of the range. A discrete action is random one time in ten.
- A rare start has one velocity at 1 to 1.5 times the 99.9th percentile of its healthy speeds.
"""

from collections.abc import Iterator
from typing import Annotated

import numpy as np
import typer

from benchmarks import detection
from benchmarks.common import TRAINING_STEPS, auc, policies, show, simulate, trained
from ood_monitor.model.folder import Model
from ood_monitor.robot.transitions import Floats, Transitions
from ood_monitor.scoring.scorer import Scorer
from ood_monitor.sim.environments import Environment, find_environment
from ood_monitor.sim.paper_faults import COTD_ACTION_NOISE, EDSVM_FAULTS, draw_cotd_alteration
from ood_monitor.sim.rollout import episode

COTD_PAPER = {"lunarlander": 0.807, "ant": 0.875, "pendulum": 0.765, "cartpole": 0.759}
KINDS = ("healthy", "state", "parameters", "actions")
_WEIGHTS = (0.5, 0.25, 0.25)
_SYNTHETIC_NOISE = 0.005

app = typer.Typer(add_completion=False)
Robots = Annotated[list[str] | None, typer.Argument(help="Default: all of the paper's.")]


def own_scores(scorer: Scorer, detector: str, run: Transitions) -> Floats:
    """Return one detector's score for each transition."""
    column = scorer.model.manifest.detectors.index(detector)
    return detection.replay(scorer, run).detector_scores[:, column]


@app.command()
def edsvm(
    robots: Robots = None,
    training: int = TRAINING_STEPS,
    rows: int = 4000,
    runs: int = 10,
    steps: int = 1000,
) -> None:
    """Print the AUC of an SVM with so many `rows`, over `runs` of so many faulty `steps`."""
    flags = {"detectors": "edsvm", "edsvm_rows": rows, "edsvm_noise": _SYNTHETIC_NOISE}

    def row(name: str) -> Iterator[str]:
        scorer = Scorer(Model.load(trained(find_environment(name), training, **flags)))
        healthy = detection.healthy_runs(name, runs * steps)
        negatives = np.concatenate([own_scores(scorer, "edsvm", run) for run in healthy])
        for kind, fault in EDSVM_FAULTS[name].items():
            faulty = detection.faulty_runs(name, fault, runs, steps)
            positives = [own_scores(scorer, "edsvm", run)[at:] for run, at in faulty]
            yield f"{auc(negatives, positives):.2f}"
            yield f"{detection.PAPER[name][kind]:.2f}"

    header = "Robot", "Semantic: ours", "paper", "Noise: ours", "paper"
    show(header, ([name, *row(name)] for name in robots or detection.PAPER))


def episodes(robot: Environment, kind: str, count: int) -> Iterator[Transitions]:
    """Yield episodes of one of `KINDS`."""
    first = 10_000 * (1 + KINDS.index(kind))
    random, start = np.random.default_rng(first), None
    fault = COTD_ACTION_NOISE if kind == "actions" else None
    if kind == "state":
        speeds = np.quantile(np.abs(simulate(robot, 5000, 0).states), 0.999, axis=0)
    for seed in range(first, first + count):
        if kind == "parameters":
            fault = draw_cotd_alteration(robot.name, random)
        if kind == "state":
            name = str(random.choice(robot.velocities))
            speed = speeds[robot.state_names.index(name)] * random.uniform(1, 1.5)
            start = {name: float(random.choice((-1, 1)) * speed)}
        yield episode(robot, seed, policies(robot), fault, start)


@app.command()
def cotd(robots: Robots = None, training: int = TRAINING_STEPS, count: int = 40) -> None:
    """Print the AUCs of the ensemble, over `count` episodes of each kind."""

    def row(name: str) -> list[str]:
        robot = find_environment(name, cotd=True)
        scorer = Scorer(Model.load(trained(robot, training, detectors="cotd")))
        healthy, *others = (
            [own_scores(scorer, "cotd", run).max() for run in episodes(robot, kind, count)]
            for kind in KINDS
        )
        aucs = [auc(healthy, peaks) for peaks in others]
        return [name, *(f"{v:.2f}" for v in (*aucs, np.dot(_WEIGHTS, aucs), COTD_PAPER[name]))]

    header = "Robot", "Rare start", "Other physics", "Noisy actions", "Overall", "Paper, overall"
    show(header, map(row, robots or COTD_PAPER))


if __name__ == "__main__":
    app()

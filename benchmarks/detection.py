"""The default monitor on the ten faults of the EDSVM paper (Fang and Zdun, ECAI 2025).

Each robot has one model, trained with default settings and not calibrated further. A *semantic*
fault changes the robot or its world, and the other adds noise to the readings; see
`sim/paper_faults.py`. Unlike the paper's, a fault starts in the middle of an episode.

The AUC sets each faulty step's `score` against those of fresh healthy steps, on which false stops
are counted too. Some policies fall now and then by themselves, and a stop within 2 s of such a fall
is not false. A run that is stopped before its fault does not count as caught. The paper's faults
cost at most 5% of the reward, so a warning may be the right answer.
"""

from collections.abc import Iterator
from typing import Annotated

import numpy as np
import typer

from benchmarks.common import TRAINING_STEPS, auc, leaving_out, show, simulate, trained
from ood_monitor.model.folder import Model
from ood_monitor.robot.transitions import Transitions
from ood_monitor.scoring.scorer import Scorer
from ood_monitor.scoring.verdict import Trace
from ood_monitor.sim.environments import Environment, find_environment
from ood_monitor.sim.paper_faults import EDSVM_FAULTS

# Its Tables 2 and 3.
PAPER = {
    "cartpole": {"semantic": 0.83, "noise": 0.81},
    "lunarlander": {"semantic": 0.61, "noise": 0.99},
    "hopper": {"semantic": 0.57, "noise": 0.99},
    "halfcheetah": {"semantic": 0.74, "noise": 0.59},
    "humanoid": {"semantic": 0.69, "noise": 0.99},
}
HEADER = (
    *("Case", "AUC", "Paper", "Stopped", "Flagged", "Delay to the stop"),
    *("Healthy: false stops", "falls", "time warned"),
)
_NEAR_A_FALL = 2.0  # seconds
_PIECE = 10_000  # healthy steps in memory at once
_HEALTHY, _FAULTY = 1000, 2000  # first seeds


def replay(scorer: Scorer, run: Transitions) -> Trace:
    """Score a run from a fresh start. The scores go on undisturbed after the first stop."""
    scorer.reset()
    return scorer.replay(run, settle=len(run), explain=False)


def false_alarms(scorer: Scorer, run: Transitions, robot: Environment) -> tuple[int, int, int]:
    """Count a healthy run's false stops, its falls and its warned steps. Each stop is reset."""
    scorer.reset()
    trace, starts = scorer.replay(run, explain=False), np.flatnonzero(run.starts)
    falls = starts[1:][(np.diff(starts) < robot.episode_steps) & robot.can_fall]
    near = _NEAR_A_FALL * robot.rate
    stops = sum(not (np.abs(falls - alarm.row) <= near).any() for alarm in trace.alarms)
    return stops, len(falls), int(trace.warning.sum())


def faulty_runs(name: str, fault: str, runs: int, steps: int) -> Iterator[tuple[Transitions, int]]:
    """Yield runs that end with `steps` faulty steps, and the first of those."""
    for number in range(runs):
        at = 110 + 17 * number
        yield simulate(find_environment(name), at + steps, _FAULTY + number, fault, at), at


def healthy_runs(name: str, steps: int) -> Iterator[Transitions]:
    """Yield so many healthy steps that no model was trained on."""
    for number, first in enumerate(range(0, steps, _PIECE)):
        yield simulate(find_environment(name), min(_PIECE, steps - first), _HEALTHY + number)


def measure(name: str, model: Model, healthy: int, runs: int, steps: int) -> Iterator[list[str]]:
    """Yield a row for each of the robot's two faults."""
    scorer, rate = Scorer(model), model.layout.rate
    scores, counts = [], []
    for run in healthy_runs(name, healthy):
        scores.append(replay(scorer, run).score)
        counts.append(false_alarms(scorer, run, find_environment(name)))
    negatives, (false_stops, falls, warned) = np.concatenate(scores), np.sum(counts, axis=0)
    for kind, fault in EDSVM_FAULTS[name].items():
        positives, delays, flagged = [], [], 0
        for run, at in faulty_runs(name, fault, runs, steps):
            trace = replay(scorer, run)
            positives.append(trace.score[at:])
            stop = trace.alarms[0].row if trace.alarms else -1
            delays += [(stop - at + 1) / rate] if stop >= at else []
            flagged += stop >= at or bool(trace.warning[at:].any())
        yield [
            f"{name}, {kind}",
            f"{auc(negatives, np.concatenate(positives)):.3f}",
            f"{PAPER[name][kind]:.2f}",
            f"{len(delays)} of {runs}",
            f"{flagged} of {runs}",
            f"{np.median(delays):.2f} s" if delays else "",
            f"{false_stops} in {healthy / rate / 60:.0f} min",
            f"{falls}",
            f"{warned / healthy:.1%}",
        ]


def main(
    robots: Annotated[list[str] | None, typer.Argument(help="Default: all five.")] = None,
    training: int = TRAINING_STEPS,
    healthy: int = 30_000,
    runs: int = 10,
    steps: int = 1000,
    without: Annotated[str, typer.Option(help="Train without this detector.")] = "",
) -> None:
    """Print AUC, stops, median delay and false stops. Sizes are in steps."""
    flags = leaving_out(without)
    models = ((x, trained(find_environment(x), training, **flags)) for x in robots or PAPER)
    tables = (measure(name, Model.load(folder), healthy, runs, steps) for name, folder in models)
    show(HEADER, (row for rows in tables for row in rows))


if __name__ == "__main__":
    typer.run(main)

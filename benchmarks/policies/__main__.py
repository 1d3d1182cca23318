"""Measure the shipped policies, or train others. `--train models/policies` made the shipped ones.

That takes about 25 minutes. On one machine the same seed gives the same policy; another processor
or library version rounds differently, and ends at another.
"""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from benchmarks.common import show
from benchmarks.policies.recipes import RECIPES, train_policy
from ood_monitor.progress import silent
from ood_monitor.sim.environments import find_environment
from ood_monitor.sim.rollout import play


def main(
    robots: Annotated[list[str] | None, typer.Argument(help="Default: all seven.")] = None,
    train: Annotated[Path | None, typer.Option(help="First train into this folder.")] = None,
    seed: int = 0,
    effort: float = 1.0,
    episodes: int = 20,
) -> None:
    """Print each policy's returns over so many `episodes`."""

    def row(name: str) -> list[str]:
        robot = find_environment(name)
        if train:
            train_policy(robot, train, seed, effort, silent)
        returns, lengths = np.transpose([play(robot, each, train) for each in range(episodes)])
        return [robot.id, *(f"{v:.0f}" for v in (returns.mean(), returns.min(), lengths.mean()))]

    show(("Policy", "Mean return", "Lowest", "Mean length"), map(row, robots or RECIPES))


if __name__ == "__main__":
    typer.run(main)

"""`ood-monitor bench policies`."""

from pathlib import Path
from typing import Annotated

import typer


def command(
    environments: Annotated[
        list[str] | None, typer.Argument(metavar="[ENV]...", help="Default: all seven.")
    ] = None,
    train: Annotated[
        Path | None, typer.Option(help="First train new policies into this folder.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**32, help="Seed of the training.")] = 0,
    effort: Annotated[float, typer.Option(min=0, help="Factor on the training steps.")] = 1.0,
    episodes: Annotated[int, typer.Option(min=1, help="Episodes to measure.")] = 20,
) -> None:
    """Measure the returns of the shipped policies, or train new ones."""
    import numpy as np

    from ood_monitor.sim.environments import ENVIRONMENTS, find_environment
    from ood_monitor.sim.rollout import play
    from ood_monitor.terminal import show_progress

    rows = []
    chosen = [find_environment(name) for name in environments or ()] or ENVIRONMENTS
    with show_progress() as report:
        for environment in chosen:
            if train:
                from ood_monitor.bench.policies.recipes import train_policy

                train_policy(environment, train, seed, effort, report)
            played = []
            for episode in range(episodes):
                played.append(play(environment, episode, train))
                report(f"Measuring {environment.name}", episode + 1, episodes)
            returns, lengths = np.transpose(played)
            rows.append(
                f"| {environment.id} | {returns.mean():.0f} | {returns.min():.0f} "
                f"| {lengths.mean():.0f} of {environment.episode_steps} |"
            )
    typer.echo("| Policy | Mean return | Lowest | Mean length |\n|---|---|---|---|")
    typer.echo("\n".join(rows))

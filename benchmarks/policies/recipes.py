"""How each shipped policy is trained and measured."""

from dataclasses import replace
from pathlib import Path

from benchmarks.policies.export import export_policy
from benchmarks.policies.ppo import Recipe, train_agent
from ood_monitor.progress import Report
from ood_monitor.sim.environments import Environment

RECIPES = {
    "cartpole": Recipe(120_000),
    "pendulum": Recipe(250_000, discount=0.95, exploration=0.8),
    "lunarlander": Recipe(800_000, discount=0.998),
    "hopper": Recipe(1_000_000, discount=0.995, reward_cap=2.5),
    "halfcheetah": Recipe(800_000, discount=0.98, largest_pitch=1.0),
    "ant": Recipe(800_000, discount=0.98, exploration=0.3, inputs=27, reward_cap=3.0),
    "humanoid": Recipe(900_000, discount=0.98, inputs=45, reward_cap=5.5),
}


def train_policy(
    environment: Environment, folder: Path, seed: int, effort: float, report: Report
) -> None:
    """Write `<Gymnasium id>.onnx` into `folder`, after `effort` times the recipe's steps."""
    recipe = RECIPES[environment.name]
    agent = train_agent(
        environment, replace(recipe, steps=int(effort * recipe.steps)), seed, report
    )
    export_policy(agent, environment, folder / f"{environment.id}.onnx")
